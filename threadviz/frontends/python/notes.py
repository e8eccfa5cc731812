"""Notes: the numbers behind an assignment, a condition or a subscript."""

import ast
import re
from collections.abc import Iterator, Mapping

from threadviz.frontends.python.lowering import Lowering
from threadviz.frontends.python.values import Scalar, Value, is_number
from threadviz.model.kernel import Operation

INDICES = {"threadIdx": "thread", "blockIdx": "block", "blockDim": "block_dim", "gridDim": "grid_dim"}
"""The body's name for each of CUDA's indices, less its axis."""

Operand = tuple[int, int, str]  # where it stands in the text, and its code


def note(lowering: Lowering, op: Operation, source: ast.expr | str, value: Value, detail: str = "") -> None:
    """Emit it before anything that `source` mentions changes. A `source` that is text has no operands."""
    if lowering.frame.stands_for or not is_number(value):
        return
    operands: list[Operand] = []
    if isinstance(value, Scalar) and value.formula:
        text = value.formula
        operands = [(*m.span(), f"{INDICES[m[1]]}_{m[2]}") for m in re.finditer(r"(\w+)\.([xyz])", text)]
    elif isinstance(source, str):
        text = source
    else:
        text = lowering.text(source)
        # The text is parsed again since it may have been put on one line. Offsets count UTF-8 bytes.
        raw = f"({text})".encode()
        for twin, code in _leaves(source, ast.parse(raw, mode="eval").body, lowering.frame.leaves):
            operands.append((len(raw[1 : twin.col_offset].decode()), len(raw[1 : twin.end_col_offset].decode()), code))
        operands.sort()
    site = lowering.builder.site(op, text, detail=detail, operands=tuple(operand[:2] for operand in operands))
    lowering.builder.emit(f"note({', '.join([str(site), lowering.code(value), *(code for *_, code in operands)])})")


def _leaves(node: ast.AST, twin: ast.AST, known: Mapping[ast.AST, str]) -> Iterator[tuple[ast.expr, str]]:
    if node in known and isinstance(twin, ast.expr):
        yield twin, known[node]
    else:
        for child, twin_child in zip(ast.iter_child_nodes(node), ast.iter_child_nodes(twin), strict=True):
            yield from _leaves(child, twin_child, known)
