"""Writes barriers into a text, and moves those that are there."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from threadviz.analysis.wording.words import joined
from threadviz.model.remedies.barriers import AddBarriers, Gap, ReadFirst, SplitBranches, WaitAfterLoop
from threadviz.model.source import Span
from threadviz.patching.document import Document, Documents
from threadviz.patching.edits import Edit, Proposal
from threadviz.patching.proposals.proposer import Writers
from threadviz.patching.statements import holder_in, root_name, statement, statements_of
from threadviz.patching.style import barrier, cuda_name, unused_name
from threadviz.patching.syntax.node import Node
from threadviz.patching.waits import NoPatchError, after_edits, difference, header_at, waits, with_branches_split
from threadviz.patching.writing import delete, insert_after, operand, rewrite


def _call(document: Document, *, of_warp: bool) -> str:
    if not of_warp:
        return barrier(document)
    return f"{cuda_name(document, 'syncwarp')}()" if document.python else "__syncwarp();"


def _outside(document: Document, edits: Sequence[Edit], uneven: Sequence[Span]) -> tuple[Edit, ...]:
    """Edits that add barriers, with those that then take them out of the `uneven` branches."""
    return difference(document, with_branches_split(after_edits(document, edits), uneven))


def _stand_ins(documents: Documents, span: Span) -> Iterator[tuple[Document, Node]]:
    """The statement at a span, then those that call its function, and so on outwards."""
    document = documents.of(span)
    first = document.statement_at(span) if document else None
    queue = [(document, first)] if document and first else []
    for document, node in queue:
        yield document, node
        function = node.enclosing("function")
        name = function.child("name") if function else None
        for each in documents if name else ():
            calls = (call for call in each.root.walk("call") if name and root_name(call) == name.text)
            queue += [
                (each, call.statement) for call in calls if call.statement and (each, call.statement) not in queue
            ]


def _before_gap(documents: Documents, gap: Gap) -> tuple[Document, Node]:
    """The statement after which a gap's barrier belongs."""
    for document, after in _stand_ins(documents, gap.after):
        if gap.loop and documents.of(gap.loop) is document:
            loop = header_at(document, gap.loop, "loop")
            if loop and loop.contains(after) and loop is not after:
                return document, holder_in(loop, after)
        for other, before in _stand_ins(documents, gap.before) if gap.before else ():
            if other is not document or before.start < after.end:
                continue
            block = next((each for each in after.ancestors("block") if each.contains(before)), None)
            if block:
                return document, holder_in(block, after)
    raise NoPatchError


def _add(documents: Documents, remedy: AddBarriers) -> Iterator[Proposal]:
    with suppress(NoPatchError):
        places = [_before_gap(documents, gap) for gap in remedy.gaps]
        document = places[0][0]
        call = _call(document, of_warp=remedy.of_warp)
        edits = [insert_after(document, node, [call]) for _, node in places]
        lines = [str(document.line_of(node) + node.text.count("\n")) for _, node in places]
        where = f"after line{'s' if len(lines) > 1 else ''} {joined(lines)}"
        outside = ", outside the `if`" if remedy.uneven else ""
        description = f"Call `{call.rstrip(';')}` {where}{outside}."
        yield Proposal("Add a barrier", description, document, _outside(document, edits, remedy.uneven), "orders")


def _element_type(document: Document, target: Node) -> str:
    """The C type of an element, as the declaration of its array has it."""
    name, function = root_name(target), target.enclosing("function")
    parameters = function.all("parameter") if function else []
    declared = [each.parent for each in document.definitions(name, target) if each.kind == "variable"]
    declared += [each for each in parameters if any(given.text == name for given in each.all("name"))]
    types = [given.text for each in declared if each for given in each.all("type")]
    return types[0] if types and target.kind == "subscript" else "auto"


def _read_then_write(document: Document, store: Node, name: str, call: str, *, declares: bool) -> list[str]:
    """The lines that work out a store's value in the variable `name`, wait, and then store it."""
    assignment = store.child("value")
    target, value = (assignment.child(role) if assignment else None for role in ("target", "value"))
    if not (assignment and target and value):
        raise NoPatchError
    operator = assignment.operator.removesuffix("=")
    code = f"{target.text} {operator} {operand(value)}" if operator else value.text
    declaration = f"{_element_type(document, target)} " if declares and not document.python else ""
    return [statement(document, f"{declaration}{name} = {code}"), call, statement(document, f"{target.text} = {name}")]


def _read_first(documents: Documents, remedy: ReadFirst) -> Iterator[Proposal]:
    document = documents.of(remedy.stores[0])
    if document is None:
        return
    stores = [node for span in remedy.stores if (node := header_at(document, span, "evaluation"))]
    name, call, edits = unused_name(document, "updated"), _call(document, of_warp=remedy.of_warp), []
    with suppress(NoPatchError):
        for number, store in enumerate(stores):
            declares = not any(earlier.parent is store.parent for earlier in stores[:number])
            lines = _read_then_write(document, store, name, call, declares=declares)
            edits.append(rewrite(document, store, store, [*lines, call] if len(stores) > 1 else lines))
        where = f"{'From' if len(stores) > 1 else 'On'} {document.where(stores[0])}"
        description = f"{where}, read into `{name}`, call `{call.rstrip(';')}`, and only then write."
        yield Proposal("Read, wait, write", description, document, _outside(document, edits, remedy.uneven), "orders")


def _split(documents: Documents, remedy: SplitBranches) -> Iterator[Proposal]:
    if document := documents.of(remedy.branches[0]):
        with suppress(NoPatchError):
            edits = difference(document, with_branches_split(document, remedy.branches))
            description = f"Move the barrier out of the branch on line {remedy.branches[-1].place}."
            yield Proposal("Move the barrier", description, document, edits, "orders")


def _wait_after_loop(documents: Documents, remedy: WaitAfterLoop) -> Iterator[Proposal]:
    document = documents.of(remedy.loop)
    if not (document and (loop := header_at(document, remedy.loop, "loop"))):
        return
    inside = [each for each in statements_of(loop, "body") if waits(document, each)]
    if inside and all(each.code == barrier(document) for each in inside):
        without = after_edits(document, [delete(document, each) for each in inside])
        if shorter := header_at(without, remedy.loop, "loop"):
            moved = after_edits(without, [insert_after(without, shorter, [barrier(document)])])
            description = f"Move the barrier to after the loop on {document.where(loop)}."
            yield Proposal("Move the barrier", description, document, difference(document, moved), "orders")


WRITERS: Writers = {AddBarriers: _add, ReadFirst: _read_first, SplitBranches: _split, WaitAfterLoop: _wait_after_loop}
