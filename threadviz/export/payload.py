"""What the HTML viewer is given. Each file carries its own viewer, so unlike the JSON format this may change.

Every word that the viewer shows is here: as a finished text, or as a phrase with fields for it to fill.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import count
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Name, Number, String, is_token_subtype

from threadviz.analysis.reruns.writers import WriterTable
from threadviz.analysis.result import ArrayResult, Result
from threadviz.analysis.shared_regions import Region
from threadviz.analysis.wording.launches import launch_code, launch_sum
from threadviz.export.planes import PlaneEntry, Planes
from threadviz.export.subject import ExportedRun, Look, Slider, sentences
from threadviz.model.finding import Finding, example_of
from threadviz.model.marks import Mark
from threadviz.model.source import Language, Listing, need_titles
from threadviz.render import palette, phrases, viewport
from threadviz.render.array_cells import ArrayCells, default_show, show_for
from threadviz.render.coloring import COLORS
from threadviz.render.fault_styles import PATTERN_PERIOD, FaultStyle, Pattern, stencil
from threadviz.render.faults import seen_through
from threadviz.render.lines import TILE_LINES
from threadviz.render.parted_sheet import PartedSheet, SheetPart
from threadviz.render.phrases import Show
from threadviz.render.sheet import Sheet
from threadviz.render.strays import DrawnStrays
from threadviz.render.values import ResultCells, ValueCells

_MOST_VALUE_BYTES = 16_000  # of one array, packed. Noise does not pack, and the map is about threads.
_MOST_VALUE_TEXTS = 4096  # of an array of records or complex numbers
_MOST_OUTPUT = 10_000  # characters that a kernel or a program printed
_RATIOS = (1, 2, 3)  # the pixels to a point that the viewer may draw with
_TOKENS = {Keyword: "keyword", Number: "number", String: "string", Comment: "comment", Name.Function: "function"}

# What only the viewer says. The phrases that it shares with the notebook are in render/phrases.py.
_VIEWER_PHRASES = {
    "MAP_OF": "Map of {title}",
    "SHOW_EXAMPLE": "Show",
    "VALUES_LEFT_OUT": "The values are left out, to keep this file small.",
    "WRONG_VALUE": "Wrong value",
}

Json = dict[str, Any]
Maps = dict[Show, ArrayCells]


class Payload:
    """Takes one launch at a time. What launches have in common is kept once, and referred to by number."""

    def __init__(self, look: Look, most_value_bytes: int = _MOST_VALUE_BYTES) -> None:
        self.launches: list[Json] = []
        self.planes = Planes()
        self._look, self._most_value_bytes = look, most_value_bytes
        self._listings: list[Json] = []
        self._listing_numbers: dict[Listing, int] = {}
        self._patterns: set[Pattern] = set()

    def add(self, run: ExportedRun) -> None:
        to_say = sentences(run)
        said: list[Json] = [
            {"tone": each.tone, "message": each.message, "hint": each.hint, "continues": each.continues}
            for each in to_say
        ]
        entry: Json = {"story": run.story or "", "sentences": said, "caveat": run.caveat}
        if run.program:
            entry["program"] = {
                "steps": [step._asdict() for step in run.program.steps],
                "output": _cut(run.program.output),
            }
        self.launches.append(entry)
        result = run.result
        if result is None:
            entry |= {"sum": phrases.DID_NOT_RUN, "noMap": phrases.NOTHING_RAN, "arrays": [], "listings": []}
            return
        maps = {name: self._maps(result, array, run) for name, array in result.arrays.items()}
        entry |= self._launch(result, maps)
        for sentence, each in zip(said, to_say, strict=True):
            if each.finding and _is_about(run, each.finding):
                sentence |= self._example(result, each.finding, maps.get(each.finding.array or ""))

    def add_values(self, cells: ValueCells) -> Json:
        """A map of values that no run has made, such as an exercise's target."""
        x_title, y_title = cells.axis_titles()
        return {
            "name": cells.name,
            "title": cells.title,
            "shape": cells.sheet.shape,
            "values": self._values(cells.values),
            "axisTitles": {"x": x_title, "y": y_title},
            "sheet": _sheet(cells.sheet),
        }

    def data(self, name: str | None, sliders: Sequence[Slider]) -> Json:
        """All but the planes, for the launches that were added."""
        look, patterns = self._look, sorted(self._patterns)
        return {
            "name": name,
            "look": {"array": look.array, "color": look.color, "show": look.show},
            "sliders": list(map(_slider, sliders)),
            "launches": self.launches,
            "listings": self._listings,
            "tiles": {ratio: {pattern: _tile(pattern, ratio) for pattern in patterns} for ratio in _RATIOS},
            "palette": _palette(),
            "phrases": _phrases(),
            "shows": get_args(Show),
            "colorings": {show: {**COLORS, "count": phrases.ACCESSES[show].count_coloring} for show in get_args(Show)},
            "exponentFrom": {name: _least_with_exponent(name) for name in ("float32", "float64")},
            "marks": {mark.name: mark.value for mark in Mark},
            "margins": {"left": viewport.LEFT, "top": viewport.TOP, "right": viewport.RIGHT, "bottom": viewport.BOTTOM},
        }

    def _maps(self, result: Result, array: ArrayResult, run: ExportedRun) -> Maps:
        width = self._look.width if array.name == self._look.array else None
        if array.name == run.compared and array.expected is not None:
            writes: ArrayCells = ResultCells(result, array, ValueCells("", array.name, array.expected, array.width))
        else:
            writes = ArrayCells(result, array, "block", "writes", width)
        return {
            "writes": writes,
            "reads": ArrayCells(result, array, "block", "reads", width, run.stray_reads.get(array.name)),
        }

    def _launch(self, result: Result, maps: dict[str, Maps]) -> Json:
        kernel, launch = result.kernel, result.launch
        look = self._look if self._look.array in result.arrays else Look()
        return {
            "code": launch_code(kernel.name, kernel.language, launch),
            "sum": launch_sum(launch),
            "grid": launch.grid._asdict(),
            "block": launch.block._asdict(),
            "ranOn": phrases.RAN_ON[result.backend],
            "noMap": phrases.NO_ARRAYS,
            "complete": result.complete,
            "output": _cut(result.output),
            "listings": [self.add_listing(listing, kernel.language) for listing in kernel.listings],
            "titled": need_titles(kernel.listings),
            "array": look.array_in(result),
            "arrays": [self._array(array, maps[name]) for name, array in result.arrays.items()],
        }

    def _example(self, result: Result, finding: Finding, maps: Maps | None) -> Json:
        """Where a finding's example is: its array and cell, and its listing and line."""
        example = example_of(finding)
        listing, line = (example.span.listing, example.span.line) if example.span else (None, finding.line)
        show = show_for(finding, maps["writes"].array) if maps else None
        cell = maps[show or "writes"].cell_of(example.index) if maps and example.index is not None else None
        return {
            "array": finding.array if maps else None,
            "show": show,
            "cell": dict(zip("xy", cell, strict=True)) if cell else None,
            "listing": self.add_listing(listing or result.kernel.listings[0], result.kernel.language),
            "line": line,
        }

    def add_listing(self, listing: Listing, language: Language) -> int:
        """The number of a listing, which is added if it is new."""
        if listing not in self._listing_numbers:
            self._listing_numbers[listing] = len(self._listings)
            lines = highlighted(listing.text, language)
            self._listings.append({"title": listing.title, "first": listing.first_line, "lines": lines})
        return self._listing_numbers[listing]

    def _array(self, array: ArrayResult, maps: Maps) -> Json:
        return {
            "name": array.name,
            "menuName": array.name if array.block is None else phrases.SHARED_ARRAY.format(name=array.name),
            "title": maps["writes"].title,
            "shape": array.shape,
            "block": array.block,
            "stored": array.stored,
            "valueRemarks": maps["writes"].value_remarks(),
            "regions": [_region(region, array) for region in maps["writes"].regions],
            "isCompared": isinstance(maps["writes"], ResultCells),
            "show": default_show(array),
            "values": self._values(array.records.values()),
            "expected": self._expected(array),
            "marks": self.planes.add(array.marks),
            "unsure": maps["writes"].unsure.value,
            "writers": self._writers(maps["writes"].writers.of_all_elements()),
            "strayWriters": self._writers(maps["writes"].writers.of_strays) if maps["writes"].strays else None,
            **{show: self._map(cells) for show, cells in maps.items()},
        }

    def _expected(self, array: ArrayResult) -> PlaneEntry | Json | None:
        """The expected values of the elements that are wrong. The others are zeros, which pack to nothing."""
        if array.expected is None or array.wrong is None:
            return None
        expected = np.broadcast_to(array.expected, array.shape)
        return self._values(np.where(array.wrong, expected, np.zeros((), expected.dtype)))

    def _map(self, cells: ArrayCells) -> Json:
        """What differs between the map of an array's writes and that of its reads."""
        array, writes = cells.array, cells.show == "writes"
        x_title, y_title = cells.axis_titles()
        return {
            "threads": self.planes.add(array.records.lowest_threads(writes=writes).astype(np.int32)),
            "counts": self.planes.add(array.records.counts(writes=writes).astype(np.uint32)),
            "touched": array.count(Mark.WRITTEN if writes else Mark.READ),
            "flags": None if cells.flags is None else self.planes.add(cells.flags),
            "styles": [
                self._style(style, covers=isinstance(cells, ResultCells) or bit == cells.stray_bit)
                for bit, style in enumerate(cells.styles)
            ],
            "strays": self._strays(cells.strays) if cells.strays else None,
            "remarks": cells.stray_remarks(),
            "axisTitles": {"x": x_title, "y": y_title},
            "sheet": _sheet(cells.sheet),
        }

    def _strays(self, strays: DrawnStrays) -> Json:
        return {
            "x": self.planes.add(strays.x.astype(np.int32)),
            "y": self.planes.add(strays.y.astype(np.int32)),
            "far": self.planes.add(strays.far),
            "threads": self.planes.add(strays.places.writer.astype(np.int32)),
            "counts": self.planes.add(strays.places.writes.astype(np.uint32)),
            "index": self.planes.add(strays.places.index.T),
        }

    def _writers(self, table: WriterTable) -> Json | None:
        if not len(table.places):
            return None
        return {name: self.planes.add(column.T.astype(np.int32)) for name, column in table._asdict().items()}

    def _style(self, style: FaultStyle, *, covers: bool) -> Json:
        """A fault style, with its body and ink under each colouring, which shows through unless it `covers`."""
        self._patterns.add(style.pattern)
        by_color = {color: style if covers else seen_through(style, color) for color in COLORS}
        return {
            "label": style.label,
            "remark": style.remark,
            "severity": style.severity,
            "isFault": style.is_fault,
            "pattern": style.pattern,
            "byColor": {
                color: {"body": seen.body, "ink": seen.ink, "line": seen.line} for color, seen in by_color.items()
            },
        }

    def _values(self, values: NDArray[Any]) -> PlaneEntry | Json | None:
        """Values as a plane, or as texts where JavaScript has no such type. None if they take too much room."""
        if values.dtype.kind not in "biuf":
            return {"texts": [str(value) for value in values.flat]} if values.size <= _MOST_VALUE_TEXTS else None
        if values.dtype.kind == "f" and values.itemsize not in (4, 8):
            values = values.astype(np.float32 if values.itemsize < 4 else np.float64)
        return self.planes.add(values, self._most_value_bytes)


def _is_about(run: ExportedRun, finding: Finding) -> bool:
    """Whether a finding's example is in this launch. One of a program may be in another, or in host code."""
    own = run.result.findings if run.result else ()
    key = finding.kind, finding.array, finding.line
    return not run.is_as_launched or any((each.kind, each.array, each.line) == key for each in own)


def _cut(output: str) -> str:
    return output if len(output) <= _MOST_OUTPUT else output[:_MOST_OUTPUT] + "\N{HORIZONTAL ELLIPSIS}"


@cache
def _phrases() -> Json:
    shared = {name: phrase for name, phrase in vars(phrases).items() if name.isupper()}
    accesses = {show: of_access._asdict() for show, of_access in phrases.ACCESSES.items()}
    return {**shared, "ACCESSES": accesses, **_VIEWER_PHRASES}


@cache
def _palette() -> Json:
    """The table of colours, with the index that stands for each of its roles."""
    every = np.arange(len(palette.RGBA), dtype=np.uint8)
    return {
        "rgba": palette.RGBA.tolist(),
        "inks": [palette.ink_on(color) for color in every.tolist()],
        "faded": palette.faded(every).tolist(),
        "isClear": palette.is_clear(every).tolist(),
        "categories": palette.CATEGORIES,
        "ramp": palette.RAMP,
        "strong": palette.STRONG,
        "wash": palette.WASH,
        "clear": palette.CLEAR,
        "empty": palette.EMPTY,
        "edge": palette.EDGE,
        "outline": palette.OUTLINE,
        "others": palette.OTHERS,
        "tileLines": {cells: [line._asdict() for line in lines] for cells, lines in TILE_LINES.items()},
        "pageInk": palette.PAGE_INK,
        "notANumber": palette.NOT_A_NUMBER,
    }


@cache
def _least_with_exponent(dtype: str) -> float:
    """The least power of ten that NumPy prints with an exponent, which depends on its version."""
    powers = (10.0**power for power in count())
    return next(number for number in powers if "e" in str(np.dtype(dtype).type(number)))


@cache
def _tile(pattern: Pattern, ratio: int) -> list[list[int]]:
    """The rows of one repeat of a pattern, with 1 for ink."""
    side = PATTERN_PERIOD * ratio
    rows: list[list[int]] = stencil(pattern, side, side, ratio).astype(int).tolist()
    return rows


def _region(region: Region, array: ArrayResult) -> Json:
    """A region of dynamic shared memory. Its ends and the sizes are in bytes."""
    return {
        "name": region.name,
        "start": region.start,
        "stop": region.stop,
        "elementSize": region.dtype.itemsize,
        "cellSize": array.dtype.itemsize,
        "hasValues": region.dtype == array.dtype,
    }


def _part(part: SheetPart) -> Json:
    return {"captions": part.captions, "start": part.start, "x": part.x, "y": part.y, "sheet": _sheet(part.sheet)}


def _sheet(sheet: Sheet) -> Json:
    bounds = sheet.bounds
    return {
        "parts": list(map(_part, sheet.parts)) if isinstance(sheet, PartedSheet) else None,
        "size": sheet.size,
        "rows": sheet.rows,
        "columns": sheet.columns,
        "panels": sheet.panels,
        "across": sheet.across,
        "gap": sheet.gap,
        "pitch": sheet.pitch._asdict(),
        "margins": sheet.margins._asdict(),
        "toScale": sheet.to_scale,
        "bounds": {**bounds._asdict(), "right": bounds.right, "bottom": bounds.bottom},
    }


@lru_cache(maxsize=16)
def highlighted(source: str, language: Language) -> list[list[tuple[str, str]]]:
    """Each line of `source` as its tokens: the CSS class of each, or "" for none, and its text."""
    lexer = get_lexer_by_name("python" if language == "python" else "cuda", stripnl=False)
    lines: list[list[tuple[str, str]]] = [[]]
    for token, text in lexer.get_tokens(source.rstrip()):
        css_class = next((name for family, name in _TOKENS.items() if is_token_subtype(token, family)), "")
        first, *others = text.split("\n")
        lines[-1].append((css_class, first))
        lines += [[(css_class, other)] for other in others]
    return lines[:-1]  # the lexer ends the text with a line break


def _slider(slider: Slider) -> Json:
    """`auto` is the position that follows the problem's own rule, if there is one."""
    auto = slider.values.index(None) if None in slider.values else None
    return {**slider._asdict(), "values": list(map(_slider_label, slider.values)), "auto": auto}


def _slider_label(value: Any) -> str:
    if value is None:
        return "auto"
    return " \N{MULTIPLICATION SIGN} ".join(map(str, value)) if isinstance(value, tuple) else str(value)
