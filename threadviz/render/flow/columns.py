"""Lays a flow of matrices out across the page. Lengths are in points.

The results stand in the middle. The inputs are shared between the two sides, each with its tiles on the way in, so
that no arrows cross: `a`, its tiles, `c`, the other tiles, `b`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from threadviz.model.launch import Launch
from threadviz.render.flow.panels import Panel, Panels
from threadviz.render.flow.placing import (
    LARGEST_CELL,
    TICK_ROOM,
    Box,
    Caption,
    Layout,
    Placed,
    caption_width,
    column_ticks,
    even,
    remark,
    row_ticks,
    when,
)
from threadviz.render.flow.route import Route
from threadviz.render.sheet import Sheet

_MARGIN, _BETWEEN_COLUMNS, _BETWEEN_TILES, _ROW_TICKS = 6, 26, 6, 20
_TITLE_ROOM = 16
_TILES_SHARE = 0.45  # of the width of a column of arrays
_LARGEST_TILE_CELL = 24
_MOST_TILES, _MOST_CAPTIONED_TILES = 64, 6


@dataclass(frozen=True)
class _Column:
    """Global arrays one above another, or the stages of one shared array."""

    panels: Sequence[Panel]
    has_tiles: bool = False


def lay_out_in_columns(panels: Panels, route: Route, launch: Launch, width: int, height: int) -> Layout:
    half = math.ceil(len(panels.inputs) / 2)
    left, right = panels.inputs[:half], panels.inputs[half:]
    groups: dict[tuple[str, str], list[Panel]] = {}
    for panel in (panel for stage in panels.between for panel in stage):
        groups.setdefault((panel.stage.role, panel.stage.array), []).append(panel)
    feeders = _feeders(route)
    on_right = {panel.stage.array for panel in right}
    tiles_right = [_Column(each, has_tiles=True) for key, each in groups.items() if feeders[key] <= on_right]
    tiles_left = [_Column(each, has_tiles=True) for key, each in groups.items() if not feeders[key] <= on_right]
    if right:  # so that the arrays stay where they are, whichever is clicked
        for tiles in (tiles_left, tiles_right):
            tiles += [_Column([], has_tiles=True)] * (max(len(tiles_left), len(tiles_right)) - len(tiles))
    columns = [_Column(left), *tiles_left, _Column(panels.results), *reversed(tiles_right), _Column(right)]
    columns = [column for column in columns if column.panels or column.has_tiles]

    shares = [_TILES_SHARE if column.has_tiles else 1 for column in columns]
    gap = min(_BETWEEN_COLUMNS, width / len(columns) / 4)
    unit = (width - 2 * _MARGIN - gap * (len(columns) - 1)) / sum(shares)
    both = {panel.stage.array for panel in panels.inputs} & {panel.stage.array for panel in panels.results}
    layout, x = Layout(), float(_MARGIN)
    for column, share in zip(columns, shares, strict=True):
        room = Box(x, 0, unit * share, height - _MARGIN)
        if not column.has_tiles:
            _place_arrays(layout, column.panels, room, both)
        elif column.panels:
            _place_tiles(layout, column.panels, room, launch)
        x = room.right + gap
    return layout


def _feeders(route: Route) -> dict[tuple[str, str], set[str]]:
    """By the role and the array of a stage: the global arrays whose starting values reach it."""
    found: dict[tuple[str, str], set[str]] = {(stage.role, stage.array): set() for stage in route.stages}
    moves = {(source.stage, target.stage) for source, target in route.links if target.stage.is_between}
    for source, target in sorted(moves, key=lambda move: move[1]):
        found[target.role, target.array] |= found.get((source.role, source.array), {source.array})
    return found


def _sheet(panel: Panel) -> Sheet:
    return Sheet.of(panel.shape, panel.width or 1 << math.ceil(math.log2(panel.size) / 2))


def _place_arrays(layout: Layout, panels: Sequence[Panel], room: Box, read_and_stored: set[str]) -> None:
    height, above = room.height / len(panels), _TITLE_ROOM + TICK_ROOM
    for at, panel in enumerate(panels):
        sheet, name = _sheet(panel), panel.stage.array
        bounds = sheet.bounds
        across, down = max(room.width - _ROW_TICKS, 1), max(height - above, 1)
        cell = even(min(across / bounds.width, down / bounds.height, LARGEST_CELL))
        left = room.left + _ROW_TICKS + (across - cell * bounds.width) / 2
        top = at * height + above + (down - cell * bounds.height) / 2
        placed = Placed(panel, sheet, round(left), round(top), cell, cell)
        if name in read_and_stored:
            name += ", before" if panel.stage.role == "input" else ", after"
        title = Caption(placed.box.middle[0], placed.top, name, (0, -TICK_ROOM - _TITLE_ROOM / 2), size=12)
        layout.placed.append(placed)
        layout.captions += [title, *column_ticks(placed), *row_ticks(placed)]


def _place_tiles(layout: Layout, all_panels: Sequence[Panel], room: Box, launch: Launch) -> None:
    """Place the stages of one array, earliest first, in as many columns as gives the largest cells."""
    panels = all_panels[:_MOST_TILES]
    sheet, is_captioned = _sheet(panels[0]), len(panels) <= _MOST_CAPTIONED_TILES
    bounds, gap_y = sheet.bounds, TICK_ROOM + 5 if is_captioned else _BETWEEN_TILES
    height = room.height - _TITLE_ROOM - TICK_ROOM

    def cell_for(across: int) -> float:
        wide = (room.width + _BETWEEN_TILES) / across - _BETWEEN_TILES
        high = height / math.ceil(len(panels) / across) - gap_y
        return even(min(max(wide, 1) / bounds.width, max(high, 1) / bounds.height, _LARGEST_TILE_CELL))

    across = 1 if is_captioned else max(range(1, len(panels) + 1), key=cell_for)
    cell = cell_for(across)
    pitch_x, pitch_y = cell * bounds.width + _BETWEEN_TILES, cell * bounds.height + gap_y
    taken = pitch_y * math.ceil(len(panels) / across)
    left, top = room.middle[0] - (across * pitch_x - _BETWEEN_TILES) / 2, _TITLE_ROOM + (height - taken) / 2
    name = panels[0].stage.array or "lanes"
    layout.captions.append(Caption(room.middle[0], top, name, (0, -_TITLE_ROOM / 2), size=12))
    by_block = len({panel.block for panel in panels}) > 1
    for at, panel in enumerate(panels):
        down, along = divmod(at, across)
        placed = Placed(panel, sheet, round(left + along * pitch_x), round(top + down * pitch_y + gap_y), cell, cell)
        layout.placed.append(placed)
        if is_captioned:
            text = f"block {launch.block_label(panel.block)}" if by_block else when(panel.stage)
            if caption_width(text) < room.width + 2 * _BETWEEN_COLUMNS:
                layout.captions.append(remark(placed.box.middle[0], placed.top, text, (0, -TICK_ROOM / 2)))
    if more := len(all_panels) - len(panels):
        layout.captions.append(remark(room.middle[0], top + taken, f"and {more:,} more", (0, TICK_ROOM / 2 + 1)))
