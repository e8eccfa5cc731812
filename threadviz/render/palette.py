"""The colours of a map. A picture is an array of indices into one table.

There is one table for light and dark pages: gaps are transparent, and empty cells nearly so.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]

_PALE_ALPHA, _PALE_WASH_ALPHA = "60", "14"
_CLEAR_ALPHA = 64  # of 255; below it, the page is what one sees
_INKS = "#0b1019", "#ffffff"
_LONE_NUMBER_SHARE = 0.25  # of the ramp, for a scale with one number: light, but not like an empty cell

PAGE_INK = "currentColor"
"""Stands for the colour of the page's own text, which suits its theme."""

_colors: list[str] = []


def _add(*colors: str) -> tuple[int, ...]:
    """Put colours in the table, and give their indices."""
    _colors.extend(colors)
    return tuple(range(len(_colors) - len(colors), len(_colors)))


def _levels(color: str) -> tuple[int, ...]:
    """The red, green, blue and alpha of "#rrggbb" or "#rrggbbaa", from 0 to 255.

    >>> _levels("#ff8000"), _levels("#ff800040")
    ((255, 128, 0, 255), (255, 128, 0, 64))
    """
    red, green, blue, *alpha = bytes.fromhex(color.removeprefix("#"))
    return red, green, blue, alpha[0] if alpha else 255


def _blend(stops: tuple[str, ...], steps: int) -> list[str]:
    channels = np.array([_levels(stop)[:3] for stop in stops]).T
    mixed = [np.interp(np.linspace(0, len(stops) - 1, steps), range(len(stops)), channel) for channel in channels]
    return ["#" + bytes(round(level) for level in color).hex() for color in zip(*mixed, strict=True)]


CLEAR, EMPTY, EDGE, OUTLINE, NOT_A_NUMBER = _add("#00000000", "#8890a024", "#767b84", "#263248", "#b9bdc5")
# Red and orange are kept for faults. Nine, because rows of 2^k blocks would line a power of two up in columns.
CATEGORIES = _add("#7fb2f0", "#8fd9b0", "#bba4f0", "#a9e3f2", "#c5e384", "#e0c5f5", "#5cc4c0", "#9aa7e8", "#7cc47f")
RAMP = _add(*_blend(("#e6f5c9", "#9fdcb8", "#4fbcc6", "#2f8ac4", "#3556ab", "#43358c"), 96))
_FADED = _add(*(_colors[color] + _PALE_ALPHA for color in (*CATEGORIES, *RAMP)))

# By severity: a strong colour, a tint that patterns are drawn with on top of it, and a wash that lets the page through.
STRONG = dict(zip(("error", "warning", "note"), _add("#d92b3a", "#f59a23", "#9298a3"), strict=True))
TINT = dict(zip(("error", "warning", "note"), _add("#f08a94", "#ffe3b8", "#e2e4e9"), strict=True))
WASH = dict(zip(("error", "warning", "note"), _add("#d92b3a2e", "#f59a231f", "#8890a014"), strict=True))
# A selection's outline, its lining, and the fill of a selected cell that has no colour.
ACCENT, HALO, LIT = _add("#1f63e8", "#ffffff", "#1f63e840")
READ, WRITTEN, READ_AND_WRITTEN = _add("#27a872", "#2f74e0", "#9256dc")  # by the selected threads
REPEATED = _add("#f07fdc")[0]  # an input that is counted more than once, which need not be a fault
OTHERS = TINT["note"]  # the part of a split cell for the writers that have no part of their own
DARK_LINE, GREY_LINE, WHITE_LINE = _TILE_INKS = _add("#222d42", "#5f7191", "#f4f8fd")  # between tiles
_MARKINGS = (*_TILE_INKS, *STRONG.values(), *TINT.values(), *WASH.values())
_DIMMED_MARKINGS = (
    *_add(*(_colors[color] + _PALE_ALPHA for color in (*_TILE_INKS, *STRONG.values(), *TINT.values()))),
    *_add(*(_colors[color][: len("#rrggbb")] + _PALE_WASH_ALPHA for color in WASH.values())),
)

RGBA = np.array([_levels(color) for color in _colors], np.uint8)


def css(color: int) -> str:
    return _colors[color]


@cache
def ink_on(color: int) -> str:
    """The colour of text that stands on `color`. One that lets the page through is as light or dark as the page."""
    if RGBA[color, 3] < 255:
        return PAGE_INK
    return max(_INKS, key=lambda ink: _contrast(ink, css(color)))


def _contrast(one: str, other: str) -> float:
    """The contrast ratio of two colours, from 1 to 21, as WCAG defines it."""
    levels = np.array([_levels(one)[:3], _levels(other)[:3]]) / 255
    linear = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    darker, lighter = np.sort(linear @ (0.2126, 0.7152, 0.0722)) + 0.05
    return float(lighter / darker)


def faded(colors: Pixels) -> Pixels:
    """Paler versions of the colours of categories and of the ramp. Others stay as they are."""
    return np.where((colors >= CATEGORIES[0]) & (colors <= RAMP[-1]), colors + (_FADED[0] - CATEGORIES[0]), colors)


def dimmed(colors: Pixels) -> Pixels:
    """Paler versions of the colours of categories, of the ramp, of faults and of the lines around tiles."""
    table = faded(np.arange(len(_colors), dtype=np.uint8))
    table[list(_MARKINGS)] = _DIMMED_MARKINGS
    return table[colors]


def is_clear(colors: Pixels) -> NDArray[np.bool_]:
    """Where the page shows through more than the colour does."""
    return np.asarray(RGBA[colors, 3] < _CLEAR_ALPHA)


def ramp(numbers: NDArray[np.float64], low: float, high: float) -> Pixels:
    """Colours from light at `low` to dark at `high`."""
    span = high / 2 - low / 2  # halved, so that the largest floats do not overflow
    finite = np.isfinite(numbers)
    if span > 0:
        share = (np.where(finite, numbers, low) / 2 - low / 2) / span
    else:
        share = np.full(numbers.shape, _LONE_NUMBER_SHARE)
    steps = RAMP[0] + np.rint(np.clip(share, 0, 1) * (len(RAMP) - 1))
    return np.where(finite, steps, NOT_A_NUMBER).astype(np.uint8)
