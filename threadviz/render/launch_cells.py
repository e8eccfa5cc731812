"""A launch as cells: one per thread, placed at its `blockIdx * blockDim + threadIdx`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.result import Result
from threadviz.analysis.wording.words import counted
from threadviz.backends.replay import Activity
from threadviz.model.finding import SEVERITIES, Kind, Severity
from threadviz.model.launch import WARP_SIZE, Dim3, Launch, rank
from threadviz.model.marks import Deed, has
from threadviz.render import coloring, palette, phrases
from threadviz.render.cells import Cells, Labels, Owners, Shading
from threadviz.render.coloring import Color
from threadviz.render.fault_styles import FaultStyle, LegendKey
from threadviz.render.sheet import Ints, Sheet, default_width

# A block gets a row to itself if it has so many threads, and the rows make a sheet that is not too tall.
_ROW_BLOCK_THREADS = range(4, 33)
_MOST_SHORT_ROWS = 12


class _MarkedDeed(NamedTuple):
    """How threads that did something are marked, and the kinds of finding that say how grave it is."""

    deed: Deed
    kinds: tuple[Kind, ...]
    style: FaultStyle


_FAILURES: tuple[Kind, ...] = ("division-by-zero", "assertion", "runaway-loop", "barrier-divergence")
_DEEDS = (
    _MarkedDeed(Deed.WRAPPED, ("negative-index",), FaultStyle("uses a negative index", "warning", "squared", "solid")),
    _MarkedDeed(
        Deed.RACE_WARNED, ("race",), FaultStyle("writes in a race that may be harmless", "warning", "dots", "solid")
    ),
    _MarkedDeed(Deed.RACED, ("race",), FaultStyle("writes in a race", "error", "crossed", "solid")),
    _MarkedDeed(Deed.OVERRAN, ("out-of-bounds",), FaultStyle("goes out of bounds", "error", "falling", "hollow")),
    _MarkedDeed(Deed.FAILED, _FAILURES, FaultStyle("meets a fault named above", "error", "checked", "solid")),
)


class LaunchCells(Cells):
    """The map of a launch's threads.

    Without an `activity`, no thread is marked and `remark` says why. The `printers` are not idle, since they print.
    """

    def __init__(
        self, result: Result, activity: Activity | None, color: Color, printers: Iterable[int] = (), remark: str = ""
    ) -> None:
        self.launch = launch = result.launch
        self.color: Color = "block" if color in ("count", "value") else color
        self._activity, self._remark = activity, remark
        self._axes = max(rank(launch.grid), rank(launch.block))
        self._extent = Dim3(*(blocks * threads for blocks, threads in zip(launch.grid, launch.block, strict=True)))
        self.sheet = Sheet.of(tuple(self._extent[: self._axes][::-1]), _row_width(launch))
        self._a_block_to_a_row = self._axes == 1 and self.sheet.columns == launch.block.x
        self.title = f"The launch: {counted(launch.threads, 'thread')}"
        self._idle: NDArray[np.bool_] | None = None
        self._deeds: list[_MarkedDeed] = []
        if activity is None:
            return
        if result.arrays:
            self._idle = activity.idle
            self._idle[list(printers)] = False
        flags = np.zeros(launch.threads, np.uint8)
        self._deeds = list(_marked_deeds(result, activity))
        for bit, marked in enumerate(self._deeds):
            where = has(activity.deeds, marked.deed)
            flags[where] |= 1 << bit
            self.styles += (replace(marked.style, label=f"{marked.style.label} ({np.count_nonzero(where):,})"),)
        if self.styles:
            by_block = flags.reshape(*launch.grid[::-1], *launch.block[::-1])
            self.flags = self.sheet.spread(by_block.transpose(0, 3, 1, 4, 2, 5))  # for z, y and x: block, then thread
        shared = [name for name, array in result.arrays.items() if array.block is not None]
        if any(finding.kind == "race" and finding.array in shared for finding in result.findings):
            self._remark = "Races in shared memory are marked on their array's map, not here."

    def thread_at(self, x: int, y: int) -> int | None:
        """The ID of the thread in a cell, if there is any."""
        flat = self.sheet.flat_of(x, y)
        return None if flat is None else int(self._ids(np.array([flat]))[0])

    def cells_of(self, ids: Ints) -> tuple[Ints, Ints]:
        """The x and y of the threads with these IDs."""
        grid, block = self.launch.grid[::-1], self.launch.block[::-1]
        places = np.unravel_index(ids, (*grid, *block))
        along = [places[axis] * block[axis] + places[3 + axis] for axis in range(3)]
        return self.sheet.cell_of(np.asarray(np.ravel_multi_index(along, self._extent[::-1])))

    def shade(self, flat: Ints, step: tuple[float, float]) -> Shading:
        ids = self._ids(flat)
        shading = coloring.by_thread(ids, self.color, self.launch, step)
        colors, keys = shading.colors, list(shading.keys)
        if self._idle is not None and (idle := np.count_nonzero(self._idle)):
            colors[self._idle[ids]] = palette.EMPTY
            keys.append(LegendKey(f"idle ({idle:,})", (palette.EMPTY,)))
        if self._remark:
            keys.append(LegendKey(self._remark))
        return Shading(colors, tuple(keys), Owners(ids, self.launch.block_threads))

    def labels(self, x: Ints, y: Ints) -> Labels:
        labels = coloring.thread_labels(self._ids(self.sheet.flat_at(x, y)), self.color, self.launch)
        meanings = {"global": "the thread's global ID", "warp": "the thread's warp"}
        return replace(labels, meaning=meanings.get(self.color, phrases.THREAD_INDEX_MEANING))

    def describe(self, x: int, y: int) -> list[str]:
        thread = self.thread_at(x, y)
        if thread is None:
            return []
        warp, lane = divmod(thread % self.launch.block_threads, WARP_SIZE)
        lines = [self.launch.describe(thread), f"Warp {warp}, lane {lane}, global ID {thread}"]
        if self._activity is None or self._idle is None:
            return lines
        if self._idle[thread]:
            return [*lines, "Idle: it touches no array."]
        reads, writes = int(self._activity.reads[thread]), int(self._activity.writes[thread])
        lines.append(f"{counted(reads, 'read')} and {counted(writes, 'write')} inside global arrays")
        done = self._activity.deeds[thread]
        return lines + [f"It {marked.style.label}." for marked in self._deeds if done & marked.deed]

    def axis_titles(self) -> tuple[str, str]:
        if self._axes > 1:
            return "blockIdx.x * blockDim.x + threadIdx.x", "y"
        if self.sheet.rows == 1:
            return "blockIdx.x * blockDim.x + threadIdx.x", ""
        return ("threadIdx.x", "block") if self._a_block_to_a_row else ("+ place in the row", "ID")

    def tick(self, axis: int, at: int) -> str:
        return str(at) if self._a_block_to_a_row else super().tick(axis, at)

    def slice_title(self, index: tuple[int, ...]) -> str:
        return f"z = {index[0]}"

    def _ids(self, flat: Ints) -> Ints:
        """The ID of the thread at each C-order index of the sheet, or -1."""
        if self._axes == 1:
            return flat
        grid, block = self.launch.grid, self.launch.block
        rest, x = np.divmod(flat, self._extent.x)
        z, y = np.divmod(rest, self._extent.y)
        blocks = x // block.x + grid.x * (y // block.y + grid.y * (z // block.z))
        ranks = x % block.x + block.x * (y % block.y + block.y * (z % block.z))
        return np.where(flat < 0, -1, blocks * self.launch.block_threads + ranks)


def _row_width(launch: Launch) -> int:
    """Where to wrap the threads of a 1D launch: after each block, if that gives a good shape."""
    if launch.block.x in _ROW_BLOCK_THREADS and launch.blocks <= max(_MOST_SHORT_ROWS, launch.block.x):
        return launch.block.x
    return default_width(launch.threads)


def _marked_deeds(result: Result, activity: Activity) -> Iterator[_MarkedDeed]:
    """What some thread did, mildest first. No style is graver than its findings, which may have been allowed."""
    done = int(np.bitwise_or.reduce(activity.deeds))
    for deed, kinds, style in _DEEDS:
        if done & deed:
            found: Severity = next((finding.severity for finding in result.findings if finding.kind in kinds), "note")
            milder = max(found, style.severity, key=SEVERITIES.index)
            yield _MarkedDeed(deed, kinds, replace(style, severity=milder))
