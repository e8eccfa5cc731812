"""Runs the `main` of a CUDA C program: compiled for this CPU, with the C library and the CUDA runtime in Python."""

from threadviz.programs.host.execution import run_program

__all__ = ["run_program"]
