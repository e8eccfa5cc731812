"""The Flow tab, as a user clicks through it."""

from dataclasses import replace

import numpy as np
import pytest
from numba import cuda
from widget_tree import everything, find, text

import threadviz as tv
from threadviz.model.errors import LimitError

DROPPED = tv.examples["dropped-term"]


def fixed(slug):
    return tv.examples[slug].variants["fixed"]


def is_open(explorer, tab):
    return "tv-open" in find(explorer, f"tv-tab-{tab}")._dom_classes


def flow_of(explorer):
    find(explorer, "tv-tab-flow").click()
    return find(explorer, "tv-flow")


def click(view, role, array, index):
    """Click an element in the browser: an "input" or a "result"."""
    placed = next(each for each in view.map.board.layout.placed if each.panel.stage[2:] == (role, array))
    find(view, "tv-probe")._handle_custom_msg({"click": list(placed.box_of(index).middle)}, [])


def press_show(explorer):
    next(part for part in everything(explorer) if getattr(part, "description", "") == "Show").click()


def test_it_opens_on_an_output_with_the_sum_written_out(explore):
    view = flow_of(explore(fixed("stencil-halo")))
    assert text(view, "tv-title") == "out[8] ends as 24. It comes from a[7], a[8] and a[9]."
    assert text(view, "tv-formula") == "out[8] = a[7] + a[8] + a[9]"
    assert len(view.map.frame.arrows) == 6


def test_a_click_on_a_result_or_an_input_follows_it_and_selects_it(explore):
    explorer = explore(fixed("stencil-halo"))
    view = flow_of(explorer)
    click(view, "result", "out", (0,))
    assert text(view, "tv-title") == "out[0] ends as 1. It comes from a[0] and a[1]."
    click(view, "input", "a", (15,))
    assert text(view, "tv-title") == "a[15] starts as 15. It goes into out[14], out[15] and out[16]."
    find(view, "tv-probe")._handle_custom_msg({"key": "ArrowRight"}, [])
    assert explorer.selection == {"array": "a", "index": (16,)}
    explorer.sizes = {"n": 17}
    assert text(view, "tv-title") == "a[16] starts as 16. It goes into out[15] and out[16]."


def test_a_halo_that_nobody_loads_is_marked_in_its_tile(explore):
    view = flow_of(explore(tv.examples["stencil-halo"]))
    ((tile,),) = view.map.scene.panels.between
    assert np.flatnonzero(tile.flags).tolist() == [0, 9]
    assert "read while unset" in text(view, "tv-legend")


def add_first_half(a):
    i = cuda.grid(1)
    a[i + 4] += a[i]


def test_an_array_that_is_read_and_stored_to_is_followed_either_way(explore):
    view = flow_of(explore(add_first_half, 1, 4, (np.arange(8),), allow=["unwritten"]))
    click(view, "input", "a", (1,))
    assert text(view, "tv-title") == "a[1] starts as 1. It goes into a[5]."
    switch = find(view, "tv-direction")
    assert "tv-hidden" not in switch._dom_classes
    switch.value = "origins"
    assert text(view, "tv-title") == "a[1] ends as 1. No thread stores to it, so that is its starting value."


def test_a_wrong_value_opens_it_on_the_first_wrong_element(explore):
    explorer = explore(tv.examples["tiled-transpose"])
    assert is_open(explorer, "array")
    press_show(explorer)
    assert is_open(explorer, "flow")
    assert text(find(explorer, "tv-flow"), "tv-title") == "out[0, 4] ends as 4, not 48. It comes from a[0, 4]."


def test_a_lost_value_opens_it_where_the_input_is_dropped(explore):
    explorer = explore(replace(DROPPED, name="Mine"))
    press_show(explorer)
    assert is_open(explorer, "flow")
    assert "it gets as far as partial[2] (line 19, after barrier 2)" in text(find(explorer, "tv-flow"), "tv-title")


@pytest.mark.parametrize("language", ["python", "c"])
def test_the_story_opens_on_it_and_the_next_does_not(explore, language):
    explorer = explore()
    find(explorer, "tv-languages").value = language
    explorer.problem = "dropped-term"
    assert is_open(explorer, "flow")
    view = find(explorer, "tv-flow")
    assert text(view, "tv-title").endswith("4 elements of values never arrive.")
    assert "dropped here" in text(view, "tv-legend")
    explorer.problem = "fixed"
    assert text(view, "tv-title").endswith("It comes from 12 elements of values.")
    explorer.problem = "scan"
    assert is_open(explorer, "array")


def test_a_question_past_the_limit_says_so_over_the_arrays(explore, monkeypatch):
    def refuse(*_):
        raise LimitError("That takes 9 steps, and the limit is 8.")

    monkeypatch.setattr("threadviz.widgets.state.flow_question.origins_of", refuse)
    view = flow_of(explore(fixed("stencil-halo")))
    assert text(view, "tv-formula") == "That takes 9 steps, and the limit is 8."
    click(view, "input", "a", (0,))
    assert text(view, "tv-title") == "a[0] starts as 0. It goes into out[0] and out[1]."


def test_a_launch_that_is_refused_leaves_the_picture_marked_as_stale(explore):
    explorer = explore(DROPPED)
    explorer.block = 2000
    assert "tv-stale" in find(explorer, "tv-flow").map._dom_classes
    explorer.block = None
    assert not {"tv-stale", "tv-busy"} & set(find(explorer, "tv-flow").map._dom_classes)


def test_a_kernel_that_reads_nothing_has_no_flow(explore):
    assert "tv-hidden" in find(explore(tv.examples["border-fill"]), "tv-tab-flow")._dom_classes


@pytest.mark.parametrize("slug", tv.examples)
def test_every_entry_that_offers_it_has_a_picture_both_ways(explore, slug):
    explorer = explore(tv.examples[slug])
    if "tv-hidden" in find(explorer, "tv-tab-flow")._dom_classes:
        assert is_open(explorer, "array")
        return
    view = flow_of(explorer)
    assert "ends as" in text(view, "tv-title")
    for panel in view.map.scene.panels.inputs[:1]:
        explorer.selection = {"array": panel.stage.array, "index": 0}
        find(view, "tv-direction").value = "destinations"
        assert "starts as" in text(view, "tv-title")
