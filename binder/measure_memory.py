"""Print the peak resident memory of a fresh kernel that runs each notebook, with an empty compile cache. For Linux.

python binder/measure_memory.py
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import nbclient
import nbformat
from nbformat.v4 import new_code_cell, new_notebook

NOTEBOOKS = Path(__file__).resolve().parents[1] / "notebooks"

PEAK_KIB = "import resource; resource.getrusage(resource.RUSAGE_SELF).ru_maxrss"
WHOLE_GALLERY = """
import threadviz as tv
explorer = tv.explore()
for slug, problem in tv.examples.items():
    for name in (slug, *problem.variants):
        explorer.problem = name
        assert explorer.trace is not None
"""
LARGEST_SLIDERS = """
import threadviz as tv
explorer = tv.explore(tv.examples["short-copy"])
for side in (4094, 4095, 4096):
    explorer.sizes = {"rows": side, "cols": side}
    assert explorer.trace is not None
"""


def peak_mib(cells):
    notebook = new_notebook(cells=[*cells, new_code_cell(PEAK_KIB)])
    with TemporaryDirectory() as folder:
        os.environ["THREADVIZ_CACHE_DIR"] = folder
        executed = nbclient.execute(notebook, cwd=folder)
    return int(executed.cells[-1].outputs[-1].data["text/plain"]) // 1024


def main():
    work = {path.stem: nbformat.read(path, as_version=4).cells for path in sorted(NOTEBOOKS.glob("*.ipynb"))}
    work["the whole gallery"] = [new_code_cell(WHOLE_GALLERY)]
    work["4096 x 4096"] = [new_code_cell(LARGEST_SLIDERS)]
    for name, cells in work.items():
        print(f"{peak_mib(cells):5} MiB  {name}", flush=True)


if __name__ == "__main__":
    main()
