"""The C library's mathematics. Compiled code calls the same functions, so the results agree to the last bit.

Python's `math` would raise an exception for each result that is not finite, and has no single precision.
"""

import ctypes
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from threadviz.instrument.primitives.values import encoder, single
from threadviz.model import ir
from threadviz.model.intrinsics import C_FUNCTIONS, ONLY_DOUBLE

_LIBRARY = ctypes.PyDLL("ucrtbase" if sys.platform == "win32" else None)  # it keeps the GIL, which is quicker
_COUNTS = C_FUNCTIONS | {"pow": 2, "round": 1, "ldexp": 2}


@cache
def c_function(name: str, real: ir.Type) -> Callable[..., float]:
    """The C function of this name, at the precision of `real`."""
    if real == ir.FLOAT32 and name in ONLY_DOUBLE:
        double = c_function(name, ir.FLOAT64)
        return lambda x, y: single(double(single(x), y if name == "ldexp" else single(y)))
    number: Any = ctypes.c_float if real == ir.FLOAT32 else ctypes.c_double
    function = _LIBRARY[f"{name}f" if real == ir.FLOAT32 else name]
    function.restype = number
    function.argtypes = [number, ctypes.c_int] if name == "ldexp" else [number] * _COUNTS[name]
    if real == ir.FLOAT32 and name == "pow":  # `pow(1, nan)` is 1, unless the NaN is a signalling one
        return lambda x, y: function(_exact_single(x), _exact_single(y))
    return function


def _exact_single(x: float) -> float | ctypes.c_float:
    """An argument that ctypes passes with all the bits of a NaN."""
    return x if x == x else ctypes.c_float.from_buffer_copy(ctypes.c_uint32(encoder(ir.FLOAT32)(x)[0]))
