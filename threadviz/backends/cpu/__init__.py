"""The CPU backend: Numba compiles the instrumented kernel for this processor."""
