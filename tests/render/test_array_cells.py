import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.api.unwrapping import result_of
from threadviz.render import palette
from threadviz.render.array_cells import ArrayCells
from threadviz.render.coloring import COLORS
from threadviz.render.frame import draw
from threadviz.render.viewport import Viewport

ALARMS = {tones[severity] for tones in (palette.STRONG, palette.WASH) for severity in ("error", "warning")}


def scatter(out, where):
    i = cuda.grid(1)
    if i < where.size:
        out[where[i]] = i


def scattered(size, where, **options):
    args = np.zeros(size, np.int32), np.array(where, np.int64)
    return tv.trace(scatter, -(-len(where) // 4), 4, args, **options)


def cells_of(trace, name="out", **options):
    result = result_of(trace)
    return ArrayCells(result, result.arrays[name], **options)


def whole(cells):
    return draw(cells, Viewport.fit(cells.sheet.bounds, 600, 520))


def legend(cells):
    return [key.label for key in whole(cells).legend]


def hover(cells, *index):
    return "\n".join(cells.describe(*cells.cell_of(index)))


@pytest.mark.parametrize(
    ("color", "labels"),
    [
        ("block", "1 0 3 2 1 0"),
        ("thread", "1 0 3 2 1 0"),
        ("warp", "0 0 0 0 0 0"),
        ("global", "5 4 3 2 1 0"),
        ("count", "1 1 1 1 1 1"),
        ("value", "5 4 3 2 1 0"),
    ],
)
def test_labels_come_from_the_run(color, labels):
    frame = whole(cells_of(scattered(6, [5, 4, 3, 2, 1, 0]), color=color))
    assert [label.text.split()[-1] for label in frame.labels.items] == labels.split()


def test_a_cell_has_its_blocks_colour_and_hover_names_both():
    cells = cells_of(scattered(6, [5, 4, 3, 2, 1, 0]))
    frame = whole(cells)
    colors = {key.label: key.colors for key in frame.legend}
    painted = [frame.pixels[int(label.y), int(label.x)] for label in frame.labels.items]
    assert painted == [*colors["block 1"] * 2, *colors["block 0"] * 4]
    assert hover(cells, 0) == "out[0] = 5\nWritten once by thread 1 of block 1: warp 0, global ID 5"


def test_the_border_story_shows_its_three_faults():
    cells = cells_of(tv.examples["border-fill"].trace(), "m")
    assert [(style.label, style.severity) for style in cells.styles] == [
        ("race: same value (96)", "warning"),
        ("race: order decides (16)", "error"),
        ("outside the array (251 stores)", "error"),
    ]
    assert len({style.pattern for style in cells.styles}) == 3
    assert cells.cell_of((119,)) == (0, 17)
    assert hover(cells, 119).startswith("m[119] is outside the array")


def test_a_counter_shows_its_value_and_is_not_credited_to_one_thread():
    cells = cells_of(tv.examples["thread-census"].trace(), "count")
    frame = whole(cells)
    assert cells.title == "`count`: 1 element, whose value is 1,024,000"
    assert [item.text for item in frame.split_labels[0].items] == ["thread 0", "others"]
    assert not ALARMS & set(np.unique(frame.pixels))


def test_a_short_copy_marks_what_stays_behind():
    cells = cells_of(tv.examples["short-copy"].trace(), "c")
    assert "not copied back (355,008)" in legend(cells)
    assert "copy" in hover(cells, 118_336)
    assert "copy" not in hover(cells, 118_335)


@pytest.mark.parametrize("allow", [(), ("race",)])
def test_a_raced_value_is_in_doubt_even_if_the_race_is_allowed(allow):
    cells = cells_of(scattered(2, [0, 0, 1], allow=allow), color="value")
    assert [label.text.endswith("?") for label in whole(cells).labels.items] == [True, False]
    assert "may depend on the schedule" in hover(cells, 0)


def test_holes_alarm_only_where_the_findings_do():
    warned, allowed = (cells_of(scattered(6, [0, 1], allow=allow)) for allow in ((), ("unwritten",)))
    assert "never written (4)" in legend(warned)
    assert "never written (4)" in legend(allowed)
    assert ALARMS & set(np.unique(whole(warned).pixels))
    assert not ALARMS & set(np.unique(whole(allowed).pixels))


def test_wrong_values_show_with_what_was_expected():
    cells = cells_of(scattered(4, [0, 1, 2], expect={"out": np.array([0, 7, 2, 3])}))
    assert {"wrong value (1)", "wrong value, never written (1)"} <= set(legend(cells))
    assert "expected 7" in hover(cells, 1)


def test_an_input_shows_its_reads_and_has_no_holes():
    cells = cells_of(scattered(2, [0, 1]), "where")
    assert (cells.show, cells.styles) == ("reads", ())
    assert "Read once by thread 1 of block 0" in hover(cells, 1)


def test_a_far_store_is_drawn_near_and_says_so():
    cells = cells_of(scattered(4, [0, 1, 2, 3, 2**40]))
    assert cells.sheet.bounds.height <= 3
    assert "further out" in hover(cells, 2**40)
    assert "Far stores are drawn closer." in legend(cells)


@pytest.mark.parametrize("color", COLORS)
def test_an_empty_array_says_so_and_still_shows_its_strays(color):
    assert {"`out` has no elements.", "outside the array (2 stores)"} <= set(
        legend(cells_of(scattered(0, [0, 1]), color=color))
    )


def test_an_array_with_no_axes_is_one_cell():
    def first(out, single):
        out[0] = 1

    trace = tv.trace(first, 1, 1, (np.zeros(1), np.array(2.5)))
    cells = cells_of(trace, "single", color="value")
    assert [label.text for label in whole(cells).labels.items] == ["2.5"]
    assert hover(cells).startswith("single[()] = 2.5")


def test_blocks_too_small_to_see_are_grouped():
    trace = tv.examples["short-copy"].variants["fixed"].trace(block=(2, 2))
    assert any(label.startswith("groups of") for label in legend(cells_of(trace, "c")))


def test_a_flat_array_wraps_where_a_2d_launch_does():
    fill = tv.examples["border-fill"].variants["fixed"].kernel
    trace = tv.trace(fill, (2, 2), (4, 4), (np.zeros(35, np.int32), 5, 7))
    assert cells_of(trace, "m").sheet.columns == 7
    assert cells_of(trace, "m", width=5).sheet.columns == 5


def test_shared_memory_read_too_early_is_marked():
    def early(out):
        tile = cuda.shared.array(4, np.int32)
        out[cuda.threadIdx.x] = tile[cuda.threadIdx.x]

    assert "read before written (3 in this block)" in legend(cells_of(tv.trace(early, 1, 3, (np.zeros(3),)), "tile"))
