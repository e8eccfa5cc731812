import pytest

from threadviz.render.sheet import Bounds
from threadviz.render.viewport import BOTTOM, LEFT, RIGHT, TOP, Viewport


@pytest.mark.parametrize("size", [(1, 1), (7, 34), (4096, 4096), (10**6, 1), (2, 10**6)])
def test_a_fitted_sheet_is_whole_and_thick_enough_to_see(size):
    bounds = Bounds(-1, 0, *size)
    view = Viewport.fit(bounds, 500, 480)
    (left, top), (right, bottom) = view.to_page(-1, 0), view.to_page(size[0] - 1, size[1])
    assert LEFT - 0.01 <= left <= right - 15.9 <= right <= view.width - RIGHT + 0.01
    assert TOP - 0.01 <= top <= bottom - 15.9 <= bottom <= view.height - BOTTOM + 0.01
    assert view.kept_on(bounds).center == pytest.approx(view.center)


def test_zooming_keeps_the_middle():
    view = Viewport.fit(Bounds(0, 0, 100, 100), 500, 480)
    assert view.zoomed(4).center == pytest.approx((50, 50))
    assert view.zoomed(4).scale == 4 * view.scale


def test_the_sheet_cannot_be_lost():
    bounds = Bounds(0, 0, 100, 100)
    view = Viewport.fit(bounds, 500, 480)
    assert view.zoomed(1e-9).kept_on(bounds).scale > 1
    assert view.zoomed(1e9).kept_on(bounds).scale < 200
    assert LEFT < view.centered(1e6, 50).kept_on(bounds).to_page(100, 0)[0] < view.width


@pytest.mark.parametrize("factor", [2, 1000])
def test_zooming_in_keeps_the_point_under_the_pointer_even_past_the_limit(factor):
    bounds, pointer = Bounds(0, 0, 100, 80), (300, 250)
    view = Viewport.fit(bounds, 500, 400)
    x, y = view.to_sheet(*pointer)
    scale = view.scale * factor
    wanted = Viewport(x - pointer[0] / scale, y - pointer[1] / scale, scale, scale, view.width, view.height)
    reached = view.toward(wanted, bounds)
    assert reached.to_sheet(*pointer) == pytest.approx((x, y))
    assert reached.scale == pytest.approx(min(scale, 160))


def test_zooming_far_out_leaves_the_sheet_in_the_middle():
    bounds = Bounds(0, 0, 100, 80)
    view = Viewport.fit(bounds, 500, 400)
    reached = view.toward(Viewport(-9000, -7000, 0.05, 0.05, view.width, view.height), bounds)
    assert reached.center == pytest.approx((50, 40))
    assert reached.scale == pytest.approx(view.scale / 2, rel=0.02)
