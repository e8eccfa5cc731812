"""The kernel-side functions of `numba.cuda`."""

import ast
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from threadviz.frontends.python import arrays
from threadviz.frontends.python.arguments import Handler, pure, take, take_numbers
from threadviz.frontends.python.dtypes import dtype_of
from threadviz.frontends.python.half_calls import HALF_CALLS
from threadviz.frontends.python.lowering import CallArguments, Lowering
from threadviz.frontends.python.subscripts import index_values
from threadviz.frontends.python.values import (
    NONE,
    ArrayRef,
    Const,
    Formula,
    Items,
    Operand,
    Scalar,
    Value,
    binary,
    cast,
    compare,
    describe,
    known_integer,
)
from threadviz.model import ir
from threadviz.model.kernel import MAX_AXES, Operation, Space

_FULL_MASK = Const(0xFFFFFFFF)
_WARP_SIZE = 32

CACHED_LOADS, CACHED_STORES = ("ldca", "ldcg", "ldcs", "ldlu", "ldcv"), ("stcg", "stcs", "stwb", "stwt")

_UNSIGNED = ("uint32", "uint64")
_INTEGERS = ("int32", "int64", *_UNSIGNED)
_ATOMIC_TYPES = {
    **dict.fromkeys(("add", "sub", "min", "max", "nanmin", "nanmax"), (*_INTEGERS, "float32", "float64")),
    **dict.fromkeys(("and_", "or_", "xor", "exch", "cas", "compare_and_swap"), _INTEGERS),
    **dict.fromkeys(("inc", "dec"), _UNSIGNED),
}


INDICES: dict[str, ir.SpecialRegister] = {
    f"{spelled}.{letter}": replace(register, axis=axis)
    for spelled, register in {
        "threadIdx": ir.SpecialRegister("thread"),
        "blockIdx": ir.SpecialRegister("block"),
        "blockDim": ir.SpecialRegister("block_dim"),
        "gridDim": ir.SpecialRegister("grid_dim"),
    }.items()
    for axis, letter in enumerate("xyz")
}
"""CUDA's indices, as they are spelled after `cuda.`."""


def _spelled_out(axis: str, first: str, *rest: tuple[str, str]) -> Scalar:
    """The index `first`, and then each operator with its next index, from left to right, all along one axis."""
    text = f"{first}.{axis}"
    code: ir.Expr = INDICES[text]
    operands = [Operand(0, len(text), code)]
    for op, name in rest:
        spelled = f"{name}.{axis}"
        text, code = f"{text} {op} {spelled}", binary(op, code, INDICES[spelled])
        operands.append(Operand(len(text) - len(spelled), len(text), INDICES[spelled]))
    return Scalar(code, Formula(text, tuple(operands)))


def _grid(axis: str) -> Scalar:
    return _spelled_out(axis, "blockIdx", ("*", "blockDim"), ("+", "threadIdx"))


def _gridsize(axis: str) -> Scalar:
    return _spelled_out(axis, "blockDim", ("*", "gridDim"))


def _per_axis(along: Callable[[str], Scalar], lowering: Lowering, call: CallArguments) -> Value:
    """`grid` and `gridsize`. Numba widens arithmetic on `int32` to `int64`, which is their type."""
    count = known_integer(*take(lowering, call, "ndim"))
    if count not in (1, 2, 3):
        raise lowering.error(f"The argument of `{call.name}` must be the constant 1, 2 or 3.")
    values = tuple(map(along, "xyz"[:count]))
    return values[0] if count == 1 else Items(values)


def _allocate(space: Space, lowering: Lowering, call: CallArguments) -> Value:
    given_shape, given_type, _ = take(lowering, call, "shape", "dtype", alignment=NONE)
    extents = given_shape.items if isinstance(given_shape, Items) else (given_shape,)
    shape = tuple(extent for extent in map(known_integer, extents) if extent is not None)
    if len(shape) != len(extents):
        raise lowering.error(
            f"The shape given to `{call.name}` must be made of integer constants: literals, or globals. "
            "It cannot depend on an argument or on the launch."
        )
    dynamic = space == Space.SHARED and shape == (0,)
    if not 1 <= len(shape) <= MAX_AXES or (min(shape) < 1 and not dynamic):
        raise lowering.error(f"An array cannot have the shape {shape}.")
    dtype = dtype_of(given_type.value) if isinstance(given_type, Const) else None
    if dtype is None:
        raise lowering.refusal(f"This `dtype` for `{call.name}`", "Use a numeric type, such as `numba.float32`.")
    key = lowering.frame.function, call.node, shape, dtype
    if key not in lowering.allocations:
        name = _variable_for(lowering.statement, call.node) or space.name.lower()
        array = lowering.builder.array(name, space, dtype, None if dynamic else shape)
        length_at_launch = ir.ArrayProperty("extent", ir.integer(array.handle))
        lowering.allocations[key] = arrays.packed_view(array, (length_at_launch,) if dynamic else shape)
    view = lowering.allocations[key]
    if space == Space.LOCAL and isinstance(view.handle, int):
        lowering.builder.emit(ir.Lifetime(view.handle, begins=True))
        lowering.frame.local_arrays.append(view.handle)
    return view


def _variable_for(statement: ast.stmt | None, call: ast.Call) -> str | None:
    """The variable that a statement assigns this call to, or a part of its result."""
    match statement:
        case ast.Assign([ast.Tuple(targets), *_], ast.Tuple(values)):
            pairs = list(zip(targets, values, strict=False))
        case ast.Assign([target, *_], value) | ast.AnnAssign(target, _, ast.expr() as value):
            pairs = [(target, value)]
        case _:
            return None
    return next((name.id for name, value in pairs if isinstance(name, ast.Name) and call in ast.walk(value)), None)


def _constant_like(lowering: Lowering, call: CallArguments) -> Value:
    (array,) = take(lowering, call, "ndarray")
    if not (isinstance(array, ArrayRef) and array.readonly):
        raise lowering.error(f"`{call.name}` needs a NumPy array that is a global of the kernel.")
    return array


def _element(
    lowering: Lowering, call: CallArguments, array: Value, index: Value, *, is_spelled: bool = True
) -> ArrayRef:
    """The element that a call names by an array and an index. The index `is_spelled` if it is the second argument."""
    if not isinstance(array, ArrayRef):
        raise lowering.error(f"`{call.name}` needs an array and then an index, but first comes {describe(array)}.")
    nodes = call.node.args
    spelled = len(nodes) > 1 and is_spelled and not any(isinstance(n, ast.Starred) for n in nodes)
    subscripts = index_values(lowering, nodes[1] if spelled else None, index, lowering.text(nodes[0]) if nodes else "")
    element = arrays.narrow(lowering, array, subscripts, lowering.text(call.node))
    if element.ndim:
        raise lowering.error(f"`{call.name}` needs one index for each axis of a {array.ndim}D array, in a tuple.")
    return element


def _cached_load(lowering: Lowering, call: CallArguments) -> Value:
    """No cache is modelled, so a hint about one changes nothing."""
    element = _element(lowering, call, *take(lowering, call, "array", "i"))
    return lowering.leaf(call.node, arrays.load(lowering, element, lowering.text(call.node)))


def _cached_store(lowering: Lowering, call: CallArguments) -> Value:
    array, index, value = take(lowering, call, "array", "i", "value")
    arrays.store(lowering, _element(lowering, call, array, index), value, lowering.text(call.node))
    return NONE


def _atomic(name: str, lowering: Lowering, call: CallArguments) -> Value:
    if name == "compare_and_swap":
        array, expected, value = take(lowering, call, "ary", "old", "val")
        index: Value = Const(0)
        operands = [value, expected]
    elif name == "cas":
        array, index, expected, value = take(lowering, call, "ary", "idx", "old", "val")
        operands = [value, expected]
    else:
        array, index, *operands = take(lowering, call, "ary", "idx", "val")
    if isinstance(array, ArrayRef) and array.dtype not in map(np.dtype, _ATOMIC_TYPES[name]):
        raise lowering.error(f"`{call.name}` works on {', '.join(_ATOMIC_TYPES[name])}, but not on {array.dtype}.")
    element = _element(lowering, call, array, index, is_spelled=name != "compare_and_swap")
    op = "cas" if name == "compare_and_swap" else name.rstrip("_")
    codes = [lowering.code(operand, f"an argument of `{call.name}`") for operand in operands]
    ref = arrays.access(lowering, "atomic", element, lowering.text(call.node))
    return _result(lowering, call, lambda target: ir.Atomic(target, ref, op, *codes))


def _site(lowering: Lowering, call: CallArguments, op: Operation) -> int:
    return lowering.builder.site(op, lowering.text(call.node))


def _result(lowering: Lowering, call: CallArguments, statement: Callable[[ir.Local], ir.Assignment]) -> Value:
    """Emit the statement for a call that gives a number, which notes show as it is."""
    return lowering.leaf(call.node, Scalar(lowering.hold_result(statement)))


def _syncthreads(lowering: Lowering, call: CallArguments) -> Value:
    take(lowering, call)
    lowering.builder.emit(ir.Barrier(_site(lowering, call, "barrier")))
    return NONE


def _voting_barrier(op: str, lowering: Lowering, call: CallArguments) -> Value:
    (predicate,) = take_numbers(lowering, call, "predicate")
    site = _site(lowering, call, "barrier")
    return _result(lowering, call, lambda target: ir.VotingBarrier(target, site, op, predicate))


def _syncwarp(lowering: Lowering, call: CallArguments) -> Value:
    (mask,) = take_numbers(lowering, call, mask=_FULL_MASK)
    lowering.builder.emit(ir.SyncWarp(_site(lowering, call, "warp"), cast(mask, ir.UINT32)))
    return NONE


def _activemask(lowering: Lowering, call: CallArguments) -> Value:
    take(lowering, call)
    return _result(lowering, call, lambda target: ir.ActiveMask(target, _site(lowering, call, "warp")))


def _lanemask(lowering: Lowering, call: CallArguments) -> Value:
    take(lowering, call)
    lower_lanes = binary("-", binary("<<", 1, ir.SpecialRegister("lane")), 1)
    return lowering.leaf(call.node, Scalar(cast(lower_lanes, ir.UINT32)))


def _shuffle(op: str, parameter: str, lowering: Lowering, call: CallArguments) -> Value:
    mask, value, argument = take_numbers(lowering, call, "mask", "value", parameter)
    site, operands = _site(lowering, call, "warp"), (cast(mask, ir.UINT32), value, cast(argument, ir.INT32))
    return _result(lowering, call, lambda target: ir.Shuffle(target, site, op, *operands, ir.integer(_WARP_SIZE)))


def _vote(op: str, lowering: Lowering, call: CallArguments) -> Value:
    mask, predicate = take_numbers(lowering, call, "mask", "predicate")
    site = _site(lowering, call, "warp")
    result = lowering.hold_result(lambda target: ir.Vote(target, site, op, cast(mask, ir.UINT32), predicate))
    return lowering.leaf(call.node, Scalar(cast(result, ir.INT32) if op == "ballot" else result))  # Numba's is signed


def _matching(lowering: Lowering, call: CallArguments, mask: ir.Expr, value: ir.Expr) -> ir.Expr:
    """The lanes that have the same value. Numba's masks are signed."""
    site = _site(lowering, call, "warp")
    return cast(lowering.hold_result(lambda target: ir.Vote(target, site, "match", mask, value)), ir.INT32)


def _match_any(lowering: Lowering, call: CallArguments) -> Value:
    mask, value = take_numbers(lowering, call, "mask", "value")
    return lowering.leaf(call.node, Scalar(_matching(lowering, call, cast(mask, ir.UINT32), value)))


def _match_all(lowering: Lowering, call: CallArguments) -> Value:
    given, value = take_numbers(lowering, call, "mask", "value")
    mask = lowering.atom(cast(given, ir.UINT32))
    all_match = lowering.atom(compare("==", *(_matching(lowering, call, mask, each) for each in (value, ir.TRUE))))
    return Items((Scalar(cast(ir.Select(all_match, mask, ir.integer(0)), ir.INT32)), Scalar(all_match)))


def _fence(lowering: Lowering, call: CallArguments) -> Value:
    take(lowering, call)
    lowering.builder.emit(ir.Fence())
    return NONE


def _nanosleep(lowering: Lowering, call: CallArguments) -> Value:
    take_numbers(lowering, call, "ns")  # it may sleep for no time at all
    return NONE


def _select(lowering: Lowering, call: CallArguments) -> Value:
    return Scalar(ir.Select(*take_numbers(lowering, call, "predicate", "a", "b")))


CUDA_CALLS: dict[str, Handler] = {
    "grid": partial(_per_axis, _grid),
    "gridsize": partial(_per_axis, _gridsize),
    "shared.array": partial(_allocate, Space.SHARED),
    "local.array": partial(_allocate, Space.LOCAL),
    "const.array_like": _constant_like,
    **{f"atomic.{name}": partial(_atomic, name) for name in _ATOMIC_TYPES},
    "syncthreads": _syncthreads,
    **{f"syncthreads_{op}": partial(_voting_barrier, op) for op in ("count", "and", "or")},
    "syncwarp": _syncwarp,
    "activemask": _activemask,
    "lanemask_lt": _lanemask,
    "shfl_sync": partial(_shuffle, "idx", "src_lane"),
    "shfl_up_sync": partial(_shuffle, "up", "delta"),
    "shfl_down_sync": partial(_shuffle, "down", "delta"),
    "shfl_xor_sync": partial(_shuffle, "xor", "lane_mask"),
    **{f"{op}_sync": partial(_vote, op) for op in ("all", "any", "eq", "ballot")},
    **dict.fromkeys(("threadfence", "threadfence_block", "threadfence_system"), _fence),
    "match_any_sync": _match_any,
    "match_all_sync": _match_all,
    **dict.fromkeys(CACHED_LOADS, _cached_load),
    **dict.fromkeys(CACHED_STORES, _cached_store),
    **{f"fp16.{name}": handler for name, handler in HALF_CALLS.items()},
    "nanosleep": _nanosleep,
    "selp": _select,
    "fma": pure("fma", 3),
    **{name: pure(name) for name in ("popc", "clz", "ffs", "brev", "cbrt")},
}
