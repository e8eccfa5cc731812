"""The views of time, schedules, edits and sweeps: alone, and as tabs of an explorer."""

import re
import threading
import time

import numpy as np
import pytest
from numba import cuda
from widget_tree import everything, find, press_in_editor, text

import threadviz as tv

pytest.importorskip("bqplot")

import ipywidgets

from threadviz.gallery.twins import c_twin
from threadviz.widgets import EditView, ScheduleView, SweepView, TimeView
from threadviz.widgets.sweep_explorer import SweepMap, sweep_bundle
from threadviz.widgets.text import comparison_panel

EVIL = "<img src=x onerror=alert(1)>"
PLAIN, ATOMIC = "counts[values[i]] += 1", "cuda.atomic.add(counts, values[i], 1)"
WIDGET = "application/vnd.jupyter.widget-view+json"


@pytest.fixture
def closing():
    made = []
    yield lambda widget: made.append(widget) or widget
    for widget in made:
        widget.close()


def tab(explorer, name):
    find(explorer, f"tv-tab-{name}").click()
    return find(explorer, f"tv-{name}")


def table(view):
    rows = re.findall("<tr>(.*?)</tr>", find(view, "tv-outcomes").value)[1:]
    return [re.findall("<td[^>]*>(.*?)</td>", row) for row in rows]


def live_widgets():
    module = ipywidgets.widgets.widget
    return len(module._instances if hasattr(module, "_instances") else module.Widget.widgets)


def test_time_steps_by_each_unit(closing):
    view = closing(TimeView(tv.examples["tree-reduction"].variants["fixed"], by="barrier"))
    view.step = 2
    assert "Block 0: after barrier 2. 4 of 16 threads read and write partial." in text(view, "tv-caption")
    assert "partial[t + step]" in re.sub(
        "<[^>]*>", "", find(view, "tv-code").value.split("tv-now")[1].split("</div>")[0]
    )
    find(view, "tv-step-by").value = "block"
    view.step = 3
    assert "Block 3, one of 4" in text(view, "tv-caption")
    assert find(find(view, "tv-shared"), "tv-map").cells.describe(0, 0)[0] == "partial[0] = 888"
    with pytest.raises(tv.ThreadvizError, match="0 to 3"):
        view.step = 4
    with pytest.raises(tv.ThreadvizError, match="'loop trip'"):
        TimeView(tv.examples["grid-stride"], by="second")


def test_time_says_what_it_leaves_out(explore, monkeypatch):
    explorer = explore(tv.examples["grid-stride"])
    view = tab(explorer, "time")
    assert text(view, "tv-caption").startswith("All blocks")
    monkeypatch.setattr(tv.limits, "log_length", 100)
    explorer.sizes = {"n": 73}
    assert text(view, "tv-caption").startswith("Block 0")
    assert "so one is shown" in text(view, "tv-notes")
    explorer.sizes = {"n": 400}
    assert "only that many were kept" in text(view, "tv-notes")
    explorer.block = 2000
    assert "There are no steps" in text(view, "tv-notes")


def test_512_plain_additions_can_give_1_and_a_seed_repeats(closing):
    def count(c):
        c[0] += 1

    traced = tv.trace(count, 2, 256, (np.zeros(1, np.int32),))
    view, twin = closing(ScheduleView(traced, seed=3)), closing(ScheduleView(traced, seed=3))
    assert table(view)[:4] == [["512"], ["16"], ["16"], ["1"]]
    assert table(view) == table(twin)
    assert re.search(r"c\[0\] ends as 1, .*16 or 512", text(view, "tv-answer"))
    seen = set()
    for seed in range(8):
        find(view, "tv-seed").value = seed
        seen.add(table(view)[4][0])
    assert len(seen) > 1


def test_schedules_that_agree_do_not_clear_a_race(explore):
    explorer = explore(tv.examples["border-fill"])
    view = tab(explorer, "schedules")
    maps = find(view, "tv-schedule-maps").children
    assert [np.count_nonzero(part.cells.flags) for part in maps] == [16] * 5
    explorer.block, explorer.grid = (4, 4, 2), (1, 1)  # z is ignored, so two threads store each value
    assert "still has a race" in text(view, "tv-answer")


def compared(view):
    """The words of the comparison, once it is up to date."""
    deadline = time.monotonic() + 60
    while "tv-busy" in find(view, "tv-comparison")._dom_classes or "Still" in text(view, "tv-comparison-table"):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return text(view, "tv-comparison-table")


def test_a_slider_does_not_wait_for_the_comparison_and_a_stale_one_is_never_shown(explore, monkeypatch):
    began, go_on, count = threading.Event(), threading.Event(), comparison_panel.counted
    monkeypatch.setattr(comparison_panel, "counted", lambda run: began.set() or (go_on.wait(60) and count(run)))
    explorer = explore(tv.examples["index-1d"])
    view = tab(explorer, "edit")
    view.text = view.text.replace("] = i", "] = i + (i == 3)")
    find(view, "tv-compare").value = True
    assert began.wait(60)
    explorer.block, explorer.grid = 32, 1
    go_on.set()
    assert "out[3] is 4, against 3" in compared(view)
    assert "1 block of 32" in compared(view)


def test_an_edit_runs_and_is_compared_with_the_original(closing):
    view = closing(EditView(tv.examples["histogram"]))
    view.text = view.text.replace(PLAIN, ATOMIC)
    find(view, "tv-compare").value = True
    assert view.trace.ok
    assert "before: The update of counts[values[i]] on line 12 is not atomic" in compared(view)
    assert "no faults found" in compared(view)
    find(view, "tv-compared").value = "sources"
    assert PLAIN in text(find(view, "tv-text-before"), "tv-code")
    find(view, "tv-compared").value = "maps"
    labels = [[style.label for style in find(view, f"tv-map-{side}").cells.styles] for side in ("before", "after")]
    assert [any(label.startswith("race") for label in side) for side in labels] == [True, False]


@pytest.mark.parametrize(
    ("language", "right", "wrong"),
    [("python", "size:", "size"), ("python", "values[i]", "valeus[i]"), ("c", "+= 1;", "+= 1")],
)
def test_an_error_shows_at_its_line_and_keeps_the_text(closing, language, right, wrong):
    if language == "c":
        pytest.importorskip("clang")
    view = closing(EditView(c_twin(tv.examples["histogram"]) if language == "c" else tv.examples["histogram"]))
    view.text = broken = view.text.replace(right, wrong, 1)
    editor = find(view, "tv-editor")
    assert wrong in broken.split("\n")[editor.shown["error"]["line"] - editor.texts["first"]]
    assert (view.text, view.trace) == (broken, None)
    assert "tv-stale" in find(view, "tv-map-after")._dom_classes


def test_no_edit_is_lost(explore):
    explorer = explore()
    explorer.problem = "histogram"
    view = tab(explorer, "edit")
    editor, original = find(view, "tv-editor"), view.text
    view.text = ran = original.replace(PLAIN, ATOMIC)
    editor.draft = {**editor.draft, "text": (typed := f"{ran}  # not run yet")}
    explorer.problem = "fixed"
    assert "histogram_atomic" in editor.draft["text"]
    tab(explorer, "array")
    explorer.problem = "index-1d"
    explorer.problem = "histogram"
    tab(explorer, "edit")
    assert (editor.draft["text"], explorer.trace.ok) == (typed, True)
    press_in_editor(editor, "swap")
    assert (editor.draft["text"], explorer.trace.ok) == (original, False)
    press_in_editor(editor, "swap")
    assert (editor.draft["text"], explorer.trace.ok) == (typed, True)


def test_a_sweep_opens_its_smallest_failure_and_forgets_another_kernels(explore):
    explorer = explore(tv.examples["grid-rounded-down"])
    view = tab(explorer, "sweep")
    find(view, "tv-from").value, find(view, "tv-to").value = 16, 24
    find(view, "tv-primary").click()
    find(view, "tv-smallest").click()
    assert "7 of 9 cases failed" in text(view, "tv-sentence")
    assert (explorer.sizes, explorer.trace.ok) == ({"n": 17}, False)
    assert "tv-hidden" not in find(view, "tv-case")._dom_classes
    explorer.sizes = {"n": 40}
    assert "tv-hidden" in find(view, "tv-case")._dom_classes
    explorer.problem = "fixed"
    assert find(view, "tv-map").cells is None
    find(view, "tv-primary").click()
    assert "No faults found in 9 cases" in text(view, "tv-sentence")


def test_a_sweep_keeps_the_launch_that_the_sliders_set(explore):
    explorer = explore(tv.examples["grid-rounded-down"])
    view = tab(explorer, "sweep")
    find(view, "tv-from").value, find(view, "tv-to").value = 16, 24
    explorer.grid = 3
    find(view, "tv-primary").click()
    assert "grid = 3" in text(view, "tv-plan")
    assert "No faults found" in text(view, "tv-sentence")


@pytest.mark.parametrize(("high", "said"), [(0, "has no values"), (10**15, "sweep_cases")])
def test_a_sweep_that_cannot_run_says_why(closing, high, said):
    view = closing(SweepView(tv.examples["grid-rounded-down"]))
    find(view, "tv-to").value = high
    assert said in text(view, "tv-notes")
    assert find(view, "tv-primary").disabled


def test_the_map_of_a_finished_sweep_opens_an_explorer(closing, monkeypatch):
    swept = tv.sweep(tv.examples["grid-rounded-down"], n=range(8, 12), block=[2, 8])._verdicts
    view = closing(SweepMap(swept))
    find(view, "tv-smallest").click()
    explorer = find(view, "tv-explorer")
    assert (explorer.sizes, explorer.block.x, explorer.trace.ok) == ({"n": 9}, 2, False)
    monkeypatch.setenv("THREADVIZ_STATIC", "1")
    assert set(sweep_bundle(swept)[0]) == {"text/plain", "image/png"}
    assert WIDGET not in closing(TimeView(tv.examples["grid-stride"]))._repr_mimebundle_()[0]


def test_a_sweep_shows_its_widget_only_in_a_notebook(closing, monkeypatch):
    swept = tv.sweep(tv.examples["grid-rounded-down"], n=[8, 9])
    assert swept._repr_mimebundle_() == {"text/plain": repr(swept)}
    monkeypatch.setattr("threadviz.sweeps.in_notebook", lambda: True)
    model = f"IPY_MODEL_{swept._repr_mimebundle_()[0][WIDGET]['model_id']}"
    view = closing(ipywidgets.widget_serialization["from_json"](model, None))
    assert "1 of 2 cases failed" in text(view, "tv-sentence")


def test_a_sweep_view_that_stands_alone_opens_an_explorer(closing):
    view = closing(SweepView(tv.examples["grid-rounded-down"]))
    find(view, "tv-from").value, find(view, "tv-to").value = 8, 9
    find(view, "tv-primary").click()
    find(view, "tv-smallest").click()
    assert find(view, "tv-explorer").sizes == {"n": 9}


@pytest.mark.parametrize("name", ["time", "schedules", "edit", "sweep"])
def test_sliders_make_no_widgets_and_closing_leaves_none(name):
    before = live_widgets()
    explorer = tv.explore(tv.examples["border-fill"])
    tab(explorer, name)
    explorer.sizes = {"rows": 18}
    settled = live_widgets()
    for rows in range(19, 25):
        explorer.sizes = {"rows": rows}
    assert live_widgets() == settled
    explorer.close()
    assert live_widgets() == before


def test_the_users_text_stays_text(explore):
    def fill(out):
        out[cuda.threadIdx.x // 2] = cuda.threadIdx.x  # <img src=x onerror=alert(1)>

    explorer = explore(fill, 1, 4, lambda **sizes: (np.zeros(sizes[EVIL], np.int32),), sizes={EVIL: 2}, name=EVIL)
    for name in ("time", "sweep", "edit"):
        view = tab(explorer, name)
        if name == "sweep":
            find(view, "tv-to").value = 3
            find(view, "tv-primary").click()
    find(view, "tv-compare").value = True
    view.text = f"raise ValueError({EVIL!r})"
    pages = "".join(part.value for part in everything(explorer) if isinstance(part, ipywidgets.HTML))
    assert "<img src=x" not in pages
    assert EVIL in compared(view)
