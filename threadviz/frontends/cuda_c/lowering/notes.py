"""The user's own text for sites, and the notes that let a view fill the numbers into it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from threadviz.frontends.builder import Builder
from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.lowering.storage import Facts, Storage
from threadviz.frontends.cuda_c.lowering.values import CScalar, Value
from threadviz.model.kernel import Operation

Operands = list[tuple[tree.Extent, CScalar]]

_MOST_OPERANDS = 12
_LONGEST_CALL = 200  # bytes to search for the rest of a macro's use


def _surplus(text: bytes) -> int:
    return text.count(b"(") - text.count(b")")


class Notes(Storage):
    def __init__(self, builder: Builder, known: Facts, text: bytes) -> None:
        super().__init__(builder, known)
        self._text = text
        self._operands: Operands = []

    def text(self, at: tree.Extent | None) -> str:
        """Code that starts or ends in a macro's argument is shown as the whole use of the macro."""
        if at is None:
            return self.builder.span.listing.line_text(self.builder.span.line).strip()
        start, end = at.start, at.end
        while _surplus(self._text[start:end]) < 0 and start > max(at.start - _LONGEST_CALL, 0):
            start -= 1
        while start < at.start and re.fullmatch(rb"\w", self._text[start - 1 : start]):
            start -= 1
        while _surplus(self._text[start:end]) > 0 and end < at.end + _LONGEST_CALL:
            end += 1
        return self._text[start:end].decode(errors="replace") or self.text(None)

    @contextmanager
    def collecting(self, *, keep: bool = True) -> Iterator[Operands]:
        """Gather the operands met inside. Without `keep`, the expression around does not get them too."""
        outer, self._operands = self._operands, []
        inner = self._operands
        try:
            yield inner
        finally:
            self._operands = outer
            outer += inner if keep else []

    def operand(self, node: tree.Expression, value: Value) -> None:
        """Offer a variable, an element, a named constant or a call to the notes around it."""
        if node.at is None or not isinstance(value, CScalar) or isinstance(node, tree.Convert):
            return
        text = self._text[node.at.start : node.at.end].decode(errors="replace")
        match node:  # inside a macro, the text is that of the whole macro
            case tree.Name(variable=variable):
                named = text == variable.name
            case tree.Constant():
                named = text.isidentifier() and text not in ("true", "false")
            case tree.Member():
                named = bool(re.search(r"(\.|->)\s*\w+$|^\w+$", text)) and not text.isupper()
            case tree.Index() | tree.Dereference():
                named = text.endswith("]") or text.lstrip("(").startswith("*")
            case tree.Call(function=function):
                named = function.body is not None and text.startswith(function.name)
            case _:
                named = False
        # A macro such as `#define ROW (y + 1)` has its `1` at its own name; the sum, which comes later, overrules that.
        overruled = [each for each in self._operands if each[0] == node.at]
        if named or (overruled and text.isidentifier() and not node.changes_variables):
            self._operands[:] = [*(each for each in self._operands if each[0] != node.at), (node.at, value)]

    def note(self, op: Operation, at: tree.Extent | None, result: Value, operands: Operands, detail: str = "") -> None:
        if at is None or not isinstance(result, CScalar):
            return
        text = self._text[at.start : at.end]
        if not text or _surplus(text):
            return
        shown: Operands = []
        for place, value in sorted(operands, key=lambda each: (each[0].start, -each[0].end)):
            follows = place.start >= (shown[-1][0].end if shown else at.start)
            if follows and place.end <= at.end and len(shown) < _MOST_OPERANDS:
                shown.append((place, value))

        def column(offset: int) -> int:
            return len(text[: offset - at.start].decode(errors="replace"))

        self.visit(at)
        ranges = tuple((column(place.start), column(place.end)) for place, _ in shown)
        site = self.builder.site(op, text.decode(errors="replace"), detail=detail, operands=ranges)
        self.builder.emit(f"note({', '.join([str(site), result.exact, *(value.exact for _, value in shown)])})")
