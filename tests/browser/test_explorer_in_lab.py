import numpy as np
import pytest

BLOCKS = [(0x7F, 0xB2, 0xF0), (0x8F, 0xD9, 0xB0), (0xBB, 0xA4, 0xF0)]
RED, ORANGE = (0xD9, 0x2B, 0x3A), (0xF5, 0x9A, 0x23)


def painted(pixels, color):
    """The (y, x) of the pixels that have this colour."""
    return np.argwhere((np.abs(pixels.astype(int) - color) <= 3).all(axis=2))


def drag(page, slider, share):
    handle, track = (page.locator(f"{slider} {part}").first.bounding_box() for part in (".noUi-handle", ".noUi-base"))
    page.mouse.move(handle["x"] + handle["width"] / 2, handle["y"] + handle["height"] / 2)
    page.mouse.down()
    page.mouse.move(track["x"] + share * track["width"], handle["y"], steps=4)
    page.mouse.up()


def type_in(notebook, label, value):
    with notebook.redrawing():
        notebook.page.get_by_label(label, exact=True).first.fill(value)
        notebook.page.keyboard.press("Enter")


def point_at(page, y, x):
    plot = page.locator(".tv-plot").bounding_box()
    page.mouse.move(plot["x"] + float(x), plot["y"] + float(y))


def test_dragging_the_grid_down_opens_holes(notebook):
    notebook.run("explorer = tv.explore(); explorer")
    before = notebook.pixels()
    assert [len(painted(before, color)) > 500 for color in (*BLOCKS, ORANGE)] == [True, True, True, False]
    with notebook.redrawing():
        drag(notebook.page, ".tv-grid-x", 0)
    after = notebook.pixels()
    assert [len(painted(after, color)) > 500 for color in (*BLOCKS, ORANGE)] == [True, False, False, True]
    assert notebook.python("print(*explorer.grid, explorer.trace['out'].unwritten.sum())") == "1 1 1 12"
    assert "12" in notebook.page.locator(".tv-verdict").inner_text()


def test_hover_names_the_block_that_the_colour_shows(notebook):
    notebook.run("tv.explore()")
    y, x = painted(notebook.pixels(), BLOCKS[1]).min(axis=0) + 6
    point_at(notebook.page, y, x)
    notebook.settle()
    tip = notebook.page.get_by_role("tooltip").inner_text()
    assert "out[8] = 8" in tip
    assert "thread 0 of block 1" in tip


def test_an_impossible_block_is_a_message_and_the_next_recovers(notebook):
    notebook.run("tv.explore()")
    type_in(notebook, "block x", "2000")
    assert "at most 1024 threads" in notebook.page.locator(".tv-verdict").inner_text()
    assert "Out of date" in notebook.page.locator(".tv-notice").inner_text()
    assert not len(painted(notebook.pixels(), BLOCKS[0]))
    type_in(notebook, "block x", "20")
    assert "No faults" in notebook.page.locator(".tv-verdict").inner_text()
    assert [len(painted(notebook.pixels(), color)) > 500 for color in BLOCKS] == [True, False, False]


def test_the_browser_does_not_bend_what_python_or_the_user_set(notebook):
    notebook.run("explorer = tv.explore(); explorer")
    notebook.python(
        "explorer.problem = tv.Problem(explorer.problem.kernel, 2000, lambda tile: tile,"
        "lambda n: (np.zeros(n, 'i4'),), sizes={'n': 688, 'tile': 512}, ranges={'tile': (2, 64, 512)})"
    )
    notebook.settle()
    launch = "print(explorer.grid.x, explorer.block.x, *explorer.sizes.values())"
    assert notebook.python(launch) == "2000 512 688 512"
    type_in(notebook, "tile", "100")
    assert notebook.python(launch) == "2000 100 688 100"
    with notebook.redrawing():
        drag(notebook.page, ".tv-size-tile", 0)
    assert notebook.python(launch) == "2000 2 688 2"


def test_the_switch_fixes_the_fault(notebook):
    notebook.run("tv.explore(tv.examples['border-fill'])")
    assert len(painted(notebook.pixels(), RED)) > 500
    with notebook.redrawing():
        notebook.page.get_by_role("button", name="fixed").click()
    assert not len(painted(notebook.pixels(), RED))


def test_one_hole_in_sixteen_million_can_be_seen_zoomed_to_and_left(notebook):
    notebook.run(
        "def all_but_one(m):\n"
        "    x, y = cuda.grid(2)\n"
        "    if x != 3000 or y != 1000:\n"
        "        m[y, x] = 1\n"
        "tv.explore(all_but_one, (128, 128), (32, 32), (np.zeros((4096, 4096), np.int8),))"
    )
    page, whole = notebook.page, notebook.pixels()
    hole = painted(whole, ORANGE)
    assert 4 <= len(hole) < 300
    y, x = hole.mean(axis=0)
    point_at(page, y, x)
    notebook.settle()
    assert "m[1000, 3000]" in page.get_by_role("tooltip").inner_text()
    with notebook.redrawing():
        page.keyboard.down("Control")
        page.mouse.wheel(0, -100)  # which with Ctrl is a pinch, and counts ten times
        page.keyboard.up("Control")
    with notebook.redrawing():
        page.mouse.down()
        point_at(page, y + 60, x - 80)
        page.mouse.up()
    page.mouse.move(0, 0)
    assert painted(notebook.pixels(), ORANGE).mean(axis=0) == pytest.approx((y + 60, x - 80), abs=8)
    with notebook.redrawing():
        page.get_by_role("button", name="Whole map").click()
    assert painted(notebook.pixels(), ORANGE).mean(axis=0) == pytest.approx((y, x), abs=1)


def test_labels_keep_to_their_cells_during_a_drag_and_after_it(notebook):
    notebook.run("explorer = tv.explore(); explorer")
    page, before = notebook.page, notebook.pixels()

    def corners(pixels):
        """Of the second block's cells, and of the dark text in them."""
        cells = painted(pixels, BLOCKS[1])
        (top, left), (bottom, right) = cells.min(axis=0), cells.max(axis=0)
        text = np.argwhere(pixels[top + 3 : bottom - 3, left + 3 : right - 3].sum(axis=2) < 330)
        return left, text.min(axis=0).tolist()

    left, text = corners(before)
    point_at(page, 60, left)
    with notebook.redrawing():
        page.mouse.down()
        point_at(page, 60, left - 30)
        during = corners(notebook.pixels())
        page.mouse.up()
        page.mouse.move(0, 0)
    for moved, moved_text in (during, corners(notebook.pixels())):
        assert moved == pytest.approx(left - 30, abs=1)
        assert moved_text == pytest.approx(text, abs=1)


def test_a_drawn_explorer_can_be_shown_again_and_at_two_widths(notebook):
    notebook.run("explorer = tv.explore(); explorer")
    first = notebook.pixels()
    notebook.run("explorer")
    assert np.array_equal(notebook.pixels(), first)
    notebook.run(
        "from ipywidgets import Box, VBox\n"
        "from threadviz.widgets import ArrayView\n"
        "view = ArrayView(tv.examples['index-1d'])\n"
        "VBox([Box([view], layout={'width': width}) for width in ('400px', '700px')])"
    )
    notebook.page.wait_for_function(
        """[...document.querySelectorAll('.tv-plot')].every(plot =>
            Math.abs(plot.querySelector('image').getBoundingClientRect().width - plot.clientWidth) < 2)"""
    )
    for which in (0, 1):
        y, x = painted(notebook.pixels(which), BLOCKS[1]).min(axis=0) + 4
        plot = notebook.page.locator(".tv-plot").nth(which).bounding_box()
        notebook.page.mouse.move(plot["x"] + float(x), plot["y"] + float(y))
        notebook.settle()
        assert "out[8] = 8" in notebook.page.locator(".tv-tooltip").nth(which).inner_text()


def test_the_ring_is_on_a_cell_that_was_selected_before_the_map_had_its_width(notebook):
    notebook.run("explorer = tv.explore(); explorer.selection = {'array': 'out', 'index': 16}; explorer")
    plot, ring = (notebook.page.locator(part).bounding_box() for part in (".tv-plot", ".tv-spot"))
    right = painted(notebook.pixels(), BLOCKS[1]).max(axis=0)[1]  # element 15 ends there, under the ring's edge
    assert ring["x"] - plot["x"] == pytest.approx(right + 6, abs=2)


def test_a_drag_skips_the_launches_that_it_has_passed(notebook):
    notebook.run(
        "import time\n"
        "runs = []\n"
        "def arguments():\n"
        "    runs.append(time.sleep(0.25))\n"
        "    return (np.zeros(400, np.int32),)\n"
        "explorer = tv.explore(tv.Problem(tv.examples['index-1d'].kernel, 1, 8, arguments)); explorer"
    )
    notebook.page.locator(".tv-block-x .noUi-handle").evaluate(
        """async (handle) => {
            for (let step = 0; step < 40; step++) {
                handle.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight", bubbles: true }));
                await new Promise((done) => setTimeout(done));
            }
        }"""
    )
    notebook.settle()
    assert notebook.python("print(explorer.trace.block.x)") == "48"
    assert int(notebook.python("print(len(runs))")) < 30


@pytest.mark.parametrize(("width", "stacked"), [(1366, False), (900, True)])
def test_it_fits_the_window(notebook, width, stacked):
    notebook.page.set_viewport_size({"width": width, "height": 1100})
    notebook.run("tv.explore(tv.examples['border-fill'])")
    output = notebook.page.locator(".jp-OutputArea-output")
    assert output.evaluate("output => output.scrollWidth - output.clientWidth") == 0
    plot, source = (notebook.page.locator(part).bounding_box() for part in (".tv-map", ".tv-source"))
    assert (source["y"] >= plot["y"] + plot["height"]) == stacked


def test_it_follows_the_dark_theme(notebook):
    notebook.run("tv.explore()")
    notebook.theme("Dark")
    try:
        pixels = notebook.pixels()
        assert pixels[2, 2].max() < 60
        assert len(painted(pixels, BLOCKS[0])) > 500
    finally:
        notebook.theme("Light")


def test_two_explorers_and_a_part_on_its_own(notebook):
    notebook.run(
        "from threadviz.widgets import ArrayView\n"
        "display(tv.explore(), tv.explore(), ArrayView(tv.examples['index-1d']))"
    )
    type_in(notebook, "grid x", "1")
    assert [len(painted(notebook.pixels(which), BLOCKS[1])) > 500 for which in range(3)] == [False, True, True]


def test_users_text_stays_text(notebook):
    tag = "<img src=x onerror=alert(1)>"
    notebook.run(
        f"def tagged(out):\n    out[0] = 1  # {tag}\n"
        f"tag = {tag!r}\n"
        "problem = tv.Problem(tagged, 1, 1, (np.zeros(1),), sizes={tag: 1}, name=tag, story=f'{tag} `{tag}`',\n"
        "                     variants={tag: tv.examples['index-1d']})\n"
        "tv.explore([problem, problem])"
    )
    with notebook.redrawing():
        notebook.page.locator(".tv-plot").press("ArrowRight")
    explorer = notebook.page.locator(".tv-explorer")
    assert not explorer.locator("img[src='x']").count()
    for part in (".tv-story", ".tv-source", ".tv-variants", ".tv-kernel", ".tv-launch"):
        assert tag in explorer.locator(part).inner_text().replace("\N{NO-BREAK SPACE}", " ")
