"""The CUDA backend: Numba CUDA compiles the instrumented kernel for a GPU."""
