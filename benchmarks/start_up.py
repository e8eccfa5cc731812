"""A new kernel in JupyterLab: from running `tv.explore()` to its first picture, beside `import numba, bqplot`."""

import compileall
import time
from functools import partial
from tempfile import TemporaryDirectory, mkdtemp

from benchmarks.measuring import ROOT, goal, in_turns, jupyter_lab

ROUNDS = 15  # one round in a few is half as long again as the others
RESTART = """async () => {
    const panel = jupyterapp.shell.currentWidget;
    panel.content.widgets[0].model.clearExecution();
    await panel.sessionContext.restartKernel();
}"""
PICTURE = """() => document.querySelector(".tv-probe")?.dataset.width && document.querySelector(".tv-plot image")"""


def seconds(notebook, caches, code, shown):
    """In a new kernel, with an empty compile cache inside the folder `caches`."""
    notebook.page.evaluate(RESTART)
    notebook.python(f"import os; os.environ['THREADVIZ_CACHE_DIR'] = {mkdtemp(dir=caches)!r}")
    notebook.page.wait_for_timeout(1000)
    start = time.perf_counter()
    notebook.start(code)
    notebook.page.wait_for_function(shown)
    return time.perf_counter() - start


def main():
    compileall.compile_dir(ROOT / "threadviz", quiet=1)  # as pip leaves an installed package
    with TemporaryDirectory() as caches, jupyter_lab() as notebook:
        explore = partial(seconds, notebook, caches, "import threadviz as tv\ntv.explore()", PICTURE)
        explore()  # the browser fetches the widgets' scripts
        ours, theirs = in_turns(ROUNDS, explore, partial(seconds, notebook, caches, "import numba, bqplot", "true"))
    said = f"{ours:.2f} s, {ours / theirs:.2f} times the {theirs:.2f} s of `import numba, bqplot`"
    print(f"tv.explore() to the first picture, empty cache: {said}", goal(ours <= 2 * theirs, "2 times"))
