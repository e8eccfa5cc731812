"""`for` and `while`, and the things that a `for` can run over."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager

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
    as_value,
    describe,
    known_integer,
    multiply,
    steps_between,
)
from threadviz.frontends.python.variables import merge, number_variable, repeated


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
def _loop(lowering: Lowering, node: ast.For | ast.While, header: str) -> Iterator[None]:
    """The loop's block, with its body after whatever the caller emits; then its `else`."""
    frame = lowering.frame
    broken = lowering.builder.assign("False") if node.orelse else None
    frame.loops.append(broken)
    with repeated(lowering), lowering.builder.block(header):
        yield
        lowering.run(node.body)
    frame.loops.pop()
    if frame.returned and any(isinstance(each, ast.Return) for each in ast.walk(node)):
        with lowering.builder.block(f"if {frame.returned}"):
            lowering.builder.emit("break")
    if broken:
        before = dict(frame.variables)
        with lowering.builder.block(f"if not {broken}"):
            lowering.run(node.orelse)
        frame.variables = merge(before, frame.variables)


def lower_for(lowering: Lowering, node: ast.For) -> None:
    value = sequence_value(lowering, node.iter)
    if isinstance(value, Stepped) and value.kind is range and isinstance(node.target, ast.Name):
        # Numba types the variable after the bounds, so they are passed on as they are.
        bounds = [value.start, value.stop] + [value.step] * (known_integer(value.step) != 1)
        header = f"in range({', '.join(map(lowering.code, bounds))})"
        name = node.target.id
        variable = number_variable(lowering, name)
        with _loop(lowering, node, f"for {variable} {header}"):
            note(lowering, "assign", name, Scalar(variable), name)
    else:
        series, counter = series_of(lowering, node.iter, value), lowering.builder.variable()
        with _loop(lowering, node, f"for {counter} in range({series.length})"):
            assign(lowering, [node.target], series.at(counter), None)


def lower_while(lowering: Lowering, node: ast.While) -> None:
    # The test goes inside, where `continue` comes back to its statements and its note.
    with _loop(lowering, node, "while True"):
        test = lowering.value(node.test)
        if (truth := lowering.truth(test)) is not True:
            note(lowering, "branch", node.test, test)
            with lowering.builder.block(f"if not {truth}"):
                lowering.builder.emit("break")


def lower_break(lowering: Lowering, _node: ast.Break) -> bool:
    if broken := lowering.frame.loops[-1]:
        lowering.builder.emit(f"{broken} = True")
    lowering.builder.emit("break")
    return True


def lower_continue(lowering: Lowering, _node: ast.Continue) -> bool:
    lowering.builder.emit("continue")
    return True
