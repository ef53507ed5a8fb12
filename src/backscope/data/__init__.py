"""What a network learns from: arrays, formulas and files."""
