"""Python's built-in functions."""

import ast
import functools
import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from threadviz.frontends.python import prelude
from threadviz.frontends.python.arguments import Handler, positional, pure, take, take_numbers
from threadviz.frontends.python.inlining import inline_prelude
from threadviz.frontends.python.loops import series_of
from threadviz.frontends.python.lowering import CallArguments, Lowering
from threadviz.frontends.python.operators import arithmetic, guard_division, plain_number
from threadviz.frontends.python.values import (
    NONE,
    ArrayRef,
    Code,
    Const,
    Items,
    Scalar,
    Series,
    Stepped,
    Value,
    add,
    as_value,
    cast,
    compare,
    describe,
    intrinsic,
    known_integer,
)
from threadviz.model import ir


def _range(lowering: Lowering, call: CallArguments) -> Value:
    given = positional(lowering, call, 1, 3)
    start, stop, step = (Const(0), *given, Const(1)) if len(given) == 1 else (*given, Const(1))[:3]
    for bound in given:
        lowering.code(bound, "an argument of `range`")
    if not known_integer(step):
        step = Scalar(lowering.atom(lowering.code(step)))
        lowering.fail_if(
            compare("==", intrinsic("to_int", step.code), 0), lowering.text(call.node), "the step of a range is 0"
        )
    return Stepped(range, start, stop, step)


def _slice(lowering: Lowering, call: CallArguments) -> Value:
    given = positional(lowering, call, 1, 3)
    return Stepped(slice, *((NONE, *given, NONE) if len(given) == 1 else (*given, NONE)[:3]))


def _series(lowering: Lowering, call: CallArguments, position: int, value: Value) -> Series:
    nodes = call.node.args
    return series_of(lowering, nodes[position] if len(nodes) == len(call.arguments) > 0 else call.node, value)


def _len(lowering: Lowering, call: CallArguments) -> Value:
    (value,) = positional(lowering, call, 1, 1)
    if isinstance(value, ArrayRef) and value.ndim:
        length = value.shape[0]
    elif isinstance(value, Items):
        length = len(value.items)
    elif isinstance(value, Stepped) and value.kind is range:
        length = _series(lowering, call, 0, value).length
    else:
        raise lowering.error(f"The argument of `len` is {describe(value)}, which has no length.")
    return lowering.leaf(call.node, as_value(length))


def _enumerate(lowering: Lowering, call: CallArguments) -> Value:
    iterable, start = take(lowering, call, "iterable", start=Const(0))
    series, first = _series(lowering, call, 0, iterable), lowering.integer(start)
    return Series(series.length, lambda at: Items((as_value(add(first, at)), series.at(at))))


def _zip(lowering: Lowering, call: CallArguments) -> Value:
    zipped = [_series(lowering, call, *each) for each in enumerate(positional(lowering, call, 1))]
    length: Code = functools.reduce(partial(intrinsic, "lesser"), [series.length for series in zipped])
    return Series(length, lambda at: Items(tuple(series.at(at) for series in zipped)))


def _extreme(choose: Any, lowering: Lowering, call: CallArguments) -> Value:
    values = positional(lowering, call, 1)
    if len(values) == 1:
        if isinstance(values[0], ArrayRef):
            return inline_prelude(prelude.smallest if choose is min else prelude.largest, lowering, call)
        if not isinstance(values[0], Items) or not values[0].items:
            raise lowering.error(f"`{call.name}` needs two numbers or more, but it has {describe(values[0])}.")
        values = values[0].items
    if all(type(plain_number(value)) is int for value in values):
        return Const(choose(map(plain_number, values)))
    name = "lesser" if choose is min else "greater"
    return Scalar(functools.reduce(partial(intrinsic, name), map(lowering.code, values)))


def _abs(lowering: Lowering, call: CallArguments) -> Value:
    known = plain_number(*positional(lowering, call, 1, 1))
    return pure("abs")(lowering, call) if known is None else Const(abs(known))


def _int(lowering: Lowering, call: CallArguments) -> Value:
    known = plain_number(*positional(lowering, call, 1, 1))
    if known is not None and abs(known) < 2**63 and not math.isnan(known):
        return Const(int(known))
    return pure("to_int")(lowering, call)


def _float(lowering: Lowering, call: CallArguments) -> Value:
    match positional(lowering, call, 1, 1):
        case [Const(str(text))]:
            with suppress(ValueError):
                return Const(float(text))
    return pure("to_float")(lowering, call)


def _bool(lowering: Lowering, call: CallArguments) -> Value:
    truth = lowering.truth(*positional(lowering, call, 1, 1))
    return Const(truth) if isinstance(truth, bool) else Scalar(cast(truth, ir.BOOL))


def _one_or_two(name: str, parameters: tuple[str, str], lowering: Lowering, call: CallArguments) -> Value:
    count = len(call.arguments) + len(call.keywords)
    return Scalar(intrinsic(name, *take_numbers(lowering, call, *parameters[: max(count, 1)])))


def _round(lowering: Lowering, call: CallArguments) -> Value:
    if len(call.arguments) + len(call.keywords) > 1:
        return _one_or_two("round", ("number", "ndigits"), lowering, call)
    (number,) = take_numbers(lowering, call, "number")
    return Scalar(intrinsic("to_int", intrinsic("rint", number)))  # Numba's own does not saturate on the CPU


def _pow(lowering: Lowering, call: CallArguments) -> Value:
    base, exponent = take(lowering, call, "base", "exp")
    return arithmetic(lowering, ast.Pow(), base, exponent, lowering.text(call.node))


def _divmod(lowering: Lowering, call: CallArguments) -> Value:
    dividend, divisor = take(lowering, call, "x", "y")
    x, y = guard_division(lowering, dividend, divisor, lowering.text(call.node))
    return Items((Scalar(ir.BinaryOp("//", x, y)), Scalar(ir.BinaryOp("%", x, y))))


def _print(lowering: Lowering, call: CallArguments) -> Value:
    codes: list[ir.Expr] = []

    def template(value: Value) -> str:
        match value:
            case Const(str(text)):
                return text.replace("{", "{{").replace("}", "}}")
            case Items(items):
                inside = ", ".join(map(template, items))
                return f"({inside},)" if len(items) == 1 else f"({inside})"
            case ArrayRef():
                raise lowering.refusal("Printing a whole array", "Print its elements.")
        codes.append(lowering.code(value, "an argument of `print`"))
        return "{}"

    line = " ".join(map(template, positional(lowering, call))) + "\n"
    site = lowering.builder.site("print", lowering.text(call.node), format=partial(_printed, line))
    lowering.builder.emit(ir.Print(site, tuple(codes)))
    return NONE


def _printed(template: str, values: Sequence[Any]) -> str:
    """The text that `print` gives on a GPU, where a float goes through C's `%f`."""
    return template.format(*(f"{value:f}" if isinstance(value, float) else value for value in values))


BUILTIN_CALLS: dict[object, Handler] = {
    range: _range,
    slice: _slice,
    len: _len,
    enumerate: _enumerate,
    zip: _zip,
    min: partial(_extreme, min),
    max: partial(_extreme, max),
    sum: partial(inline_prelude, prelude.total),
    abs: _abs,
    int: _int,
    float: _float,
    bool: _bool,
    complex: partial(_one_or_two, "complex", ("real", "imag")),
    round: _round,
    pow: _pow,
    divmod: _divmod,
    print: _print,
    breakpoint: lambda _lowering, _call: NONE,
}
