"""The JSON format, which docs/embedding.md describes. Keys may be added; any other change takes a new version."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.result import ArrayResult, Result
from threadviz.analysis.summary import array_counts, launch_summary
from threadviz.export.subject import ExportedProgram, ExportedRun
from threadviz.model.cause import Cause
from threadviz.model.finding import Finding, cause_of
from threadviz.model.halves import dtype_name
from threadviz.model.marks import Mark, ValueMark, has

VERSION = 1

# By name and not by bit, so that the recorder is free to change its marks.
_LISTED = {
    "duplicated": Mark.SEVERAL_WRITERS,
    "race_error": Mark.RACE_ERROR,
    "race_warning": Mark.RACE_WARNING,
    "uninitialized": Mark.UNINITIALIZED,
    "wrong": Mark.WRONG,
}
_LISTED_OF_VALUES = {
    "unset": ValueMark.UNSET,
    "spoiled": ValueMark.SPOILED,
    "lost": ValueMark.LOST,
    "not_a_number": ValueMark.NOT_A_NUMBER,
}


def to_json(runs: Iterable[ExportedRun], name: str | None) -> bytes:
    """The file for some runs, with every element of their arrays."""
    launches, findings, output, program = [], [], "", None
    for number, run in enumerate(runs):
        entry: dict[str, Any] = {"variant": run.variant, "sizes": run.sizes, "chosen": run.chosen}
        program = run.program
        if run.result is None:
            launches.append({**entry, "error": run.error})
            continue
        launches.append({**entry, "error": None, **_launch(run.result)})
        findings += [finding_entry(finding, number) for finding in run.result.findings]
        output += run.result.output
    document: dict[str, Any] = {
        "format": "threadviz",
        "version": VERSION,
        "name": name,
        "output": output,
        "findings": findings,
    }
    if program:
        document["program"] = _program(program)
    text = json.dumps({**document, "launches": launches}, separators=(",", ":"), allow_nan=False, default=_plain)
    return f"{text}\n".encode()


def finding_entry(finding: Finding, launch: int | None) -> dict[str, Any]:
    """A finding as the format has it. `launch` is the number of its launch, or None for one about host code."""
    keys = ("kind", "severity", "array", "count", "file", "line", "message", "hint")
    return {"launch": launch, **{key: getattr(finding, key) for key in keys}, "cause": _cause(cause_of(finding))}


def _program(program: ExportedProgram) -> dict[str, Any]:
    return {
        "ok": all(sentence.tone in ("ok", "note") for sentence in program.sentences),
        "verdict": program.summary,
        "output": program.output,
        "findings": [finding_entry(finding, launch) for finding, launch in program.findings],
        "timeline": [step._asdict() for step in program.steps],
    }


def _cause(cause: Cause | None) -> dict[str, Any] | None:
    if cause is None:
        return None
    span = cause.places[0] if cause.places else None
    return {"kind": cause.kind, "file": span.listing.file if span else None, "line": span.line if span else None}


def _launch(result: Result) -> dict[str, Any]:
    return {
        **launch_summary(result),
        "shared_bytes": result.launch.shared_bytes,
        "backend": result.backend,
        "ok": result.ok,
        "complete": result.complete,
        "verdict": result.verdict,
        "output": result.output,
        "language": result.kernel.language,
        "source": [
            {"name": s.name, "file": s.file, "first_line": s.first_line, "text": s.text} for s in result.kernel.listings
        ],
        "arrays": {name: _array(array) for name, array in result.arrays.items() if array.block is None},
        "shared": {
            name: {"block": array.block, **_array(array)}
            for name, array in result.arrays.items()
            if array.block is not None
        },
    }


def _array(array: ArrayResult) -> dict[str, Any]:
    """An array's entry. NumPy arrays are left in it for `_plain`, so that only one at a time is held as a list."""
    records, outside = array.records, []
    if array.oob_writes:
        places = zip(array.strays.index, array.strays.writer, array.strays.writes, strict=True)
        outside = [{"index": index, "writer": writer, "writes": writes} for index, writer, writes in places]
    return {
        "shape": array.shape,
        "dtype": dtype_name(array.dtype),
        **array_counts(array),
        "values": records.values().flatten(),
        "writes": records.counts(writes=True).ravel(),
        "reads": records.counts(writes=False).ravel(),
        "writer": records.lowest_threads(writes=True).ravel(),
        "reader": records.lowest_threads(writes=False).ravel(),
        "marked": _marked(array),
        "outside": outside,
    }


def _marked(array: ArrayResult) -> dict[str, NDArray[np.intp]]:
    """The flat indices of the elements that have each mark."""
    value_marks = np.zeros(0, np.uint8) if array.value_marks is None else array.value_marks
    return {
        **{name: np.flatnonzero(has(array.marks, mark)) for name, mark in _LISTED.items()},
        **{name: np.flatnonzero(value_marks & np.uint8(mark)) for name, mark in _LISTED_OF_VALUES.items()},
    }


def _plain(value: Any) -> Any:
    """A value that `json` does not know, in types that it does."""
    if isinstance(value, np.ndarray):
        return _listed(value)
    return value.item() if isinstance(value, np.generic) else str(value)


def _listed(values: NDArray[Any]) -> Any:
    """An array as a list. A complex number or a random state becomes a pair."""
    if values.dtype.kind == "c":
        return list(zip(_listed(values.real), _listed(values.imag), strict=True))
    if values.dtype.names:
        return list(zip(*(_listed(values[name]) for name in values.dtype.names), strict=True))
    if values.dtype.kind != "f" or np.isfinite(values).all():
        return values.tolist()
    spelled = values.astype(object)  # JSON has no such numbers; `float` and JavaScript's `Number` read these strings
    for text, where in (("NaN", np.isnan), ("Infinity", np.isposinf), ("-Infinity", np.isneginf)):
        spelled[where(values)] = text
    return spelled.tolist()
