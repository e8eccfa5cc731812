"""Reads host code as it is written: its calls, the sizes that they are given, and the arrays that belong together."""
