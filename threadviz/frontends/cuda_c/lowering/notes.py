"""The notes that let a view fill the numbers into the user's own text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.lowering.emitter import Emitter
from threadviz.frontends.cuda_c.lowering.values import CScalar, Value
from threadviz.model import ir
from threadviz.model.kernel import Operation

_MOST_OPERANDS = 12  # each is logged by code of its own, which takes time to compile


class NotedOperand(NamedTuple):
    """A stretch of text that a note shows as a number."""

    at: tree.Extent
    value: CScalar


def _is_spelt_out(node: tree.Expression, text: str) -> bool:
    """Whether `text` is the node's own. Inside a macro, the text is that of the whole macro."""
    match node:
        case tree.Name(variable=variable):
            return text == variable.name
        case tree.Constant():
            return text.isidentifier() and text not in ("true", "false")
        case tree.Member():
            return bool(re.search(r"(\.|->)\s*\w+$|^\w+$", text)) and not text.isupper()
        case tree.Index() | tree.Dereference():
            return text.endswith("]") or text.lstrip("(").startswith("*")
        case tree.Call(function=function):
            return function.body is not None and text.startswith(function.name)
    return False


def _outermost(operands: list[NotedOperand], within: tree.Extent) -> list[NotedOperand]:
    """The operands that lie in an extent and in no other operand, from left to right."""
    chosen, end = [], within.start
    for operand in sorted(operands, key=lambda each: (each.at.start, -each.at.end)):
        if end <= operand.at.start and operand.at.end <= within.end:
            chosen.append(operand)
            end = operand.at.end
    return chosen


class Notes:
    """Gathers the operands of an expression as it is lowered, and emits the note that has them."""

    def __init__(self, emitter: Emitter, *, wanted: bool) -> None:
        self._emitter = emitter
        self._wanted = wanted
        self._operands: list[NotedOperand] = []

    @contextmanager
    def collecting(self) -> Iterator[list[NotedOperand]]:
        """Gather the operands met inside. The expression around gets them only if they are passed to `share`."""
        outer, self._operands = self._operands, []
        try:
            yield self._operands
        finally:
            self._operands = outer

    def share(self, operands: list[NotedOperand]) -> None:
        """Give operands that were gathered apart to the expression around."""
        self._operands += operands

    def offer(self, node: tree.Expression, value: Value) -> None:
        """Take the node as an operand, if it is a variable, an element, a named constant or a call."""
        if node.at is None or not isinstance(value, CScalar) or isinstance(node, tree.Convert):
            return
        text = self._emitter.source_map.between(node.at.start, node.at.end)
        others = [each for each in self._operands if each.at != node.at]
        # A macro such as `#define ROW (y + 1)` has its `1` at its own name; the sum, which comes later, overrules that.
        overrules = len(others) < len(self._operands) and text.isidentifier() and not node.changes_variables
        if overrules or _is_spelt_out(node, text):
            self._operands[:] = [*others, NotedOperand(node.at, value)]

    def emit(
        self, op: Operation, at: tree.Extent | None, result: Value, operands: list[NotedOperand], detail: str = ""
    ) -> None:
        """Note the result of the expression at `at`, unless that is no number or its text is torn by a macro."""
        source_map = self._emitter.source_map
        if not self._wanted or not isinstance(result, CScalar):
            return
        if at is None or at.start == at.end or source_map.is_torn(at):
            return

        def column(offset: int) -> int:
            return len(source_map.between(at.start, offset))

        shown = _outermost(operands, at)[:_MOST_OPERANDS]
        ranges = tuple((column(each.at.start), column(each.at.end)) for each in shown)
        site = self._emitter.site(op, at, detail=detail, operands=ranges)
        self._emitter.builder.emit(ir.Note(site, result.node, tuple(each.value.node for each in shown)))
