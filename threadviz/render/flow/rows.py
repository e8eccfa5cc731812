"""Lays a flow out down the page: the inputs, a row for each stage, and the results. Lengths are in points."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from threadviz.model.launch import WARP_SIZE, Launch
from threadviz.render.cells import subscripted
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
    when,
)
from threadviz.render.flow.route import Route
from threadviz.render.sheet import Sheet

_MARGIN, _BESIDE_CAPTION, _BETWEEN_PANELS = 10, 8, 14
_READABLE_CELL = 11  # an array with narrower cells gets a close-up
_LABELLED_CELL = 20  # for the sake of a row with narrower cells, no other row gives up its texts
_LOWEST_CELL, _HIGHEST_CELL, _WIDEST_GAP = 5, 28, 64
_LOWEST_PITCH, _EASY_PITCH = 17, 34  # from one row to the next
_LOWEST_MAP, _HIGHEST_MAP = 36, 130
_CELL_SHARE = 0.42  # of the pitch; the arrows get the rest
# These are in cells.
_LONGEST_CLOSE_UP, _SHORTEST_STRETCH, _LONGEST_UNCROPPED = 512, 8, 64


@dataclass
class _Row:
    """Panels side by side. A row with none stands for stages that there is no room for."""

    kind: Literal["inputs", "close-up", "stage", "results"]
    panels: Sequence[Panel]
    captions: Sequence[str]
    """What stands to the left of each panel."""
    widths: list[float] = field(default_factory=list)
    """The room for each panel."""

    def is_map(self, at: int) -> bool:
        """Whether a panel takes more than one row of cells. A flat array never does, however long it is."""
        return self.kind in ("inputs", "results") and self.panels[at].is_matrix

    @property
    def has_map(self) -> bool:
        return any(map(self.is_map, range(len(self.panels))))


def lay_out_in_rows(panels: Panels, route: Route, launch: Launch, width: int, height: int) -> Layout:
    stages = _stage_rows(_cropped(panels.between))
    both = {panel.stage.array for panel in panels.inputs} & {panel.stage.array for panel in panels.results}
    inputs = _Row("inputs", panels.inputs, [_end_caption(panel, both) for panel in panels.inputs])
    results = _Row("results", panels.results, [_end_caption(panel, both) for panel in panels.results])
    gutter = _gutter([inputs, *stages, results], width)
    for row in (inputs, results):
        _share_width(row, width - gutter)
    above = [row for row in _with_close_ups(inputs) if row.panels]
    below = [row for row in reversed(_with_close_ups(results)) if row.panels]
    most_stages = max((height - 2 * TICK_ROOM) // _LOWEST_PITCH - len(above) - len(below), 3)
    rows = [*above, *_shortened(stages, most_stages), *below]
    gutter = _gutter(rows, width)
    for row in rows:
        _share_width(row, width - gutter)

    layout, widest = Layout(), _common_cell_width(rows)
    shifts: dict[str, float] = {}  # by array, so that all its stages line up
    for row, top, row_height in _stacked(rows, height):
        if not row.panels:
            layout.captions.append(remark((width + gutter) / 2, top + row_height / 2, row.captions[0]))
            continue
        in_row = _place(row, Box(gutter, top, width - _MARGIN - gutter, row_height), widest)
        # An array of several results stays where it is, as one after another is clicked.
        if row.kind == "stage" or (row.kind == "results" and sum(panel.size for panel in row.panels) == 1):
            name = row.panels[0].stage.array
            if name not in shifts or row.kind == "results":
                least, most = gutter - in_row[0].left, width - _MARGIN - in_row[-1].box.right
                shifts[name] = min(max(_shift_under_sources(in_row, layout.placed, route), least), most)
            in_row = [replace(placed, left=round(placed.left + shifts[name])) for placed in in_row]
        for placed, caption in zip(in_row, row.captions, strict=True):
            layout.placed.append(placed)
            layout.captions.append(Caption(placed.left, placed.box.middle[1], caption, (-_BESIDE_CAPTION, 0), "end"))
            if row.kind in ("inputs", "results"):
                layout.captions += column_ticks(placed, below=row.kind == "results")
            if len(row.panels) > 1 and stages and row is stages[-1]:  # where a tree has the fewest arrows
                name = f"block {launch.block_label(placed.panel.block)}"
                layout.captions.append(remark(placed.box.middle[0], placed.top, name, (0, -TICK_ROOM / 2)))
    ends = [placed for placed in layout.placed if not placed.panel.stage.is_between]
    wholes = {placed.panel.stage: placed for placed in ends if placed.panel.is_whole}
    layout.close_ups = [(wholes[placed.panel.stage], placed) for placed in ends if not placed.panel.is_whole]
    return layout


def _end_caption(panel: Panel, read_and_stored: set[str]) -> str:
    if panel.stage.array not in read_and_stored:
        return panel.stage.array
    return f"{panel.stage.array}, {'before' if panel.stage.role == 'input' else 'after'}"


def _stage_rows(stages: Sequence[Sequence[Panel]]) -> list[_Row]:
    rows, captions = [], set()
    for panels in stages:
        stage = panels[0].stage
        caption = f"{stage.array}, {when(stage)}"
        if stage.role == "lane":
            caption = "lanes, after a shuffle"
        elif caption in captions:
            caption = f"{stage.array}, with no barrier since"
        captions.add(caption)
        rows.append(_Row("stage", panels, [caption] + [""] * (len(panels) - 1)))
    return rows


def _gutter(rows: Sequence[_Row], width: int) -> float:
    """The room at the left, for the first caption of each row."""
    widest = max((caption_width(row.captions[0]) for row in rows if row.panels), default=0)
    return min(widest + _BESIDE_CAPTION + _MARGIN, width / 2)


def _cropped(stages: Sequence[Sequence[Panel]]) -> list[list[Panel]]:
    """The stages, with each long array cut down to the stretch that some stage of it uses."""
    used: dict[tuple[str, int], list[range]] = {}
    for panel in (panel for stage in stages for panel in stage):
        used.setdefault((panel.stage.array, panel.block), []).append(panel.lit_span)

    def cropped(panel: Panel) -> Panel:
        spans = [span for span in used[panel.stage.array, panel.block] if span] or [range(1)]
        start, stop = min(span.start for span in spans), max(span.stop for span in spans)
        if panel.stage.role == "lane":
            return panel.cropped(range(start - start % WARP_SIZE, min(stop + -stop % WARP_SIZE, panel.size)))
        if panel.size <= max(_LONGEST_UNCROPPED, 2 * (stop - start)):
            return panel
        return panel.cropped(_padded(range(start, stop), panel.size))

    return [[cropped(panel) for panel in stage] for stage in stages if stage]


def _padded(span: range, size: int) -> range:
    """A short stretch of an array, with some of its neighbours."""
    more = max(_SHORTEST_STRETCH - len(span) + 1, 0) // 2
    return range(max(span.start - more, 0), min(span.stop + more, size))


def _with_close_ups(row: _Row) -> tuple[_Row, ...]:
    """A row of arrays, and if the cells of some are too small for arrows, a second with the lit stretches of those.

    The other flat arrays then move to the second row, so that their arrows need not cross it.
    """
    far: list[tuple[Panel, str]] = []
    near: list[tuple[Panel, str]] = []
    for at, (panel, caption) in enumerate(zip(row.panels, row.captions, strict=True)):
        is_small = row.is_map(at) or row.widths[at] < _READABLE_CELL * panel.size
        (far if is_small else near).append((panel, caption))
        span = panel.lit_span
        if is_small and span and len(span := _padded(span, panel.size)) <= min(_LONGEST_CLOSE_UP, panel.size - 1):
            first, last = (panel.index_at(end) for end in (span[0], span[-1]))
            near.append((panel.cropped(span), f"{subscripted(panel.stage.array, first)} to {subscripted('', last)}"))
    if all(panel.is_whole for panel, _ in near):
        return (row,)
    return (
        _Row(row.kind, [panel for panel, _ in far], [caption for _, caption in far]),
        _Row("close-up", [panel for panel, _ in near], [caption for _, caption in near]),
    )


def _shortened(stages: list[_Row], most: int) -> list[_Row]:
    """The first and the last stages, if not all have room."""
    if len(stages) <= most:
        return stages
    kept = (most - 1) // 2
    gap = _Row("stage", [], [f"{len(stages) - 2 * kept:,} more rows are not drawn"])
    return [*stages[:kept], gap, *stages[-kept:]]


def _gap_before(caption: str) -> float:
    return _BETWEEN_PANELS + (caption_width(caption) + _BESIDE_CAPTION if caption else 0)


def _share_width(row: _Row, width: float) -> None:
    """Give the cells of all a row's panels one width, but for a short array beside a long one, which keeps its own."""
    left = max(width - _MARGIN - sum(map(_gap_before, row.captions[1:])), len(row.panels))
    cells = sum(panel.size for panel in row.panels)
    row.widths = [0.0] * len(row.panels)
    for done, (at, panel) in enumerate(sorted(enumerate(row.panels), key=lambda pair: pair[1].size)):
        least = min(panel.size * LARGEST_CELL / 2, left / (len(row.panels) - done))
        row.widths[at] = max(left * panel.size / cells, least)
        left, cells = left - row.widths[at], cells - panel.size


def _stacked(rows: list[_Row], height: int) -> list[tuple[_Row, float, float]]:
    """Each row with its top and its height."""
    room, maps = height - 2 * TICK_ROOM - 10, sum(row.has_map for row in rows)
    thin, gaps = len(rows) - maps, max(len(rows) - 1, 1)
    map_height = min(max((room - len(rows) * _EASY_PITCH) / max(maps, 1) + _LOWEST_MAP, _LOWEST_MAP), _HIGHEST_MAP)
    left = room - maps * map_height
    pitch = left / (thin * _CELL_SHARE + gaps * (1 - _CELL_SHARE))
    cell_height = min(max(int(pitch * _CELL_SHARE), _LOWEST_CELL), _HIGHEST_CELL)
    gap = min((left - thin * cell_height) / gaps, _WIDEST_GAP)
    top = (height - maps * map_height - thin * cell_height - (len(rows) - 1) * gap) / 2
    found = []
    for row in rows:
        found.append((row, top, map_height if row.has_map else cell_height))
        top += found[-1][2] + gap
    return found


def _common_cell_width(rows: Sequence[_Row]) -> float:
    """The widest that any cell is to be. Where rows have cells of one width, a plain copy has upright arrows."""
    widths = [room / panel.size for row in rows for panel, room in zip(row.panels, row.widths, strict=True)]
    return min([LARGEST_CELL, *(width for width in widths if width >= _LABELLED_CELL)])


def _shift_under_sources(row: Sequence[Placed], above: Sequence[Placed], route: Route) -> float:
    """How far to move a row to the right, so that as many as possible of the arrows into it are upright."""
    sources, targets = ({(each.panel.stage, each.panel.block): each for each in some} for some in (above, row))
    shifts: Counter[int] = Counter()
    for source, target in route.links:
        start, end = sources.get((source.stage, source.block)), targets.get((target.stage, target.block))
        if start and end and (one := start.box_of(source.place)) and (other := end.box_of(target.place)):
            shifts[round(one.middle[0] - other.middle[0])] += 1
    return min(shifts, key=lambda shift: (-shifts[shift], shift), default=0)


def _place(row: _Row, box: Box, widest: float) -> list[Placed]:
    """A row's panels, centred in a box. No cell is wider than `widest`."""
    fitted, height = [], box.height
    for at, (panel, room) in enumerate(zip(row.panels, row.widths, strict=True)):
        if row.is_map(at):
            sheet = Sheet.of(panel.shape, panel.width)
            cell_width = even(min(room / sheet.bounds.width, height / sheet.bounds.height, LARGEST_CELL))
            fitted.append((sheet, cell_width, cell_width))
        else:
            cell_width = even(min(room / panel.size, widest))
            fitted.append((Sheet.of((panel.size,), panel.size), cell_width, min(height, _HIGHEST_CELL)))
    gaps = [0, *map(_gap_before, row.captions[1:])]
    taken = sum(gaps) + sum(sheet.bounds.width * cell_width for sheet, cell_width, _ in fitted)
    left, placed = box.left + (box.width - taken) / 2, []
    for panel, gap, (sheet, cell_width, cell_height) in zip(row.panels, gaps, fitted, strict=True):
        its_top = box.top + (height - sheet.bounds.height * cell_height) / 2
        placed.append(Placed(panel, sheet, round(left + gap), round(its_top), cell_width, cell_height))
        left = placed[-1].box.right
    return placed
