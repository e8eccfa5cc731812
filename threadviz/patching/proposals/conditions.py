"""Corrects the guards and the loop limits that are there, and the size of a tile that has no room for its halo."""

import re
from collections.abc import Iterator

from threadviz.analysis.wording.words import joined
from threadviz.model.remedies.guarding import AddHalo, Comparison, CorrectTests, EndRange, ExtendGuard, Rejoin, Test
from threadviz.patching.document import Document, Documents
from threadviz.patching.edits import Edit, Proposal
from threadviz.patching.proposals.proposer import Writers
from threadviz.patching.proposals.stretches import is_defined_at
from threadviz.patching.style import line_start
from threadviz.patching.syntax.node import Node
from threadviz.patching.writing import replace

_OTHER_JOINER = {"&&": "||", "||": "&&", "and": "or", "or": "and"}


class _Link:
    """One operator of a comparison, with its two operands. Python's `0 <= i < n` has two."""

    def __init__(self, comparison: Node, position: int) -> None:
        self.comparison, self.operator = comparison, comparison.all("operator")[position]
        self.left, self.right = comparison.all("operand")[position : position + 2]

    def reads_as(self, wanted: Comparison) -> bool:
        own = (self.left.ungrouped.code, self.operator.code, self.right.ungrouped.code)
        return own == tuple("".join(code.split()) for code in wanted)


def _link(document: Document, test: Test) -> _Link | None:
    comparisons = (node for each in document.on_line(test.at.line) for node in (each, each.parent) if node)
    links = (
        _Link(node, position)
        for node in comparisons
        if node.kind == "comparison"
        for position in range(len(node.all("operator")))
    )
    column = test.at.columns.start if test.at.columns else 0
    alike = (link for link in links if link.reads_as(test.comparison))
    return min(alike, key=lambda link: abs(link.left.start - line_start(link.left) - column), default=None)


def _spaced_as(link: _Link, code: str) -> str:
    """The code without blanks, if the author writes comparisons so."""
    return "".join(code.split()) if link.left.end == link.operator.start and "<" in link.comparison.text else code


def _correct(documents: Documents, remedy: CorrectTests) -> Iterator[Proposal]:
    document = documents.of(remedy.corrections[0][0].at)
    if not document:
        return
    edits, changes = [], []
    for test, new in remedy.corrections:
        link = _link(document, test)
        if not (link and is_defined_at(document, f"{new.left} {new.right}", link.comparison)):
            return
        pieces = zip((link.left, link.operator, link.right), test.comparison, new, strict=True)
        edits += [replace(node, _spaced_as(link, code)) for node, old, code in pieces if old != code]
        changes.append(f"`{new}` for `{test.comparison}`")
        where = document.where(link.comparison)
    yield Proposal("Correct the guard", f"Write {joined(changes)} on {where}.", document, tuple(edits), remedy.loss)


def _rejoin(documents: Documents, remedy: Rejoin) -> Iterator[Proposal]:
    document = documents.of(remedy.test.at)
    if not (document and (link := _link(document, remedy.test))):
        return
    spellings = ("and", "&&") if remedy.operator == "and" else ("or", "||")
    chains = [node for node in link.comparison.ancestors("logic") if node.operator in spellings]
    if chains:
        nested = (node for node in chains[-1].walk("logic") if node.operator in spellings)
        old, operators = chains[-1].operator, [each for node in nested for each in node.all("operator")]
        description = f"Write `{_OTHER_JOINER[old]}` for `{old}` on {document.where(chains[-1])}."
        edits = tuple(replace(each, _OTHER_JOINER[each.text]) for each in operators)
        yield Proposal("Correct the guard", description, document, edits, remedy.loss)


def _extend(documents: Documents, remedy: ExtendGuard) -> Iterator[Proposal]:
    document = documents.of(remedy.tests[0].at)
    links = [(test, link) for test in remedy.tests if document and (link := _link(document, test))]
    if not (document and links):
        return
    edits, added = [], []
    for addition in remedy.additions:
        # A lower bound goes just before the upper one of its variable, and any other test after its neighbour.
        beside = [
            (test, link) for test, link in links if addition.left in (test.comparison.left, test.comparison.right)
        ]
        test, link = (beside or links)[-1]
        node = link.comparison
        if not is_defined_at(document, str(addition), node) or (node.parent and node.parent.kind == "unary"):
            return
        added.append(code := _spaced_as(link, str(addition if test.holds else addition.negated)))
        joiner = (("||", "&&"), ("or", "and"))[document.python][test.holds]
        if node.parent and node.parent.kind == "group" and node.parent.parent and node.parent.parent.kind == "logic":
            node, code = node.parent, f"({code})"
        if beside and addition.operator.startswith(">"):
            edits.append(Edit(node.start, node.start, f"{code} {joiner} "))
        else:
            edits.append(Edit(node.end, node.end, f" {joiner} {code}"))
    tests = joined([f"`{code}`" for code in added])
    description = f"Add {tests} to the condition on {document.where(links[0][1].comparison)}."
    yield Proposal("Complete the guard", description, document, tuple(edits), remedy.loss)


def _end_range(documents: Documents, remedy: EndRange) -> Iterator[Proposal]:
    document = documents.of(remedy.at)
    loop = document.statement_at(remedy.at) if document else None
    call = loop.child("range") if loop else None
    if document and call and re.match(r"range\b", call.text):
        stop = call.all("argument")[:2][-1]
        description = f"End the loop on {document.where(stop)} at `{remedy.stop}`, and not at `{stop.text}`."
        yield Proposal("Correct the loop", description, document, (replace(stop, remedy.stop),), remedy.loss)


def _sizes(definition: Node) -> list[Node]:
    """The lengths in `tile[8][8]`, or in `tile = cuda.shared.array((8, 8), float32)`."""
    call = definition.child("value")
    if not call:
        return definition.all("size")
    shape = call.child("argument") or next(
        (each.child("value") for each in call.all("keyword") if "shape" in each.text), None
    )
    return (shape.all("item") or [shape]) if shape else []


def _add_halo(documents: Documents, remedy: AddHalo) -> Iterator[Proposal]:
    document = documents.of(remedy.at)
    if not (document and (use := document.statement_at(remedy.at))):
        return
    for definition in document.definitions(remedy.array, use)[:1]:
        sizes = _sizes(definition)
        if len(sizes) == len(remedy.extras):
            longer = [(size, extra) for size, extra in zip(sizes, remedy.extras, strict=True) if extra]
            edits = tuple(replace(size, _sum(size, extra)) for size, extra in longer)
            description = f"Make `{remedy.array}` on {document.where(definition)} longer by `{longer[0][1]}`."
            yield Proposal("Make room for the halo", description, document, edits)


def _sum(size: Node, extra: str) -> str:
    if size.kind == "number" and extra.isdigit():
        return str(int(size.text) + int(extra))
    return f"{size.text} + {extra}"


WRITERS: Writers = {
    CorrectTests: _correct,
    Rejoin: _rejoin,
    ExtendGuard: _extend,
    EndRange: _end_range,
    AddHalo: _add_halo,
}
