"""A student's first minutes: `threadviz lab` with JupyterLab's own settings, on a laptop."""

import pytest
from test_explorer_in_lab import BLOCKS, painted


@pytest.fixture(scope="module")
def start(jupyter_lab, tmp_path_factory):
    """The start notebook, after a click on its first cell of code and Shift+Enter."""
    with jupyter_lab.open_start_notebook(tmp_path_factory.mktemp("lab")) as notebook:
        notebook.page.locator(".jp-CodeCell .cm-content").first.click()
        notebook.page.keyboard.press("Shift+Enter")
        notebook.page.locator(".tv-plot image").wait_for(state="attached")
        notebook.settle()
        yield notebook


def test_no_pop_up_asks_about_news(start):
    assert not start.page.get_by_text("Jupyter news").count()


def test_the_whole_explorer_comes_into_view(start):
    window, explorer = (start.page.locator(each).bounding_box() for each in (".jp-WindowedPanel-outer", ".tv-explorer"))
    assert window["y"] <= explorer["y"]
    assert explorer["y"] + explorer["height"] <= window["y"] + window["height"]


def assert_still(notebook):
    """The map is there, under one line that says what to do, and no part has an icon of its own."""
    notebook.page.locator(".tv-explorer.jupyter-widgets-disconnected .tv-plot image").wait_for(state="attached")
    captions = notebook.page.locator(".tv-explorer, .tv-explorer .jupyter-widgets-disconnected").evaluate_all(
        "parts => parts.map(part => getComputedStyle(part, '::before').content)"
    )
    assert "Run this cell again" in captions[0]
    assert set(captions[1:]) == {"none"}
    notebook.page.wait_for_function("document.querySelector('.tv-plot image').getBoundingClientRect().width > 400")
    assert len(painted(notebook.pixels(), BLOCKS[0])) > 500


def test_after_a_restart_and_on_reopening_it_is_a_still_picture_that_says_so(start):
    start.command("docmanager:save")
    start.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    assert_still(start)
    start.page.reload()
    assert_still(start)
