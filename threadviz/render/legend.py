"""Puts a legend in order, and shortens it to the room that a page has. Lengths are in points."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from threadviz.render.fault_styles import LegendKey, swatch_width

_LETTER_WIDTH = 5.4  # on average, in a font of 11 points
_AROUND_A_LABEL = 16  # from a swatch to its label, and on to the next swatch

Legend = tuple[LegendKey, ...]


def in_order(keys: Iterable[LegendKey]) -> Legend:
    """The keys with the faults first, then the other swatches, and last the remarks, the most needed first."""
    return tuple(sorted(keys, key=lambda key: (key.is_remark, not (key.style and key.style.is_fault), key.optional)))


def shortened(keys: Legend, width: float, lines: int) -> Legend:
    """The fullest form of a legend that should fit in so many `lines`, or else its shortest.

    Every form has each colour and pattern, and the remarks that are not `optional`.
    """
    forms = list(_forms(keys))
    return next((form for form in forms if _lines(form, width) <= lines), forms[-1])


def _forms(keys: Legend) -> Iterator[Legend]:
    """Ever shorter forms of a legend: it loses its optional remarks from the end, and then each series is joined."""
    yield keys
    while keys and keys[-1].optional:
        yield (keys := keys[:-1])
    yield _series_joined(keys)


def _series_joined(keys: Legend) -> Legend:
    """A legend in which the keys of each series are one."""
    joined: dict[object, LegendKey] = {}
    for key in keys:
        if first := joined.get(key.series):
            joined[key.series] = replace(first, label=key.series, colors=first.colors + key.colors)
        else:
            joined[key.series or key] = key
    return tuple(joined.values())


def _lines(keys: Legend, width: float) -> int:
    """About how many lines a legend takes, if its remarks start a line of their own."""
    lines, left = 0, 0.0
    for key in keys:
        if not key.is_remark:
            needed = swatch_width(key) + _AROUND_A_LABEL + len(key.label) * _LETTER_WIDTH
            lines, left = (lines, left - needed) if needed <= left else (lines + 1, width - needed)
    remarks = " ".join(key.label for key in keys if key.is_remark)
    return lines + int(-(-len(remarks) * _LETTER_WIDTH // width))
