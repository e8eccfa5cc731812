"""Writes changes to where a loop starts or stops."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from threadviz.model.launch import MAX_BLOCK_THREADS
from threadviz.model.remedies.loops import CoverWithLoop, HalveAnyBlock, MoveFirstStride, MoveLastStride, RoundShareUp
from threadviz.model.source import Span
from threadviz.patching.counts.divisions import as_divisor, division_in, round_up, rounded_up
from threadviz.patching.counts.origins import called_name, name_of, origin
from threadviz.patching.counts.values import value_of
from threadviz.patching.document import Document, Documents
from threadviz.patching.edits import Edit, Proposal, described
from threadviz.patching.proposals.proposer import Writers
from threadviz.patching.style import all_of, cuda_name
from threadviz.patching.syntax.node import Node
from threadviz.patching.writing import operand, replace

_HALVINGS = {"/": 2, "//": 2, ">>": 1}


def _loop_at(document: Document, span: Span) -> Node | None:
    return next((node for node in document.on_line(span.line) if node.kind == "loop"), None)


def _proposal(title: str, document: Document, edits: Sequence[Edit]) -> Proposal:
    return Proposal(title, f"{title}: {described(document, edits)}.", document, tuple(edits))


def _ordered(test: Node | None) -> tuple[Node, Node] | None:
    """The lesser and the greater side of a comparison such as `a < b` or `b >= a`."""
    test = test.ungrouped if test else None
    if not test or test.kind != "comparison" or test.operator not in ("<", "<=", ">", ">="):
        return None
    left, right, *_ = test.all("operand")
    return (left, right) if test.operator.startswith("<") else (right, left)


# Loops over tiles


def _cover_with_loop(documents: Documents, remedy: CoverWithLoop) -> Iterator[Proposal]:
    if document := documents.of(remedy.loop):
        loops = (node for node in document.on_line(remedy.loop.line) if node.kind == "loop")
        for loop in loops:
            if edit := _enough_trips(document, loop, remedy):
                yield _proposal("Take the last tile too", document, [edit, *_shorter_last_tile(document, loop, remedy)])
                return


def _shorter_last_tile(document: Document, loop: Node, remedy: CoverWithLoop) -> Iterator[Edit]:
    """End the inner loop with the data, where it has no guard and walks the tile in memory, as `a[p * 4 + j]` does."""
    body, outer, (length, tile, _) = loop.child("body"), _counter(loop), remedy.cover
    if not (body and outer and length.code and _steps_by_one(loop)) or any(body.walk("if", "conditional")):
        return
    for inner in body.walk("loop"):
        bound, counter = _bound(inner), _counter(inner)
        is_in_memory = any({outer, counter} <= access.names() for access in inner.walk("subscript"))
        if bound and is_in_memory and value_of(document, bound) == tile and _steps_by_one(inner):
            start = f"{outer} * {operand(bound)}"
            if document.python:
                yield replace(bound, f"min({bound.text}, {length.code} - {start})")
            else:
                yield replace(bound, all_of(document, [bound.text, f"{start} + {counter} < {length.code}"]))


def _counter(loop: Node) -> str:
    step = loop.child("step")
    return name_of(step or loop)


def _bound(loop: Node) -> Node | None:
    """What a loop's counter stays below."""
    sides, arguments = _ordered(loop.child("condition")), _range_arguments(loop)
    return sides[1] if sides else arguments[min(len(arguments), 2) - 1] if arguments else None


def _enough_trips(document: Document, loop: Node, remedy: CoverWithLoop) -> Edit | None:
    cover, test, bound = remedy.cover, loop.child("condition"), _bound(loop)
    sides = _ordered(test)
    if bound is None:
        return None
    if division := division_in(document, bound):
        if cover.is_rounded_down and not division.rounds_up:
            return round_up(document, division)
        if not (cover.length.code and division.node.enclosing("function") is loop.enclosing("function")):
            return None
        return replace(division.node, rounded_up(document, cover.length.code, as_divisor(document, division.divisor)))
    whole = _less_subtracted(origin(document, bound))
    if test and sides and sides[0].kind == "arithmetic" and sides[0].operator == "+":  # as in `k + TILE <= n`
        return replace(test.ungrouped, f"{sides[0].children[0].text} < {bound.text}")
    if whole is origin(document, bound):
        counts_trips = value_of(document, bound) in (cover.pieces, None) and _steps_by_one(loop)
        return replace(bound, remedy.trips) if counts_trips and cover.length.code else None
    if test and sides and "=" in test.ungrouped.operator:  # as in `k <= n - TILE`
        return replace(test.ungrouped, f"{sides[0].text} < {whole.text}")
    return replace(origin(document, bound), whole.text)


def _steps_by_one(loop: Node) -> bool:
    step = loop.child("step")
    return step.operator == "++" if step else len(_range_arguments(loop)) in (1, 2)


def _range_arguments(loop: Node) -> list[Node]:
    call = loop.child("range")
    return call.all("argument") if call and called_name(call) == "range" else []


def _less_subtracted(bound: Node) -> Node:
    """The `n` of `n - 1` and of `n - TILE + 1`."""
    node = bound
    if node.kind == "arithmetic" and node.operator == "+" and node.children[-1].text == "1":
        node = node.children[0]
    return node.children[0] if node.kind == "arithmetic" and node.operator == "-" else bound


def _round_share_up(documents: Documents, remedy: RoundShareUp) -> Iterator[Proposal]:
    """There must be just one division among all that goes into the access and its loops."""
    document = documents.of(remedy.at)
    if not (document and (statement := document.statement_at(remedy.at))):
        return
    users = [
        statement,
        *(part for loop in statement.ancestors("loop") for part in loop.children if part.role != "body"),
    ]
    values = (definition.child("value") for user in users for definition in document.feeding(user))
    divisions = (division_in(document, value) for value in values if value)
    edits = {round_up(document, each) for each in divisions if each and not each.rounds_up}
    if len(edits) == 1:
        yield _proposal("Round the share up", document, list(edits))


# Loops whose stride halves or doubles


class _StrideLoop(NamedTuple):
    document: Document
    node: Node
    stride: str
    start: Node
    """The stride's first value."""
    update: Node

    @property
    def updates_first(self) -> bool:
        """Whether each trip changes the stride before it uses it."""
        body = self.node.child("body")
        return body is not None and body.kind == "block" and body.children[0].contains(self.update)


def _stride_loop(document: Document, span: Span) -> _StrideLoop | None:
    loop = _loop_at(document, span)
    test = loop.child("condition") if loop else None
    if not (loop and test):
        return None
    start = loop.child("start")
    for update in loop.walk("assignment"):
        if name_of(update) in test.names() and not (start and start.contains(update)):
            earlier = [each for each in document.definitions(name_of(update), test) if each.end <= test.start]
            if earlier and (first := earlier[-1].child("value")):
                return _StrideLoop(document, loop, name_of(update), first, update)
    return None


def _for_each_loop(title: str, edits_for: Callable[[_StrideLoop, Any], list[Edit]]) -> Any:
    """The writer that makes one change to all of a remedy's loops, or else to none."""

    def write(documents: Documents, remedy: HalveAnyBlock | MoveFirstStride | MoveLastStride) -> Iterator[Proposal]:
        document = documents.of(remedy.loops[0])
        if not document or any(documents.of(span) is not document for span in remedy.loops):
            return
        loops = (_stride_loop(document, span) for span in remedy.loops)
        edits = [edits_for(loop, remedy) if loop else [] for loop in loops]
        if all(edits):
            yield _proposal(title, document, [edit for own in edits for edit in own])

    return write


def _halved(document: Document, node: Node) -> Node | None:
    """The `n` of `n / 2` or of `n >> 1`."""
    node = node.ungrouped
    is_half = node.kind == "arithmetic" and value_of(document, node.children[-1]) == _HALVINGS.get(node.operator, "")
    return node.children[0] if is_half else None


def _halve_any_block(loop: _StrideLoop, _: HalveAnyBlock) -> list[Edit]:
    """Half of the largest block is a power of two that serves for all."""
    document, body = loop.document, loop.node.child("body")
    count = loop.start if loop.updates_first else _halved(document, origin(document, loop.start))
    limit = operand(count) if count else cuda_name(document, "blockDim.x")
    edits = []
    for test in body.walk("comparison") if body else ():
        if (sides := _ordered(test)) and sides[1].text == loop.stride and test.role in ("condition", "operand"):
            edits.append(replace(test, all_of(document, [test.text, f"{sides[0].text} + {loop.stride} < {limit}"])))
    start = MAX_BLOCK_THREADS if loop.updates_first else MAX_BLOCK_THREADS // 2
    return [replace(loop.start, str(start)), *edits] if edits else []


def _move_last_stride(loop: _StrideLoop, remedy: MoveLastStride) -> list[Edit]:
    document, test = loop.document, loop.node.child("condition")
    if test and test.ungrouped.operator == "!=" and remedy.stride == 1 and not loop.updates_first:
        return [replace(test.ungrouped, f"{loop.stride} != 0")]
    if not (test and (sides := _ordered(test))):
        return []
    if sides[1].text == loop.stride:  # it halves
        least = remedy.stride * 2 if loop.updates_first else remedy.stride
        code = f"{loop.stride} > {least - 1}" if least <= 2 else f"{loop.stride} >= {least}"
        return [replace(test.ungrouped, code)]
    whole = _halved(document, origin(document, sides[1]))
    bound = whole.text if whole else cuda_name(document, "blockDim.x")
    if not whole and sides[1].kind == "number":
        bound = str(2 * remedy.stride)
    return [] if loop.updates_first else [replace(test.ungrouped, f"{loop.stride} < {bound}")]


def _move_first_stride(loop: _StrideLoop, remedy: MoveFirstStride) -> list[Edit]:
    return [] if loop.updates_first else [replace(loop.start, remedy.code)]


WRITERS: Writers = {
    CoverWithLoop: _cover_with_loop,
    HalveAnyBlock: _for_each_loop("Let the loop halve any block", _halve_any_block),
    MoveFirstStride: _for_each_loop("Start the loop a step earlier", _move_first_stride),
    MoveLastStride: _for_each_loop("Let the loop run to its end", _move_last_stride),
    RoundShareUp: _round_share_up,
}
