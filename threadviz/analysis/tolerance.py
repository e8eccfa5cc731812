"""How far a float may be from the expected value, and how a verdict says so."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.model import ir
from threadviz.model.halves import dtype_name
from threadviz.model.kernel import Kernel

# Adding in another order moves a sum of ten million `float64` terms by about 1e-10. At 1e-9 that passes, while one
# term that is missing from such a sum does not.
_DEFAULTS = {"bfloat16": 5e-2, "float16": 1e-2, "float32": 1e-4, "complex64": 1e-4, "float64": 1e-9, "complex128": 1e-9}


def tolerance_for(kernel: Kernel, dtype: np.dtype[Any], wanted: NDArray[Any], given: float | None) -> float | None:
    """The relative tolerance for a result of type `dtype`, or None for integers, which are compared exactly.

    By default it is that of the narrowest float in the kernel, or in `wanted`, which is no more exact than its type.
    """
    if ir.value_type(dtype).kind not in "fc":
        return None
    if given is not None:
        return float(given)
    return max(_DEFAULTS.get(name, 0.0) for name in (dtype_name(dtype), wanted.dtype.name, *_types_in(kernel)))


def wrong_values(values: NDArray[Any], wanted: NDArray[Any], tolerance: float | None) -> NDArray[np.bool_]:
    if tolerance is None:
        return np.asarray(values != wanted)
    # Sums cancel, so values near zero need an absolute margin; it shrinks for an array of tiny values.
    scale = min(1.0, float(np.abs(wanted[np.isfinite(wanted)]).max(initial=0))) or 1.0
    return np.asarray(~np.isclose(values, wanted, rtol=tolerance, atol=tolerance * scale, equal_nan=True))


def within(tolerances: Iterable[float | None]) -> str:
    """The clause that follows "the values are right". It gives the loosest tolerance, and is empty for integers.

    >>> within([None, 1e-9, 1e-4])
    ', within a relative tolerance of 1e-4'
    """
    loosest = max((each for each in tolerances if each is not None), default=None)
    if loosest is None:
        return ""
    number = np.format_float_scientific(loosest, precision=3, trim="-", exp_digits=1) if loosest else "0"
    return f", within a relative tolerance of {number}"


@lru_cache(maxsize=128)
def _types_in(kernel: Kernel) -> frozenset[str]:
    """The names of the types that a kernel computes with, loads or stores."""
    found: set[ir.Type] = set()
    for node in ir.walk(*kernel.body):
        if isinstance(node, ir.MemoryRef):
            found.add(node.dtype)
        elif isinstance(node, ir.Immediate) and isinstance(node.value, float) and _is_rounded_float32(node.value):
            found.add(ir.FLOAT32)
        elif isinstance(node, ir.Expr):
            found.add(node.type)
    return frozenset(map(dtype_name, found))


def _is_rounded_float32(value: float) -> bool:
    """Whether a constant is a widened `float`: C's `x * 0.1f` is lowered as `x * 0.10000000149011612`, with no cast."""
    with np.errstate(over="ignore"):
        narrow = np.float32(value)
    is_power_of_two = math.frexp(value)[0] == 0.5
    return float(narrow) == value and float(str(narrow)) != value and not is_power_of_two
