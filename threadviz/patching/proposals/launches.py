"""Writes changes to a launch's grid and block into host code, where each number is worked out."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from threadviz.model.remedies.launches import (
    AddAxes,
    ConstructDim3,
    EnlargeGrid,
    FitArrayToBlock,
    FlattenBlock,
    LaunchRemedy,
    ResizeBlock,
    RetuneBlock,
    RoundGridUp,
    SwapGridAndBlock,
    SwapGridAxes,
)
from threadviz.patching.counts.divisions import Division, as_term, division_in, round_up, rounded_up
from threadviz.patching.counts.launch_text import LaunchText, launch_text
from threadviz.patching.counts.origins import definition_of, listed, name_of, origin, uses_of
from threadviz.patching.counts.short_sides import right_side, short_sides
from threadviz.patching.counts.tuning import tunable
from threadviz.patching.counts.values import value_of
from threadviz.patching.document import Document, Documents
from threadviz.patching.edits import Edit, Proposal, described
from threadviz.patching.proposals.proposer import Writers
from threadviz.patching.syntax.node import Node
from threadviz.patching.writing import operand, replace

_COOPERATION = ("shared", "sync", "shfl")


def _writer(title: str, edits_for: Callable[[LaunchText, Any], Sequence[Edit]]) -> Any:
    """The writer that makes the same change to a launch and to those like it."""

    def write(documents: Documents, remedy: LaunchRemedy) -> Iterator[Proposal]:
        if launch := launch_text(documents, remedy):
            edits = tuple(dict.fromkeys(edit for each in launch.like_it() for edit in edits_for(each, remedy)))
            if edits:
                yield Proposal(title, f"{title}: {described(launch.document, edits)}.", launch.document, edits)

    return write


# The grid


def _enlarge_grid(launch: LaunchText, remedy: EnlargeGrid) -> list[Edit]:
    if found := short_sides(launch, remedy.covers):
        return [each.edit for each in found]
    old = [side.text for side in launch.sides(launch.grid)]

    def sides_at(place: Node) -> list[str]:
        return [
            (right_side(launch, axis, cover, place) or str(cover.needed))
            if cover and cover.is_short
            else (old[axis] if axis < len(old) else "1")
            for axis, cover in enumerate(remedy.covers)
        ]

    return [_reshape(launch, launch.grid, sides_at)]


def _round_grid_up(launch: LaunchText, _: RoundGridUp) -> list[Edit]:
    divisions = (division_in(launch.document, side) for side in launch.sides(launch.grid))
    wrong = (each for each in divisions if each and (not each.rounds_up or (launch.document.python and each.is_float)))
    return [round_up(launch.document, each) for each in wrong]


def _swap_grid_axes(launch: LaunchText, _: SwapGridAxes) -> list[Edit]:
    """Swap the two sizes where the divisors are in their places, and else the two sides."""
    if len(sides := launch.sides(launch.grid)) < 2:
        return []
    x, y = sides[:2]
    one, other = (division_in(launch.document, side) for side in (x, y))
    if one and other and not _are_crossed(launch, (x, y), one, other):
        return [replace(one.size, as_term(other.size)), replace(other.size, as_term(one.size))]
    return [replace(x, y.text), replace(y, x.text)]


def _are_crossed(launch: LaunchText, sides: tuple[Node, Node], one: Division, other: Division) -> bool:
    """Whether the sides are each right, and stand in the wrong order: by their names, or by their divisors."""
    if [side.text.lower()[-1] for side in sides if side.kind == "name"] == ["y", "x"]:
        return True
    divisor, own = (origin(launch.document, node) for node in (one.divisor, launch.sides(launch.block)[0]))
    return one.divisor.code != other.divisor.code and divisor is not own


def _swap_grid_and_block(launch: LaunchText, _: SwapGridAndBlock) -> list[Edit]:
    return [replace(launch.grid, launch.block.text), replace(launch.block, launch.grid.text)]


def _add_axes(launch: LaunchText, remedy: AddAxes) -> list[Edit]:
    covers = [cover for cover in remedy.covers if cover]

    def grid_at(place: Node) -> list[str]:
        sizes = (launch.spelling_at(cover.length, place) or str(cover.length.value) for cover in covers)
        return [rounded_up(launch.document, size, str(cover.piece)) for size, cover in zip(sizes, covers, strict=True)]

    grid = _reshape(launch, launch.grid, grid_at)
    return [grid, _reshape(launch, launch.block, lambda _: [str(cover.piece) for cover in covers], beside=grid)]


# The block


def _resize_block(launch: LaunchText, remedy: ResizeBlock) -> list[Edit]:
    document, sides = launch.document, launch.sides(launch.block)

    def sides_at(place: Node) -> list[str]:
        named = (
            (launch.spelling_at(size, place) if size.code else launch.constant(size, place)) for size in remedy.sides
        )
        return [code or str(size.value) for code, size in zip(named, remedy.sides, strict=True)]

    if len(sides) < len(remedy.sides) or any(side > 1 for side in remedy.old[len(remedy.sides) :]):
        return [_reshape(launch, launch.block, sides_at)]
    edits = []
    for axis, (side, size) in enumerate(zip(sides, remedy.sides, strict=False)):
        if size.value != remedy.old[axis]:
            place = tunable(document, side) or side
            edits.append(replace(place, sides_at(place)[axis]))
    are_at_odds = len({edit.start for edit in edits}) < len(set(edits))  # one constant gives both sides
    return [_reshape(launch, launch.block, sides_at)] if are_at_odds else edits


def _fit_array_to_block(launch: LaunchText, remedy: FitArrayToBlock) -> list[Edit]:
    """The block was meant if the grid is counted in such blocks, and the array's size is a bare number used once."""
    document, kernel, side = launch.document, launch.kernel, launch.sides(launch.block)[0]
    division = division_in(document, launch.sides(launch.grid)[0])
    if not (kernel and kernel.source == document.text) or (
        division and value_of(document, division.divisor) != remedy.threads
    ):
        return []
    numbers = [number for number in kernel.walk("number") if value_of(document, number) == remedy.cells]
    definition = numbers[0].enclosing("variable", "assignment") if len(numbers) == 1 else None
    if not definition or name_of(definition) != remedy.array:
        return []
    is_constant = side.kind == "name" and side.text.isupper() and launch.can_write(side.text, numbers[0])
    return [replace(numbers[0], side.text if is_constant else str(remedy.threads))]


def _retune_block(launch: LaunchText, remedy: RetuneBlock) -> list[Edit]:
    document, edits = launch.document, []
    grid = launch.sides(launch.grid)
    more_blocks: dict[int, str] = {}
    for axis, side in enumerate(launch.sides(launch.block)):
        old, new = remedy.old[axis], remedy.new[axis]
        if old == new:
            continue
        number = tunable(document, side)
        if new > old and not (number and number is not side):  # only a constant takes the shared arrays with it
            return []
        edits.append(replace(number or side, str(new)))
        division = division_in(document, grid[axis]) if axis < len(grid) else None
        if division and value_of(document, division.divisor) == old:
            if origin(document, division.divisor) is not origin(document, side):
                edits.append(replace(division.node, rounded_up(document, as_term(division.size), str(new))))
        elif new < old and not _follows(document, launch.grid, number or side):
            reach = str(old) if number else side.text
            if axis < len(grid) and value_of(document, grid[axis]) != 1:
                reach = f"{operand(grid[axis])} * {old if number else operand(side)}"
            more_blocks[axis] = rounded_up(document, reach, str(new))
    if not more_blocks:
        return edits
    if not launch.kernel or any(word in launch.kernel.text for word in _COOPERATION):
        return []  # what one block worked out together cannot be left to several
    kept = dict(enumerate(side.text for side in grid))
    sides = [(kept | more_blocks).get(axis, "1") for axis in range(max(kept | more_blocks) + 1)]
    return [*edits, _reshape(launch, launch.grid, lambda _: sides)]


def _follows(document: Document, count: Node, number: Node) -> bool:
    """Whether a count is worked out from a number, in whatever way."""
    return any(definition.contains(number) for definition in document.feeding(count))


def _flatten_block(launch: LaunchText, _: FlattenBlock) -> list[Edit]:
    sides = [side for side in launch.sides(launch.block) if side.text != "1"]
    are_digits = all(side.text.isdigit() for side in sides)
    product = str(math.prod(int(side.text) for side in sides)) if are_digits else " * ".join(map(operand, sides))
    return [_reshape(launch, launch.block, lambda _: [product])]


# Another number of sides


def _reshape(
    launch: LaunchText, setting: Node, sides_at: Callable[[Node], list[str]], beside: Edit | None = None
) -> Edit:
    """Give a grid or a block the sides that `sides_at` writes for a place. `beside` is an edit that goes with it.

    A variable is changed where it is set, unless something else reads it or the sides cannot be written there.
    """
    document = launch.document
    definition = definition_of(document, setting) if setting.kind == "name" else None
    value = definition.child("value") if definition and name_of(definition) == setting.text else None
    if not (definition and value) or definition.kind == "macro" or _has_other_uses(launch, definition, beside):
        return replace(setting, _shape(document, sides_at(setting)))
    sides = sides_at(value)
    if sides != sides_at(setting) or not all(launch.can_write(side, value) for side in sides):
        return replace(setting, _shape(document, sides_at(setting)))
    if document.python or (listed(value) and value.kind == "call"):
        return replace(value, _shape(document, sides))
    if listed(value):
        return Edit(value.start + 1, value.end - 1, ", ".join(sides))
    declaration = definition.parent
    if declaration and declaration.kind == "declaration" and len(declaration.all("variable")) == 1:
        return replace(declaration, f"dim3 {setting.text}({', '.join(sides)});")
    return replace(setting, _shape(document, sides_at(setting)))


def _has_other_uses(launch: LaunchText, definition: Node, beside: Edit | None) -> bool:
    """Whether a variable is read by anything but the launches like this one, and code that `beside` replaces."""
    launches = [each.node for each in launch.like_it()]
    return not all(
        (use.role == "setting" and use.parent in launches) or (beside and beside.start <= use.start < beside.end)
        for use in uses_of(launch.document, definition)
    )


def _shape(document: Document, sides: Sequence[str]) -> str:
    if len(sides) == 1:
        return sides[0]
    return f"{'' if document.python else 'dim3'}({', '.join(sides)})"


def _construct_dim3(documents: Documents, remedy: ConstructDim3) -> Iterator[Proposal]:
    """Mend all of the text's such lists at once, since a grid and its block are mostly written alike."""
    if document := documents.of(remedy.at):
        edits = tuple(map(_constructed, comma_shapes(document)))
        yield Proposal("Make a dim3", f"Make a `dim3`: {described(document, edits)}.", document, edits)


def comma_shapes(document: Document) -> Iterator[Node]:
    """The numbers in plain parentheses that stand for a `dim3`, in its declaration or in a launch."""
    for group in document.root.walk("group"):
        owner = group.parent
        is_list = group.ungrouped.kind == "other" and group.ungrouped.child("right") is not None
        if is_list and owner and (group.role == "setting" or _is_dim3(document, owner)):
            yield group


def _is_dim3(document: Document, definition: Node) -> bool:
    """Whether a node declares a `dim3`, or assigns to one."""
    variables = document.definitions(name_of(definition), definition) if definition.kind == "assignment" else []
    types = (each.parent.child("type") for each in (definition, *variables) if each.kind == "variable" and each.parent)
    return any(each and each.text == "dim3" for each in types)


def _constructed(group: Node) -> Edit:
    name = group.parent.child("name") if group.parent and group.parent.kind == "variable" else None
    return Edit(name.end, group.end, group.text) if name else replace(group, f"dim3{group.text}")


WRITERS: Writers = {
    AddAxes: _writer("Launch with all of the kernel's axes", _add_axes),
    ConstructDim3: _construct_dim3,
    EnlargeGrid: _writer("Give the grid enough blocks", _enlarge_grid),
    FitArrayToBlock: _writer("Give each thread a cell", _fit_array_to_block),
    FlattenBlock: _writer("Put the block's threads along x", _flatten_block),
    ResizeBlock: _writer("Resize the block", _resize_block),
    RetuneBlock: _writer("Resize the block", _retune_block),
    RoundGridUp: _writer("Round the grid up", _round_grid_up),
    SwapGridAndBlock: _writer("Swap the grid and the block", _swap_grid_and_block),
    SwapGridAxes: _writer("Swap x and y in the grid", _swap_grid_axes),
}
