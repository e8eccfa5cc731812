"""Conversions from one type of number to another, as `compiled/values.py` makes them."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from threadviz.instrument.interpreted.floats import part_type, rounding
from threadviz.instrument.primitives.values import single, wrapper
from threadviz.model import ir


def _saturating(source: ir.Type, target: ir.Type) -> Callable[[float], int]:
    """A float as an integer, the way a GPU converts it."""
    wide = np.dtype(f"{target.kind}{max(target.itemsize, 2)}")  # a byte is the low half of a 16-bit result
    least, most, wrap = int(np.iinfo(wide).min), int(np.iinfo(wide).max), wrapper(target)
    of_nan = 1 << 8 * wide.itemsize - 1 if wide.itemsize == 8 or source == ir.FLOAT64 else 0
    return lambda x: wrap(of_nan if x != x else int(min(max(x, least), most)))


@cache
def conversion(source: ir.Type, target: ir.Type) -> Callable[[Any], Any]:
    if target == ir.BOOL:
        return bool
    if target.kind in "iu":
        return _saturating(source, target) if source.kind == "f" else wrapper(target)
    if target.kind == "c":
        part = conversion(ir.FLOAT64 if source.kind == "c" else source, part_type(target))
        return lambda z: complex(part(z.real), part(z.imag))
    if target == ir.FLOAT32 and source in (ir.INT64, ir.UINT64):  # by way of a double, it would be rounded twice
        return lambda x: float(source.type(x).astype(np.float32))
    return single if source == ir.FLOAT32 else rounding(target)  # widening makes a signalling NaN quiet
