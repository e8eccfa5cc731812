"""The stand-in for `cuda.jit`, for edited kernels and for `tv.emulate()`.

Numba's own decorator compiles a signature at once, and needs a GPU for that. This one only keeps what it is given.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from types import FunctionType
from typing import Any


@dataclass(frozen=True)
class JitOptions:
    """The arguments of `cuda.jit` that a trace depends on. The others only steer Numba's compiler."""

    signatures: tuple[Any, ...] = ()
    device: bool = False
    launch_bounds: Any = None


class Jitted:
    """A function under `cuda.jit`, with the attributes that the Python front end reads from a dispatcher."""

    def __init__(self, function: FunctionType, options: JitOptions) -> None:
        self.py_func = function
        self.jit_options = options
        self.declared_signatures = options.signatures
        self.targetoptions = {"device": options.device, "launch_bounds": options.launch_bounds}


def stand_in_for_jit(wrap: Callable[[Any, JitOptions], Jitted]) -> Callable[..., Any]:
    """A decorator that takes the arguments of `cuda.jit`, and gives `wrap(function, options)`."""

    def jit(func_or_sig: Any = None, device: Any = False, *_: Any, launch_bounds: Any = None, **__: Any) -> Any:  # noqa: FBT002 - Numba's signature
        signatures = _signatures(func_or_sig)
        options = JitOptions(signatures or (), device, launch_bounds)
        if signatures is None:
            return wrap(func_or_sig, options)
        return lambda function: wrap(function, options)

    return jit


def _signatures(given: Any) -> tuple[Any, ...] | None:
    """The signatures in the decorator's first argument, or None if that is the function itself."""
    if given is None:
        return ()
    if isinstance(given, list):
        return tuple(given)
    if isinstance(given, str | tuple) or hasattr(given, "return_type"):
        return (given,)
    return None


def closure_values(function: FunctionType) -> dict[str, Any]:
    """The variables that a function takes from the functions around it, as far as they are assigned yet."""
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # the cell is empty
            values[name] = cell.cell_contents
    return values
