"""The least-squares broken line: the search for it, and the proof that it is the best."""
