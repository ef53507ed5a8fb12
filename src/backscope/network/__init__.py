"""Layers, weights and scaling."""
