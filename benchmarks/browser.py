"""Times the explorer in real JupyterLab, beside a bare swap of a bqplot `Image`: `python benchmarks/browser.py`."""

import statistics
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from engine import median_seconds

sys.path.append(str(Path(__file__).parents[1] / "tests/browser"))
from jupyter_lab import open_notebook

LATENCY = Path(__file__).with_name("latency.js").read_text(encoding="utf-8")
EVENTS = 20
BARE = """
import base64, io, bqplot, ipywidgets, numpy as np, PIL.Image
def picture(n):
    file = io.BytesIO()
    PIL.Image.fromarray((np.indices((512, 512)).sum(0) // (16 + n) % 2 * 255).astype("u1")).save(file, "png")
    return ipywidgets.Image(value=b"data:image/png;base64," + base64.b64encode(file.getvalue()), format="url")
pictures = [picture(0), picture(1)]
mark = bqplot.Image(image=pictures[0], scales={"x": bqplot.LinearScale(), "y": bqplot.LinearScale()})
slider = ipywidgets.IntSlider(0, 0, 1)
slider.observe(lambda change: setattr(mark, "image", pictures[change.new]), "value")
ipywidgets.VBox([slider, bqplot.Figure(marks=[mark])]).add_class("tv")
"""


def timed(notebook, target, kind, alternatives, watched="image"):
    """The median milliseconds, and the largest picture in kB."""
    results, element = [], notebook.page.locator(target).first
    element.wait_for(state="attached")
    for number in range(EVENTS + 2):
        results.append(element.evaluate(LATENCY, [kind, alternatives[number % len(alternatives)], watched]))
        notebook.settle()
    return statistics.median(ms for ms, _ in results[2:]), max(size for _, size in results) / 1000


def slider(notebook, selector, keys=("ArrowLeft", "ArrowRight")):
    return timed(notebook, f"{selector} .noUi-handle", "keydown", [{"key": key} for key in keys])


def start_up():
    explore, imports = (
        median_seconds(lambda code=code: subprocess.run([sys.executable, "-c", code], check=True), 3)
        for code in ("import threadviz; threadviz.explore()", "import numba, bqplot")
    )
    print(f"tv.explore() in a new process: {explore:.2f} s, {explore / imports:.2f} times `import numba, bqplot`")


def in_jupyter_lab(notebook):
    notebook.run(BARE)
    notebook.page.locator(".jp-OutputArea image").wait_for(state="attached")
    bare, _ = slider(notebook, ".tv", ("ArrowRight", "ArrowLeft"))
    print(f"a bare Image swap: {bare:.0f} ms")

    def show(title, ms, kilobytes):
        print(f"{title}: {ms:.0f} ms, {ms / bare:.2f} times that" + f"; at most {kilobytes:.0f} kB" * bool(kilobytes))

    notebook.python("import threadviz as tv")
    for slug in ("index-1d", "border-fill", "tiled-matmul", "short-copy"):
        notebook.run(f"tv.explore(tv.examples['{slug}'], backend='cpu')")
        show(f"a slider of {slug}", *slider(notebook, ".tv-block-y" if slug == "border-fill" else ".tv-grid-x"))
    notebook.run(
        "e = tv.explore(tv.examples['index-2d'], block=(16, 16), backend='cpu')\n"
        "e.sizes = dict(rows=4096, cols=4096); e"
    )
    show("zoom at 4096 x 4096", *timed(notebook, ".tv-plot svg rect[pointer-events=all]", "wheel", [{"deltaY": -100}]))
    places = [{"share": 0.4}, {"share": 0.6}]
    show("hover at 4096 x 4096", *timed(notebook, ".tv-plot", "pointermove", places, ".tv-tooltip"))


if __name__ == "__main__":
    start_up()
    with TemporaryDirectory() as folder, open_notebook(Path(folder)) as opened:
        in_jupyter_lab(opened)
