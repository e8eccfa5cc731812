"""The methods of arrays and of numbers. Each handler gets the owner as its first argument."""

import math
from dataclasses import replace
from functools import partial, reduce

from threadviz.frontends.python import arrays, prelude
from threadviz.frontends.python.arguments import Handler, positional, pure, take, take_numbers
from threadviz.frontends.python.dtypes import dtype_of
from threadviz.frontends.python.inlining import inline_prelude
from threadviz.frontends.python.lowering import CallArguments, Lowering
from threadviz.frontends.python.values import (
    ArrayRef,
    Const,
    Items,
    Scalar,
    Value,
    binary,
    compare,
    intrinsic,
    known_integer,
)
from threadviz.model import ir


def _with_integers(lowering: Lowering, call: CallArguments) -> tuple[ArrayRef, tuple[Value, ...]]:
    """The array, and integers that come one by one or in a tuple."""
    view, *given = positional(lowering, call)
    assert isinstance(view, ArrayRef)
    return view, given[0].items if len(given) == 1 and isinstance(given[0], Items) else tuple(given)


def _ravel(lowering: Lowering, call: CallArguments) -> Value:
    (view,) = take(lowering, call, "self")
    assert isinstance(view, ArrayRef)
    return arrays.reshaped(lowering, view, (arrays.size_of(view.shape),))


def _reshape(lowering: Lowering, call: CallArguments) -> Value:
    view, given = _with_integers(lowering, call)
    shape, size = [lowering.integer(extent) for extent in given], arrays.size_of(view.shape)
    if -1 in shape:
        free = shape.index(-1)
        others = arrays.size_of(shape[:free] + shape[free + 1 :])
        shape[free] = lowering.hold(binary("//", size, intrinsic("greater", others, 1)))
    known = [extent for extent in shape if isinstance(extent, int) and extent >= 0]
    if len(known) < len(shape) or math.prod(known) != size:
        # A product of integers could wrap round to the right size. One of floats cannot, and is exact for any array.
        product = reduce(partial(binary, "*"), [intrinsic("to_float", extent) for extent in shape or [1]])
        wrong = compare("!=", product, size)
        for extent in shape:
            wrong = ir.Logical("or", wrong, compare("<", extent, 0))
        lowering.fail_if(wrong, lowering.text(call.node), "the new shape does not have the size of the array")
    return arrays.reshaped(lowering, view, tuple(shape))


def _transpose(lowering: Lowering, call: CallArguments) -> Value:
    view, given = _with_integers(lowering, call)
    order = [axis for axis in map(known_integer, given) if axis is not None]
    if given and (len(order) != len(given) or sorted(order) != list(range(view.ndim))):
        raise lowering.error(f"`transpose` needs each axis from 0 to {view.ndim - 1} once, as constants.")
    return arrays.transposed(view, order or range(view.ndim)[::-1])


def _view(lowering: Lowering, call: CallArguments) -> Value:
    view, given = take(lowering, call, "self", "dtype")
    assert isinstance(view, ArrayRef)
    dtype = dtype_of(given.value) if isinstance(given, Const) else None
    if dtype is None or dtype.itemsize != view.dtype.itemsize:
        raise lowering.refusal("`view` with anything but a numeric type of the same size")
    return replace(view, dtype=dtype)


def _bits_as(lowering: Lowering, call: CallArguments) -> Value:
    number, given = take(lowering, call, "self", "dtype")
    dtype = dtype_of(given.value) if isinstance(given, Const) else None
    if dtype is None or dtype.name == "float16":
        raise lowering.refusal("This type for `view`")
    return Scalar(ir.Bitcast(lowering.code(number), type=dtype))


def _conjugate(lowering: Lowering, call: CallArguments) -> Value:
    return Scalar(intrinsic("conjugate", *take_numbers(lowering, call, "self")))


ARRAY_METHODS: dict[str, Handler] = {
    "ravel": _ravel,
    "reshape": _reshape,
    "transpose": _transpose,
    "view": _view,
    "fill": partial(inline_prelude, prelude.array_fill),
    "sum": partial(inline_prelude, prelude.array_sum),
    "mean": partial(inline_prelude, prelude.array_mean),
    "min": partial(inline_prelude, prelude.smallest),
    "max": partial(inline_prelude, prelude.largest),
}
NUMBER_METHODS: dict[str, Handler] = {"conjugate": _conjugate, "bit_count": pure("popc"), "view": _bits_as}
