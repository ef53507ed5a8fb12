"""Diagnosis and repair. Every suspicion and every remedy is tested by training."""
