"""The arrows of a flow: one for each move where they can be told apart, and else one for each bundle of moves."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from threadviz.backends.placed_array import Index
from threadviz.render import palette
from threadviz.render.flow.placing import Box, Layout, Placed, around
from threadviz.render.flow.route import Route, Spot
from threadviz.render.frame import Arrow

_MOST_LOOSE = 24  # arrows that run over other cells
_MOST_BETWEEN_ROWS = 1200
_SCATTERED = 3  # times the area of some cells, which the box around them may have
_INKED = 0.3  # the most of a sheaf of parallel arrows that is ink
# These are in points.
_HEADED_CELL = 9  # between narrower cells the heads would run together
_THIN, _PLAIN, _BUNDLE = 0.6, 1.2, 1.8
_HEAD, _BUNDLE_HEAD = 6, 8
_RING = 4
_FANNED = 0.3  # of a cell: how far from its middle an arrow may end, so that several heads can be seen
_SHALLOW = 4  # times as far across as down; such an arrow into a result is bent, so that it passes the others by
_LIFT = 22  # points by which an arrow rises from a row of cells
_GREY = palette.css(palette.EDGE)


class _End(NamedTuple):
    placed: Placed
    cell: Box
    place: Index


class _Move(NamedTuple):
    source: _End
    target: _End
    is_lost: bool


def arrows_of(route: Route, layout: Layout, ringed: Box | None, lost_color: str, *, in_columns: bool) -> list[Arrow]:
    """The arrows between the cells that are drawn. They keep clear of the ring around the `ringed` one."""
    moves = _moves(route, layout, ringed)
    by_panels = _grouped(moves, lambda move: (move.source.placed, move.target.placed))
    if in_columns and len(by_panels) > _MOST_LOOSE:
        by_arrays = _grouped(moves, lambda move: (_array_of(move.source), _array_of(move.target)))
        return [_bundle_of_arrays(each, lost_color) for each in by_arrays if _is_onward(each)]
    arrows = [line for pair in layout.close_ups for line in _lines_to_close_up(*pair)]
    for bundle in by_panels:
        joins_rows = not in_columns and all(end.placed.sheet.bounds.height == 1 for end in bundle[0][:2])
        if joins_rows and len(moves) <= _MOST_BETWEEN_ROWS:
            passed = _rows_between(bundle[0], layout)
            arrows += [arrow for move in bundle for arrow in _down(move, passed, lost_color)]
        elif len(moves) <= _MOST_LOOSE and (len(bundle) == 1 or _is_scattered(bundle)):
            arrows += [_straight(move, lost_color) for move in bundle]
        else:
            arrows.append(_bundle(bundle, lost_color, in_columns=in_columns))
    return arrows


def arrows_between_arrays(layout: Layout, *, in_columns: bool) -> list[Arrow]:
    """The arrows of a flow whose stops are not known: from each array with a lit input to each with a lit result."""
    lit = {placed.panel.stage: placed for placed in layout.placed if placed.panel.colors.any()}
    lit |= {close.panel.stage: close for _, close in layout.close_ups}
    sources, targets = ([each for stage, each in lit.items() if stage.role == role] for role in ("input", "result"))
    lines = [line for pair in layout.close_ups for line in _lines_to_close_up(*pair)]
    return lines + [
        _curve(source.box, target.box, palette.PAGE_INK, in_columns=in_columns)
        for source in sources
        for target in targets
    ]


def _moves(route: Route, layout: Layout, ringed: Box | None) -> list[_Move]:
    placed = {(each.panel.stage, each.panel.block): each for each in layout.placed}
    placed |= {(close.panel.stage, 0): close for _, close in layout.close_ups}
    ends: dict[Spot, _End] = {}
    for spot in {spot for link in route.links for spot in link}:
        found = placed.get((spot.stage, spot.block))
        if found and (cell := found.box_of(spot.place)):
            if cell == ringed:
                cell = Box(cell.left - _RING, cell.top - _RING, cell.width + 2 * _RING, cell.height + 2 * _RING)
            ends[spot] = _End(found, cell, spot.place)
    return [
        _Move(ends[source], ends[target], target in route.lost)
        for source, target in route.links
        if source in ends and target in ends
    ]


def _grouped(moves: Sequence[_Move], key: Callable[[_Move], Hashable]) -> list[list[_Move]]:
    groups = defaultdict(list)
    for move in moves:
        groups[key(move)].append(move)
    return list(groups.values())


def _array_of(end: _End) -> tuple[str, str]:
    return end.placed.panel.stage.role, end.placed.panel.stage.array


def _is_onward(moves: Sequence[_Move]) -> bool:
    """Whether a bundle leaves its array."""
    return _array_of(moves[0].source) != _array_of(moves[0].target)


def _line(start: tuple[float, float], end: tuple[float, float]) -> tuple[float, ...]:
    """A straight line as a Bézier curve."""
    return *start, *start, *start, *end


def _rows_between(move: _Move, layout: Layout) -> list[Placed]:
    """The later stages of a move's own array that lie above its target."""
    source, target = move.source.placed, move.target.placed
    return [
        placed
        for placed in layout.placed
        if source.top < placed.top < target.top
        and source.panel.stage.is_between
        and (placed.panel.stage.array, placed.panel.block) == (source.panel.stage.array, source.panel.block)
    ]


def _down(move: _Move, passed: Sequence[Placed], lost_color: str) -> list[Arrow]:
    """An arrow from the foot of a cell to the head of one in a lower row.

    A value that waits in its cell runs straight down through the rows that it has `passed`, before it turns.
    """
    source, target = move.source.cell, move.target.cell
    start_x, end_x = source.middle[0], target.middle[0]
    end_x += min(max((start_x - end_x) / 4, -_FANNED * target.width), _FANNED * target.width)
    is_roomy = min(source.width, target.width) >= _HEADED_CELL
    color = lost_color if move.is_lost else palette.PAGE_INK
    width, start = _PLAIN if is_roomy or move.is_lost else _THIN, (start_x, source.bottom + 1)
    waiting = []
    if passed and not any(placed.panel.is_lit(move.source.place) for placed in passed):
        turn = start_x, passed[-1].box.bottom
        waiting, start = [Arrow(_line(start, turn), color, width, 0)], turn
    (x, y), end_y = start, target.top - 1
    is_shallow = move.target.placed.panel.stage.role == "result" and abs(end_x - x) > _SHALLOW * (end_y - y)
    points = (x, y, x, end_y, end_x, y - _HEAD, end_x, end_y) if is_shallow else _line(start, (end_x, end_y))
    if not is_shallow and end_y > y:
        apart = source.width * (end_y - y) / math.hypot(end_x - x, end_y - y)
        width = min(width, max(_INKED * apart, _THIN if is_roomy else 0))
    return [*waiting, Arrow(points, color, width, _HEAD if is_roomy else 0)]


def _straight(move: _Move, lost_color: str) -> Arrow:
    """An arrow from the edge of a cell to the edge of another."""
    source, target = move.source.cell, move.target.cell
    line = _line(_edge_toward(source, target), _edge_toward(target, source))
    return Arrow(line, lost_color if move.is_lost else palette.PAGE_INK, _PLAIN, _HEAD)


def _edge_toward(box: Box, other: Box) -> tuple[float, float]:
    """Where the line between the middles of two boxes leaves the first."""
    (x, y), (other_x, other_y) = box.middle, other.middle
    reach = max(abs(other_x - x) / box.width, abs(other_y - y) / box.height, 1)
    return x + (other_x - x) / reach / 2, y + (other_y - y) / reach / 2


def _is_scattered(moves: Sequence[_Move]) -> bool:
    """Whether the cells at either end of some moves lie too far apart for one arrow to stand for all."""
    for cells in ({move.source.cell for move in moves}, {move.target.cell for move in moves}):
        box = around(list(cells))
        if box.width * box.height > _SCATTERED * sum(cell.width * cell.height for cell in cells):
            return True
    return False


def _bundle(moves: Sequence[_Move], lost_color: str, *, in_columns: bool) -> Arrow:
    """One arrow for all the moves between two panels."""
    source, target = around([move.source.cell for move in moves]), around([move.target.cell for move in moves])
    arrow = _curve(source, target, _color_of(moves, lost_color), in_columns=in_columns)
    start, end = arrow.points[:4], arrow.points[4:]
    if in_columns and _is_piece_of_row(source, [move.source for move in moves]):
        start = _clear_of_row(source, end[-1])
    if in_columns and _is_piece_of_row(target, [move.target for move in moves]):
        x, y, _, beyond = _clear_of_row(target, start[1])
        end = x, beyond, x, y
    return arrow._replace(points=(*start, *end))


def _bundle_of_arrays(moves: Sequence[_Move], lost_color: str) -> Arrow:
    """One arrow for all the moves between two arrays, whose stages stand side by side."""
    source, target = (
        around([end.placed.box for end in ends]) for ends in zip(*(move[:2] for move in moves), strict=True)
    )
    return _curve(source, target, _color_of(moves, lost_color), in_columns=True)


def _color_of(moves: Sequence[_Move], lost_color: str) -> str:
    return lost_color if all(move.is_lost for move in moves) else palette.PAGE_INK


def _is_piece_of_row(box: Box, ends: Sequence[_End]) -> bool:
    """Whether some cells lie along a row of an array that has other lit cells, which a level arrow might strike out."""
    lit = int(np.count_nonzero(ends[0].placed.panel.colors))
    return box.width > box.height and lit > len({end.place for end in ends})


def _clear_of_row(box: Box, other_y: float) -> tuple[float, float, float, float]:
    """The end of a curve at the top or the foot of a box, and the point that takes it away toward `other_y`."""
    x = box.middle[0]
    if other_y > box.bottom + _LIFT:
        return x, box.bottom, x, other_y
    return x, box.top, x, min(other_y, box.top - _LIFT)


def _curve(source: Box, target: Box, color: str, *, in_columns: bool) -> Arrow:
    """An arrow between the sides of two boxes that face each other."""
    (x, y), (end_x, end_y) = source.middle, target.middle
    if in_columns and (source.right < target.left or target.right < source.left):
        x += math.copysign(source.width / 2, end_x - x)
        end_x -= math.copysign(target.width / 2 + 1, end_x - x)
        points = x, y, (x + end_x) / 2, y, (x + end_x) / 2, end_y, end_x, end_y
    else:
        y, end_y = source.bottom + 1, target.top - 1
        points = x, y, x, (y + end_y) / 2, end_x, (y + end_y) / 2, end_x, end_y
    return Arrow(points, color, _BUNDLE, _BUNDLE_HEAD)


def _lines_to_close_up(whole: Placed, close: Placed) -> list[Arrow]:
    """Two lines from the ends of a stretch of an array to the corners of its close-up."""
    stretch = around([whole.cell_box(close.panel.first + at) for at in (0, close.panel.size - 1)])
    is_below, box = close.top > whole.top, close.box
    y = box.top if is_below else box.bottom
    return [
        Arrow(_line((x, stretch.bottom if is_below else stretch.top), (corner, y)), _GREY, _PLAIN, 0, is_dashed=True)
        for x, corner in ((stretch.left, box.left), (stretch.right, box.right))
    ]
