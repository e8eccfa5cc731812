from typing import get_args

import numpy as np
import pytest

from threadviz.render import palette
from threadviz.render.cells import Cells, Labels, Shading
from threadviz.render.fault_styles import Body, FaultStyle, LegendKey, Pattern, swatch
from threadviz.render.frame import draw
from threadviz.render.sheet import Sheet
from threadviz.render.viewport import Viewport

FAULT = FaultStyle("fault", "error", "crossed", "solid")


class Plain(Cells):
    """Cells that are no array's: coloured and labelled by their own index."""

    title = "plain"

    def __init__(self, shape, faults=(), style=FAULT):
        self.sheet, self.asked = Sheet.of(shape), 0
        if faults:
            flags = np.zeros(shape, np.uint8)
            flags[tuple(np.transpose(faults))] = 1
            self.styles, self.flags = (style,), self.sheet.spread(flags)

    def shade(self, flat, step):
        self.asked = flat.size
        return Shading(
            np.take(palette.CATEGORIES, flat % 9).astype(np.uint8), (LegendKey("index", palette.CATEGORIES),)
        )

    def labels(self, x, y):
        return Labels([str(flat) for flat in self.sheet.flat_at(x, y)], "its index")

    def describe(self, x, y):
        return []


def fitted(cells):
    return Viewport.fit(cells.sheet.bounds, 500, 480)


@pytest.mark.parametrize("ratio", [1, 2, 3])
def test_each_label_stands_on_its_own_cell(ratio):
    cells = Plain((2, 3, 4))
    frame = draw(cells, fitted(cells), ratio)
    assert sorted(int(label.text) for label in frame.labels.items) == list(range(24))
    for x, y, text, _ in frame.labels.items:
        assert frame.pixels[int(y * ratio), int(x * ratio)] == palette.CATEGORIES[int(text) % 9]
    assert {"[0, :, :]", "[1, :, :]"} <= {item.text for item in frame.top_axis.items}


@pytest.mark.parametrize("fault", [(0, 0), (4095, 4095), (1234, 2347), (0, 4095)])
def test_one_fault_among_sixteen_million_is_painted_ringed_and_can_be_pointed_at(fault):
    cells = Plain((4096, 4096), [fault])
    view = fitted(cells)
    frame = draw(cells, view)
    x, y = view.to_page(fault[1], fault[0])
    red = np.argwhere(frame.pixels == palette.STRONG["error"])
    assert len(red) >= 4
    assert np.abs(red - (y, x)).max() < 4
    assert [(ring.x, ring.y) for ring in frame.rings] == [pytest.approx((x, y), abs=2)]
    assert cells.pick(view, x + 2, y - 2) == fault[::-1]
    assert cells.asked <= view.width * view.height


def test_zoomed_in_a_fault_has_a_pattern_and_no_ring():
    cells = Plain((4096, 4096), [(1234, 2347)])
    frame = draw(cells, fitted(cells).zoomed(500).centered(2347.5, 1234.5))
    assert frame.rings == ()
    assert not (frame.pixels == palette.EDGE).any()
    assert {palette.STRONG["error"], FAULT.ink} <= set(np.unique(frame.pixels))
    assert str(1234 * 4096 + 2347) in [label.text for label in frame.labels.items]


@pytest.mark.parametrize("shape", [(1, 10**6), (10**6, 2), (5000, 2, 2)])
def test_the_last_element_of_an_odd_shape_shows(shape):
    cells = Plain(shape, [tuple(extent - 1 for extent in shape)])
    assert (draw(cells, fitted(cells)).pixels == palette.STRONG["error"]).any()


def test_a_note_is_not_enlarged_or_ringed():
    cells = Plain((2048, 2048), [(1001, 1001)], FaultStyle("note", "note", "rising", "hollow"))
    frame = draw(cells, fitted(cells))
    assert frame.rings == ()
    assert not (frame.pixels == palette.STRONG["note"]).any()


def test_every_colour_is_in_the_legend():
    cells = Plain((6, 6), [(2, 2)])
    frame = draw(cells, fitted(cells))
    explained = {color for key in frame.legend if key.colors or key.style for color in np.unique(swatch(key))}
    assert set(np.unique(frame.pixels)) <= explained | {palette.CLEAR, palette.EDGE}


@pytest.mark.parametrize("scale", [2, 3, 4, 5, 7, 10])
def test_a_lone_hole_is_ringed_and_drawn_strongly_until_it_is_plain_to_see(scale):
    hole = FaultStyle("hole", "warning", "rising", "hollow")
    for column in range(10, 18):  # a pattern repeats after eight points
        cells = Plain((30, 30), [(15, column)], hole)
        frame = draw(cells, Viewport(0, 0, scale, scale, 500, 480).centered(15, 15))
        assert len(frame.rings) == 1
        assert np.count_nonzero(frame.pixels == palette.STRONG["warning"]) >= 4 * (scale - 1)


def test_a_line_of_faults_that_can_be_seen_gets_no_rings():
    cells = Plain((30, 30), [(row, 3) for row in range(12)])
    assert draw(cells, Viewport(0, 0, 6, 6, 500, 480).centered(15, 15)).rings == ()


@pytest.mark.parametrize("body", get_args(Body))
@pytest.mark.parametrize("scale", [12, 18, 40])
def test_a_number_stands_on_one_colour_and_its_cell_keeps_the_pattern(body, scale):
    for pattern in get_args(Pattern):
        style = FaultStyle("fault", "error", pattern, body)
        cells = Plain((1, 1), [(0, 0)], style)
        frame = draw(cells, Viewport(0, 0, scale, scale, 200, 200).centered(0.5, 0.5), 2)
        ((x, y, _, ink),), size = frame.labels.items, frame.labels.size
        rows, columns = (
            slice(round(2 * at - part * size), round(2 * at + part * size)) for at, part in ((y, 0.7), (x, 0.6))
        )
        (ground,) = np.unique(frame.pixels[rows, columns])
        assert ink == palette.ink_on(ground)
        assert (frame.pixels == style.ink).any()
