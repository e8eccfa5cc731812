"""The explorer in real JupyterLab, between runs of a bare swap of a bqplot `Image`.

EXAMPLES can name a few slugs. Events begin once the kernel is compiled; with AT_ONCE=1, while it is still interpreted.
"""

import os
import statistics
from itertools import cycle, islice
from pathlib import Path

import threadviz as tv
from benchmarks.measuring import goal, jupyter_lab

LATENCY = Path(__file__).with_name("latency.js").read_text(encoding="utf-8")
EVENTS, WARM_UP, PAUSE_MS = 28, 4, 200
LAPTOP = {"width": 1366, "height": 657}
EACH_GOAL, MEDIAN_GOAL = 2, 1.4  # times a bare swap
BARE = """
import base64, io, bqplot, ipywidgets, numpy as np, PIL.Image
def picture(n):
    file = io.BytesIO()
    PIL.Image.fromarray((np.indices((512, 512)).sum(0) // (16 + n) % 2 * 255).astype("u1")).save(file, "png")
    return ipywidgets.Image(value=b"data:image/png;base64," + base64.b64encode(file.getvalue()), format="url")
pictures = [picture(n) for n in range(3)]
mark = bqplot.Image(image=pictures[0], scales={"x": bqplot.LinearScale(), "y": bqplot.LinearScale()})
slider = ipywidgets.IntSlider(0, 0, 2)
slider.observe(lambda change: setattr(mark, "image", pictures[change.new]), "value")
shown = ipywidgets.VBox([slider, bqplot.Figure(marks=[mark])]).add_class("tv")
"""
HANDED_OVER = "[each.join() for each in threading.enumerate() if each.name == 'threadviz-compiler']"
UP_AND_DOWN = [{"key": key} for key in ("ArrowRight", "ArrowRight", "ArrowLeft", "ArrowLeft")]
SLIDER = ".tv-grid-x .noUi-handle"
PAN_ZOOM = ".tv-plot svg rect[pointer-events=all]"


def timed(notebook, target, kind, alternatives, watched=".tv-probe"):
    """The milliseconds of each event, and the largest picture in kB."""
    results, element = [], notebook.page.locator(target).first
    element.wait_for(state="attached")
    for options in islice(cycle(alternatives), WARM_UP + EVENTS):
        results.append(element.evaluate(LATENCY, [kind, options, watched]))
        notebook.page.wait_for_timeout(PAUSE_MS)
    return [ms for ms, _ in results[WARM_UP:]], max(size for _, size in results) / 1000


def bare_swaps(notebook):
    notebook.run("shown")
    notebook.page.locator(".jp-OutputArea image").wait_for(state="attached")
    return timed(notebook, ".tv .noUi-handle", "keydown", UP_AND_DOWN, "image")[0]


def cases():
    """The title, the cell and the events of each case."""
    for slug in os.environ.get("EXAMPLES", "").split() or tv.examples:
        cell = f"e = tv.explore(tv.examples[{slug!r}], backend='cpu')\n"
        cell += "e.grid = max(e.grid.x - 1, 1), *e.grid[1:]\ne"  # to move through the entry's own launch
        yield f"a slider of {slug}", cell, (SLIDER, "keydown", UP_AND_DOWN)
    for title, grid in (("4096 x 4096", (256, 256)), ("4096 x 4096 with holes", (255, 256))):
        cell = "e = tv.explore(tv.examples['index-2d'], block=(16, 16), backend='cpu')\n"
        cell += f"e.sizes = dict(rows=4096, cols=4096)\ne.grid = {grid}\ne"
        yield f"zoom at {title}", cell, (PAN_ZOOM, "wheel", [{"deltaY": -100, "ctrlKey": True}])
        yield f"pan at {title}", cell, (PAN_ZOOM, "drag", [{"by": by} for by in (20, 30, -20, -30)])
        yield f"hover at {title}", cell, (".tv-plot", "pointermove", [{"share": 0.4}, {"share": 0.6}], ".tv-tooltip")


def main():
    with jupyter_lab() as notebook:
        notebook.page.set_viewport_size(LAPTOP)
        notebook.python(f"import threading, threadviz as tv\n{BARE}")
        before, sliders = bare_swaps(notebook), []
        for title, cell, (target, *events) in cases():
            notebook.run(cell)
            notebook.page.locator(".tv-tab-array").click()  # one entry opens on another tab
            if not os.environ.get("AT_ONCE"):
                notebook.python(HANDED_OVER)
            times, kilobytes = timed(notebook, target, *events)
            notebook.python("e.close()")
            after = bare_swaps(notebook)
            ms, bare, before = statistics.median(times), statistics.median(before + after), after
            said = f"{ms:.0f} ms, {ms / bare:.2f} times a bare swap's {bare:.0f} ms; at most {kilobytes:.0f} kB"
            met = ms <= EACH_GOAL * bare and kilobytes < 200
            print(f"{title}: {said}", goal(met, f"{EACH_GOAL} times, 200 kB"), flush=True)
            if target == SLIDER:
                sliders.append(ms / bare)
    middle = statistics.median(sliders)
    said = f"{middle:.2f} times for the median entry, from {min(sliders):.2f} to {max(sliders):.2f}"
    met = middle <= MEDIAN_GOAL and max(sliders) <= EACH_GOAL
    print(f"all sliders: {said}", goal(met, f"{MEDIAN_GOAL} times for the median, {EACH_GOAL} for each"))
