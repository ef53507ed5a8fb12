"""The methods of training, one record each. None imports Numba, so `--help` can list them."""
