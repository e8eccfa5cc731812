import pytest
from test_explorer_in_lab import ORANGE, painted, type_in

ACCENT = (0x1F, 0x63, 0xE8)
SHOWN = "visible=true"


def click_on(notebook, part, x, y):
    """`x` and `y` are shares of the map's width and height."""
    plot = notebook.page.locator(f"{part} .tv-plot").first
    size = plot.bounding_box()
    plot.click(position={"x": x * size["width"], "y": y * size["height"]})
    notebook.page.mouse.move(0, 0)
    notebook.settle()


def press(notebook, *keys):
    for key in keys:
        notebook.page.keyboard.press(key)
    notebook.settle()


def selected(notebook):
    return notebook.python("print(*(tuple(part) for part in (explorer.selection or {}).values()))")


def test_a_selection_links_the_two_maps(notebook):
    notebook.run("explorer = tv.explore(tv.examples['index-2d']); explorer")
    page = notebook.page
    page.get_by_role("button", name="Threads").click()
    notebook.settle()
    assert not len(painted(notebook.pixels(0), ACCENT))
    click_on(notebook, ".tv-launch-map", 0.2, 0.2)
    press(notebook, *["ArrowUp", "ArrowLeft"] * 3)
    assert selected(notebook) == "(0, 0, 0) (0, 0, 0)"
    corner = painted(notebook.pixels(0), ACCENT)
    side = corner.max(axis=0) - corner.min(axis=0) + 1
    press(notebook, *["ArrowRight"] * 5, "ArrowDown")
    assert selected(notebook) == "(1, 0, 0) (1, 1, 0)"
    assert (painted(notebook.pixels(0), ACCENT).min(axis=0) - corner.min(axis=0)) / side == pytest.approx(
        (1, 5), abs=0.1
    )
    assert "= 1 * 4 + 1 = 5" in page.locator(".tv-arithmetic").inner_text()

    click_on(notebook, ".tv-array-map", 0.5, 0.5)
    assert notebook.python("print(explorer.selection['array'])") == "image"
    assert len(painted(notebook.pixels(1), ACCENT)) > 50
    press(notebook, "Escape")
    assert selected(notebook) == ""


def test_show_zooms_to_a_race_and_sets_its_threads_side_by_side(notebook):
    notebook.run("explorer = tv.explore(tv.examples['border-fill']); explorer")
    notebook.page.get_by_role("button", name="2 more").click()
    with notebook.redrawing():
        notebook.page.get_by_role("button", name="Show", exact=True).nth(1).click()
    assert notebook.python("print(explorer.selection)") == "{'array': 'm', 'index': (7,)}"
    assert notebook.page.locator(".tv-spot").first.bounding_box()["height"] > 30
    left, right = (notebook.page.get_by_text(f"writes {value} to m[7]").bounding_box() for value in (0, -2))
    assert left["y"] == right["y"]
    assert left["x"] < right["x"]


def test_keys_alone_make_a_fault_and_press_its_fix(notebook):
    notebook.run("explorer = tv.explore(tv.examples['index-1d']); explorer")
    with notebook.redrawing():
        notebook.page.locator(".tv-grid-x .noUi-handle").press("ArrowLeft")
    assert len(painted(notebook.pixels(), ORANGE)) > 500
    with notebook.redrawing():
        notebook.page.locator(".tv-fix").locator(SHOWN).press("Enter")
    assert not len(painted(notebook.pixels(), ORANGE))
    assert notebook.python("print(explorer.grid.x, explorer.trace.ok)") == "3 True"


def test_a_long_run_can_be_stopped_or_replaced(notebook):
    notebook.run(
        "def slow(out):\n"
        "    total = 0\n"
        "    for k in range(1_000_000):\n"
        "        total = total * 3 + k\n"
        "    cuda.atomic.add(out, 0, total)\n"
        "explorer = tv.explore(slow, 1, 8, (np.zeros(1, np.int64),), backend='cpu'); explorer"
    )
    page = notebook.page

    def begin(blocks):
        page.get_by_label("grid x", exact=True).fill(blocks)
        page.keyboard.press("Enter")
        page.locator(".tv-progress").wait_for()

    begin("10000000")
    page.get_by_role("button", name="Stop", exact=True).click()
    page.get_by_text("The run was stopped.").wait_for()
    begin("20000000")
    type_in(notebook, "grid x", "2")
    assert notebook.python("print(explorer.trace.threads)") == "16"
    assert page.locator(".tv-progress").is_hidden()
