"""Make the pictures in docs/images from the product. Those of the explorer need Chromium on the PATH.

python docs/make_pictures.py             all of them
python docs/make_pictures.py explorer    only those of these names
"""

import sys
from contextlib import ExitStack, chdir
from functools import cache
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageDraw, ImageOps

DOCS = Path(__file__).resolve().parent
sys.path[:0] = [str(DOCS.parent / "tests"), str(DOCS.parent / "tests" / "browser")]

from jupyter_lab import LAPTOP, open_notebook  # noqa: E402
from live_site import LivePage, chromium, serving  # noqa: E402
from manual_pages import examples_of, run_examples  # noqa: E402

from threadviz.site.writing import write_site  # noqa: E402

# On these pages, a picture right after an example shows its widget, its check's `result`, its `comparison`,
# or else its trace `t`.
PAGES = ("docs/findings.md", "docs/your-kernel.md", "docs/teaching.md", "docs/explaining.md", "docs/compare.md")

# A 2D launch that is one row of blocks short.
EXPLORER = """
explorer = tv.explore()
explorer.problem = "index-2d"
explorer.grid = explorer.grid.x, explorer.grid.y - 1
explorer.selection = {"array": "image", "index": (7, 5)}
explorer
"""

TALLEST = 530  # points of a widget that a laptop's window shows
SCALE = 2  # pixels to the point
DRAGS = ((".tv-grid-y", (2, 1, 2, 3)), (".tv-grid-x", (3, 2, 3, 4)), (".tv-block-x", (5, 7, 5, 4)))
POINTER = ((0, 0), (0, 18), (4, 14), (7, 21), (10, 20), (7, 13), (13, 13))  # an arrow's corners, in points

THREADS = """
from threadviz.widgets import ThreadView
view = ThreadView(tv.examples["border-fill"])
view.selection = {"array": "m", "index": 7}
view
"""

FLOW_PRODUCT = """
explorer = tv.explore(tv.examples["tiled-matmul"].variants["fixed"])
explorer.selection = {"array": "c", "index": (5, 6)}
explorer
"""

FOOTPRINT = """
explorer = tv.explore(tv.examples["tiled-matmul"].variants["fixed"])
explorer.selection = {"block": (1, 2)}
explorer
"""

# By name: the code, what to wait for, and a button to press, such as a tab.
SCREENSHOTS = {
    "explorer": (EXPLORER, ".tv-fix"),
    "patch": ('tv.explore(tv.examples["border-fill"])', ".tv-patch-apply", "Add the guard"),
    "threads": (THREADS,),
    "footprint": (FOOTPRINT, ".tv-all-arrays"),
    "flow": ('tv.explore(tv.examples["dropped-term"])', ".tv-formula code"),
    "flow-product": (FLOW_PRODUCT, ".tv-formula code", "Flow"),
}


def write(image, path):
    (DOCS / path).parent.mkdir(exist_ok=True)
    image.save(DOCS / path, optimize=True)
    print(path)


def screenshot(notebook, code, awaited=".tv", button=None):
    notebook.run(f"from pathlib import Path\nimport threadviz as tv\n{code}")
    page, widget = notebook.page, notebook.page.locator(".tv-root").first
    if button:
        page.get_by_text(button, exact=True).click()
        page.mouse.move(0, 0)
        notebook.settle()
    page.locator(awaited).first.wait_for()
    if widget.bounding_box()["height"] > TALLEST:  # the window must hold it
        page.set_viewport_size({**LAPTOP, "height": 1400})
        notebook.settle()
    image = Image.open(BytesIO(widget.screenshot())).convert("RGB")
    page.set_viewport_size(LAPTOP)
    if notebook.errors:
        sys.exit("\n".join(notebook.errors))
    return ImageOps.expand(image, 20, "white")


def drag(notebook):
    """An animation of the pointer on the sliders, with a frame for each launch on its way."""
    notebook.run('import threadviz as tv\ne = tv.explore()\ne.problem = "index-2d"\ne')
    page, frames, durations = notebook.page, [], []
    whole = page.locator(".tv-explorer").bounding_box()

    def frame(x, y, milliseconds):
        notebook.settle()
        image = Image.open(BytesIO(page.screenshot(clip=whole))).convert("RGB")
        tip = (x - whole["x"], y - whole["y"])
        arrow = [((tip[0] + across) * SCALE, (tip[1] + down) * SCALE) for across, down in POINTER]
        ImageDraw.Draw(image).polygon(arrow, "black", "white", SCALE)
        frames.append(ImageOps.expand(image, 10 * SCALE, "white"))
        durations.append(milliseconds)

    for slider, values in DRAGS:
        handle, track = (page.locator(f"{slider} .noUi-{part}").first for part in ("handle", "base"))
        most, at, along = float(handle.get_attribute("aria-valuemax")), handle.bounding_box(), track.bounding_box()
        x, y = at["x"] + at["width"] / 2, at["y"] + at["height"] / 2
        page.mouse.move(x, y)
        page.mouse.down()
        frame(x, y, 900)
        for value in values:
            x = along["x"] + along["width"] * (value - 1) / (most - 1)
            page.mouse.move(x, y)
            frame(x, y, 800)
        page.mouse.up()
    frames[0].save(DOCS / "images/drag.gif", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    print("images/drag.gif")


def live_page(folder):
    """An element of a product, with the row that it comes from."""
    write_site(folder, ["tiled-matmul", "round-up"], print)
    with serving(folder) as (url, _), chromium() as browser:
        live = LivePage(browser, url, device_scale_factor=SCALE, viewport={**LAPTOP, "width": 1100})
        live.press("fixed")
        live.page.get_by_label("Array").select_option("c")
        live.settle()
        live.click_map()
        live.press("12 elements of a")
        live.page.mouse.move(0, 0)
        return Image.open(BytesIO(live.page.screenshot())).convert("RGB")


def card(notebook, html):
    """As JupyterLab shows it. The explorer, after a blank line, is there because `run` waits for one."""
    notebook.run(f"import IPython, threadviz as tv\ndisplay(IPython.display.HTML({html!r}))\nprint()\ntv.explore()")
    shot = notebook.page.locator(".jp-OutputArea .jp-RenderedHTML").first.screenshot()
    return ImageOps.expand(Image.open(BytesIO(shot)).convert("RGB"), 20, "white")


def saved(subject, folder, **look):
    """Half the size of a picture for print is still sharp on a screen."""
    subject.save(folder / "saved.png", **look)
    return Image.open(folder / "saved.png").convert("RGB").reduce(2)


def picture_of(example, variables, notebook, folder):
    """The picture for an example that has run. `notebook` opens JupyterLab, if that is needed."""
    if "tv.explore(" in example.code or "View(" in example.code:
        return screenshot(notebook(), example.code)
    if ".check(" in example.code:
        return card(notebook(), variables["result"]._repr_html_())
    if "tv.compare(" in example.code:
        return saved(variables["comparison"], folder)
    trace = variables["t"]
    return saved(trace, folder, array=trace.findings[0].array if trace.findings else None)


def main(names):
    def wanted(path):
        return path and (not names or Path(path).stem in names)

    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        stack.enter_context(chdir(folder))  # an example may write files
        if wanted("site"):
            write(live_page(folder / "site"), "images/site.png")
        notebook = cache(lambda: stack.enter_context(open_notebook(folder, scale=SCALE)))
        for page in PAGES:
            if not any(wanted(example.picture) for example in examples_of(page)):
                continue
            for example, variables in run_examples(page, Path(stack.enter_context(TemporaryDirectory()))):
                if wanted(example.picture):
                    write(picture_of(example, variables, notebook, folder), example.picture)
        for name, arguments in SCREENSHOTS.items():
            if wanted(name):
                write(screenshot(notebook(), *arguments), f"images/{name}.png")
        if wanted("drag"):
            drag(notebook())


if __name__ == "__main__":
    main(sys.argv[1:])
