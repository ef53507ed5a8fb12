"""Runs as web pages: the same panels, painted on a canvas in the browser."""
