"""Numba's types, as far as a kernel's text names them: `float32`, `int32[:, ::1]`, `void(float32[:])`.

The Python front end knows Numba's classes by their names and their module, so these have the same.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

_ALIASES = {
    "bool": ("boolean", "bool_", "b1"),
    "int8": ("char", "i1"),
    "int16": ("short", "i2"),
    "int32": ("intc", "i4"),
    "int64": ("intp", "int_", "long_", "longlong", "ssize_t", "i8"),
    "uint8": ("uchar", "byte", "u1"),
    "uint16": ("ushort", "u2"),
    "uint32": ("uintc", "u4"),
    "uint64": ("uintp", "uint", "ulong", "ulonglong", "size_t", "u8"),
    "float16": ("f2",),
    "float32": ("f4",),
    "float64": ("double", "f8"),
    "complex64": ("c8",),
    "complex128": ("c16",),
}


@dataclass(frozen=True)
class Signature:
    return_type: "Type"
    args: tuple["Type", ...]


class Type:
    def __init__(self, name: str) -> None:
        self.name = name

    def __init_subclass__(cls) -> None:
        cls.__module__ = "numba.types"

    def __repr__(self) -> str:
        return self.name

    def __call__(self, *arguments: Any) -> Any:
        """A signature, or outside a kernel, a number of this type."""
        if all(isinstance(each, Type) for each in arguments):
            return Signature(self, arguments)
        return np.dtype(self.name).type(*arguments)

    def __getitem__(self, subscripts: slice | tuple[slice, ...]) -> "Array":
        """An array of this type. A step of 1 marks the axis along which it is contiguous."""
        steps = [each.step for each in (subscripts if isinstance(subscripts, tuple) else (subscripts,))]
        return Array(self, len(steps), "C" if steps[-1] == 1 else "F" if steps[0] == 1 else "A")


class Array(Type):
    def __init__(self, dtype: Type, ndim: int, layout: str, **_: bool) -> None:
        super().__init__(f"array({dtype}, {ndim}d, {layout})")
        self.dtype, self.ndim, self.layout = dtype, ndim, layout


class Tuple(Type):
    def __init__(self, types: tuple[Type, ...]) -> None:
        super().__init__(f"Tuple({', '.join(map(str, types))})")
        self.types = tuple(types)


class UniTuple(Tuple):
    def __init__(self, dtype: Type, count: int) -> None:
        super().__init__((dtype,) * count)


class CPointer(Type):
    def __init__(self, dtype: Type) -> None:
        super().__init__(f"{dtype}*")


class RawPointer(Type): ...


class NoneType(Type): ...


class Boolean(Type): ...


class Integer(Type): ...


class Float(Type): ...


class Complex(Type): ...


def named_types() -> dict[str, Type]:
    """The types that need no arguments, by their names in `numba.types`."""
    kinds = {"b": Boolean, "i": Integer, "u": Integer, "f": Float, "c": Complex}
    found: dict[str, Type] = dict.fromkeys(("void", "none"), NoneType("none"))
    found["voidptr"] = RawPointer("void*")
    for name, aliases in _ALIASES.items():
        found |= dict.fromkeys((name, *aliases), kinds[np.dtype(name).kind](name))
    return found
