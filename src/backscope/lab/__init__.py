"""The live lab. Its server keeps no sessions: every request brings all the settings."""
