"""What a kernel reads from outside itself: globals, closure cells and their attributes.

Each reading is remembered, without keeping anything alive, so that a lowered kernel can tell when it is stale.
"""

import builtins
import hashlib
import weakref
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from types import FunctionType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.frontends.python.definition import python_function

MISSING = object()


def _pointer(value: Any) -> Callable[[], Any]:
    try:
        return weakref.ref(value)
    except TypeError:
        return lambda: value


def array_contents(value: Any) -> NDArray[Any] | None:
    """What a NumPy array, or one of Numba's device arrays, holds now."""
    if hasattr(type(value), "copy_to_host"):
        return np.asarray(value.copy_to_host())
    return value if isinstance(value, np.ndarray) else None


def fingerprint(value: Any) -> tuple[Any, ...]:
    """Equal for two values if a kernel that uses them lowers alike."""
    if value is None or isinstance(value, int | float | complex | str | np.generic | np.dtype):
        return type(value), hex(value) if type(value) is int else repr(value)
    if isinstance(value, tuple):
        return type(value), tuple(map(fingerprint, value))
    if (data := array_contents(value)) is not None:
        return data.dtype, data.shape, hashlib.sha256(data.tobytes()).digest()
    if function := python_function(value):
        defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).items())
        return id(value), weakref.ref(function), function.__code__, fingerprint(defaults)
    with suppress(TypeError):
        hash(value)
        return type(value), id(value), weakref.ref(value)
    return type(value), id(value)


def _look_up(function: FunctionType, name: str) -> Any:
    free = function.__code__.co_freevars
    if name in free and function.__closure__:
        with suppress(ValueError):  # the cell is empty
            return function.__closure__[free.index(name)].cell_contents
        return MISSING
    return function.__globals__.get(name, getattr(builtins, name, MISSING))


def _attribute(owner: Any, name: str) -> Any:
    return getattr(owner, name, MISSING)


class OutsideValues:
    """The outside values that one lowering used."""

    def __init__(self) -> None:
        self._seen: dict[Hashable, tuple[Callable[[Any, str], Any], Callable[[], Any], str, Hashable]] = {}

    def name(self, function: FunctionType, name: str, constants: Mapping[str, Any]) -> Any:
        return constants[name] if name in constants else self._read(_look_up, function, name)

    def attribute(self, owner: Any, name: str) -> Any:
        return self._read(_attribute, owner, name)

    def _read(self, get: Callable[[Any, str], Any], owner: Any, name: str) -> Any:
        value = get(owner, name)
        if (key := (get, id(owner), name)) not in self._seen:
            self._seen[key] = get, _pointer(owner), name, fingerprint(value)
        return value

    def unchanged(self) -> bool:
        return all(
            (owner := pointer()) is not None and fingerprint(get(owner, name)) == before
            for get, pointer, name, before in self._seen.values()
        )
