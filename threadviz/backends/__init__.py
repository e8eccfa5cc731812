"""Compile an instrumented kernel, launch it, and return a `Recording`."""
