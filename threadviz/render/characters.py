"""A small map of one finding, in characters, for a terminal."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.result import ArrayResult
from threadviz.model.finding import Finding
from threadviz.model.launch import Launch
from threadviz.model.marks import Mark, has
from threadviz.render import palette
from threadviz.render.sheet import Sheet

_MOST_COLUMNS, _MOST_ROWS = 64, 20
_TOUCHED, _UNTOUCHED, _FAULT = "o", ".", "X"

Character = tuple[str, str | None]  # with its colour


@dataclass(frozen=True)
class CharacterMap:
    rows: list[list[Character]]
    legend: str


def _faulty(array: ArrayResult, finding: Finding) -> tuple[NDArray[np.bool_], str] | None:
    marks = array.marks
    match finding.kind:
        case "race":
            return has(marks, Mark.RACE_ERROR if finding.severity == "error" else Mark.RACE_WARNING), "raced"
        case "uninitialized-read":
            return has(marks, Mark.UNINITIALIZED), "read before it is written"
        case "unwritten":
            return ~has(marks, Mark.WRITTEN), "not written by this launch"
        case "partial-copy" if array.copied_elements is not None:
            behind = has(marks, Mark.WRITTEN).ravel()
            behind[: array.copied_elements] = False
            return behind, "not copied back"
        case "out-of-bounds" if array.oob_writes and len(array.shape) in (1, 2):
            return np.zeros(marks.shape, bool), "stored outside"
    return None


def _with_strays(array: ArrayResult, sheet: Sheet, touched: NDArray[np.bool_]) -> tuple[NDArray[np.uint8], int, int]:
    """A plane with room for the stores that miss, drawn at most the array's size away; and where the array starts."""
    index = array.strays.index
    y, x = np.divmod(index[:, 0], sheet.columns) if len(array.shape) == 1 else index.T
    y, x = (np.clip(at, -max(side, 8), side + max(side, 8)) for at, side in ((y, sheet.rows), (x, sheet.columns)))
    top, left = -int(y.min(initial=0)), -int(x.min(initial=0))
    plane = np.zeros(
        (top + max(sheet.rows, y.max(initial=0) + 1), left + max(sheet.columns, x.max(initial=0) + 1)), np.uint8
    )
    plane[top : top + sheet.rows, left : left + sheet.columns] = sheet.spread((1 + touched).astype(np.uint8))
    plane[y + top, x + left] = 3
    return plane, top, left


def character_map(launch: Launch, array: ArrayResult, finding: Finding) -> CharacterMap | None:
    """None where the finding has no picture. A character that stands for many elements shows the worst of them."""
    if not array.marks.size or (found := _faulty(array, finding)) is None:
        return None
    sheet = Sheet.of(array.shape, array.width)
    touched = has(array.marks, Mark.WRITTEN if array.stored else Mark.READ)
    plane, top, left = sheet.spread(np.where(found[0].reshape(touched.shape), 3, 1 + touched).astype(np.uint8)), 0, 0
    if finding.kind == "out-of-bounds":
        plane, top, left = _with_strays(array, sheet, touched)
    down, across = -(-plane.shape[0] // _MOST_ROWS), -(-plane.shape[1] // _MOST_COLUMNS)
    ys, xs = np.arange(0, plane.shape[0], down), np.arange(0, plane.shape[1], across)
    worst = np.maximum.reduceat(np.maximum.reduceat(plane, ys, axis=0), xs, axis=1)
    sample = array.sample(np.maximum(sheet.flat_at(xs[np.newaxis] - left, ys[:, np.newaxis] - top), 0))
    blocks = np.maximum(sample.writer if array.stored else sample.reader, 0) // launch.block_threads

    def character(level: int, block: int) -> Character:
        if level == 2:
            return _TOUCHED, palette.css(palette.CATEGORIES[block % len(palette.CATEGORIES)])
        if level == 3:
            return _FAULT, palette.css(palette.STRONG[finding.severity])
        return _UNTOUCHED if level else " ", None

    rows = [list(map(character, *row)) for row in zip(worst.tolist(), blocks.tolist(), strict=True)]
    verb = "written" if array.stored else "read"
    keys = {3: f"{_FAULT} {found[1]}", 2: f"{_TOUCHED} {verb}, coloured by block", 1: f"{_UNTOUCHED} not {verb}"}
    legend = [text for level, text in keys.items() if (worst == level).any()]
    legend += [f"each stands for {down:,} x {across:,} elements"] * (down * across > 1)
    return CharacterMap(rows, "; ".join(legend))
