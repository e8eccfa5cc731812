"""`for` and `while`, and the things that a `for` can run over."""

import ast
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from threadviz.frontends.python import arrays
from threadviz.frontends.python.assignments import assign
from threadviz.frontends.python.lowering import Lowering
from threadviz.frontends.python.notes import note
from threadviz.frontends.python.operators import sequence_value
from threadviz.frontends.python.subscripts import pick
from threadviz.frontends.python.values import (
    ArrayRef,
    Const,
    Items,
    Scalar,
    Series,
    Stepped,
    Value,
    add,
    as_node,
    as_value,
    describe,
    known_integer,
    multiply,
    negated,
    steps_between,
)
from threadviz.frontends.python.variables import merge, number_variable, repeated
from threadviz.model import ir


def series_of(lowering: Lowering, node: ast.expr, value: Value) -> Series:
    """The items of `value`, as it is before the loop starts."""
    text = lowering.text(node)
    match frozen := lowering.freeze(value):
        case Series():
            return frozen
        case ArrayRef() if frozen.ndim:
            return Series(frozen.shape[0], lambda at: arrays.item_of(lowering, frozen, [arrays.Inside(at)], text))
        case Items(items):
            return Series(len(items), lambda at: pick(lowering, node, frozen, at) if items else Const(0))
        case Stepped() if frozen.kind is range:
            start, stop, step = map(lowering.integer, (frozen.start, frozen.stop, frozen.step))
            return Series(steps_between(start, stop, step), lambda at: as_value(add(start, multiply(at, step))))
    raise lowering.error(f"`{text}` is {describe(value)}, which a loop cannot run over.")


@contextmanager
def _loop(lowering: Lowering, node: ast.For | ast.While, block: AbstractContextManager[None]) -> Iterator[None]:
    """The loop's block, with its body after whatever the caller emits; then its `else`."""
    frame = lowering.frame
    broken = lowering.builder.assign(ir.FALSE) if node.orelse else None
    frame.loops.append(broken)
    with repeated(lowering), block:
        yield
        lowering.run(node.body)
    frame.loops.pop()
    if frame.returned and any(isinstance(each, ast.Return) for each in ast.walk(node)):
        with lowering.builder.branch(frame.returned):
            lowering.builder.emit(ir.Break())
    if broken:
        before = dict(frame.variables)
        with lowering.builder.branch(negated(broken)):
            lowering.run(node.orelse)
        frame.variables = merge(lowering, before, frame.variables)


def lower_for(lowering: Lowering, node: ast.For) -> None:
    value = sequence_value(lowering, node.iter)
    if isinstance(value, Stepped) and value.kind is range and isinstance(node.target, ast.Name):
        # The variable takes its type from the bounds, so they are passed on as they are.
        start, stop = lowering.code(value.start), lowering.code(value.stop)
        step = None if known_integer(value.step) == 1 else lowering.code(value.step)
        name = node.target.id
        variable = number_variable(lowering, name)
        with _loop(lowering, node, lowering.builder.for_range(variable, start, stop, step)):
            note(lowering, "assign", name, Scalar(variable), name)
    else:
        series, counter = series_of(lowering, node.iter, value), lowering.builder.variable()
        with _loop(lowering, node, lowering.builder.for_range(counter, ir.integer(0), as_node(series.length))):
            assign(lowering, [node.target], series.at(counter), None)


def lower_while(lowering: Lowering, node: ast.While) -> None:
    # The test goes inside, where `continue` comes back to its statements and its note.
    with _loop(lowering, node, lowering.builder.forever()):
        test = lowering.value(node.test)
        if (truth := lowering.truth(test)) is not True:
            note(lowering, "branch", node.test, test)
            with lowering.builder.branch(negated(truth)):
                lowering.builder.emit(ir.Break())


def lower_break(lowering: Lowering, _node: ast.Break) -> bool:
    if broken := lowering.frame.loops[-1]:
        lowering.builder.emit(ir.Let(broken, ir.TRUE))
    lowering.builder.emit(ir.Break())
    return True


def lower_continue(lowering: Lowering, _node: ast.Continue) -> bool:
    lowering.builder.emit(ir.Continue())
    return True
