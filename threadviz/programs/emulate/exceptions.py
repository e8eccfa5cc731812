"""Errors that are threadviz's and Numba's at once, so that an `except` written for either catches them."""

import sys
from functools import cache
from typing import Any

from numba.cuda.cudadrv.driver import CudaAPIError

from threadviz.model.errors import ThreadvizError

_CUDA_ERROR_INVALID_VALUE = 1
_CUDA_ERROR_INVALID_HANDLE = 400


class _BothError(Exception):
    """Numba's classes take other arguments than ours, so this one stands in front of them all."""

    _bases: tuple[type[Exception], ...]

    def __init__(self, message: str, *, line: int | None = None, file: str | None = None) -> None:
        Exception.__init__(self, message)
        self.line, self.file = line, file

    def __str__(self) -> str:
        return str(self.args[0])

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._bases, str(self)), vars(self)


def _unpickle(bases: tuple[type[Exception], ...], message: str) -> Any:
    return both(*bases)(message)


def both(*bases: type[Exception]) -> type[Any]:
    """A class with these bases. It has the name of the last, which is what a program prints on a GPU."""
    return _class_with(bases)  # type: ignore[arg-type]  # mypy takes exception classes for unhashable


@cache  # an unpickled error must have the class of the original
def _class_with(bases: tuple[type[Exception], ...]) -> type[Any]:
    return type(bases[-1].__name__, (_BothError, *bases), {"_bases": bases, "__module__": __name__})


class CUDAError(CudaAPIError):  # type: ignore[misc]
    """What the driver's refusal of a launch is called in numba-cuda. Numba's own target raises `CudaAPIError`."""

    code = _CUDA_ERROR_INVALID_VALUE

    @property
    def msg(self) -> str:
        return str(self)


def refused_by_driver(error: ThreadvizError) -> ThreadvizError:
    """The same error, as one that is also what each flavour of Numba raises when the driver refuses a launch."""
    # numba-cuda has imported this module if it is installed. Its class is public only from cuda.core 1.3.
    installed = getattr(sys.modules.get("cuda.core._utils.cuda_utils"), "CUDAError", None)
    bases = (CUDAError,) if installed is None else (CUDAError, installed)
    refusal: ThreadvizError = both(type(error), *bases)(str(error))
    vars(refusal).update(vars(error))
    return refusal


def invalid_event(message: str) -> Any:
    """The driver's error for an event that cannot give a time."""
    error = both(ValueError, CudaAPIError)(message)
    error.code, error.msg = _CUDA_ERROR_INVALID_HANDLE, message
    return error
