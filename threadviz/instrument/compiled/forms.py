"""The compiled forms of the recorder's functions.

A function decorated with `njit` or `cuda.jit` belongs to one target, and is compiled again for every literal that it
is called with. A jitable one becomes an intrinsic instead: it is compiled once per target, for its annotated types.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from types import FunctionType
from typing import Any, get_type_hints

from numba import njit

from threadviz.instrument.compiled import frames, integers, memory, values
from threadviz.instrument.compiled.cache import link_cached, unique_name
from threadviz.instrument.compiled.compiler import Linkable, compile_for_linking
from threadviz.instrument.compiled.intrinsics import Inlining, call_compiled, named_primitive, numba_type, on_gpu
from threadviz.instrument.jitable import JITABLE, Calling
from threadviz.instrument.primitives import frames as plain_frames
from threadviz.instrument.primitives import integers as plain_integers
from threadviz.instrument.primitives import memory as plain_memory
from threadviz.instrument.primitives import values as plain_values

_TWINS = {plain_frames: frames, plain_integers: integers, plain_memory: memory, plain_values: values}


def form_of(name: str, value: Any) -> Any:
    """What compiled code has in place of the global of this name. All but primitives and jitable functions stay."""
    if not callable(value):
        return value
    for plain, compiled in _TWINS.items():
        if vars(plain).get(name) is value:
            return vars(compiled)[name]
    return jitable_form(value) if value in JITABLE else value


def for_numba(function: Callable[..., Any], **names: Any) -> Callable[..., Any]:
    """A copy of a function that calls compiled forms, with `names` among its globals too."""
    code, given = function.__code__, function.__globals__
    forms = {name: form_of(name, given[name]) for name in code.co_names if name in given}
    twin = FunctionType(code, given | forms | names, closure=function.__closure__)
    twin.__qualname__ = function.__qualname__
    return twin


@dataclass(frozen=True)
class _Subroutine:
    """The Python function behind a jitable one, and what Numba has made of it."""

    function: Callable[..., Any]
    signature: Any

    @cached_property
    def _twin(self) -> Callable[..., Any]:
        twin = for_numba(self.function)
        if twin.__closure__:  # it has siblings with the same code
            twin.__qualname__ = unique_name(twin.__name__, twin.__qualname__)
        return twin

    @cached_property
    def _for_cpu(self) -> Linkable:
        if self._twin.__closure__:  # its name does not tell what it holds, so it has no key in the cache
            return compile_for_linking(self._twin, self.signature.args, self.signature.return_type)
        return link_cached(self._twin, self.signature)

    def compiled(self, context: Any, builder: Any) -> Any:
        """Numba's result of compiling it for the target that `builder` writes for."""
        return context.compile_subroutine(builder, self._twin, self.signature) if on_gpu(builder) else self._for_cpu

    def emit_inline(self, context: Any, builder: Any, arguments: Sequence[Any]) -> Any:
        return call_compiled(
            context, builder, self.compiled(context, builder), arguments, "alwaysinline", may_raise=False
        )


@cache
def jitable_form(function: Callable[..., Any]) -> Any:
    """What compiled code calls in place of a jitable function."""
    if JITABLE[function] == Calling.GENERIC:
        return njit(inline="always")(for_numba(function))
    inlining: Inlining = "alwaysinline" if JITABLE[function] == Calling.INLINE else "noinline"
    hints = get_type_hints(function)
    signature = numba_type(hints.pop("return"))(*map(numba_type, hints.values()))
    subroutine = _Subroutine(function, signature)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return call_compiled(context, builder, subroutine.compiled(context, builder), arguments, inlining)

    form = named_primitive(function.__name__, len(hints), lambda *_: (signature, generate))
    form.emit_inline = subroutine.emit_inline
    return form
