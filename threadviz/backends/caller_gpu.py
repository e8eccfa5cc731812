"""Numba CUDA's host API, and the bytes of a caller's device array."""

from types import SimpleNamespace
from typing import Any

import numba.cuda

from threadviz.backends.arguments import ArrayArgument
from threadviz.model.errors import BackendError

# Taken before `emulate()` can replace any of these names with its stand-ins.
cuda: Any = SimpleNamespace(**vars(numba.cuda))


def gpu_bytes(array: ArrayArgument, start: int, end: int) -> Any:
    """The device memory between two addresses, once everything that was writing to it has finished."""
    interface = {"shape": (end - start,), "typestr": "|u1", "data": (start, False), "version": 2}
    try:
        cuda.synchronize()
        return cuda.from_cuda_array_interface(interface, owner=array.owner)
    except Exception as error:  # each flavour of Numba CUDA has its own classes
        raise BackendError(f"`{array.name}` is on a GPU that Numba cannot reach: {error}") from error
