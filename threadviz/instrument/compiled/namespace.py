"""Makes the function that Numba compiles, from a thread's source and the names that it uses."""

from collections.abc import Callable
from typing import Any

from numba import types

from threadviz.instrument import layout
from threadviz.instrument.compiled import library, values
from threadviz.instrument.compiled.accessor_functions import accessor_function
from threadviz.instrument.compiled.cache import unique_name
from threadviz.instrument.compiled.forms import form_of
from threadviz.instrument.compiled.intrinsics import numba_type
from threadviz.instrument.compiled.lookup import lookup
from threadviz.instrument.compiled.thread import FILE_NAME, ThreadCode
from threadviz.instrument.rewrite import RECORDER_NAMES
from threadviz.instrument.writer import define

THREAD_ARGUMENTS = (numba_type(layout.Thread), *[types.int64] * 6)  # t, then threadIdx and blockIdx

_NAMES: dict[str, Any] = {
    **vars(values),
    **{name: getattr(types, name) for name in ("bool_", "float32", "float64", "complex64", "complex128")},
    **{f"{sign}int{bits}": getattr(types, f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "lookup": lookup,
    "rng_state": types.NumberClass(values.RNG_STATE_TYPE),
    **library.NAMES,
}


def thread_function(code: ThreadCode, **names: Any) -> Callable[..., Any]:
    """The Python function that the source defines, with a backend's own `names` among its globals."""
    accessors = {name: accessor_function(accessor) for accessor, name in code.accessors.items()}
    namespace = _NAMES | accessors | names
    function = define(code.source, FILE_NAME, namespace)
    called = RECORDER_NAMES.keys() & function.__code__.co_names
    namespace |= {name: form_of(name, RECORDER_NAMES[name]) for name in called}
    function.__qualname__ = unique_name("thread", code.source)
    return function
