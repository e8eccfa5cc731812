"""Runs the `main` of a CUDA C program: compiled for this CPU, with the C library and the CUDA runtime in Python."""

from threadviz.programs.contained.execution import run_program

__all__ = ["run_program"]
