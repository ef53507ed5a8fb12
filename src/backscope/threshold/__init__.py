"""Threshold units: what one can compute, how many functions that is, and how it learns."""
