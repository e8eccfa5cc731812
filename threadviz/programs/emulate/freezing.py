"""Numba takes a kernel's global and closure variables as constants when it compiles, and misses later changes.

A program that relies on that, or trips over it, must do the same when it is emulated.
"""

import dis
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import CellType, CodeType, FunctionType
from typing import Any

import numpy as np


class Jitted:
    """A function under `cuda.jit`, in the form that the front end reads."""

    def __init__(self, function: FunctionType, signatures: tuple[Any, ...], targetoptions: Mapping[str, Any]) -> None:
        self.py_func = function
        self.declared_signatures = signatures
        self.targetoptions = targetoptions
        self._at_definition = _outside_values(function) if signatures else {}  # a signature compiles at once


def freeze(jitted: Jitted, done: dict[Jitted, Jitted] | None = None) -> Jitted:
    """A copy that keeps the present values of the variables that it, and its device functions, take from outside."""
    done = {} if done is None else done
    if jitted in done:
        return done[jitted]
    function = jitted.py_func
    names = {name: value for name, value in function.__globals__.items() if name in ("__name__", "__loader__")}
    cells = {name: CellType() for name in function.__code__.co_freevars}
    copy = FunctionType(function.__code__, names, function.__name__, function.__defaults__, tuple(cells.values()))
    copy.__kwdefaults__ = function.__kwdefaults__
    done[jitted] = Jitted(copy, jitted.declared_signatures, jitted.targetoptions)
    for name, value in (_outside_values(function) | jitted._at_definition).items():
        frozen = freeze(value, done) if isinstance(value, Jitted) else value
        if name in cells:
            cells[name].cell_contents = frozen
        else:
            names[name] = frozen
    return done[jitted]


def _outside_values(function: FunctionType) -> dict[str, Any]:
    values = {name: function.__globals__[name] for name in _globals(function.__code__) if name in function.__globals__}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            values[name] = cell.cell_contents
    # Host arrays are copied into the compiled code. Device arrays are captured by their address.
    return {name: value.copy("K") if type(value) is np.ndarray else value for name, value in values.items()}


def _globals(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _globals(inner)
