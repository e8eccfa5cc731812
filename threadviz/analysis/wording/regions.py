"""Says in words where some elements lie: "the last 4 columns of every row"."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from threadviz.model.mask import Bools, HostMask, Mask

_NOUNS = {1: ("element",), 2: ("row", "column"), 3: ("slice", "row", "column")}
_ORDINALS = {2: "second", 3: "third", 4: "fourth"}
_MOST_CHANNELS = 4  # of an image: red, green, blue and alpha


class _Interval(NamedTuple):
    start: int
    end: int


def as_drawn(mask: Mask, width: int | None) -> Mask:
    """A flat mask in rows of `width`, where they come out even."""
    if len(mask.shape) == 1 and width and 1 < width < mask.size and mask.size % width == 0:
        return mask.reshaped((mask.size // width, width))
    return mask


def _end(which: str, count: int, noun: str) -> str:
    return f"the {which} {noun}" if count == 1 else f"the {which} {count:,} {noun}s"


def _along(mask: Mask, noun: str) -> str | None:
    """Describe a mask that is neither empty nor full, as one line of elements."""
    first, count = mask.first(), mask.count
    length = (~mask).first(first) - first
    if length == count:
        if first == 0 or first + length == mask.size:
            return _end("last" if first else "first", length, noun)
        return f"{noun} {first}" if length == 1 else f"{noun}s {first} to {first + length - 1}"
    second = mask.first(first + length)
    if first == 0 and mask.size - second == count - length:
        return f"{_end('first', length, noun)} and {_end('last', count - length, noun)}"
    period = second - first
    if first + length > period or not mask.repeats(period):
        return None
    if length == 1:
        return f"every {_ORDINALS[period]} {noun}" if period in _ORDINALS else f"one {noun} in every {period:,}"
    if first == 0 or first + length == period:
        return f"{_end('last' if first else 'first', length, noun)} of every {period:,}"
    return f"{length:,} {noun}s in every {period:,}"


def _by_axis(nouns: tuple[str, ...], lines: Iterable[Bools]) -> dict[str, str]:
    """The words for each line that is neither empty nor full, or none if there are no words for one of them."""
    partial = {noun: line for noun, line in zip(nouns, lines, strict=True) if line.any() and not line.all()}
    phrases = {noun: words for noun, line in partial.items() if (words := _along(HostMask(line), noun))}
    return phrases if len(phrases) == len(partial) else {}


def describe(mask: Mask) -> str | None:
    """Words for where the elements of `mask` are, if that can be said exactly and briefly."""
    if mask.count in (0, mask.size):
        return None
    if len(mask.shape) in (2, 3):
        nouns = _NOUNS[len(mask.shape)]
        if (rest := (~mask).factors()) and (phrases := _by_axis(nouns, (~line for line in rest))):
            return ", and ".join(phrases.values()) + (" of every row" if list(phrases) == ["column"] else "")
        if (lines := mask.factors()) and (phrases := _by_axis(nouns, lines)):
            return " of ".join(reversed(phrases.values()))
    return _along(mask, "element")


def _sides(inner: Mask) -> list[_Interval] | None:
    """Where a mask starts and ends along each axis, if its elements form a box."""
    if len(inner.shape) == 1:
        start = inner.first()
        return [_Interval(start, start + inner.count)] if (~inner).first(start) == start + inner.count else None
    lines = [np.flatnonzero(line) for line in inner.factors() or ()]
    box = lines and all(line[-1] - line[0] + 1 == len(line) for line in lines)
    return [_Interval(int(line[0]), int(line[-1]) + 1) for line in lines] if box else None


def border_width(holes: Mask) -> int:
    """How wide the holes are, if they are an equal border around everything else; or else 0."""
    axes = len(holes.shape)
    if axes == 0 or holes.count == holes.size or not (sides := _sides(~holes)):
        return 0
    margins: set[int] = set()
    for axis, ((start, end), length) in enumerate(zip(sides, holes.shape, strict=True)):
        channels = axes > 2 and axis == axes - 1 and length <= _MOST_CHANNELS  # an image's colours have no border
        if end - start < length or not (length == 1 or channels):
            margins |= {start, length - end}
    return margins.pop() if len(margins) == 1 else 0
