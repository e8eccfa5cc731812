"""Slips in a grid, a block or the shared bytes of a launch."""
