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

from PIL import Image, ImageOps

DOCS = Path(__file__).resolve().parent
sys.path[:0] = [str(DOCS.parent / "tests"), str(DOCS.parent / "tests" / "browser")]

from jupyter_lab import open_notebook  # noqa: E402
from manual_pages import examples_of, run_examples  # noqa: E402

# On these pages, a picture right after an example shows its widget, its check's `result`, or else its trace `t`.
PAGES = ("docs/findings.md", "docs/your-kernel.md", "docs/teaching.md", "docs/explaining.md")

# A 2D launch that is one row of blocks short.
EXPLORER = """
explorer = tv.explore()
explorer.problem = "index-2d"
explorer.grid = explorer.grid.x, explorer.grid.y - 1
explorer.selection = {"array": "image", "index": (7, 5)}
explorer
"""

THREADS = """
from threadviz.widgets import ThreadView
view = ThreadView(tv.examples["border-fill"])
view.selection = {"array": "m", "index": 7}
view
"""


def write(image, path):
    (DOCS / path).parent.mkdir(exist_ok=True)
    image.save(DOCS / path, optimize=True)
    print(path)


def screenshot(notebook, code, awaited=".tv"):
    notebook.run(f"from pathlib import Path\nimport threadviz as tv\n{code}")
    notebook.page.locator(awaited).first.wait_for()
    image = Image.open(BytesIO(notebook.page.locator(".tv-explorer, .tv-alone, .tv-extra").screenshot())).convert("RGB")
    if notebook.errors:
        sys.exit("\n".join(notebook.errors))
    return ImageOps.expand(image, 20, "white")


def card(notebook, html):
    """As JupyterLab shows it. The explorer is there because `run` waits for one."""
    notebook.run(f"import IPython, threadviz as tv\ndisplay(IPython.display.HTML({html!r}))\ntv.explore()")
    shot = notebook.page.locator(".jp-OutputArea .jp-RenderedHTML").first.screenshot()
    return ImageOps.expand(Image.open(BytesIO(shot)).convert("RGB"), 20, "white")


def saved(trace, folder):
    """Half the size of a picture for print is still sharp on a screen."""
    trace.save(folder / "trace.png", array=trace.findings[0].array if trace.findings else None)
    return Image.open(folder / "trace.png").convert("RGB").reduce(2)


def main(names):
    def wanted(path):
        return path and (not names or Path(path).stem in names)

    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        stack.enter_context(chdir(folder))  # an example may write files
        notebook = cache(lambda: stack.enter_context(open_notebook(folder, width=1400, height=1400, scale=2)))
        for page in PAGES:
            if not any(wanted(example.picture) for example in examples_of(page)):
                continue
            for example, variables in run_examples(page, Path(stack.enter_context(TemporaryDirectory()))):
                if not wanted(example.picture):
                    continue
                if "tv.explore(" in example.code or "View(" in example.code:
                    write(screenshot(notebook(), example.code), example.picture)
                elif ".check(" in example.code:
                    write(card(notebook(), variables["result"]._repr_html_()), example.picture)
                else:
                    write(saved(variables["t"], folder), example.picture)
        if wanted("explorer"):
            write(screenshot(notebook(), EXPLORER, ".tv-fix"), "images/explorer.png")
        if wanted("threads"):
            write(screenshot(notebook(), THREADS), "images/threads.png")


if __name__ == "__main__":
    main(sys.argv[1:])
