"""Rendering: a browser runs a page's scripts, and the fetch path answers all that they ask for."""
