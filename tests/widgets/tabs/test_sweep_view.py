import pytest
from widget_tree import find, text

import threadviz as tv


def swept(explorer, vary, low, high):
    find(explorer, "tv-tab-sweep").click()
    view = find(explorer, "tv-sweep")
    first, second = (row.children[0] for row in find(view, "tv-sweep-controls").children[:2])
    first.value, second.value = vary, ""
    find(view, "tv-from").value, find(view, "tv-to").value = low, high
    find(view, "tv-primary").click()
    return view


def is_out_of_date(view):
    said = text(view, "tv-sentence")
    assert ("Out of date" in said) == ("tv-stale" in find(view, "tv-map")._dom_classes)
    return "Out of date" in said and "tv-ok" not in find(view, "tv-sentence").value


@pytest.mark.parametrize(("name", "value"), [("block", (4, 2)), ("grid", 1), ("sizes", {"cols": 9})])
def test_a_change_of_what_was_held_marks_the_result_until_it_is_undone(explore, name, value):
    explorer = explore(tv.examples["border-fill"].variants["fixed"])
    view, before = swept(explorer, "rows", 15, 18), getattr(explorer, name)
    explorer.sizes = {"rows": 30}
    assert not is_out_of_date(view)
    setattr(explorer, name, value)
    assert is_out_of_date(view)
    setattr(explorer, name, {"cols": 7} if name == "sizes" else before)
    assert "No faults found in 4 cases" in text(view, "tv-sentence")
    assert not is_out_of_date(view)


@pytest.mark.parametrize(("vary", "low", "high"), [("n", 1, 30), ("block", 0, 9), ("grid", 1, 3)])
@pytest.mark.parametrize("launch", [(None, None), (2, 5)])
def test_opening_a_case_leaves_the_result_standing(explore, vary, low, high, launch):
    explorer = explore(tv.examples["grid-rounded-down"], *launch)
    view = swept(explorer, vary, low, high)
    find(view, "tv-smallest").click()
    assert "cases failed" in text(view, "tv-sentence")
    assert not is_out_of_date(view)


def test_a_change_on_another_tab_is_marked_on_return_and_a_new_sweep_is_fresh(explore):
    explorer = explore(tv.examples["index-1d"], block=4)
    view = swept(explorer, "n", 1, 4)
    find(explorer, "tv-tab-array").click()
    explorer.block = None
    find(explorer, "tv-tab-sweep").click()
    assert "ran with block = 4, and the sliders have block = 8" in text(view, "tv-sentence")
    find(view, "tv-primary").click()
    assert not is_out_of_date(view)
