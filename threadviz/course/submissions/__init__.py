"""A whole text as the answer to an exercise: which of its kernels is meant, and what launches it.

A browser does not import this package, since it runs host code.
"""
