"""Pictures of runs and fits."""
