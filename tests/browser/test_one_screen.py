"""The explorer on a laptop: what fits, what holds still, and how it lives in a notebook."""

import pytest
from test_explorer_in_lab import BLOCKS, ORANGE, painted, point_at, type_in

import threadviz as tv

BOXES = """(selectors) => selectors.map((selector) => {
    const { x, y, width, height } = document.querySelector(selector).getBoundingClientRect();
    return { x, y, width, height };
})"""
COUNT = (
    "import gc, ipywidgets; gc.collect(); print(sum(isinstance(each, ipywidgets.Widget) for each in gc.get_objects()))"
)


def boxes(notebook, *selectors):
    return notebook.page.evaluate(BOXES, selectors)


def assert_fits(notebook, what=""):
    """The sliders, the map and the first finding lie in 520 points, and none is cut off or hidden by another."""
    whole, plot, launch, verdict = boxes(notebook, ".tv-explorer", ".tv-plot", ".tv-launch", ".tv-verdict")
    assert whole["height"] <= 520, what
    assert plot["width"] >= 500, what
    assert plot["height"] >= 300, what
    assert launch["x"] + launch["width"] <= plot["x"], what
    assert plot["y"] + plot["height"] <= verdict["y"], what
    assert verdict["y"] + verdict["height"] <= whole["y"] + whole["height"], what
    code, threads = boxes(notebook, ".tv-launch-code > * > code", ".tv-sum")
    assert code["y"] + code["height"] <= threads["y"], what
    rows = notebook.page.locator(".tv-explorer, .tv-tabs, .tv-view-controls > .tv-row").locator("visible=true")
    assert not any(rows.evaluate_all("rows => rows.map(row => row.scrollWidth > row.clientWidth)")), what


def test_every_gallery_entry_fits(notebook):
    notebook.run("explorer = tv.explore(backend='cpu'); explorer")
    for slug in tv.examples:
        notebook.python(f"explorer.problem = {slug!r}")
        notebook.page.locator(".tv-tab-array").click()  # one entry opens on another tab
        notebook.settle()
        assert_fits(notebook, slug)


def test_nothing_moves_during_a_drag_and_its_holes_are_on_screen(notebook):
    notebook.run("explorer = tv.explore(tv.examples['index-2d']); explorer")
    page, parts = notebook.page, (".tv-grid-y", ".tv-grid-x", ".tv-block-y", ".tv-plot", ".tv-source", ".tv-tabs")
    before, (handle, track) = boxes(notebook, *parts), boxes(notebook, ".tv-grid-y .noUi-handle", ".tv-grid-y")
    page.mouse.move(handle["x"] + handle["width"] / 2, handle["y"] + handle["height"] / 2)
    page.mouse.down()
    for share in (1, 0):
        with notebook.redrawing():
            page.mouse.move(track["x"] + share * track["width"], handle["y"], steps=3)
        assert boxes(notebook, *parts) == before
    page.mouse.up()
    page.locator(".tv-fix").wait_for()
    assert boxes(notebook, *parts) == before
    assert_fits(notebook)
    assert len(painted(notebook.pixels(), ORANGE)) > 500


def test_unused_axes_are_folded_and_can_be_opened(notebook):
    notebook.run("explorer = tv.explore(); explorer")
    page = notebook.page
    assert [page.locator(f".tv-grid-{axis}").is_visible() for axis in "xyz"] == [True, False, False]
    page.get_by_role("button", name="+ y z").click()
    type_in(notebook, "grid z", "2")
    assert notebook.python("print(*explorer.grid)") == "3 1 2"


def test_enlarge_fills_the_window_and_escape_ends_it(notebook):
    notebook.run("tv.explore(tv.examples['index-2d'])")
    page, (small,) = notebook.page, boxes(notebook, ".tv-plot")
    with notebook.redrawing():
        page.get_by_role("button", name="Enlarge").click()
    whole, large = boxes(notebook, ".tv-explorer", ".tv-plot")
    assert whole == {"x": 0, "y": 0, **page.viewport_size}
    assert large["width"] > small["width"] + 300
    assert large["height"] > small["height"] + 80
    with notebook.redrawing():
        page.keyboard.press("Escape")
    assert_fits(notebook)


def test_a_larger_window_gives_the_map_more_room(notebook):
    notebook.page.set_viewport_size({"width": 1920, "height": 1000})
    notebook.run("tv.explore(tv.examples['index-2d'])")
    cells = painted(notebook.pixels(), BLOCKS[0])
    assert (cells.max(axis=0) - cells.min(axis=0)).min() > 200


def test_the_wheel_scrolls_the_page_until_the_map_is_clicked(notebook):
    notebook.run("display(tv.explore(tv.examples['index-2d'])); print('\\n' * 60)")
    page, before = notebook.page, notebook.pixels()
    (plot,) = boxes(notebook, ".tv-plot")
    point_at(page, 200, 5)
    page.mouse.wheel(0, 40)
    page.wait_for_function("(y) => document.querySelector('.tv-plot').getBoundingClientRect().y < y", arg=plot["y"])
    notebook.settle()
    assert (notebook.pixels() == before).all()

    def zoom_in():
        area = len(painted(notebook.pixels(), BLOCKS[1]))
        with notebook.redrawing():
            page.mouse.wheel(0, -200)
        assert len(painted(notebook.pixels(), BLOCKS[1])) > area

    point_at(page, *painted(before, BLOCKS[1]).mean(axis=0))
    page.keyboard.down("Control")
    zoom_in()
    page.keyboard.up("Control")
    with notebook.redrawing():
        page.mouse.down()
        page.mouse.up()
    notebook.python("pass")
    zoom_in()


def test_a_letter_finds_a_kernel_in_the_list(notebook):
    notebook.run("explorer = tv.explore(); explorer")
    with notebook.redrawing():
        notebook.page.get_by_label("Kernel", exact=True).press("m")
    assert notebook.python("print(explorer.problem.name)") == "Missing guard"
    assert not notebook.page.locator(".jp-MarkdownCell").count()


@pytest.mark.parametrize("undo", ["Reset", "another kernel"])
def test_a_slider_that_has_grown_shrinks_again(notebook, undo):
    notebook.run("explorer = tv.explore(); explorer")
    handle = notebook.page.locator(".tv-block-x .noUi-handle")
    usual = handle.get_attribute("aria-valuemax")
    type_in(notebook, "block x", "2000")
    assert float(handle.get_attribute("aria-valuemax")) == 2000
    with notebook.redrawing():
        if undo == "Reset":
            notebook.page.get_by_role("button", name="Reset", exact=True).click()
        else:
            notebook.page.get_by_label("Kernel", exact=True).select_option(label="Missing guard")
    assert handle.get_attribute("aria-valuemax") == usual


def test_a_fraction_is_refused(notebook):
    notebook.run("explorer = tv.explore(); explorer")
    box = notebook.page.get_by_label("block x", exact=True)
    box.select_text()
    with notebook.redrawing():
        notebook.page.keyboard.type("2.5\n")
    assert box.input_value() == "2.5"
    assert "2.5" in notebook.page.locator(".tv-verdict").inner_text()
    assert notebook.python("print(explorer.trace)") == "None"


def test_a_change_to_an_array_does_not_reach_the_sliders(notebook):
    notebook.run(
        "def scatter(out, places):\n"
        "    out[places[cuda.grid(1) % 8]] = 1\n"
        "places = np.arange(8)\n"
        "explorer = tv.explore(scatter, 1, 4, (np.zeros(8), places)); explorer"
    )
    notebook.python("places[:] = 0")
    type_in(notebook, "grid x", "2")
    assert "No faults" in notebook.page.locator(".tv-verdict").inner_text()


def test_running_the_cell_again_frees_the_old_explorer(notebook):
    counts = []
    for _ in range(4):
        notebook.run("tv.explore()")
        counts.append(int(notebook.python(COUNT)))
    assert counts[-1] <= counts[1]


def test_an_explorer_that_is_shown_elsewhere_stays(notebook):
    notebook.run("explorer = tv.explore(); explorer")
    notebook.command("notebook:copy-cell")
    notebook.command("notebook:paste-cell-below")
    try:
        notebook.page.wait_for_function("document.querySelectorAll('.tv-plot').length === 2")
        notebook.run("explorer = None")
        type_in(notebook, "grid x", "1")
        assert len(painted(notebook.pixels(), ORANGE)) > 100
    finally:
        notebook.page.evaluate("jupyterapp.shell.currentWidget.content.model.sharedModel.deleteCell(1)")


def test_a_patch_fits_over_the_map_and_moves_nothing(notebook):
    notebook.run("explorer = tv.explore(tv.examples['missing-guard']); explorer")
    page, parts = notebook.page, (".tv-explorer", ".tv-launch", ".tv-source", ".tv-array-map")
    before, editor = boxes(notebook, *parts), page.locator(".tv-edit-text")
    original = editor.input_value()
    page.locator(".tv-fix").click()
    assert "if i < out.size" in page.locator(".tv-diff").inner_text()
    assert boxes(notebook, *parts) == before
    page.get_by_role("button", name="Apply").click()
    page.locator(".tv-patch-side .tv-ok").wait_for()
    notebook.settle()
    assert "if i < out.size" in page.locator(".tv-patched").first.inner_text()
    assert boxes(notebook, *parts) == before
    page.get_by_role("button", name="Undo", exact=True).click()
    page.locator(".tv-fix").wait_for()
    assert editor.input_value() == original
    editor.press_sequentially(" ")
    assert not page.locator(".tv-fix").is_visible()
