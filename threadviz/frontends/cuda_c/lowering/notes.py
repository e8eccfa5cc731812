"""The notes that let a view fill the numbers into the user's own text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.lowering.emitter import Emitter
from threadviz.frontends.cuda_c.lowering.values import CScalar, Value, widened
from threadviz.model import ir
from threadviz.model.kernel import Operation

_MOST_OPERANDS = 12  # each is logged by code of its own, which takes time to compile


class NotedOperand(NamedTuple):
    """A stretch of text that a note shows as a number."""

    at: tree.Extent
    value: CScalar


class _NoteOperand(NamedTuple):
    """An operand, by its columns in a formula's text."""

    start: int
    end: int
    value: CScalar


class _NoteText(NamedTuple):
    """The text of a note, with its operands from left to right."""

    text: str
    operands: tuple[_NoteOperand, ...] = ()

    def joined(self, op: str, right: "_NoteText") -> "_NoteText":
        """This formula and another, with an operator between them. The other gets brackets if it has several terms."""
        is_one_operand = any(end - start == len(right.text) for start, end, _ in right.operands)
        opening, closing = ("", "") if is_one_operand or re.fullmatch(r"[\w.]+", right.text) else ("(", ")")
        before = f"{self.text} {op} {opening}"
        moved = (_NoteOperand(start + len(before), end + len(before), value) for start, end, value in right.operands)
        return _NoteText(before + right.text + closing, (*self.operands, *moved))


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
        if self._wanted and (formula := self._formula(at, operands)):
            self._emit(op, at, result, formula, detail)

    def emit_assignment(
        self, at: tree.Extent | None, name: str, source: tree.Expression, result: Value, operands: list[NotedOperand]
    ) -> None:
        """Note that the code at `at` gives the variable `name` the `result` of `source`."""
        if self._wanted and ((formula := self._formula(source.at, operands)) or self._is_whole(at)):
            self._emit("assign", at, result, formula or _NoteText(name), name)

    def emit_update(
        self, node: tree.Assign | tree.Increment, name: str, result: Value, operands: list[NotedOperand]
    ) -> None:
        """Note `x += y` as an assignment of `x + y`, and `x++` as one of `x + 1`."""
        if not (self._wanted and self._is_whole(node.at)):
            return
        left = self._formula(node.target.at, operands)
        right = _NoteText("1") if isinstance(node, tree.Increment) else self._formula(node.value.at, operands)
        formula = left.joined(node.op, right) if left and right else _NoteText(name)
        self._emit("assign", node.at, result, formula, name)

    def _is_whole(self, at: tree.Extent | None) -> bool:
        """Whether an extent has a text of its own."""
        return at is not None and at.start != at.end and not self._emitter.source_map.is_torn(at)

    def _formula(self, at: tree.Extent | None, operands: list[NotedOperand]) -> _NoteText | None:
        """The text at `at` with the operands that lie in it, if it has a text of its own."""
        if at is None or not self._is_whole(at):
            return None

        def column(offset: int) -> int:
            return len(self._emitter.source_map.between(at.start, offset))

        shown = (
            _NoteOperand(column(each.at.start), column(each.at.end), each.value) for each in _outermost(operands, at)
        )
        return _NoteText(self._emitter.text(at), tuple(shown))

    def _emit(self, op: Operation, at: tree.Extent | None, result: Value, formula: _NoteText, detail: str) -> None:
        if not isinstance(result, CScalar):
            return
        builder, shown = self._emitter.builder, formula.operands[:_MOST_OPERANDS]
        self._emitter.move_to(at)
        site = builder.site(op, formula.text, detail=detail, operands=tuple((each.start, each.end) for each in shown))
        builder.emit(ir.Note(site, widened(result).node, tuple(widened(each.value).node for each in shown)))
