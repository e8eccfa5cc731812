"""Follows values: each gets a tag, and the tags form a graph of what was made from what."""
