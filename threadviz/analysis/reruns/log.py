"""Reads the logs of a run, and runs it again to log chosen accesses."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.backends.plan import PlacedArray
from threadviz.backends.recording import Recording
from threadviz.backends.runner import Words
from threadviz.instrument import layout
from threadviz.instrument.values import from_bits
from threadviz.model.kernel import INDEX_AXES, Site
from threadviz.model.limits import limits

_NAMES = ("thread", "site", "array", "offset", "status", "low", "high", "phase", "epoch", "steps")
ENTRY = np.dtype([*((name, np.int64) for name in _NAMES), ("index", np.int64, INDEX_AXES)])
assert ENTRY.itemsize == layout.ENTRY_BYTES

_CHARACTERS_PER_VALUE = 40  # with the log's length, this bounds the text too

Entries = NDArray[np.void]
EVERYWHERE = (-(2**63), 2**63 - 1)  # for a `Probe`: every offset of an array


def entries(recording: Recording, log: Words) -> Entries:
    """A log in the same order on every backend: by block, barrier phase and thread, then as the thread ran."""
    rows = log.view(ENTRY).ravel()
    return rows[np.lexsort((rows["thread"], rows["phase"], rows["thread"] // recording.launch.block_threads))]


def value_of(entry: Any, site: Site) -> Any:
    assert site.dtype is not None
    return from_bits(entry["low"], entry["high"], site.dtype)


def element_ranges(recording: Recording, view: PlacedArray, offset: int) -> Mapping[int, tuple[int, int]]:
    """For a `Probe`: one element of `view`, under every name that it has."""
    start = view.offset + offset
    starts = {other.array.handle: start - other.offset for other in recording.aliases(view)}
    return {handle: (first, first + view.itemsize) for handle, first in starts.items()}


def block_threads(recording: Recording, block: int) -> range:
    size = recording.launch.block_threads
    return range(block * size, (block + 1) * size)


def values_at(rows: Entries, start: int) -> list[Any]:
    """The values of a print or a note. In their entries, `array` is a value's place and `offset` their number."""
    parts = rows[start : start + rows["offset"][start]]
    return [from_bits(part["low"], part["high"], np.dtype(chr(part["status"]))) for part in parts]


def prints(recording: Recording) -> Iterator[tuple[int, str]]:
    """Each print's thread ID and text."""
    rows = entries(recording, recording.run.prints)
    for start in np.flatnonzero(rows["array"] == 0).tolist():
        render = recording.sites[rows["site"][start]].format
        assert render is not None
        yield int(rows["thread"][start]), render(values_at(rows, start))


def printed(recording: Recording) -> str:
    """All that the threads printed, up to the limit."""
    texts, room = [], limits.log_length * _CHARACTERS_PER_VALUE
    for _, text in prints(recording):
        texts.append(text)
        room -= len(text)
        if room < 0:
            break
    whole = recording.run.prints_are_whole and room >= 0
    return "".join(texts) + ("" if whole else "[More was printed than `threadviz.limits.log_length` keeps.]\n")
