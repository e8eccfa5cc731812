"""Evidence for a wrong value whose cause is not known: which inputs it is made from, and which are never read."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.flow.questions import slice_back
from threadviz.analysis.result import ArrayResult, Result
from threadviz.analysis.wording import regions, words
from threadviz.model.errors import ThreadvizError
from threadviz.model.finding import Finding, example_of
from threadviz.model.marks import Mark

_MOST_LISTED = 2
_LONGEST_RUN = 0.5  # seconds. Following a value takes a second run, which is slower
_MOST_THREADS = 4096


def with_makings(result: Result) -> Result:
    """The result, in which the first wrong value that has no hint says what it is made from."""
    bare = next((each for each in result.findings if each.kind == "wrong-value" and not each.hint), None)
    if bare is None:
        return result
    hint = " ".join(filter(None, (_origins(result, bare), _unread(result))))
    return replace(
        result, findings=tuple(replace(each, hint=hint) if each is bare else each for each in result.findings)
    )


def _origins(result: Result, finding: Finding) -> str:
    index, array = example_of(finding).index, result.arrays[finding.array or ""]
    is_quick = result.recording.seconds <= _LONGEST_RUN and result.threads <= _MOST_THREADS
    if index is None or not is_quick or not array.has(int(np.ravel_multi_index(index, array.shape)), Mark.WRITTEN):
        return ""
    with suppress(ThreadvizError):
        counts = slice_back(result, array.name, index).counts
        parts = [_part(result.arrays[name], each) for name, each in counts.items() if each.any()]
        if parts:
            return f"{words.element(array.view.array, index)} is made from {words.joined(parts)}."
    return ""


def _part(array: ArrayResult, counts: NDArray[np.uint8]) -> str:
    """Words for the elements of one array that went into a value."""
    elements = [words.element(array.view.array, tuple(index)) for index in _ends(counts)]
    number, twice = int(np.count_nonzero(counts)), int(np.count_nonzero(counts > 1))
    again = f" ({twice:,} of them counted twice)" if twice else ""
    if number <= _MOST_LISTED and not twice:
        return words.joined(list(dict.fromkeys(elements)))
    return f"{words.counted(number, 'element')} from {elements[0]} to {elements[-1]}{again}"


def _ends(counts: NDArray[np.uint8]) -> list[list[int]]:
    return np.argwhere(counts)[[0, -1]].tolist()  # type: ignore[no-any-return]  # NumPy does not type `tolist`


def _unread(result: Result) -> str:
    for array in result.global_arrays:
        if not array.stored and 0 < array.count(Mark.READ) < array.size:
            unread = ~array.where(Mark.READ)
            region = regions.describe(regions.as_drawn(unread, array.width)) or words.counted(unread.count, "element")
            return f"No thread reads {region} of `{array.name}`."
    return ""
