"""What each stage of a flow shows: which of its cells are lit, in what colour, and which are marked."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.flow.element_flow import ElementFlow, Stop
from threadviz.analysis.result import ArrayResult, Result
from threadviz.analysis.widths import indexed_width
from threadviz.backends.placed_array import Index
from threadviz.model.finding import Severity
from threadviz.model.launch import rank
from threadviz.model.marks import ValueMark, has
from threadviz.render import palette
from threadviz.render.array_sheets import natural_width
from threadviz.render.fault_styles import FaultStyle, LegendKey
from threadviz.render.faults import severity_of, severity_of_any, value_style
from threadviz.render.flow.route import Route, Spot, Stage, input_stage, result_stage
from threadviz.render.palette import Pixels

_MOST_ARRAYS = 4  # of inputs, and of results
MOST_BLOCKS = 8

_BLUE, _GREEN, _VIOLET, _LIME, _TEAL = (palette.CATEGORIES[at] for at in (0, 1, 2, 4, 6))
COLORS = {"input": _BLUE, "shared": _VIOLET, "lane": _TEAL, "stored": _LIME, "result": _GREEN}
_NAMES = {
    "input": "input, with its value",
    "shared": "shared cell, with its [index]",
    "lane": "lane, with its number",
    "stored": "stored on the way",
    "result": "result, with its value",
}
_TILE_COLORS = _BLUE, _VIOLET, _TEAL, _LIME


class Flag(IntEnum):
    """The bits of a panel's flags, which are also the positions of their styles."""

    WRONG = 0
    REPEATED = 1
    LOST = 2
    DROPPED = 3
    UNSET = 4
    SPOILED = 5


@dataclass(frozen=True, eq=False)
class Panel:
    """The cells of one stage, or a stretch of them. A shared array and the lanes have a panel for each block."""

    stage: Stage
    block: int
    shape: tuple[int, ...]
    """Of the whole array."""
    colors: Pixels
    """The colour of each cell in C order, or 0 where it is not lit."""
    flags: NDArray[np.uint8]
    width: int | None = None
    """The row width of a flat array that holds a matrix."""
    values: NDArray[Any] | None = None
    """Of an input or a result, in C order."""
    stops: Mapping[int, Stop] = field(default_factory=dict)
    """By their C-order indices in the whole array."""
    unset: NDArray[np.bool_] | None = None
    """Of an input, in C order: the elements whose values mean nothing, since nothing had set them."""
    first: int = 0
    """The C-order index of its first cell."""

    @property
    def size(self) -> int:
        return len(self.colors)

    @property
    def is_whole(self) -> bool:
        return self.size == math.prod(self.shape)

    @property
    def is_matrix(self) -> bool:
        """Whether its cells have rows of their own."""
        return self.is_whole and (len(self.shape) > 1 or self.width is not None)

    @property
    def lit_span(self) -> range:
        """The C-order indices from the first cell that takes part in the flow to the last."""
        lit = self.colors != 0
        if not lit.any():
            return range(0)
        return range(self.first + int(lit.argmax()), self.first + self.size - int(lit[::-1].argmax()))

    def cropped(self, span: range) -> Self:
        """The panel of just these C-order indices."""
        kept = slice(span.start - self.first, span.stop - self.first)
        values = None if self.values is None else self.values[kept]
        unset = None if self.unset is None else self.unset[kept]
        colors, flags = self.colors[kept], self.flags[kept]
        return replace(self, colors=colors, flags=flags, values=values, unset=unset, first=span.start)

    def position_of(self, index: Index) -> int | None:
        """Which of its cells an element is, if it has that element."""
        position = flat_index(index, self.shape) - self.first
        return position if 0 <= position < self.size else None

    def is_lit(self, index: Index) -> bool:
        position = self.position_of(index)
        return position is not None and bool(self.colors[position])

    def index_at(self, position: int) -> Index:
        return tuple(map(int, np.unravel_index(self.first + position, self.shape)))


def flat_index(index: Index, shape: tuple[int, ...]) -> int:
    flat = 0
    for along, extent in zip(index, shape, strict=True):
        flat = flat * extent + along
    return flat


def is_input(result: Result, array: ArrayResult) -> bool:
    """Whether a global array's starting values can go anywhere."""
    return bool(array.size and result.recording.used_sites(array.view, "read", "atomic"))


def is_output(array: ArrayResult) -> bool:
    return bool(array.size) and (array.stored or array.wrong is not None)


class Panels:
    """All the panels of a flow, and the legend of their colours and marks."""

    def __init__(
        self,
        result: Result,
        flow: ElementFlow,
        route: Route,
        starting: Mapping[str, NDArray[Any]],
        unset_shared: Mapping[tuple[str, int], NDArray[np.bool_]],
        *,
        is_answered: bool,
    ) -> None:
        """The arguments are the parts of a `FlowScene`."""
        self._is_answered = is_answered
        self._result, self._flow, self._route, self._starting = result, flow, route, starting
        self.remarks: list[str] = []
        """What is left out."""
        self.in_columns = _reads_best_in_columns(result)
        self._by_tile = self._tile_colors() if self.in_columns else {}
        self._spots: dict[tuple[Stage, int], set[Spot]] = defaultdict(set)
        for spot in (*route.stops, *(spot for link in route.links for spot in link)):
            self._spots[spot.stage, spot.block].add(spot)
        self._dead_ends = set(route.dead_ends)

        arrays = result.global_arrays
        self.inputs = [self._input(each) for each in self._chosen(arrays, "input")]
        self.results = [self._output(each) for each in self._chosen(arrays, "result")]
        self.blocks = self._blocks()
        self.between = [self._panels_of(stage) for stage in route.stages]
        """For each stage, earliest first, its panels."""
        self._flag_unset_cells(unset_shared)
        self.styles = self._styles()
        drawn = sum(spot.stage.role == "input" for spot in route.lost)
        if drawn < sum(int(np.count_nonzero(mask)) for mask in flow.missing.values()):
            self.remarks.append("Click an input that never arrives to see how far it gets.")

    def __iter__(self) -> Iterator[Panel]:
        yield from self.inputs
        for stage in self.between:
            yield from stage
        yield from self.results

    @property
    def keys(self) -> list[LegendKey]:
        """The legend: the marks and the colours that some cell has, and what is left out."""
        flags = 0
        for panel in self:
            flags |= int(np.bitwise_or.reduce(panel.flags))
        keys = [LegendKey(style.label, style=style) for bit, style in enumerate(self.styles) if flags >> bit & 1]
        roles = {panel.stage.role for panel in self if panel.colors[panel.flags == 0].any()}
        if self._by_tile:
            roles -= {"input", "shared"}
            colors = tuple(dict.fromkeys(self._by_tile.values()))
            keys.append(LegendKey("inputs and their tiles, by the round that loads them", colors))
        keys += [LegendKey(name, (COLORS[role],)) for role, name in _NAMES.items() if role in roles]
        return [*keys, LegendKey("takes no part", (palette.EMPTY,)), *map(LegendKey, self.remarks)]

    def _flag_unset_cells(self, unset_shared: Mapping[tuple[str, int], NDArray[np.bool_]]) -> None:
        """Mark, in the first stage of each shared array, the cells that are read with nothing in them."""
        pending = dict(unset_shared)
        for panel in (panel for stage in self.between for panel in stage):
            if (unset := pending.pop((panel.stage.array, panel.block), None)) is not None:
                _flag(panel, unset.reshape(-1) & (panel.colors == 0), Flag.UNSET)

    def _styles(self) -> tuple[FaultStyle, ...]:
        """The style of each `Flag`. A value that goes nowhere is a fault only where a finding says so."""
        result, flow = self._result, self._flow
        wrong = severity_of_any(result, "wrong-value")
        losers = [flow.array] if flow.direction == "destinations" else list(flow.missing)
        is_blamed = any(severity_of(result, result.arrays[name], "lost-value") != "note" for name in losers)
        lost: Severity = "warning" if is_blamed or wrong != "note" else "note"
        never = "never arrives" if flow.direction == "origins" else "reaches no result"
        return (
            FaultStyle("wrong value", wrong, "checked", "solid"),
            FaultStyle(
                "counted more than once", "note", "crossed", "over", "Added in more than once.", palette.REPEATED
            ),
            FaultStyle(never, lost, "dashes", "solid" if lost == "note" else "hollow", f"Its value {never}."),
            FaultStyle("dropped here", lost, "falling", "solid", "Nothing takes the value on from here."),
            value_style(ValueMark.UNSET, severity_of_any(result, "uninitialized-read")),
            value_style(ValueMark.SPOILED, severity_of_any(result, "uninitialized-read")),
        )

    def _chosen(self, arrays: Sequence[ArrayResult], role: str) -> list[ArrayResult]:
        """The arrays for one end of the picture. If they are too many, those that take part are kept."""
        flow = self._flow
        is_far_end = (role == "input") == (flow.direction == "origins")
        involved = {*flow.counts, *flow.missing} if is_far_end else {flow.array}
        if role == "input" and is_far_end and not self._is_read(flow.array):
            involved.discard(flow.array)  # what atomics add to is no input to speak of
        found = [
            array
            for array in arrays
            if array.name in involved or (self._is_read(array.name) if role == "input" else is_output(array))
        ]
        kept = sorted(found, key=lambda array: array.name not in involved)[: max(_MOST_ARRAYS, len(involved))]
        if len(kept) < len(found):
            self.remarks.append(f"Not drawn: {', '.join(f'`{each.name}`' for each in found if each not in kept)}.")
        return [array for array in found if array in kept]

    def _is_read(self, name: str) -> bool:
        array = self._result.arrays[name]
        return bool(array.size and self._result.recording.used_sites(array.view, "read"))

    def _blocks(self) -> list[int]:
        """The blocks whose shared memory and lanes are drawn."""
        blocks = sorted({block for stage, block in self._spots if stage.role in ("shared", "lane")})
        if len(blocks) > MOST_BLOCKS:
            self.remarks.append(f"Of the {len(blocks):,} blocks on the way, the first {MOST_BLOCKS} are drawn.")
        return blocks[:MOST_BLOCKS]

    def _tile_colors(self) -> dict[Spot, int]:
        """Where a tile is filled round after round: a colour for each round, for its cells and for their inputs."""
        loads = [link for link in self._route.links if (link[0].stage.role, link[1].stage.role) == ("input", "shared")]
        phases = sorted({tile.stage.phase for _, tile in loads})
        shared = {spot for spot in self._route.stops if spot.stage.role == "shared"}
        if len(phases) < 2 or shared != {tile for _, tile in loads}:
            return {}
        by_phase = {phase: _TILE_COLORS[at % len(_TILE_COLORS)] for at, phase in enumerate(phases)}
        return {spot: by_phase[load[1].stage.phase] for load in loads for spot in load}

    def _input(self, array: ArrayResult) -> Panel:
        flow = self._flow
        panel = self._panel(input_stage(array.name), 0, array.shape, self._starting[array.name])
        if (unset := self._result.request.unset.get(array.name)) is not None:
            panel = replace(panel, unset=np.broadcast_to(unset, array.shape).reshape(-1))
        if array.value_marks is not None:
            _flag(panel, has(array.value_marks, ValueMark.UNSET), Flag.UNSET)
        if flow.direction == "origins":
            if (counts := flow.counts.get(array.name)) is not None:
                _light(panel, counts != 0)
                _flag(panel, counts > 1, Flag.REPEATED)
            if (missing := flow.missing.get(array.name)) is not None:
                _light(panel, missing)
                _flag(panel, missing, Flag.LOST)
        elif array.name == flow.array:
            self._light_chosen(panel)
            if self._is_answered and not flow.counts:
                panel.flags[flat_index(flow.index, array.shape)] |= 1 << Flag.LOST
        return panel

    def _output(self, array: ArrayResult) -> Panel:
        flow = self._flow
        panel = self._panel(result_stage(array.name), 0, array.shape, array.records.values())
        if array.wrong is not None:
            _flag(panel, array.wrong, Flag.WRONG)
        if array.value_marks is not None:
            _flag(panel, has(array.value_marks, ValueMark.SPOILED), Flag.SPOILED)
        if flow.direction == "destinations" and (counts := flow.counts.get(array.name)) is not None:
            _light(panel, counts != 0)
        elif flow.direction == "origins" and array.name == flow.array:
            self._light_chosen(panel)
        return panel

    def _light_chosen(self, panel: Panel) -> None:
        at = flat_index(self._flow.index, panel.shape)
        panel.colors[at] = panel.colors[at] or COLORS[panel.stage.role]

    def _panels_of(self, stage: Stage) -> list[Panel]:
        shape = (self._result.launch.block_threads,) if stage.role == "lane" else self._result.arrays[stage.array].shape
        if stage.role == "stored":
            return [self._panel(stage, 0, shape)]
        blocks = [block for block in self.blocks if not self.in_columns or (stage, block) in self._spots]
        return [self._panel(stage, block, shape) for block in blocks]

    def _panel(self, stage: Stage, block: int, shape: tuple[int, ...], values: NDArray[Any] | None = None) -> Panel:
        """A panel in which the cells on the route are lit."""
        route, size = self._route, math.prod(shape)
        colors, flags, stops = np.zeros(size, np.uint8), np.zeros(size, np.uint8), {}
        for spot in self._spots.get((stage, block), ()):
            at = flat_index(spot.place, shape)
            colors[at] = self._by_tile.get(spot, COLORS[stage.role])
            if spot in route.lost:
                flags[at] = 1 << (Flag.DROPPED if spot in self._dead_ends else Flag.LOST)
            if spot in route.stops:
                stops[at] = route.stops[spot]
        width = None if stage.role == "lane" else _matrix_width(self._result, self._result.arrays[stage.array])
        return Panel(stage, block, shape, colors, flags, width, None if values is None else values.reshape(-1), stops)


def _light(panel: Panel, where: NDArray[np.bool_]) -> None:
    panel.colors[where.reshape(-1) & (panel.colors == 0)] = COLORS[panel.stage.role]


def _flag(panel: Panel, where: NDArray[np.bool_], flag: Flag) -> None:
    panel.flags[where.reshape(-1)] |= np.uint8(1 << flag)


def _has_rows_of_threads(result: Result) -> bool:
    return max(rank(result.launch.grid), rank(result.launch.block)) > 1


def _matrix_width(result: Result, array: ArrayResult) -> int | None:
    """The row width of a flat array that a 2D launch works on."""
    if len(array.shape) != 1 or not _has_rows_of_threads(result):
        return None
    by_launch = natural_width(array, result.launch) if array.block is None else result.launch.block.x
    width = array.width or indexed_width(result, array) or by_launch
    return width if 1 < width < array.size else None


def _reads_best_in_columns(result: Result) -> bool:
    """Whether the flow is one of matrices, which stand side by side. Any other runs down the page, as a tree does."""
    shared = [array for array in result.arrays.values() if array.block is not None]
    if _has_rows_of_threads(result) or any(len(array.shape) > 1 for array in shared):
        return True
    waits = any(site.op == "barrier" for site in result.recording.sites)
    return not (shared or waits) and all(len(array.shape) > 1 for array in result.global_arrays if array.stored)
