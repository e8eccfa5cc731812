"""The Flow tab on a laptop: it fits, takes clicks, and waits for a dragged slider."""

from test_explorer_in_lab import ORANGE, painted
from test_one_screen import boxes


def test_a_dropped_term_is_seen_followed_and_mended_by_a_drag(notebook):
    notebook.run("tv.explore(tv.examples['dropped-term'])")
    page = notebook.page
    title, verdict = page.locator(".tv-flow .tv-title"), page.locator(".tv-verdict")
    title.get_by_text("never arrive").wait_for()
    notebook.settle()
    parts = ".tv-explorer", ".tv-flow", ".tv-size-tile", ".tv-verdict"
    before = boxes(notebook, *parts)
    assert before[0]["height"] <= 520

    lost = painted(notebook.pixels(1), ORANGE)[:, ::-1]
    (plot,) = boxes(notebook, ".tv-flow .tv-plot")
    top_row = lost[lost[:, 1] < lost[:, 1].min() + 10]
    page.mouse.click(plot["x"] + int(top_row[:, 0].min()) + 8, plot["y"] + int(top_row[:, 1].mean()))
    title.get_by_text("it gets as far as").wait_for()
    assert title.inner_text().startswith("values[2]")

    handle, track = boxes(notebook, ".tv-size-tile .noUi-handle", ".tv-size-tile")
    page.mouse.move(handle["x"] + handle["width"] / 2, handle["y"] + handle["height"] / 2)
    page.mouse.down()
    page.mouse.move(track["x"], handle["y"], steps=3)
    verdict.get_by_text("so far").wait_for()
    assert boxes(notebook, *parts) == before
    page.mouse.up()
    verdict.locator(".tv-ok").wait_for()
    title.get_by_text("It goes into").wait_for()
    assert boxes(notebook, *parts) == before
