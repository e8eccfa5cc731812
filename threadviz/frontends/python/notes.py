"""Notes: the numbers behind an assignment, a condition or a subscript."""

import ast
from collections.abc import Iterator, Mapping, Sequence

from threadviz.frontends.python.lowering import Lowering
from threadviz.frontends.python.values import Operand, Scalar, Value, is_number
from threadviz.model import ir
from threadviz.model.kernel import Operation


def note(lowering: Lowering, op: Operation, source: ast.expr | str, value: Value, detail: str = "") -> None:
    """Emit it before anything that `source` mentions changes. A `source` that is text has no operands."""
    if lowering.frame.stands_for or not is_number(value):
        return
    operands: Sequence[Operand] = ()
    if isinstance(value, Scalar) and value.formula:
        text, operands = value.formula
    elif isinstance(source, str):
        text = source
    else:
        text = lowering.text(source)
        operands = sorted(_operands(source, text, lowering.frame.leaves), key=lambda operand: operand.start)
    site = lowering.builder.site(op, text, detail=detail, operands=tuple((each.start, each.end) for each in operands))
    lowering.builder.emit(ir.Note(site, lowering.code(value), tuple(each.code for each in operands)))


def _operands(source: ast.expr, text: str, known: Mapping[ast.AST, ir.Expr]) -> Iterator[Operand]:
    """The user's `text` is parsed again, since it may have been put on one line."""
    raw = f"({text})".encode()  # the parser's offsets count UTF-8 bytes
    for twin, code in _leaves(source, ast.parse(raw, mode="eval").body, known):
        yield Operand(len(raw[1 : twin.col_offset].decode()), len(raw[1 : twin.end_col_offset].decode()), code)


def _leaves(node: ast.AST, twin: ast.AST, known: Mapping[ast.AST, ir.Expr]) -> Iterator[tuple[ast.expr, ir.Expr]]:
    if node in known and isinstance(twin, ast.expr):
        yield twin, known[node]
    else:
        for child, twin_child in zip(ast.iter_child_nodes(node), ast.iter_child_nodes(twin), strict=True):
            yield from _leaves(child, twin_child, known)
