"""The kernel's own atomic operations."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from threadviz.instrument.halves import FRACTIONS, from_half, to_half
from threadviz.instrument.jitable import jitable
from threadviz.instrument.primitives.memory import get_bytes, swap_if, swap_short_if
from threadviz.instrument.primitives.values import number_in, word_of
from threadviz.model.halves import dtype_name

OPERATIONS = ("add", "sub", "and", "or", "xor", "inc", "dec", "exch", "min", "max", "nanmin", "nanmax", "cas")
_ADD, _SUB, _AND, _OR, _XOR, _INC, _DEC, _EXCH, _MIN, _MAX, _NANMIN, _NANMAX, _CAS = range(len(OPERATIONS))
# NumPy's letters for the types that an operation takes, where that is not every real one.
_KINDS = {"and": "iu", "or": "iu", "xor": "iu", "cas": "iu", "inc": "u", "dec": "u"}
HALF_ADDITIONS = {half: f"add_{dtype_name(half)}" for half in FRACTIONS}
"""The operations that add floats of 16 bits, which are held as `uint16`."""
_SHORT = np.dtype(np.uint16)


def atomic_dtypes(operation: str) -> list[np.dtype[Any]]:
    """The element types on which CUDA has this operation."""
    if operation in HALF_ADDITIONS.values():
        return [_SHORT]
    words = [np.dtype(f"{kind}{size}") for kind in _KINDS.get(operation, "iuf") for size in (4, 8)]
    return [_SHORT, *words] if operation == "cas" else words


def _short_update(operation: str) -> Callable[[int, int, int], int]:
    """`atomic_update` for elements of 16 bits."""
    fraction = next((FRACTIONS[half] for half, name in HALF_ADDITIONS.items() if name == operation), 0)

    def update(address: int, operand: int, expected: int) -> int:
        if address == 0:
            return 0
        if fraction == 0:
            return swap_short_if(address, expected, operand)
        value, old = from_half(operand, fraction), get_bytes(address, 2)
        while True:
            seen = swap_short_if(address, old, to_half(from_half(old, fraction) + value, fraction))
            if seen == old:
                return old
            old = seen

    update.__qualname__ = f"update_{operation}_{_SHORT}"
    return jitable(update)


@cache
def atomic_update(  # noqa: C901 - it counts the branches of `update`
    operation: str, dtype: np.dtype[Any]
) -> Callable[[int, int, int], int]:
    """A jitable function that updates the element at an address and gives its old bits. Address 0 does nothing."""
    if dtype == _SHORT:
        return _short_update(operation)
    code, size, element = OPERATIONS.index(operation), dtype.itemsize, dtype.type

    def update(address: int, operand: int, expected: int) -> int:  # noqa: C901 - a branch on `code` for each operation
        if address == 0:
            return 0
        if code == _CAS:
            return swap_if(address, size, expected, operand)
        value, old = number_in(operand, element), get_bytes(address, size)
        while True:
            held = number_in(old, element)
            if code == _ADD:
                new = word_of(held + value, element)
            elif code == _SUB:
                new = word_of(held - value, element)
            elif code == _AND:
                new = old & operand
            elif code == _OR:
                new = old | operand
            elif code == _XOR:
                new = old ^ operand
            elif code == _INC:
                new = 0 if held >= value else old + 1
            elif code == _DEC:
                new = operand if old == 0 or held > value else old - 1
            elif code == _EXCH:
                new = operand
            else:
                better = value < held if code in (_MIN, _NANMIN) else value > held
                replaces_nan = code in (_NANMIN, _NANMAX) and held != held
                new = operand if better or replaces_nan else old
            seen = old if new == old else swap_if(address, size, old, new)
            if seen == old:
                return old
            old = seen

    update.__qualname__ = f"update_{operation}_{dtype}"
    return jitable(update)
