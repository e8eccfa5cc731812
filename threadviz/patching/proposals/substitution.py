"""Writes other code in place of an expression, or of a few."""

import re
from collections.abc import Iterator

from threadviz.analysis.wording.words import joined
from threadviz.model.remedies.substitution import Change, Reword, Substitute, SwapDefinitions
from threadviz.model.source import Span
from threadviz.patching.document import Document, Documents
from threadviz.patching.edits import Edit, Proposal
from threadviz.patching.proposals.offsets import with_pointer_moved, without_terms
from threadviz.patching.proposals.proposer import Writers
from threadviz.patching.style import indent_of, line_start
from threadviz.patching.syntax.node import Node
from threadviz.patching.writing import replace


def _substitute(documents: Documents, remedy: Substitute) -> Iterator[Proposal]:
    """One proposal for each place that has the old code: those on the line first, and then the nearest definitions."""
    document = documents.of(remedy.at)
    if not (document and (statement := document.statement_at(remedy.at))):
        return
    code = "".join(remedy.old.split())
    upstream = (node for definition in document.feeding(statement) for node in definition.walk())
    nodes = [*document.find(remedy.at, remedy.old), *(node for node in upstream if node.code == code)]
    for node in dict.fromkeys(nodes):
        if node.kind != "name" or node.role not in ("name", "target", "field"):
            description = f"Write `{remedy.new}` for `{node.text}` on {document.where(node)}."
            yield Proposal("Correct the line", description, document, (_fitted(node, remedy.new),))


def _reword(documents: Documents, remedy: Reword) -> Iterator[Proposal]:
    document = documents.of(remedy.changes[0].at)
    if not document or any(documents.of(change.at) is not document for change in remedy.changes):
        return
    found = [_changed_node(document, change) for change in remedy.changes]
    nodes = [node for node in found if node]
    if len(nodes) < len(found):
        return
    if not remedy.changes[0].new:
        yield from without_terms(document, remedy.title, nodes)
        return
    if remedy.offset and (moved := with_pointer_moved(document, remedy.title, nodes, remedy.offset)):
        yield moved
        return
    edits = tuple(_fitted(node, change.new) for node, change in zip(nodes, remedy.changes, strict=True))
    first, lines = remedy.changes[0], joined(list(dict.fromkeys(map(document.where, nodes))))
    pairs = dict.fromkeys(f"`{change.new}` for `{change.old}`" for change in remedy.changes)
    is_swap = any(change.old == first.new for change in remedy.changes)
    what = f"Swap `{first.old}` and `{first.new}`" if is_swap else f"Write {joined(list(pairs))}"
    yield Proposal(remedy.title, f"{what} on {lines}.", document, edits, "trims" if remedy.leaves_border else "changes")


def _changed_node(document: Document, change: Change) -> Node | None:
    def column(node: Node) -> int:
        return node.start - line_start(node) - len(indent_of(node))

    return next((node for node in document.find(change.at, change.old) if column(node) == change.column), None)


def _fitted(node: Node, code: str) -> Edit:
    """The edit that writes code for a node, in parentheses if an operator beside it would split it."""
    parent = node.parent
    operator = parent.operator if parent and parent.kind == "arithmetic" else ""
    is_sum, is_product = (bool(re.search(pattern, re.sub(r"\(.*\)", "", code))) for pattern in ("[-+]", "[*/]"))
    is_right = parent is not None and parent.children[0] is not node
    is_split = (
        (parent is not None and parent.kind in ("unary", "cast") and (is_sum or is_product))
        or (is_sum and (operator in ("*", "/", "//", "%") or (operator == "-" and is_right)))
        or (is_right and is_product and (operator in ("/", "//", "%") or (operator == "*" and "/" in code)))
    )
    return replace(node, f"({code})" if is_split else code)


def _swap_definitions(documents: Documents, remedy: SwapDefinitions) -> Iterator[Proposal]:
    """Swaps the two values or, where one call gives both as in `x, y = cuda.grid(2)`, the two names."""
    document = documents.of(remedy.one[1])
    if not document:
        return
    one, other = (_defining_node(document, *each) for each in (remedy.one, remedy.other))
    if one and other:
        lines = joined(list(dict.fromkeys(map(document.where, sorted((one, other), key=lambda node: node.start)))))
        description = f"Swap the values of `{remedy.one[0]}` and `{remedy.other[0]}` on {lines}."
        yield Proposal("Swap the axes", description, document, (replace(one, other.text), replace(other, one.text)))


def _defining_node(document: Document, name: str, line: Span) -> Node | None:
    for node in document.find(line, name):
        if node.role in ("name", "target") and node.parent:
            return node.parent.child("value")
        if node.role == "item" and node.parent and node.parent.role == "target":
            return node
    return None


WRITERS: Writers = {Substitute: _substitute, Reword: _reword, SwapDefinitions: _swap_definitions}
