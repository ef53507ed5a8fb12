"""The methods of training, one record each. NumPy is imported late, so `--help` is quick."""
