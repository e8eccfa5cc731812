"""What is wrong with the text of a grid's side that is too short, and the edit that mends it."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from threadviz.model.remedies.launches import Cover
from threadviz.patching.counts.divisions import Division, as_divisor, as_term, division_in, round_up, rounded_up
from threadviz.patching.counts.launch_text import LaunchText
from threadviz.patching.counts.origins import origin, trail
from threadviz.patching.counts.values import value_of
from threadviz.patching.edits import Edit
from threadviz.patching.syntax.node import Node
from threadviz.patching.writing import replace

Slip = Literal["rounded down", "wrong size", "wrong divisor", "fixed", "other"]


class ShortSide(NamedTuple):
    slip: Slip
    node: Node
    """The code that is at fault: the division, its size or its divisor, or else the whole side."""
    edit: Edit
    right: str = ""
    """The size, or the divisor, that it should have had."""
    division: Division | None = None


def short_sides(launch: LaunchText, covers: tuple[Cover | None, ...]) -> list[ShortSide]:
    """One for each axis along which the grid falls short. There are none unless the text has all those sides."""
    sides = launch.sides(launch.grid)
    short = {axis: cover for axis, cover in enumerate(covers) if cover and cover.is_short}
    if max(short, default=0) >= len(sides):
        return []
    return [_short_side(launch, axis, sides[axis], cover) for axis, cover in short.items()]


def right_side(launch: LaunchText, axis: int, cover: Cover, place: Node) -> str | None:
    """The code for enough blocks, if the host has a name for the length at `place`."""
    size = launch.spelling_at(cover.length, place)
    return rounded_up(launch.document, size, _piece(launch, axis, cover, place)) if size else None


def _short_side(launch: LaunchText, axis: int, side: Node, cover: Cover) -> ShortSide:
    document = launch.document
    division = division_in(document, side)
    if division and (found := _wrong_division(launch, axis, side, cover, division)):
        return found
    written = origin(document, side)
    slip: Slip = "fixed" if written.kind == "number" else "other"
    for place in _own_places(launch, side):
        if code := right_side(launch, axis, cover, place):
            return ShortSide(slip, written, replace(place, code))
    return ShortSide(slip, written, replace(next(_own_places(launch, side)), str(cover.needed)))


def _wrong_division(launch: LaunchText, axis: int, side: Node, cover: Cover, division: Division) -> ShortSide | None:
    document, (size, divisor) = launch.document, (division.size, division.divisor)
    length, piece = value_of(document, size), value_of(document, divisor)
    if piece is not None and piece > cover.piece:
        right = _piece(launch, axis, cover, division.node)
        edit = replace(division.node, rounded_up(document, as_term(size), right))
        if division.rounds_up and division.quotient is None and division.node.contains(divisor):
            edit = replace(divisor, right)
        return ShortSide("wrong divisor", divisor, edit, right, division)
    is_named_so = size.code in ("".join(code.split()) for code in launch.spellings(cover.length))
    is_enough = length is not None and -(-length // cover.piece) >= cover.needed
    if not division.rounds_up and (is_enough or is_named_so or (length is None and cover.is_rounded_down)):
        return ShortSide("rounded down", division.written.node, round_up(document, division), "", division)
    if is_enough or is_named_so or not (right := next(launch.spellings(cover.length), "")):
        return None
    place = next(_own_places(launch, side))
    if not (place.contains(size) and launch.can_write(right, place)):  # it serves another launch, or comes too early
        *_, last = _own_places(launch, side)
        code = right_side(launch, axis, cover, last) or str(cover.needed)
        return ShortSide("wrong size", size, replace(last, code), right, division)
    edit = replace(division.node, rounded_up(document, right, as_divisor(document, divisor)))
    if division.rounds_up and (right.isidentifier() or division.quotient is None):
        edit = replace(size, right)
    return ShortSide("wrong size", size, edit, right, division)


def _own_places(launch: LaunchText, side: Node) -> Iterator[Node]:
    """The expressions that a side comes from and that no other kernel's grid does, furthest upstream first."""
    document, alike = launch.document, [each.node for each in launch.like_it()]
    others = (node for node in document.root.walk("launch") if node not in alike and node.child("setting"))
    their_sides = (each for node in others for each in launch.sides(node.all("setting")[0]))
    shared = {node for each in their_sides for node in (each, *trail(document, each))}
    yield from (node for node in reversed(trail(document, side)[1:]) if node not in shared)
    yield launch.grid if side in shared and launch.sides(launch.grid) == [side] else side


def _piece(launch: LaunchText, axis: int, cover: Cover, place: Node) -> str:
    """The code for what one block covers."""
    sides, code = launch.sides(launch.block), launch.block_side(axis)
    is_block_side = code and value_of(launch.document, sides[axis]) in (cover.piece, None) and cover.piece > 1
    return code if is_block_side and launch.can_write(code, place) else str(cover.piece)
