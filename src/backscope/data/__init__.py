"""What a network learns from: arrays, data frames and formulas, and their encoding as numbers."""
