"""An explorer's widgets are changed on one thread, whoever asks, and that thread ends with the explorer."""

import asyncio
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import pytest
from widget_tree import everything, find, text

import threadviz as tv
from threadviz.backends import progress

INDEX = tv.examples["index-1d"]


def until(ready):
    deadline = time.monotonic() + 60
    while not ready():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def shown(explorer, css_class):
    return "tv-hidden" not in find(explorer, css_class)._dom_classes


def under_a_loop(work):
    """Do `work` as a notebook's callback is done."""

    async def loop():
        work()

    asyncio.run(loop())


def move(explorer, css_class, value):
    find(explorer, css_class).set_state({"value": value})


def endless_at_five(begun=None):
    """A problem whose run, for the size 5, goes on until it is stopped."""

    def arguments(n):
        if begun is not None:
            begun.append(n)
        while n == 5:
            progress.report(0.5)
            time.sleep(0.005)
        return INDEX.args(n)

    return replace(INDEX, args=arguments)


@pytest.fixture
def sent(monkeypatch):
    """The thread, the widget and the content of each change that is sent to the browser."""
    widgets = pytest.importorskip("ipywidgets")
    log = []

    def note(widget, message, buffers=None):
        if message["method"] != "echo_update":  # by which ipywidgets repeats what the browser has said
            log.append((threading.current_thread(), widget, message))

    monkeypatch.setattr(widgets.Widget, "_send", note)
    return log


@pytest.fixture
def in_notebook(monkeypatch):
    pytest.importorskip("bqplot")
    monkeypatch.setattr("threadviz.widgets.controls.fix_button.in_notebook", lambda: True)


def test_every_change_is_made_on_one_thread(explore, sent, in_notebook):
    explorer = explore([endless_at_five(), tv.examples["histogram"]])
    overlay, plot = find(explorer, "tv-probe"), find(explorer, "tv-map")._plot
    sent.clear()

    def in_the_browser():
        move(explorer, "tv-size-n", 5)
        until(lambda: shown(explorer, "tv-progress") and "tv-busy" in find(explorer, "tv-map")._dom_classes)
        overlay.set_state({"pointer": [260.0, 156.0]})
        assert overlay.tip["lines"]  # the pointer is answered while the run goes on
        find(explorer, "tv-zoom-in").click()
        find(explorer, "tv-stop").click()
        until(lambda: explorer.error and not shown(explorer, "tv-progress"))
        move(explorer, "tv-size-n", 20)
        move(explorer, "tv-grid-x", 2)
        until(lambda: shown(explorer, "tv-fix"))
        find(explorer, "tv-fix").click()
        overlay.set_state({"room": [500, 300, 1]})
        plot._x.set_state({"min": 0.1, "max": 1.1})
        for message in ({"click": [250, 150]}, {"key": "ArrowRight"}, {"key": "+"}, {"key": "0"}):
            overlay._handle_custom_msg(message, [])

    with ThreadPoolExecutor(1) as subshell:
        subshell.submit(under_a_loop, in_the_browser).result()
    assert explorer.trace.ok
    explorer.problem, explorer.color, explorer.selection = "histogram", "warp", {"thread": 1}
    for tab in ("threads", "time", "schedules"):
        find(explorer, f"tv-tab-{tab}").click()
        explorer.grid = 1 + len(tab) % 2
    find(explorer, "tv-time").step = 0
    next(each for each in everything(explorer) if getattr(each, "description", "") == "Another random order").click()

    assert [thread.name for thread in {thread for thread, _, _ in sent}] == ["threadviz-widgets"]


def test_the_picture_is_sent_before_the_findings_are_worded(explore, sent, monkeypatch):
    from threadviz.widgets.state import outcome

    explorer = explore(tv.examples["border-fill"])
    array_map, overlay, explained = find(explorer, "tv-array-map"), find(explorer, "tv-probe"), outcome.explained
    old_verdict, frames, seen = text(explorer, "tv-sentence"), overlay.frames, []

    def watched(result):
        seen.append((overlay.frames, "tv-ahead" in array_map._dom_classes, text(explorer, "tv-sentence")))
        return explained(result)

    monkeypatch.setattr(outcome, "explained", watched)
    sent.clear()
    explorer.grid = (2, 2)
    assert seen == [(frames + 1, True, old_verdict)]
    order = [widget for _, widget, _ in sent]
    assert order.index(array_map) < order.index(overlay) < order.index(find(explorer, "tv-sentence"))
    assert (overlay.frames, "tv-ahead" in array_map._dom_classes) == (frames + 1, False)
    assert explorer.trace.findings == tv.examples["border-fill"].trace(grid=(2, 2)).findings


def test_a_clean_verdict_is_greyed_only_if_it_will_change(explore, sent):
    explorer = explore(INDEX)
    array_map = find(explorer, "tv-array-map")

    def marks(grid):
        sent.clear()
        explorer.grid = grid
        return ["tv-ahead" in message["state"]["_dom_classes"] for _, widget, message in sent if widget is array_map]

    assert [marks(grid) for grid in (4, 2, 3, 0, 3)] == [[], *[[True, False]] * 2, [], [True, False]]


def test_a_drag_skips_the_launches_that_it_has_passed(explore):
    begun, gate = [], threading.Event()
    explorer = explore(endless_at_five(begun))

    def slow_to_stop():
        while not gate.wait(0.005):
            with suppress(tv.ThreadvizError):
                progress.report(0.5)

    def drag():
        explorer._state.worker.act(slow_to_stop)
        for n in (6, 7, 8):
            move(explorer, "tv-size-n", n)
        gate.set()

    under_a_loop(drag)
    until(lambda: explorer.trace and explorer.sizes == {"n": 8})
    assert begun == [20, 8]


def test_a_run_that_gave_way_to_no_launch_is_reported_as_stopped(explore):
    explorer = explore(endless_at_five())

    def clicks():
        move(explorer, "tv-size-n", 5)
        explorer._state.worker.act(lambda: None, launches=True)

    under_a_loop(clicks)
    until(lambda: "stopped" in text(explorer, "tv-headline"))


def test_a_slider_ends_the_long_run_of_a_cell(explore):
    explorer = explore(endless_at_five())

    def drag():
        until(lambda: shown(explorer, "tv-progress"))
        under_a_loop(lambda: move(explorer, "tv-size-n", 9))

    with ThreadPoolExecutor(1) as subshell:
        dragged = subshell.submit(drag)
        explorer.sizes = {"n": 5}
        dragged.result()
    until(lambda: explorer.trace)
    assert explorer.trace["out"].values.size == 9


@pytest.mark.parametrize("by", ["attribute", "slider"])
def test_ctrl_c_stops_a_run(explore, by):
    explorer = explore(endless_at_five())

    def interrupt():
        until(lambda: shown(explorer, "tv-progress"))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    with ThreadPoolExecutor(1) as keyboard:
        keyboard.submit(interrupt)
        with pytest.raises(KeyboardInterrupt):
            move(explorer, "tv-size-n", 5) if by == "slider" else setattr(explorer, "sizes", {"n": 5})
    assert "stopped" in text(explorer, "tv-headline")
    assert not shown(explorer, "tv-progress")
    explorer.sizes = {"n": 6}
    assert explorer.trace.ok


@pytest.mark.parametrize(("slider", "value"), [("tv-size-n", 5), ("tv-grid-x", 2)], ids=["running", "awaiting a fix"])
def test_no_thread_outlives_a_closed_explorer(explore, in_notebook, slider, value):
    before = set(threading.enumerate())
    explorer = explore(endless_at_five())
    under_a_loop(lambda: move(explorer, slider, value))
    assert set(threading.enumerate()) - before
    explorer.close()
    assert not set(threading.enumerate()) - before
