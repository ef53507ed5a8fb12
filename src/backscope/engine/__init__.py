"""Compiled kernels over flat arrays. Start with backprop.py."""
