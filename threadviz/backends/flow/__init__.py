"""Runs the build that follows values, and decodes what instrument/flow/ leaves."""
