"""Lays out a picture's parts on a 16:9 slide, to be read from the back of a room."""

from collections.abc import Sequence
from dataclasses import replace

from threadviz.export.drawing import Drawing
from threadviz.export.parts import Part
from threadviz.export.placing import MARGIN, add_legend
from threadviz.render.legend import Legend

# On a slide of 13.33 x 7.5 inches, a font of 10.5 of these points is one of 14 pt, and no word is set smaller.
_WIDTH, _HEIGHT, _INCHES = 720, 405, 40 / 3
# The smallest font in a map is 8, so maps are drawn a third larger.
_RATIO, _MAP_RATIO = 3, 4
_SIDE = 262  # the column for the words, where they stand beside the map
_EDGE = 8
_WORTH_MOVING = 1.1  # how many times the area a map must gain, for the words to go beside it
_LOWEST_PART, _TRIES = 30, 6


def on_slide(parts: Sequence[Part], title: str, description: str) -> Drawing:
    """A page with the parts that are not details. The words go above the map, or beside it if it is larger so."""
    blank = Drawing(_WIDTH, _RATIO, title, description, map_zoom=_MAP_RATIO / _RATIO, points_per_inch=_WIDTH / _INCHES)
    brief = [part.in_brief() for part in parts if not part.is_detail]
    pages = [_stacked(blank, brief)]
    if sum(part.stretches for part in brief) == 1:
        pages.append(_side_by_side(blank, brief))
    scores = [
        (-max(page.height, _HEIGHT), max(page.painted_areas(), default=0) * weight)
        for page, weight in zip(pages, (_WORTH_MOVING, 1), strict=False)
    ]
    page = pages[scores.index(max(scores))]
    # What cannot be made to fit is not cut off: the slide grows, and keeps its shape.
    height = max(page.height, _HEIGHT)
    width = round(height * _WIDTH / _HEIGHT)
    whole = replace(blank, width=width, height=height, points_per_inch=width / _INCHES)
    whole.paste(page, (width - _WIDTH) // 2, 0)
    return whole


def _stacked(blank: Drawing, parts: Sequence[Part]) -> Drawing:
    """The parts one under another. Those that stretch are lowered until all fit."""
    count, height = max(sum(part.stretches for part in parts), 1), _HEIGHT
    for _ in range(_TRIES):
        page, highest = replace(blank.blank(), height=_EDGE), 0
        for part in parts:
            top = page.height
            legend = part.add_to(page, height)
            highest = max(highest, page.height - top if part.stretches else 0)
            add_legend(page, _needed(legend))
        over = page.height + _EDGE // 2 - _HEIGHT
        if over <= 0 or height == _LOWEST_PART:
            break
        height = max(min(height, highest) - -(-over // count), _LOWEST_PART)
    return page


def _side_by_side(blank: Drawing, parts: Sequence[Part]) -> Drawing:
    """The one part that stretches at the left, and the others and its legend at the right."""
    main = replace(blank.blank(), width=_WIDTH - _SIDE + MARGIN + _EDGE)
    words, legend = replace(blank.blank(), width=_SIDE, height=MARGIN), Legend()
    for part in parts:
        legend += part.add_to(main if part.stretches else words, _HEIGHT - _EDGE)
    words.height += _EDGE
    add_legend(words, legend)
    page = blank.blank()
    page.paste(main, 0, max((_HEIGHT - main.height) // 2, 0))
    page.paste(words, _WIDTH - _SIDE, 0)
    return page


def _needed(legend: Legend) -> Legend:
    """The keys, and of the optional remarks only the first, which says what is written in the cells."""
    optional = [key for key in legend if key.optional]
    return tuple(key for key in legend if key not in optional[1:])
