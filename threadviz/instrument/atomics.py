"""The kernel's own atomic operations."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import from_dtype

from threadviz.instrument.cache import unique_name
from threadviz.instrument.jitable import I32, I64, instruction, jitable, on_gpu
from threadviz.instrument.memory import get_bytes, ptx, swap_if
from threadviz.instrument.values import bitcast, cast, to_bits

OPERATIONS = ("add", "sub", "and", "or", "xor", "inc", "dec", "exch", "min", "max", "nanmin", "nanmax", "cas")
_ADD, _SUB, _AND, _OR, _XOR, _INC, _DEC, _EXCH, _MIN, _MAX, _NANMIN, _NANMAX, _CAS = range(len(OPERATIONS))
# NumPy's letters for the types that an operation takes, where that is not every real one.
_KINDS = {"and": "iu", "or": "iu", "xor": "iu", "cas": "iu", "inc": "u", "dec": "u"}


def atomic_dtypes(operation: str) -> list[np.dtype[Any]]:
    """The element types on which CUDA has this operation."""
    return [np.dtype(f"{kind}{size}") for kind in _KINDS.get(operation, "iuf") for size in (4, 8)]


def _ptx_operation(operation: str, dtype: np.dtype[Any]) -> str | None:
    """The PTX instruction for an operation, if there is one. A million threads in a swapping loop take minutes."""
    bits = 8 * dtype.itemsize
    if operation in ("add", "sub"):
        return f"add.{'f' if dtype.kind == 'f' else 'u'}{bits}"
    if operation in ("and", "or", "xor", "exch"):
        return f"{operation}.b{bits}"
    if operation.endswith(("min", "max")) and dtype.kind != "f":
        return f"{operation[-3:]}.{'s' if dtype.kind == 'i' else 'u'}{bits}"
    return f"{operation}.u32" if operation in ("inc", "dec") and bits == 32 else None


def _in_hardware(operation: str, dtype: np.dtype[Any]) -> tuple[Callable[..., int], Callable[..., int]]:
    """Two instructions: whether the target has this operation, and the operation itself where it does."""
    native = _ptx_operation(operation, dtype)
    width, register = (I32, "r") if dtype.itemsize == 4 else (I64, "l")

    @instruction
    def has_instruction(builder: Any) -> Any:
        return I64(int(on_gpu(builder) and native is not None))

    @instruction
    def run_instruction(builder: Any, address: Any, operand: Any) -> Any:
        if not (on_gpu(builder) and native):
            return None
        text = f"{{ .reg .b{width.width} v, w; mov.b{width.width} v, $2; atom.global.{native} w, [$1], v;"
        text += f" mov.b{width.width} $0, w; }}"
        return ptx(builder, text, width, f"={register},l,{register}", address, builder.trunc(operand, width))

    return has_instruction, run_instruction


@cache
def atomic_update(  # noqa: C901 - it counts the branches of `update`
    operation: str, dtype: np.dtype[Any]
) -> Callable[[int, int, int], int]:
    """A jitable function that updates the element at an address and gives its old bits. Address 0 does nothing."""
    code, size, element = OPERATIONS.index(operation), dtype.itemsize, from_dtype(dtype)
    has_instruction, run_instruction = _in_hardware(operation, dtype)

    def update(address: int, operand: int, expected: int) -> int:  # noqa: C901 - a branch on `code` for each operation
        if address == 0:
            return 0
        if code == _CAS:
            return swap_if(address, size, expected, operand)
        if code == _SUB:  # it adds the negative, since a GPU has no atomic subtraction
            operand = to_bits(cast(-bitcast(operand, element), element))[0]
        if has_instruction():
            return run_instruction(address, operand)
        value, old = bitcast(operand, element), get_bytes(address, size)
        while True:
            held = bitcast(old, element)
            if code in (_ADD, _SUB):
                new: int = to_bits(cast(held + value, element))[0]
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

    update.__qualname__ = unique_name("update", f"{operation} {dtype}")
    return jitable(update)
