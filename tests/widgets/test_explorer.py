import gc
import sys
import threading
import weakref
from types import SimpleNamespace

import numpy as np
import pytest
from numba import cuda

import threadviz as tv


def walk(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from walk(child)


def find(explorer, css_class):
    return next(widget for widget in walk(explorer) if css_class in widget._dom_classes)


def text(explorer, css_class):
    return " ".join(
        w.value
        for w in walk(find(explorer, css_class))
        if type(w).__name__ == "HTML" and "tv-style" not in w._dom_classes
    )


def open_widgets():
    from ipywidgets import Widget

    gc.collect()
    return sum(Widget in type(item).__mro__ and item.comm is not None for item in gc.get_objects())


def test_the_gallery_opens_and_python_drives_it(explore):
    explorer = explore()
    assert explorer.problem is tv.examples["index-1d"]
    explorer.problem = "border-fill"
    assert (explorer.grid, explorer.block, explorer.array) == ((1, 2, 1), (16, 16, 1), "m")
    assert "251" in text(explorer, "tv-verdict")
    assert "fill[(1, 2), (16, 16)]" in text(explorer, "tv-launch-code")
    explorer.problem = tv.examples["border-fill"].variants["fixed"]
    explorer.sizes = {"rows": 40}
    explorer.color = "warp"
    assert explorer.trace.ok
    shown = [find(explorer, name).value for name in ("tv-size-rows", "tv-grid-y", "tv-color", "tv-variants")]
    assert shown == [40, 3, "warp", 1]


def test_sliders_and_boxes_drive_the_run(explore):
    explorer = explore(tv.examples["index-1d"])
    slider, box = find(explorer, "tv-grid-x"), find(explorer, "tv-grid-x-box")
    slider.value = 2
    assert (explorer.trace.grid, box.value) == ((2, 1, 1), 2)
    box.value = 500
    assert (explorer.trace.grid, slider.value) == ((500, 1, 1), 500)
    slider.value = 400
    assert slider.max == 500
    box.value = 0
    assert explorer.trace is None
    assert "at least 1" in text(explorer, "tv-verdict")
    assert "tv-stale" in find(explorer, "tv-map")._dom_classes
    slider.value = 3
    assert explorer.error is None
    assert "tv-stale" not in find(explorer, "tv-map")._dom_classes


def test_the_old_picture_is_marked_while_a_slow_run_is_under_way(explore):
    explorer, during, slow = explore(tv.examples["index-1d"]), [], threading.Event()
    explorer._state.subscribe(lambda event: event == "slow" and slow.set())

    def arguments():
        assert slow.wait(60)
        during.append("tv-busy" in find(explorer, "tv-map")._dom_classes)
        return (np.zeros(4, np.int32),)

    explorer.problem = tv.Problem(explorer.problem.kernel, 1, 4, arguments)
    assert during == [True]
    assert "tv-busy" not in find(explorer, "tv-map")._dom_classes


def test_a_kernel_takes_the_keywords_of_trace(explore):
    number = tv.examples["index-1d"].kernel
    explorer = explore(number, 1, 4, (np.zeros(4, np.int32),), expect={"out": np.ones(4, np.int32)}, backend="cpu")
    assert [finding.kind for finding in explorer.trace.findings] == ["wrong-value"]
    assert "CPU" in text(explorer, "tv-backend")


def test_each_of_several_traces_can_be_picked(explore):
    problem = tv.examples["index-1d"]
    explorer = explore([problem.trace(grid=1), problem.trace(grid=2)])
    find(explorer, "tv-kernel").value = 1
    assert explorer.trace.grid == (2, 1, 1)


def test_a_broken_kernel_is_a_message_with_its_line_marked(explore):
    def broken(out):
        out[cuda.grid(1)] = nowhere  # noqa: F821

    explorer = explore([tv.Problem(broken, 1, 1, (np.zeros(1),)), tv.examples["index-1d"]])
    assert explorer.trace is None
    assert "nowhere" in explorer.error
    assert list(find(explorer, "tv-editor").shown["marks"].values()) == ["tv-error"]
    find(explorer, "tv-kernel").value = 1
    assert explorer.trace.ok


def test_a_kernel_with_no_arrays_shows_the_launch_and_what_it_printed(explore):
    def hello():
        print("<b>hello", cuda.grid(1))

    explorer = explore(hello, 2, 2, ())
    assert (explorer.array, explorer.trace.threads) == (None, 4)
    assert "4 threads" in text(explorer, "tv-launch-map")
    assert "idle" not in text(explorer, "tv-launch-map")
    assert text(explorer, "tv-output").count("&lt;b&gt;hello") == 4
    explorer.selection = {"block": 1, "thread": 0}
    assert text(explorer, "tv-output").count("hello") == text(explorer, "tv-output").count("hello 2") == 1


def test_a_view_is_built_when_opened_and_rests_when_closed(explore):
    explorer = explore(tv.examples["index-1d"])
    assert not any("tv-launch-map" in widget._dom_classes for widget in walk(explorer))
    find(explorer, "tv-tab-threads").click()
    find(explorer, "tv-tab-array").click()
    explorer.grid = 1
    assert "24 threads" in text(explorer, "tv-launch-map")
    find(explorer, "tv-tab-threads").click()
    assert "8 threads" in text(explorer, "tv-launch-map")


@pytest.mark.parametrize(("grid", "block", "fixed"), [(2, 8, (3, 8)), (8, 2000, (2000, 8))])
def test_a_checked_fix_is_a_button(explore, grid, block, fixed):
    explorer = explore(tv.examples["index-1d"], grid, block)
    assert "tv-hidden" in find(explorer, "tv-fix")._dom_classes
    find(explorer, "tv-ask").click()
    find(explorer, "tv-fix").click()
    assert (explorer.grid.x, explorer.block.x, explorer.trace.ok) == (*fixed, True)


def test_colour_by_read_count(explore):
    explorer = explore(tv.examples["tiled-matmul"])
    explorer.array = "a"
    explorer.color = "read count"
    assert "reads per element: 3" in text(explorer, "tv-array-map")


def test_views_alone_say_why_a_launch_did_not_run(explore):
    from threadviz import widgets

    refused = tv.Problem(tv.examples["index-1d"].kernel, 1, 2000, (np.zeros(4, np.int32),))
    for made in (widgets.ArrayView, widgets.ThreadView, widgets.PictureView):
        view = made(refused)
        assert "at most 1024" in text(view, "tv")
        view.close()
        with pytest.raises(tv.ThreadvizError, match="Trace or a Problem"):
            made(3)


@pytest.mark.parametrize(
    ("name", "value"), [("array", "q"), ("color", "pink"), ("sizes", {"q": 1}), ("sizes", 3), ("problem", "q")]
)
def test_a_bad_setting_is_refused_and_changes_nothing(explore, name, value):
    explorer = explore(tv.examples["index-1d"])
    before, trace = getattr(explorer, name), explorer.trace
    with pytest.raises(tv.ThreadvizError):
        setattr(explorer, name, value)
    assert getattr(explorer, name) == before
    assert explorer.trace is trace


@pytest.mark.parametrize(("args", "cause"), [(([],), "nothing"), (([3],), "int"), ((len, 1), "needs a launch")])
def test_bad_calls_name_the_cause(explore, args, cause):
    with pytest.raises(tv.ThreadvizError, match=cause):
        explore(*args)


def test_show_goes_to_the_fault(explore):
    explorer = explore(tv.examples["short-copy"].variants["fixed"])
    explorer.grid = (43, 42)
    rows = [row for row in find(explorer, "tv-findings").children if row.children[0].value]
    rows[0].children[1].click()
    view = find(explorer, "tv-map").frame.view
    assert view.scale > 20
    assert view.center[1] > 660


def test_a_thousand_moves_leave_widgets_and_memory_flat(explore):
    explorer = explore(tv.examples["index-1d"])
    slider, first = find(explorer, "tv-grid-x"), weakref.ref(explorer.trace)

    def moved(times):
        for move in range(times):
            slider.value = 1 + move % 5
        sys._clear_type_cache()  # Python keeps thousands of attribute names there
        return open_widgets(), sys.getallocatedblocks()

    (widgets, blocks), (widgets_after, blocks_after) = moved(50), moved(1000)
    assert widgets_after == widgets
    assert blocks_after - blocks < 500  # under one object for every other move
    assert first() is None


def test_selecting_and_changing_kernels_leaks_nothing(explore):
    before = open_widgets()
    explorer = explore()
    find(explorer, "tv-tab-threads").click()
    count, first = open_widgets(), weakref.ref(explorer.trace)
    for thread in range(8):
        explorer.selection = {"thread": thread}
        explorer.grid = 1 + thread % 3
    explorer.problem = "border-fill"
    explorer.problem = "index-1d"
    assert open_widgets() == count
    assert first() is None
    explorer.close()
    assert open_widgets() == before


def test_two_explorers_do_not_disturb_each_other(explore):
    one, other = explore(), explore()
    one.grid, one.color, one.sizes = 1, "value", {"n": 5}
    one.selection = {"thread": 0}
    assert other.selection is None
    assert (other.grid, other.color, other.sizes, other.trace.ok) == ((3, 1, 1), "block", {"n": 20}, True)


def test_colabs_widget_manager_is_turned_on(explore, monkeypatch):
    calls = []
    monkeypatch.setitem(sys.modules, "google.colab", SimpleNamespace())
    output = SimpleNamespace(enable_custom_widget_manager=lambda: calls.append("on"))
    monkeypatch.setitem(sys.modules, "google.colab.output", output)
    explore(tv.examples["index-1d"])
    assert "on" in calls
