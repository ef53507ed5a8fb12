"""Runs as web pages: the same panels, drawn by Bokeh in the browser."""
