"""What the HTML viewer is given. Each file carries its own viewer, so unlike the JSON format this may change."""

import zlib
from base64 import b64encode
from dataclasses import replace
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Name, Number, String, is_token_subtype

from threadviz.analysis.result import ArrayResult, Result
from threadviz.export.subject import ExportedRun, Look, launch_code, launch_sum, sentences
from threadviz.model.finding import Finding, example_of
from threadviz.model.marks import Mark
from threadviz.model.source import Language, Listing, need_titles
from threadviz.render import palette
from threadviz.render.array_cells import ArrayCells, Show, default_show
from threadviz.render.fault_styles import FaultStyle, stencil

_MOST_VALUE_BYTES = 16_000  # of one array, packed. Noise does not pack, and the map is about threads.
_MOST_VALUE_TEXTS = 4096
_MOST_OUTPUT = 10_000
_TILE, _TILE_RATIO = 8, 2
_TOKENS = {Keyword: "keyword", Number: "number", String: "string", Comment: "comment", Name.Function: "function"}

Maps = dict[Show, ArrayCells]


def packed(data: bytes) -> str:
    return b64encode(zlib.compress(data)).decode()


def colors() -> dict[str, Any]:
    """The palette, with the index that stands for each of its roles."""
    table = np.reshape(palette.to_image(np.zeros((1, 1), np.uint8)).getpalette("RGBA") or [], (-1, 4))
    every = np.arange(len(table), dtype=np.uint8)
    return {
        "rgba": table.tolist(),
        "inks": [palette.ink_on(color) for color in range(len(table))],
        "faded": palette.faded(every).tolist(),
        "categories": palette.CATEGORIES,
        "ramp": palette.RAMP,
        "strong": palette.STRONG,
        "wash": palette.WASH,
        "empty": palette.EMPTY,
        "edge": palette.EDGE,
        "outline": palette.OUTLINE,
        "notANumber": palette.NOT_A_NUMBER,
    }


class Payload:
    """Takes one launch at a time. What launches have in common is kept once, and referred to by number."""

    def __init__(self, look: Look) -> None:
        self.launches: list[dict[str, Any]] = []
        self.planes: dict[str, int] = {}
        self.listings: list[dict[str, Any]] = []
        self.tiles: dict[str, list[int]] = {}
        self._listed: dict[Listing, int] = {}
        self._look = look

    def add(self, outcome: ExportedRun) -> None:
        said = [sentence._asdict() for sentence in sentences(outcome)]
        entry: dict[str, Any] = {"story": outcome.story or "", "sentences": said, "arrays": [], "listings": []}
        self.launches.append(entry)
        if result := outcome.result:
            maps = {name: self._maps(result, array) for name, array in result.arrays.items()}
            entry |= self._launch(result, maps)
            for sentence, finding in zip(said[int(result.ok) :], result.findings, strict=True):
                sentence |= self._example(result, finding, maps.get(finding.array or ""))

    def _maps(self, result: Result, array: ArrayResult) -> Maps:
        width = self._look.width if array.name == self._look.array else None
        return {show: ArrayCells(result, array, "block", show, width) for show in get_args(Show)}

    def _launch(self, result: Result, maps: dict[str, Maps]) -> dict[str, Any]:
        kernel, launch = result.kernel, result.launch
        look = self._look if self._look.array in result.arrays else Look()
        return {
            "code": launch_code(kernel.name, kernel.language, launch),
            "sum": launch_sum(launch),
            "grid": launch.grid,
            "block": launch.block,
            "backend": result.backend,
            "complete": result.complete,
            "output": result.output[:_MOST_OUTPUT] + "\N{HORIZONTAL ELLIPSIS}" * (len(result.output) > _MOST_OUTPUT),
            "listings": [self._listing(listing, kernel.language) for listing in kernel.listings],
            "titled": need_titles(kernel.listings),
            "array": look.array_in(result),
            "arrays": [self._array(array, maps[name]) for name, array in result.arrays.items()],
        }

    def _example(self, result: Result, finding: Finding, maps: Maps | None) -> dict[str, Any]:
        example = example_of(finding)
        listing, line = (example.span.listing, example.span.line) if example.span else (None, finding.line)
        return {
            "array": finding.array if maps else None,
            "cell": maps["writes"].cell_of(example.index) if maps and example.index is not None else None,
            "listing": self._listing(listing or result.kernel.listings[0], result.kernel.language),
            "line": line,
        }

    def _listing(self, listing: Listing, language: Language) -> int:
        if listing not in self._listed:
            self._listed[listing] = len(self.listings)
            lexer = get_lexer_by_name("python" if language == "python" else "cuda", stripnl=False)
            lines: list[list[tuple[str, str]]] = [[]]
            for token, text in lexer.get_tokens(listing.text.rstrip()):
                kind = next((name for family, name in _TOKENS.items() if is_token_subtype(token, family)), "")
                first, *others = text.split("\n")
                lines[-1].append((kind, first))
                lines += [[(kind, other)] for other in others]
            self.listings.append({"title": listing.title, "first": listing.first_line, "lines": lines[:-1]})
        return self._listed[listing]

    def _array(self, array: ArrayResult, views: Maps) -> dict[str, Any]:
        records = array.records
        entry = {
            "name": array.name,
            "title": views["writes"].title,
            "shape": array.shape,
            "block": array.block,
            "stored": array.stored,
            "show": default_show(array),
            "values": self._values(records.values()),
            "expected": None,
            "marks": self._plane(array.marks),
            "strays": self._strays(views["writes"]),
        }
        if array.expected is not None and array.wrong is not None:
            expected = np.broadcast_to(array.expected, array.shape)
            entry["expected"] = self._values(np.where(array.wrong, expected, np.zeros((), expected.dtype)))
        for show, cells in views.items():
            writes, sheet = show == "writes", cells.sheet
            entry[show] = {
                "threads": self._plane(records.lowest_threads(writes).astype(np.int32)),
                "counts": self._plane(records.counts(writes).astype(np.uint32)),
                "touched": array.count(Mark.WRITTEN if writes else Mark.READ),
                "flags": None if cells.flags is None else self._plane(cells.flags),
                "signs": [self._sign(*pair) for pair in zip(cells.signs, cells._remarks, strict=True)],
                "remarks": [key.label for key in cells._stray_keys()],
                "axisTitles": cells.axis_titles(),
                "sheet": {
                    **{key: getattr(sheet, key) for key in ("rows", "columns", "panels", "margins", "size", "gap")},
                    **{"pitch": sheet.pitch, "across": sheet.across, "toScale": sheet.to_scale},
                    "bounds": sheet.bounds._asdict(),
                },
            }
        return entry

    def _strays(self, cells: ArrayCells) -> dict[str, Any] | None:
        if not len(cells._stray_x):
            return None
        strays = cells.array.strays
        small = {"x": cells._stray_x, "y": cells._stray_y, "far": cells._far, "writer": strays.writer}
        planes = {key: self._plane(numbers.astype(np.int32)) for key, numbers in small.items()}
        return {**planes, "writes": self._plane(strays.writes.astype(np.uint32)), "index": self._plane(strays.index.T)}

    def _sign(self, sign: FaultStyle, remark: str) -> dict[str, Any]:
        side = _TILE * _TILE_RATIO
        self.tiles[sign.pattern] = stencil(sign.pattern, side, side, _TILE_RATIO).astype(int).ravel().tolist()
        inks = {body: replace(sign, body=body).ink for body in (sign.body, "over")}
        return {**vars(sign), "inks": inks, "remark": remark, "outside": sign.label.startswith("outside")}

    def _values(self, values: NDArray[Any]) -> dict[str, Any] | None:
        if values.dtype.kind not in "biuf":
            return {"texts": [str(value) for value in values.flat]} if values.size <= _MOST_VALUE_TEXTS else None
        if values.dtype.kind == "f" and values.itemsize not in (4, 8):
            values = values.astype(np.float32 if values.itemsize < 4 else np.float64)
        return self._plane(values, _MOST_VALUE_BYTES)

    def _plane(self, numbers: NDArray[Any], most_bytes: int | None = None) -> dict[str, Any] | None:
        """Each byte's difference from the same byte of the number before: a regular map becomes a few repeats."""
        numbers = np.ascontiguousarray(numbers, numbers.dtype.newbyteorder("<")).ravel()
        lanes = numbers.view(np.uint8).reshape(-1, numbers.itemsize)
        if (lanes == lanes[:1]).all():
            lanes = lanes[:1]  # the viewer repeats it
        packer, data = zlib.compressobj(), b""
        for lane in lanes.T:
            data += packer.compress(np.diff(lane, prepend=np.uint8(0)).tobytes())
            if most_bytes and len(data) > most_bytes:
                break
        data += packer.flush()
        if most_bytes and len(data) > most_bytes:
            return None
        number = self.planes.setdefault(b64encode(data).decode(), len(self.planes))
        return {"plane": number, "type": numbers.dtype.name, "length": len(numbers)}
