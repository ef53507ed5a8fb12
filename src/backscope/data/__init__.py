"""What a network learns from: arrays, data frames, formulas and files."""
