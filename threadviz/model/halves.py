"""Arrays of `bfloat16`, which NumPy lacks. They hold its bits, and are read as `float32`, which has all its values."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from threadviz.model.errors import KernelError
from threadviz.model.ir import BFLOAT16

_NAME = "bfloat16"
_DROPPED_BITS = 16  # of a `float32`
_SIGNIFICANT_BITS, _LOWEST_PLACE = 8, -133  # the second is the exponent of the smallest subnormal
HALF_NAN = 0x7FFF
"""The bits of every NaN that a GPU works out, in either type of 16 bits."""


def bfloat16(values: ArrayLike) -> NDArray[np.void]:
    """Round numbers to `bfloat16`, for a kernel that takes a `__nv_bfloat16 *`.

    NumPy has no such type, so the array only holds the bits. A trace gives its values back as `float32`.
    PyTorch's and `ml_dtypes`' own `bfloat16` arrays need no conversion.

    >>> import threadviz as tv
    >>> kernels = tv.cuda_c("__global__ void twice(__nv_bfloat16 *x) { x[threadIdx.x] += x[threadIdx.x]; }")
    >>> tv.trace(kernels["twice"], 1, 2, (tv.bfloat16([1.5, 257]),))["x"].values.tolist()
    [3.0, 512.0]
    """
    given = as_numbers(as_array(values))
    if given.dtype.kind not in "biuf":
        raise KernelError(f"`bfloat16` takes real numbers, not {given.dtype}.")
    with np.errstate(all="ignore"):
        wide = given.astype(np.float64)
        place = np.maximum(np.frexp(wide)[1] - _SIGNIFICANT_BITS, _LOWEST_PLACE)
        rounded = np.asarray(np.ldexp(np.rint(np.ldexp(wide, -place)), place), np.float32)
    bits = np.where(np.isnan(wide), HALF_NAN, rounded.view(np.uint32) >> _DROPPED_BITS)
    return bits.astype(np.uint16).view(BFLOAT16)


def as_array(value: Any) -> NDArray[Any]:
    """Like `np.asarray`, with a view of the same memory for another library's `bfloat16`."""
    if str(getattr(value, "dtype", "")) == f"torch.{_NAME}":
        import torch  # which the caller has loaded

        return np.asarray(value.detach().view(torch.int16)).view(BFLOAT16)
    array = np.asarray(value)
    return array.view(BFLOAT16) if array.dtype.kind == "V" and array.dtype.name == _NAME else array


def as_numbers(array: NDArray[Any]) -> NDArray[Any]:
    """An array that NumPy can compute with: a `float32` copy of a `bfloat16` one, and any other as it is."""
    if array.dtype != BFLOAT16:
        return array
    return np.asarray(array.view(np.uint16).astype(np.uint32) << _DROPPED_BITS).view(np.float32)


def as_dtype(values: ArrayLike, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Like `astype`, for `bfloat16` too."""
    return bfloat16(values) if dtype == BFLOAT16 else as_numbers(np.asarray(values)).astype(dtype)


def dtype_name(dtype: np.dtype[Any]) -> str:
    return _NAME if dtype == BFLOAT16 else dtype.name


def dtype_named(name: str) -> np.dtype[Any]:
    return BFLOAT16 if name == _NAME else np.dtype(name)


def converting_call(dtype: np.dtype[Any]) -> str:
    """The code that gives an array this type, for a hint."""
    return "tv.bfloat16(...)" if dtype == BFLOAT16 else f".astype(np.{dtype.type.__name__})"
