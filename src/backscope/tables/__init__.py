"""Tables in files, as people save them: reading them, and writing them back with more columns."""
