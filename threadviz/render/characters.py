"""A small map of one finding, in characters, for a terminal."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.result import ArrayResult
from threadviz.model.finding import Finding
from threadviz.model.launch import Launch
from threadviz.model.marks import Mark, has
from threadviz.render import palette
from threadviz.render.sheet import Sheet

_MOST_COLUMNS, _MOST_ROWS = 64, 20
_LEAST_REACH = 8  # cells outside even a small array in which stores are drawn to scale


class _Level(IntEnum):
    """What a cell shows. A character that stands for many cells shows the highest."""

    NOTHING = 0
    UNTOUCHED = 1
    TOUCHED = 2
    FAULTY = 3


_SYMBOLS = {_Level.NOTHING: " ", _Level.UNTOUCHED: ".", _Level.TOUCHED: "o", _Level.FAULTY: "X"}


class Character(NamedTuple):
    symbol: str
    color: str | None


@dataclass(frozen=True)
class CharacterMap:
    rows: list[list[Character]]
    legend: str


class _FaultyElements(NamedTuple):
    where: NDArray[np.bool_]
    meaning: str


class _LevelPlane(NamedTuple):
    """The level of each cell, and the cell at which the array starts."""

    levels: NDArray[np.uint8]
    left: int = 0
    top: int = 0


def character_map(launch: Launch, array: ArrayResult, finding: Finding) -> CharacterMap | None:
    """The map of the array that a finding is about, or None where the finding has no picture."""
    if not array.marks.size or (faulty := _faulty_elements(array, finding)) is None:
        return None
    sheet = Sheet.of(array.shape, array.width)
    touched = has(array.marks, Mark.WRITTEN if array.stored else Mark.READ)
    by_element = np.where(touched, np.uint8(_Level.TOUCHED), np.uint8(_Level.UNTOUCHED))
    by_element[faulty.where.reshape(touched.shape)] = _Level.FAULTY
    plane = _LevelPlane(sheet.spread(by_element))
    if finding.kind == "out-of-bounds":
        plane = _with_strays(plane.levels, array, sheet)

    height, width = plane.levels.shape
    down, across = -(-height // _MOST_ROWS), -(-width // _MOST_COLUMNS)
    ys, xs = np.arange(0, height, down), np.arange(0, width, across)
    levels = np.maximum.reduceat(np.maximum.reduceat(plane.levels, ys, axis=0), xs, axis=1)
    sample = array.sample(np.maximum(sheet.flat_at(xs[np.newaxis] - plane.left, ys[:, np.newaxis] - plane.top), 0))
    blocks = np.maximum(sample.writer if array.stored else sample.reader, 0) // launch.block_threads

    def character(level: _Level, block: int) -> Character:
        if level == _Level.TOUCHED:
            return Character(_SYMBOLS[level], palette.css(palette.CATEGORIES[block % len(palette.CATEGORIES)]))
        if level == _Level.FAULTY:
            return Character(_SYMBOLS[level], palette.css(palette.STRONG[finding.severity]))
        return Character(_SYMBOLS[level], None)

    rows = [list(map(character, *row)) for row in zip(levels.tolist(), blocks.tolist(), strict=True)]
    verb = "written" if array.stored else "read"
    meanings = {
        _Level.FAULTY: faulty.meaning,
        _Level.TOUCHED: f"{verb}, coloured by block",
        _Level.UNTOUCHED: f"not {verb}",
    }
    legend = [f"{_SYMBOLS[level]} {meaning}" for level, meaning in meanings.items() if (levels == level).any()]
    if down * across > 1:
        legend.append(f"each stands for {down:,} x {across:,} elements")
    return CharacterMap(rows, "; ".join(legend))


def _faulty_elements(array: ArrayResult, finding: Finding) -> _FaultyElements | None:
    marks = array.marks
    match finding.kind:
        case "race":
            mark = Mark.RACE_ERROR if finding.severity == "error" else Mark.RACE_WARNING
            return _FaultyElements(has(marks, mark), "raced")
        case "uninitialized-read":
            return _FaultyElements(has(marks, Mark.UNINITIALIZED), "read before it is written")
        case "unwritten":
            return _FaultyElements(~has(marks, Mark.WRITTEN), "not written by this launch")
        case "partial-copy" if array.copied_elements is not None:
            left_behind = has(marks, Mark.WRITTEN).ravel()
            left_behind[: array.copied_elements] = False
            return _FaultyElements(left_behind, "not copied back")
        case "out-of-bounds" if array.oob_writes and len(array.shape) in (1, 2):
            return _FaultyElements(np.zeros(marks.shape, bool), "stored outside")
    return None


def _with_strays(inside: NDArray[np.uint8], array: ArrayResult, sheet: Sheet) -> _LevelPlane:
    """The array's levels, with the stores that miss it around them: at most its own size away."""
    index = array.strays.index
    y, x = np.divmod(index[:, 0], sheet.columns) if len(array.shape) == 1 else index.T
    reach_x, reach_y = max(sheet.columns, _LEAST_REACH), max(sheet.rows, _LEAST_REACH)
    x, y = x.clip(-reach_x, sheet.columns + reach_x), y.clip(-reach_y, sheet.rows + reach_y)
    left, top = -int(x.min(initial=0)), -int(y.min(initial=0))
    width, height = left + max(sheet.columns, x.max(initial=0) + 1), top + max(sheet.rows, y.max(initial=0) + 1)
    levels = np.full((height, width), _Level.NOTHING, np.uint8)
    levels[top : top + sheet.rows, left : left + sheet.columns] = inside
    levels[y + top, x + left] = _Level.FAULTY
    return _LevelPlane(levels, left, top)
