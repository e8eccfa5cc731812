"""Takes the place of Numba, which has no build for the browser.

The front end reads a kernel's text, and knows `cuda.grid` and its like only by their identity. So they need only exist.
"""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn

from threadviz.api.jit import Jitted, stand_in_for_jit
from threadviz.frontends.python.calls import random_calls
from threadviz.frontends.python.mathematics import libdevice_calls
from threadviz.frontends.python.names import CUDA_PATHS
from threadviz.model.errors import UnsupportedError
from threadviz.site.live import numba_types

# Numba has these too. Their use is refused, and without them it would be taken for a slip of the pen.
_HOST_CALLS = (
    *("to_device", "device_array", "device_array_like", "managed_array", "mapped_array", "pinned_array", "pinned"),
    *("synchronize", "stream", "event", "reduce", "is_available", "detect", "get_current_device", "select_device"),
    *("mapped", "mapped_array_like", "pinned_array_like", "as_cuda_array", "default_stream", "event_elapsed_time"),
    *("close", "current_context", "gpus", "list_devices", "profile_start", "profile_stop", "declare_device"),
)
_VECTOR_PREFIXES = (
    *(f"{sign}{name}" for sign in ("", "u") for name in ("char", "short", "int", "long", "longlong")),
    *(f"{sign}int{bits}x" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *("float", "double", "float32x", "float64x"),
)
_UNTRACED = tuple(f"{each}{n}" for each in _VECTOR_PREFIXES for n in range(1, 5))
_OUTSIDE_CUDA = ("vectorize", "guvectorize", "stencil", "cfunc", "prange", "literal_unroll", "typeof", "from_dtype")
_ONLY_IN_TYPES = ("float16", "f2", "voidptr")
_WARNINGS = ("NumbaWarning", "NumbaPerformanceWarning", "NumbaDeprecationWarning", "NumbaPendingDeprecationWarning")


def _refuse(what: str) -> NoReturn:
    raise UnsupportedError(f"{what} needs Numba, which a page does not have. Give the kernel NumPy arrays.")


class _Name:
    """A name that means something only inside a kernel."""

    def __init__(self, path: str) -> None:
        self._path = path

    def __call__(self, *_: Any, **__: Any) -> NoReturn:
        _refuse(f"Outside a kernel, `{self._path}`")

    __getitem__ = __call__


class _Function(Jitted):
    """What a `jit` decorator gives. Outside a kernel it is the plain function."""

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.py_func(*arguments, **keywords)

    def __getitem__(self, launch: Any) -> NoReturn:
        _refuse(f"A launch of `{self.py_func.__name__}` by the code itself")


def _module(name: str, **members: Any) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(members, __path__=[])
    return module


def _library(name: str, calls: Callable[[ModuleType], object]) -> ModuleType:
    """A module that has a function of any name. The front end refuses those that are not among its `calls`."""

    def function(wanted: str) -> object:
        if wanted.startswith("_"):
            raise AttributeError(wanted)
        return vars(module).setdefault(wanted, _Name(wanted))

    module = _module(name, __getattr__=function)
    calls(module)  # it looks each of them up, so that `import *` finds them
    return module


def _cuda(jit: Any) -> ModuleType:
    random, libdevice = _library("numba.cuda.random", random_calls), _library("numba.cuda.libdevice", libdevice_calls)
    cuda = _module("numba.cuda", jit=jit, random=random, libdevice=libdevice)
    for path in (*sorted(CUDA_PATHS), *_HOST_CALLS, *_UNTRACED):  # an owner sorts before its attributes
        owner, _, name = path.rpartition(".")
        setattr(getattr(cuda, owner) if owner else cuda, name, _Name(f"cuda.{path}"))
    return cuda


def install() -> None:
    """From now on, `import numba` gives the stand-in."""
    jit, named = stand_in_for_jit(_Function), numba_types.named_types()
    classes = {name: getattr(numba_types, name) for name in ("Array", "Tuple", "UniTuple", "CPointer")}
    types = _module("numba.types", **named, **classes)
    sys.modules["numba.core.types"] = types
    # Much code begins by silencing a warning, with a filter or with a setting.
    warnings = {name: type(name, (Warning,), {}) for name in _WARNINGS}
    errors, config = _module("numba.core.errors", **warnings), _module("numba.core.config")
    core = _module("numba.core", types=types, errors=errors, config=config)
    modules = {"core": core, "types": types, "errors": errors, "config": config, "cuda": _cuda(jit)}
    exported = {name: each for name, each in named.items() if name not in _ONLY_IN_TYPES}
    others = {name: _Name(f"numba.{name}") for name in _OUTSIDE_CUDA}
    _module("numba", **modules, **exported, **warnings, **others, jit=jit, njit=jit)
