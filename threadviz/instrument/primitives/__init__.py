"""The operations that the recorder is built on, as plain Python.

Each module has a twin of the same name in `compiled/`, whose functions take the place of these in compiled code.
"""
