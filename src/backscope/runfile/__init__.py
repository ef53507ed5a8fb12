"""A run as one file: a zip of NumPy arrays and a JSON header, with no pickle.

Every released format has a reader of its own, which names each key that it reads. The only keys
that come from elsewhere are the recipe's, which are the public names of `train`'s options.
"""
