"""The means of writing LLVM into what Numba compiles, for either backend."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, Literal, cast, get_args, get_origin

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

Inlining = Literal["alwaysinline", "noinline"]
"""LLVM's attribute for a call."""

I1, I8, I16, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 16, 32, 64))

_PLAIN_TYPES = {int: types.int64, bool: types.boolean, float: types.float64, type(None): types.none}
_RARE_ODDS = [1, 2000]  # the weights that LLVM itself gives to a branch that is not expected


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


def named_primitive(name: str, count: int, typer: Callable[..., Any]) -> Any:
    """A primitive of `count` arguments. Given their types, `typer` gives its signature and its generator, or None."""

    def checked(_context: Any, *given: Any) -> Any:
        return typer(*given) if len(given) == count else None

    checked.__name__ = name
    checked.__signature__ = inspect.Signature(  # type: ignore[attr-defined]  # Numba would pack `*given` in a tuple
        [inspect.Parameter(f"_{n}", inspect.Parameter.POSITIONAL_OR_KEYWORD) for n in range(count + 1)]
    )
    return intrinsic(checked)


def instruction(emit: Callable[..., Any]) -> Callable[..., int]:
    """An operation on int64s that `emit(builder, *operands)` writes as LLVM. It costs no compilation of its own."""
    operands = len(inspect.signature(emit).parameters) - 1
    signature = types.int64(*[types.int64] * operands)

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        result = emit(builder, *arguments)
        return I64(0) if result is None else builder.zext(result, I64)

    callable_form = named_primitive(emit.__name__, operands, lambda *_: (signature, generate))
    callable_form.emit_inline = lambda context, builder, arguments: generate(context, builder, signature, arguments)
    return cast("Callable[..., int]", callable_form)


def usually_else(builder: Any, condition: Any, usual: Any, otherwise: Callable[[], Any]) -> Any:
    """`usual if condition else otherwise()`, as a branch, which keeps the rare value's work off the usual path."""
    before = builder.block
    with builder.if_then(builder.not_(condition)):
        rare, rare_block = otherwise(), builder.block
    before.terminator.set_weights(_RARE_ODDS)
    merged = builder.phi(usual.type)
    merged.add_incoming(usual, before)
    merged.add_incoming(rare, rare_block)
    return merged


def call_compiled(
    context: Any, builder: Any, compiled: Any, arguments: Sequence[Any], inlining: Inlining, *, may_raise: bool = True
) -> Any:
    """Emit a call of the result of a Numba compilation. One that `may_raise` must be in a function of Numba's own."""
    block, start = builder.block, len(builder.block.instructions)
    context.active_code_library.add_linking_library(compiled.library)
    if may_raise:
        result = context.call_internal(builder, compiled.fndesc, compiled.signature, arguments)
    else:
        _, result = context.call_internal_no_propagate(builder, compiled.fndesc, compiled.signature, arguments)
    next(each for each in block.instructions[start:] if isinstance(each, ir.CallInstr)).attributes.add(inlining)
    return result


def emit_inline(context: Any, builder: Any, function: Any, *arguments: Any) -> Any:
    """Write an instruction, or a jitable function that cannot raise, into any LLVM function, with LLVM's values."""
    return function.emit_inline(context, builder, arguments)
