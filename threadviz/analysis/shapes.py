"""Says in words where some elements lie: "the last 4 columns of every row"."""

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]

_NOUNS = {1: ("element",), 2: ("row", "column"), 3: ("slice", "row", "column")}
_ORDINALS = {2: "second", 3: "third", 4: "fourth"}


def as_drawn(mask: Mask, width: int | None) -> Mask:
    """A flat mask in rows of `width`, where they come out even."""
    wraps = mask.ndim == 1 and width and 1 < width < mask.size and mask.size % width == 0
    return mask.reshape(-1, width) if wraps and width else mask


def _end(which: str, count: int, noun: str) -> str:
    return f"the {which} {noun}" if count == 1 else f"the {which} {count:,} {noun}s"


def _along(mask: Mask, noun: str) -> str | None:
    """Describe a 1-D mask that is neither empty nor full."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    starts, lengths = edges[::2], edges[1::2] - edges[::2]
    first, length = int(starts[0]), int(lengths[0])
    if len(starts) == 1:
        if first == 0 or first + length == mask.size:
            return _end("last" if first else "first", length, noun)
        return f"{noun} {first}" if length == 1 else f"{noun}s {first} to {first + length - 1}"
    if len(starts) == 2 and first == 0 and edges[-1] == mask.size:
        return f"{_end('first', length, noun)} and {_end('last', int(lengths[1]), noun)}"
    period = int(starts[1]) - first
    if first + length > period or not np.array_equal(mask[period:], mask[:-period]):
        return None
    if length == 1:
        return f"every {_ORDINALS[period]} {noun}" if period in _ORDINALS else f"one {noun} in every {period:,}"
    if first == 0 or first + length == period:
        return f"{_end('last' if first else 'first', length, noun)} of every {period:,}"
    return f"{length:,} {noun}s in every {period:,}"


def _others(mask: Mask, axis: int) -> tuple[int, ...]:
    return tuple(other for other in range(mask.ndim) if other != axis)


def describe(mask: Mask) -> str | None:
    """Where the true elements are, if that can be said exactly and briefly."""
    if mask.all() or not mask.any():
        return None
    if mask.ndim in (2, 3):
        nouns = _NOUNS[mask.ndim]
        whole = [np.asarray(mask.all(axis=_others(mask, axis))) for axis in range(mask.ndim)]
        if mask.size - np.count_nonzero(mask) == np.prod([np.count_nonzero(~line) for line in whole]):
            parts = {noun: _along(line, noun) for noun, line in zip(nouns, whole, strict=True) if line.any()}
            if all(parts.values()):
                return ", and ".join(map(str, parts.values())) + (" of every row" if list(parts) == ["column"] else "")
        some = [np.asarray(mask.any(axis=_others(mask, axis))) for axis in range(mask.ndim)]
        if np.count_nonzero(mask) == np.prod([np.count_nonzero(line) for line in some]):
            parts = {noun: _along(line, noun) for noun, line in zip(nouns, some, strict=True) if not line.all()}
            if all(parts.values()):
                return " of ".join(map(str, reversed(parts.values())))
    return _along(mask.ravel(), "element")


def border_width(holes: Mask) -> int:
    """How wide the holes are, if they are an equal border around everything else; or else 0."""
    if holes.ndim == 0 or holes.all():
        return 0
    inner = [np.flatnonzero(~np.asarray(holes.all(axis=_others(holes, axis)))) for axis in range(holes.ndim)]
    if holes.size - np.count_nonzero(holes) != np.prod([line[-1] - line[0] + 1 for line in inner]):
        return 0
    margins: set[int] = set()
    for axis, (line, length) in enumerate(zip(inner, holes.shape, strict=True)):
        channels = holes.ndim > 2 and axis == holes.ndim - 1 and length <= 4  # an image's colours have no border
        if len(line) < length or not (length == 1 or channels):
            margins |= {int(line[0]), int(length - 1 - line[-1])}
    return margins.pop() if len(margins) == 1 else 0
