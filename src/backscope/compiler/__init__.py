"""What lets one kernel compile for a float or for many lanes: our extensions of Numba."""
