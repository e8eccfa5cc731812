"""In a notebook the values are followed once the sliders rest. A cell always gets the complete result."""

import threading
import time
from dataclasses import replace

import pytest
from widget_tree import find, text

import threadviz as tv
from threadviz.backends import progress

DROPPED = replace(tv.examples["dropped-term"], name="Mine")
SO_FAR = "No faults found so far."


def until(ready):
    deadline = time.monotonic() + 60
    while not ready():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture
def followed(monkeypatch):
    """As in a notebook. The list has the number of threads of each launch whose values are followed."""
    outcome = pytest.importorskip("threadviz.widgets.state.outcome")
    launches, follow = [], outcome.with_values_followed
    monkeypatch.setattr("threadviz.widgets.state.launcher.in_notebook", lambda: True)
    monkeypatch.setattr(outcome, "with_values_followed", lambda run: launches.append(run.threads) or follow(run))
    return launches


def hold(explorer, *, on):
    find(explorer, "tv-agent").set_state({"holds_slider": on})


def move(explorer, css_class, value):
    find(explorer, css_class).set_state({"value": value})


def test_the_first_picture_is_followed_by_the_values_and_turns_to_their_fault(explore, followed):
    explorer = explore(DROPPED)
    until(lambda: "left out" in text(explorer, "tv-sentence"))
    assert (followed, explorer.array) == ([24], "values")
    until(lambda: "reaches no result (8)" in text(find(explorer, "tv-array-map"), "tv-legend"))


def test_nothing_is_followed_or_promised_under_a_held_slider(explore, followed, monkeypatch):
    monkeypatch.setattr("threadviz.widgets.state.following._REST_SECONDS", 0)
    explorer = explore(DROPPED.variants["fixed"])
    until(lambda: "are right" in text(explorer, "tv-headline"))
    hold(explorer, on=True)
    for n in (30, 40, 50):
        move(explorer, "tv-size-n", n)
        assert SO_FAR in text(explorer, "tv-headline")
        assert "tv-ok" not in find(explorer, "tv-headline").value
    hold(explorer, on=False)
    until(lambda: "are right" in text(explorer, "tv-headline"))
    assert followed == [24, 60]


def test_a_cell_gets_the_complete_result(explore, followed):
    explorer = explore(DROPPED)
    hold(explorer, on=True)
    assert [finding.kind for finding in explorer.trace.findings] == ["lost-value"]
    explorer.sizes = {"tile": 8}
    assert "tv-ok" in find(explorer, "tv-headline").value
    move(explorer, "tv-size-n", 32)
    assert "not followed" not in repr(explorer.trace)
    assert followed == [24, 24, 32]


def test_a_slider_does_not_wait_for_the_values_and_ends_their_run(explore, followed, monkeypatch):
    from threadviz.widgets.state import outcome

    begun, follow = threading.Event(), outcome.with_values_followed

    def endless_for_the_first(result):
        while result.threads == 24:
            begun.set()
            progress.report(0.5)
            time.sleep(0.005)
        return follow(result)

    monkeypatch.setattr(outcome, "with_values_followed", endless_for_the_first)
    explorer = explore(DROPPED)
    assert begun.wait(60)
    move(explorer, "tv-size-n", 36)
    until(lambda: "12 of the 36" in text(explorer, "tv-sentence"))
    assert explorer.error is None


def test_the_flow_tab_waits_for_the_slider_too(explore, followed):
    explorer = explore(tv.examples["dropped-term"])
    view = find(explorer, "tv-flow")
    assert view.map.frame
    until(lambda: "never arrive" in text(view, "tv-title"))
    hold(explorer, on=True)
    move(explorer, "tv-size-n", 6)
    assert "tv-busy" in view.map._dom_classes
    assert view.map.scene.result.threads == 24
    hold(explorer, on=False)
    until(lambda: "tv-busy" not in view.map._dom_classes)
    assert view.map.scene.result.threads == 12
