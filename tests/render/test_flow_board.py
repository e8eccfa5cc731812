"""The picture of a flow: what is lit, where the rows and arrows go, and what the legend says."""

import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.analysis.flow.element_flow import ElementFlow
from threadviz.analysis.flow.questions import destinations_of, origins_of
from threadviz.api.unwrapping import result_of
from threadviz.render import palette
from threadviz.render.flow import wording
from threadviz.render.flow.board import Board, FlowScene
from threadviz.render.flow.painting import draw_board
from threadviz.render.flow.panels import COLORS

ALARMS = {tones[severity] for tones in (palette.STRONG, palette.WASH) for severity in ("error", "warning")}


def board_of(trace, flow, size=(930, 280)):
    result = result_of(trace)
    starting = dict(zip(result.arrays, result.recording.input_arrays(), strict=False))
    return Board(FlowScene(result, flow, starting), *size)


def origins(trace, name, *index, **options):
    return board_of(trace, origins_of(result_of(trace), name, index), **options)


def fixed(slug, **sizes):
    return tv.examples[slug].variants["fixed"].trace(**sizes)


def lit(board, array):
    """The lit cells of each panel of an array, or with "", of the lanes."""
    panels = [placed.panel for placed in board.layout.placed if placed.panel.stage.array == array]
    return [(np.flatnonzero(panel.colors) + panel.first).tolist() for panel in panels]


def assert_legend_has_every_color(frame):
    known = {palette.CLEAR, palette.EDGE}
    for key in frame.legend:
        known |= set(key.colors)
        if style := key.style:
            known |= {style.ink, style.line, *style.fill(np.zeros(1, np.uint8)).tolist()}
    assert set(np.unique(frame.pixels).tolist()) <= known


def test_a_reduction_is_a_tree_with_a_row_for_each_barrier():
    board = origins(fixed("tree-reduction"), "sums", 1)
    assert lit(board, "partial") == [list(range(count)) for count in (16, 8, 4, 2, 1)]
    assert lit(board, "values") == [list(range(16, 32))]
    assert len(board.arrows) == 16 + 2 * 15 + 1
    assert all(arrow.points[-1] > arrow.points[1] for arrow in board.arrows)
    assert_legend_has_every_color(draw_board(board, board.whole))


def test_a_sum_by_shuffles_is_the_same_tree_in_lanes():
    trace = fixed("warp-reduction", n=32)
    board = origins(trace, "total", 0)
    assert lit(board, "") == [list(range(count)) for count in (16, 8, 4, 2, 1)]
    assert wording.headline(board.scene).endswith("32 elements of `values`, and from its own starting value.")
    assert lit(board_of(trace, destinations_of(result_of(trace), "values", (21,))), "") == [[5], [1], [0]]


def test_a_product_has_its_row_and_its_column_on_either_side_in_the_colours_of_their_tiles():
    board = origins(fixed("tiled-matmul", n=8), "c", 1, 2)
    placed = board.layout.placed
    assert list(dict.fromkeys(each.panel.stage.array for each in placed)) == ["a", "a_tile", "c", "b_tile", "b"]
    assert (lit(board, "a"), lit(board, "b")) == ([list(range(8, 16))], [list(range(2, 64, 8))])
    tiles = [each.panel.colors.max() for each in placed if each.panel.stage.array == "a_tile"]
    assert placed[0].panel.colors[8:16].tolist() == np.repeat(tiles, 4).tolist()
    assert tiles[0] != tiles[1]
    assert_legend_has_every_color(draw_board(board, board.whole))


def clamped(out, a):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = a[max(i - 1, 0)] + a[i]


def test_an_input_that_is_counted_twice_is_marked_but_not_as_a_fault():
    board = origins(tv.trace(clamped, 1, 8, (np.zeros(8), np.ones(8))), "out", 0)
    frame = draw_board(board, board.whole)
    assert wording.headline(board.scene).endswith("`a[0]` is counted more than once.")
    assert palette.REPEATED in frame.pixels
    assert not ALARMS & set(np.unique(frame.pixels).tolist())
    assert_legend_has_every_color(frame)


@pytest.mark.parametrize("shape", [(1 << 20,), (1024, 1024)])
def test_one_lit_or_lost_element_among_a_million_shows(shape):
    def copy_one_of_matrix(out, a):
        out[0, 0] = a[0, 0]

    def copy_one_of_row(out, a):
        out[0] = a[0]

    kernel = copy_one_of_row if len(shape) == 1 else copy_one_of_matrix
    trace = tv.trace(kernel, 1, 1, (np.zeros((1,) * len(shape)), np.zeros(shape, np.int8)))
    counts, missing = np.zeros(shape, np.uint8), np.zeros(shape, np.bool_)
    counts.flat[333_333], missing.flat[777_777] = 1, True
    flow = ElementFlow(
        "out", (0,) * len(shape), "origins", {"a": counts}, {"a": missing}, (), (), has_all_stops=False, formula=""
    )
    board = board_of(trace, flow)
    frame = draw_board(board, board.whole)
    assert np.count_nonzero(frame.pixels == COLORS["input"]) >= 9
    assert np.isin(frame.pixels, [palette.STRONG["note"], palette.TINT["note"]]).sum() >= 9
    close = board.zoomed(board.whole, 1e9, *board.layout.placed[0].cell_box(333_333).middle)
    found = board.pointed(close, *close.to_page(*board.layout.placed[0].cell_box(333_333).middle))
    assert found.position == 333_333
    assert "0" in [item.text for texts in draw_board(board, close).texts for item in texts.items]


def test_a_long_array_gets_a_close_up_of_its_lit_cells():
    board = origins(fixed("stencil-halo", n=200), "out", 104)
    assert lit(board, "a") == [[103, 104, 105]] * 2
    assert [close.cell_width > 20 > whole.cell_width for whole, close in board.layout.close_ups] == [True, True]


@pytest.mark.parametrize("size", [(160, 120), (400, 300), (1800, 800)])
@pytest.mark.parametrize(("slug", "name", "index"), [("scan", "out", (15,)), ("tiled-matmul", "c", (0, 0))])
def test_it_fits_any_room(slug, name, index, size):
    board = origins(fixed(slug), name, *index, size=size)
    for box in (placed.box for placed in board.layout.placed):
        assert 0 <= box.left < box.right <= size[0] + 1
        assert 0 <= box.top < box.bottom <= size[1] + 1
    assert draw_board(board, board.whole, 2).pixels.shape == (2 * size[1], 2 * size[0])


def test_memory_that_nothing_set_is_given_no_value():
    trace = tv.trace(clamped, 1, 8, (np.zeros(8), np.ones(8)), unset=["a"])
    board = origins(trace, "out", 3)
    frame = draw_board(board, board.whole)
    assert ", spoiled by garbage." in wording.headline(board.scene)
    assert [item.text for texts in frame.texts for item in texts.items].count("?") == 2
    assert_legend_has_every_color(frame)
    onward = board_of(trace, destinations_of(result_of(trace), "a", (3,)))
    assert wording.headline(onward.scene).startswith("`a[3]` starts as garbage.")


def test_an_input_that_serves_as_an_index_is_not_called_lost():
    trace = fixed("histogram")
    board = board_of(trace, destinations_of(result_of(trace), "values", (3,)))
    assert wording.headline(board.scene).endswith("A use as an index or in a condition is not followed.")
    assert not ALARMS & set(np.unique(draw_board(board, board.whole).pixels).tolist())
