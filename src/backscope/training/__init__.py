"""Recipes, runs, sweeps and their storage."""
