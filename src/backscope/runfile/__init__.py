"""A run as one file: a zip of NumPy arrays and a JSON header, with no pickle.

Every released format has a reader of its own, which names each key that it reads. A change to a
class elsewhere therefore never changes what a file means.
"""
