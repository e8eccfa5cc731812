"""Plain Python functions that compile into a kernel on either backend.

A function decorated with `njit` or `cuda.jit` belongs to one target, and is compiled again for every literal that it
is called with. A `jitable` one is an intrinsic instead: it is compiled once per target, for its annotated types.
"""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

from threadviz.instrument.cache import compile_cached

F = TypeVar("F", bound=Callable[..., Any])

I1, I8, I16, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 16, 32, 64))

INTERNAL: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}  # Python never calls these

_PLAIN_TYPES = {int: types.int64, bool: types.boolean, float: types.float64, type(None): types.none}


def on_gpu(builder: Any) -> bool:
    """Whether an intrinsic is generating code for a GPU."""
    return bool(builder.module.triple.startswith("nvptx"))


def numba_type(annotation: Any) -> Any:
    """The Numba type for a number, or for a tuple or named tuple of ints."""
    if get_origin(annotation) is tuple:
        return types.UniTuple(types.int64, len(get_args(annotation)))
    if hasattr(annotation, "_fields"):
        return types.NamedUniTuple(types.int64, len(annotation._fields), annotation)
    return _PLAIN_TYPES[annotation]


def primitive(typer: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's `intrinsic`, for functions that are generic in their types or that emit LLVM themselves."""
    return cast("Callable[..., Any]", intrinsic(typer))


def _with_signature(name: str, signature: Any, generate: Callable[..., Any]) -> Any:
    def typer(_context: Any, *arguments: Any) -> Any:
        return (signature, generate) if len(arguments) == len(signature.args) else None

    typer.__name__ = name
    typer.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [inspect.Parameter(f"_{n}", inspect.Parameter.POSITIONAL_OR_KEYWORD) for n in range(len(signature.args) + 1)]
    )
    return intrinsic(typer)


def instruction(emit: Callable[..., Any]) -> Callable[..., int]:
    """An operation on int64s that `emit(builder, *operands)` writes as LLVM. It costs no compilation of its own."""
    operands = len(inspect.signature(emit).parameters) - 1

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        result = emit(builder, *arguments)
        return I64(0) if result is None else builder.zext(result, I64)

    return cast("Callable[..., int]", _with_signature(emit.__name__, types.int64(*[types.int64] * operands), generate))


@primitive
def rarely(_context: Any, _condition: Any) -> Any:
    """A condition that seldom holds, so that the compiler favours the other way with registers and layout."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        if on_gpu(builder):
            return arguments[0]
        expect = builder.module.declare_intrinsic("llvm.expect", [I1], ir.FunctionType(I1, [I1, I1]))
        return builder.call(expect, [arguments[0], I1(0)])

    return types.boolean(types.boolean), generate


def usually_else(builder: Any, condition: Any, usual: Any, otherwise: Callable[[], Any]) -> Any:
    """`usual if condition else otherwise()`, as a branch, which keeps the rare value's work off the usual path."""
    before = builder.block
    with builder.if_then(builder.not_(condition)):
        rare, rare_block = otherwise(), builder.block
    before.terminator.set_weights([1, 2000])
    merged = builder.phi(usual.type)
    merged.add_incoming(usual, before)
    merged.add_incoming(rare, rare_block)
    return merged


def call_compiled(context: Any, builder: Any, compiled: Any, arguments: Any, inlining: str) -> Any:
    """Call the result of a Numba compilation, with the LLVM attribute `inlining` on the call."""
    block, start = builder.block, len(builder.block.instructions)
    context.active_code_library.add_linking_library(compiled.library)
    result = context.call_internal(builder, compiled.fndesc, compiled.signature, arguments)
    next(each for each in block.instructions[start:] if isinstance(each, ir.CallInstr)).attributes.add(inlining)
    return result


def _jitable(function: F, inlining: str) -> F:
    hints = get_type_hints(function)
    signature = numba_type(hints.pop("return"))(*map(numba_type, hints.values()))

    @cache
    def for_cpu() -> Any:
        if function.__closure__:  # Numba's cache would never find it again
            return njit(signature, error_model="numpy", **INTERNAL)(function)
        return compile_cached(function, signature, **INTERNAL)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        compiled = (
            context.compile_subroutine(builder, function, signature)
            if on_gpu(builder)
            else for_cpu().overloads[signature.args]
        )
        return call_compiled(context, builder, compiled, arguments, inlining)

    return cast("F", _with_signature(function.__name__, signature, generate))


def jitable(function: F) -> F:
    """A jitable function that is inlined where it is called."""
    return _jitable(function, "alwaysinline")


def rare_jitable(function: F) -> F:
    """A jitable function that is kept out of line, so that the usual path stays short and quick to compile."""
    return _jitable(function, "noinline")
