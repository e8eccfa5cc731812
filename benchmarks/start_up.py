"""A new kernel in JupyterLab: from running `tv.explore()` to its first picture, beside `import numba, bqplot`."""

import compileall
import time
from functools import partial

from benchmarks.measuring import ROOT, goal, in_turns, jupyter_lab

RESTART = """async () => {
    const panel = jupyterapp.shell.currentWidget;
    panel.content.widgets[0].model.clearExecution();
    await panel.sessionContext.restartKernel();
}"""
PICTURE = """() => document.querySelector(".tv-probe")?.dataset.width && document.querySelector(".tv-plot image")"""


def seconds(notebook, code, shown):
    notebook.page.evaluate(RESTART)
    notebook.python("pass")
    notebook.page.wait_for_timeout(1000)
    start = time.perf_counter()
    notebook.start(code)
    notebook.page.wait_for_function(shown)
    return time.perf_counter() - start


def main():
    compileall.compile_dir(ROOT / "threadviz", quiet=1)  # as pip leaves an installed package
    with jupyter_lab() as notebook:
        explore = partial(seconds, notebook, "import threadviz as tv\ntv.explore()", PICTURE)
        explore()  # fills the disk cache
        ours, theirs = in_turns(5, explore, partial(seconds, notebook, "import numba, bqplot", "true"))
    said = f"{ours:.2f} s, {ours / theirs:.2f} times the {theirs:.2f} s of `import numba, bqplot`"
    print(f"tv.explore() to the first picture: {said}", goal(ours <= 1.5 * theirs, "1.5 times"))
