"""A footprint in all arrays at once: the picture, and the saved file."""

from itertools import combinations

import numpy as np
import pytest

import threadviz as tv
from threadviz.analysis.reruns.footprint import footprint
from threadviz.api.accesses import selected_threads
from threadviz.api.unwrapping import result_of
from threadviz.export.subject import Look, exported_run
from threadviz.render import palette
from threadviz.render.side_by_side import draw_panels, laid_out


@pytest.fixture(scope="module")
def product():
    return tv.examples["tiled-matmul"].variants["fixed"].trace(backend="python")


@pytest.mark.parametrize(("width", "height"), [(480, 300), (580, 240)])
def test_each_array_has_its_own_place_and_shows_the_blocks_share(product, width, height):
    result = result_of(product)
    found = footprint(result, selected_threads(result.launch, block=(1, 2)))
    result = exported_run(result, dict.fromkeys(result.arrays, found.block)).result
    panels = laid_out(Look(footprint=found).maps(result), width, height)
    assert all(panel.left + panel.width <= width and panel.top + panel.height <= height for panel in panels)
    for one, other in combinations(panels, 2):
        beside = one.left + one.width < other.left or other.left + other.width < one.left
        assert beside or one.top + one.height < other.top or other.top + other.height < one.top

    frame, colors = draw_panels(panels, width, height, 1), {}
    for panel in panels:
        (left, top), (rows, columns) = panel.origin, np.indices(panel.cells.array.shape)
        x, y = panel.view.to_page(columns + 0.5, rows + 0.5)
        colors[panel.cells.array.name] = frame.pixels[(top + y).astype(int), (left + x).astype(int)]
    for name, color, part in [
        ("a", palette.READ, np.s_[8:]),
        ("b", palette.READ, np.s_[:, 4:8]),
        ("c", palette.WRITTEN, np.s_[8:, 4:8]),
        ("a_tile", palette.READ_AND_WRITTEN, np.s_[:]),
    ]:
        wanted = np.full_like(colors[name], palette.OTHERS)
        wanted[part] = color
        assert (colors[name] == wanted).all(), name
    assert [key.label for key in frame.legend][:4] == ["read", "written", "both", "neither"]


def test_a_saved_picture_shows_a_footprint(product, tmp_path):
    product.save(tmp_path / "all.svg", block=(1, 2), thread=(3, 0))
    text = (tmp_path / "all.svg").read_text()
    assert all(words in text for words in ("thread (3,0) of block (1,2)", "b_tile (shared)", "reads 4, writes 1"))
    product.save(tmp_path / "one.svg", array="a_tile", block=4, warp=0)
    text = (tmp_path / "one.svg").read_text()
    assert "written by warp 0 of block (1,1)" in text
    assert "b_tile" not in text


@pytest.mark.parametrize(
    ("name", "selection", "words"),
    [
        ("x.png", {"warp": 1}, "no warp 1"),
        ("x.png", {"warp": 0, "thread": 0}, "not both"),
        ("x.png", {"block": 9}, "no block 9"),
        ("x.html", {"block": 0}, "Only a .png or an .svg"),
    ],
)
def test_a_footprint_that_cannot_be_saved_is_refused(product, tmp_path, name, selection, words):
    with pytest.raises(tv.ThreadvizError, match=words):
        product.save(tmp_path / name, **selection)
    assert not any(tmp_path.iterdir())
