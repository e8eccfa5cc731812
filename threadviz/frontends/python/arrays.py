"""Views of arrays, Numba's rule for their bounds, and accesses to their elements."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from threadviz.frontends.python.lowering import Lowering
from threadviz.frontends.python.values import (
    NONE,
    Along,
    ArrayRef,
    Code,
    Const,
    Items,
    Scalar,
    Stepped,
    Value,
    add,
    as_node,
    binary,
    compare,
    either,
    intrinsic,
    multiply,
    own_axes,
    pair_of,
    steps_between,
)
from threadviz.model import ir
from threadviz.model.kernel import INDEX_AXES, INSIDE, OUTSIDE, WRAPPED, Array, Operation, Space

_EVERYTHING = Stepped(slice, NONE, NONE, NONE)
_FARTHEST = 2**40  # elements: past any array, yet near enough that the offset in bytes fits in 64 bits


@dataclass(frozen=True)
class Inside:
    """A subscript that cannot be out of bounds, such as the counter of a loop over the array."""

    code: Code


def size_of(shape: Sequence[Code]) -> Code:
    return functools.reduce(multiply, shape) if shape else 1


def packed_strides(shape: Sequence[Code], dtype: np.dtype[Any]) -> tuple[Code, ...]:
    return tuple(multiply(size_of(shape[axis + 1 :]), dtype.itemsize) for axis in range(len(shape)))


def packed_view(array: Array, shape: tuple[Code, ...]) -> ArrayRef:
    """The whole of an array in C order."""
    strides, readonly = packed_strides(shape, array.dtype), array.space == Space.CONSTANT
    return ArrayRef(array.dtype, array.handle, shape, strides, own_axes(len(shape)), contiguous=True, readonly=readonly)


def narrow(lowering: Lowering, view: ArrayRef, subscripts: Sequence[Value | Inside], text: str) -> ArrayRef:
    """Apply subscripts. An element is a view with no axes."""
    shape: list[Code] = []
    strides: list[Code] = []
    offset, status, contiguous = view.offset, view.status, view.contiguous
    moves: list[Along | tuple[Code, Code]] = []  # for each old axis: a new one, or a subscript as given and as wrapped
    for subscript in _spelled_out(lowering, view, subscripts, text):
        if isinstance(subscript, Const) and subscript.value is None:
            shape.append(1)
            strides.append(0)
            continue
        extent, stride = view.shape[len(moves)], view.strides[len(moves)]
        if isinstance(subscript, Stepped) and subscript.kind is slice:
            position, length, step = _slice(lowering, subscript, extent, text)
            contiguous &= subscript == _EVERYTHING or (step == 1 and not shape)
            moves.append(Along(len(shape), position, step))
            shape.append(length)
            strides.append(multiply(stride, step))
        else:
            given, position, verdict = _index(lowering, subscript, extent)
            contiguous &= not shape
            moves.append((given, position))
            status = either(status, verdict)
        offset = add(offset, multiply(position, stride))
    root = None if view.root is None else tuple(_moved(entry, moves) for entry in view.root)
    return ArrayRef(
        view.dtype, view.handle, tuple(shape), tuple(strides), root, offset, status, contiguous, view.readonly
    )


def _spelled_out(
    lowering: Lowering, view: ArrayRef, subscripts: Sequence[Value | Inside], text: str
) -> list[Value | Inside]:
    """One subscript for each axis, with any `None` left in place."""
    known = [each.value if isinstance(each, Const) else 0 for each in subscripts]
    gaps = [position for position, each in enumerate(known) if each is ...]
    count = sum(each is not None and each is not ... for each in known)
    if count > view.ndim or len(gaps) > 1:
        raise lowering.error(f"`{text}` has too many indices: the array is {view.ndim}D.")
    gap = gaps[0] if gaps else len(subscripts)
    return [*subscripts[:gap], *[_EVERYTHING] * (view.ndim - count), *subscripts[gap + 1 :]]


def _index(lowering: Lowering, subscript: Value | Inside, extent: Code) -> tuple[Code, Code, Code]:
    """The subscript, the position that it means, and its status."""
    if isinstance(subscript, Inside):
        return subscript.code, subscript.code, INSIDE
    if isinstance(subscript, ArrayRef):
        raise lowering.refusal("Indexing with an array", "Loop over its elements.")
    index = lowering.integer(subscript)
    exempt = isinstance(subscript, Const) and subscript.literal
    if isinstance(index, int) and isinstance(extent, int):
        if not -extent <= index < extent:
            return index, max(-_FARTHEST, min(index, _FARTHEST)), OUTSIDE
        return index, index % extent, WRAPPED if index < 0 and not exempt else INSIDE
    status = intrinsic("axis_status", index, extent)
    if isinstance(index, int) and 0 <= index < _FARTHEST:
        return index, index, status
    return index, intrinsic("wrapped", index, extent), binary("&", status, OUTSIDE) if exempt else status


def _slice(lowering: Lowering, bounds: Stepped, extent: Code, text: str) -> tuple[Code, Code, Code]:
    """A slice's first position, length and step."""
    start, stop, given_step = (
        None if isinstance(bound, Const) and bound.value is None else lowering.integer(bound)
        for bound in (bounds.start, bounds.stop, bounds.step)
    )
    step = 1 if given_step is None else given_step
    if step == 0:
        raise lowering.error("The step of a slice must not be 0.")
    if (start, stop, step) == (None, None, 1):
        return 0, extent, 1
    if (
        isinstance(extent, int)
        and isinstance(step, int)
        and isinstance(start, int | None)
        and isinstance(stop, int | None)
    ):
        chosen = range(extent)[slice(start, stop, step)]
        return chosen.start, len(chosen), step
    if not isinstance(step, int):
        lowering.fail_if(compare("==", step, 0), text, "the step of a slice is 0")
    # Backwards, the bounds lie in [-1, extent - 1]; forwards, in [0, extent].
    low: Code = -(step < 0) if isinstance(step, int) else lowering.hold(binary(">>", step, 63))
    high = add(extent, low)

    def clamp(bound: Code | None, forwards: Code, backwards: Code) -> Code:
        if bound is not None:
            at_least_low = intrinsic("greater", intrinsic("wrapped", bound, extent), low)
            return lowering.hold(intrinsic("lesser", at_least_low, high))
        if isinstance(step, int):
            return forwards if step > 0 else backwards
        return lowering.hold(ir.Select(compare(">", step, 0), as_node(forwards), as_node(backwards)))

    first = clamp(start, low, high)
    length = steps_between(first, clamp(stop, high, low), step)
    return first, length if isinstance(length, int) else lowering.atom(length), step


def _moved(entry: Code | Along, moves: Sequence[Along | tuple[Code, Code]]) -> Code | Along:
    if not isinstance(entry, Along):
        return entry
    move = moves[entry.axis]
    if isinstance(move, Along):
        return Along(move.axis, add(entry.start, multiply(move.start, entry.step)), multiply(entry.step, move.step))
    given, position = move
    return given if (entry.start, entry.step) == (0, 1) else add(entry.start, multiply(position, entry.step))


def transposed(view: ArrayRef, order: Sequence[int]) -> ArrayRef:
    root = view.root and tuple(
        replace(entry, axis=order.index(entry.axis)) if isinstance(entry, Along) else entry for entry in view.root
    )
    return replace(
        view,
        shape=tuple(view.shape[axis] for axis in order),
        strides=tuple(view.strides[axis] for axis in order),
        root=root,
        contiguous=view.contiguous and list(order) == sorted(order),
    )


def reshaped(lowering: Lowering, view: ArrayRef, shape: tuple[Code, ...]) -> ArrayRef:
    """The same elements in another shape of the same size."""
    if view.ndim == len(shape) == 1:
        return view
    if not view.contiguous:
        raise lowering.refusal("Reshaping or flattening an array that is not C-contiguous")
    return replace(view, shape=shape, strides=packed_strides(shape, view.dtype), root=None)


@contextmanager
def each_position(lowering: Lowering, shape: Sequence[Code]) -> Iterator[list[Inside]]:
    """Loops over a shape, in C order."""
    counters = [lowering.builder.variable() for _ in shape]
    with ExitStack() as loops:
        for counter, extent in zip(counters, shape, strict=True):
            loops.enter_context(lowering.builder.for_range(counter, ir.integer(0), as_node(extent)))
        yield [Inside(counter) for counter in counters]


def access(lowering: Lowering, op: Operation, element: ArrayRef, text: str) -> ir.MemoryRef:
    """The element that a load, a store or an atomic goes to, with a new site for it."""
    if op != "read" and element.readonly:
        raise lowering.error(f"`{text}` is in a constant: a kernel cannot change a global. Pass it as an argument.")
    if element.dtype == ir.RNG_STATE and not lowering.frame.stands_for:
        raise lowering.refusal("Access to a random state", "Pass the array and an index to `numba.cuda.random`.")
    index = tuple(entry for entry in element.root or () if not isinstance(entry, Along))
    index = index if len(index) <= INDEX_AXES else ()
    site = lowering.builder.site(op, text, dtype=element.dtype, axes=len(index))
    handle, offset, status = map(as_node, (element.handle, element.offset, element.status))
    return ir.MemoryRef(site, handle, offset, status, element.dtype, tuple(map(as_node, index)))


def load(lowering: Lowering, element: ArrayRef, text: str) -> Value:
    ref = access(lowering, "read", element, text)
    loaded = lowering.hold_result(lambda target: ir.Load(target, ref))
    return pair_of(loaded) if element.dtype == ir.RNG_STATE else Scalar(loaded)


def store(lowering: Lowering, element: ArrayRef, value: Value, text: str) -> None:
    ref = access(lowering, "write", element, text)
    if element.dtype == ir.RNG_STATE and isinstance(value, Items):
        code: ir.Expr = ir.TupleOf(tuple(map(lowering.code, value.items)))
    else:
        code = lowering.code(value, f"what is stored in `{text}`")
    lowering.builder.emit(ir.Store(ref, code))


def item_of(lowering: Lowering, view: ArrayRef, subscripts: Sequence[Value | Inside], text: str) -> Value:
    """An element's value, or a smaller view."""
    narrowed = narrow(lowering, view, subscripts, text)
    return narrowed if narrowed.ndim else load(lowering, narrowed, text)
