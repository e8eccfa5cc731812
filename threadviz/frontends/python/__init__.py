"""The Numba CUDA front end: a Python function in, a `Kernel` out."""

from threadviz.frontends.python.kernel import read_python

__all__ = ["read_python"]
