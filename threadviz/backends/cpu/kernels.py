"""Compiles the loops of the CPU backend."""

from collections.abc import Callable
from functools import cache
from typing import Any

from numba import types

from threadviz.backends.device import Reduction
from threadviz.backends.host import loop_for
from threadviz.instrument import reductions
from threadviz.instrument.compiled.cache import compile_cached, is_cached
from threadviz.instrument.compiled.compiler import compile_for_linking
from threadviz.instrument.compiled.forms import for_numba, jitable_form
from threadviz.instrument.compiled.intrinsics import call_compiled, named_primitive
from threadviz.instrument.compiled.namespace import THREAD_ARGUMENTS, thread_function
from threadviz.instrument.compiled.thread import ThreadCode

Explain = Callable[[Exception], Exception]
"""Given Numba's complaint about a thread's source, it gives the error to raise."""

_LAUNCH = types.int64(types.int64, types.int64)
_OPTIONS = {"nogil": True, "no_cfunc_wrapper": True}

reduction: Any = None  # each compiled copy of `_reduce` has its own


def _reduce(job: int) -> None:
    reduction(job, 0, 1)


def _thread_of(code: ThreadCode, explain: Explain) -> Any:
    """A primitive that calls the code's thread, which is compiled only if the calling loop is not in the cache."""

    @cache
    def compiled() -> Any:
        try:
            return compile_for_linking(thread_function(code), THREAD_ARGUMENTS, retypes=code.retypes)
        except Exception as error:  # Numba would bury its own error under one about the loop
            raise explain(error) from None

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return call_compiled(context, builder, compiled(), arguments, "alwaysinline")

    return named_primitive("thread", len(THREAD_ARGUMENTS), lambda *_: (compiled().signature, generate))


def compile_launch(code: ThreadCode, explain: Explain = lambda error: error) -> Any:
    """The loop over a launch's blocks, compiled around one program's thread."""
    loop, settings = loop_for(code)
    function = for_numba(loop, thread=_thread_of(code, explain), **settings)
    compiled = compile_cached(function, _LAUNCH, f"{settings} {code.source}", **_OPTIONS)
    for needed in (reductions.mark, reductions.gather):  # or the first fault that a slider finds would wait for them
        compile_reduction(needed)
    return compiled


def is_on_disk(code: ThreadCode) -> bool:
    """Whether `compile_launch` need only load it."""
    loop, settings = loop_for(code)
    return is_cached(loop, _LAUNCH, f"{settings} {code.source}", **_OPTIONS)


@cache
def compile_reduction(reduction: Reduction) -> Any:
    """A function that Python can call with the address of a job, and that runs the reduction over all of it."""
    function = for_numba(_reduce, reduction=jitable_form(reduction))
    return compile_cached(function, types.none(types.int64), reduction.__name__, **_OPTIONS)
