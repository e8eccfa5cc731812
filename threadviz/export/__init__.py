"""A run as a file that needs no Python: PNG, SVG, JSON or HTML."""
