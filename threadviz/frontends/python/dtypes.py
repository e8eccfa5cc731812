"""Types as users name them: Numba's of any flavour, NumPy's and Python's."""

from contextlib import suppress
from typing import Any

import numpy as np

from threadviz.model.ir import RNG_STATE

_NAMES = ("bool", "float16", "float32", "float64", "complex64", "complex128")
NUMERIC = {np.dtype(name) for name in (*_NAMES, *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)))}

AS_WIDE_AS_A_POINTER = {
    **dict.fromkeys(("int", "int_", "intp"), np.int64),
    **dict.fromkeys(("uint", "uintp"), np.uint64),
}
"""By NumPy's names for them. A GPU's pointers have 64 bits, though those of the machine that traces may have 32."""


def numba_class(thing: object) -> str:
    """The name of its class if that is Numba's. Each flavour has classes of its own, with the same names."""
    return type(thing).__name__ if type(thing).__module__.startswith("numba") else ""


def dtype_of(thing: Any) -> np.dtype[Any] | None:
    """The numeric type that `thing` names, if it does."""
    if numba_class(thing) in ("Integer", "Float", "Complex", "Boolean"):
        thing = thing.name
    name = "int" if thing is int else thing
    if isinstance(name, str) and name in AS_WIDE_AS_A_POINTER:
        return np.dtype(AS_WIDE_AS_A_POINTER[name])
    python_type = any(thing is each for each in (bool, float, complex))
    if python_type or isinstance(thing, str | np.dtype) or (isinstance(thing, type) and issubclass(thing, np.generic)):
        with suppress(TypeError, ValueError, SyntaxError):
            dtype: np.dtype[Any] = np.dtype(thing)
            return dtype if dtype in NUMERIC else None
    return None


def element_dtype(array_type: Any) -> np.dtype[Any] | None:
    """The elements of one of Numba's array types."""
    element = array_type.dtype
    if numba_class(element) == "Record":
        return RNG_STATE if tuple(element.fields) == RNG_STATE.names else None
    return dtype_of(element)
