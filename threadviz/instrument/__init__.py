"""The recorder and the scheduler, written once for every engine, and the writers of the code that calls them.

The modules here are plain Python over `primitives/`, and run as they stand. `compiled/` has what Numba needs to make
machine code of them, and `interpreted/` what Python needs to run a kernel's own arithmetic.
"""
