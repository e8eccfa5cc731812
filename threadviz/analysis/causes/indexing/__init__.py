"""Slips that send an access to the wrong element, or outside its array."""
