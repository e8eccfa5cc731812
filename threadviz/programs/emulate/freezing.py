"""Numba takes a kernel's global and closure variables as constants when it compiles, and misses later changes.

A program that relies on that, or trips over it, must do the same when it is emulated.
"""

import dis
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType
from typing import Any

import numpy as np

from threadviz.api.jit import JitOptions, Jitted, closure_values


class Freezable(Jitted):
    """A function under an emulated `cuda.jit`."""

    def __init__(self, function: FunctionType, options: JitOptions) -> None:
        super().__init__(function, options)
        self._at_definition = _outside_values(function) if options.signatures else {}  # a signature compiles at once

    def outside_values(self) -> dict[str, Any]:
        """The values that Numba would have for the function's global and closure variables, if it were launched now."""
        return _outside_values(self.py_func) | self._at_definition


def freeze(jitted: Freezable, done: dict[Freezable, Jitted] | None = None) -> Jitted:
    """A copy of a kernel that keeps the present values of what it, and its device functions, take from outside."""
    done = {} if done is None else done
    if jitted in done:
        return done[jitted]
    function = jitted.py_func
    names = {name: value for name, value in function.__globals__.items() if name in ("__name__", "__loader__")}
    cells = {name: CellType() for name in function.__code__.co_freevars}
    copy = FunctionType(function.__code__, names, function.__name__, function.__defaults__, tuple(cells.values()))
    copy.__kwdefaults__ = function.__kwdefaults__
    done[jitted] = Jitted(copy, jitted.jit_options)
    for name, value in jitted.outside_values().items():
        frozen = freeze(value, done) if isinstance(value, Freezable) else value
        if name in cells:
            cells[name].cell_contents = frozen
        else:
            names[name] = frozen
    return done[jitted]


def _outside_values(function: FunctionType) -> dict[str, Any]:
    values = {name: function.__globals__[name] for name in _globals(function.__code__) if name in function.__globals__}
    values |= closure_values(function)
    # Host arrays are copied into the compiled code. Device arrays are captured by their address.
    return {name: value.copy("K") if type(value) is np.ndarray else value for name, value in values.items()}


def _globals(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _globals(inner)
