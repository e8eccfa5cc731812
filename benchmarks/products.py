"""The five matrix products of the last lesson: their counts beside Nsight Compute's, and their times on a GPU."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np

import threadviz as tv
from benchmarks import nsight
from benchmarks.measuring import ROOT

LESSON = ROOT / "notebooks/11-a-faster-matrix-product.ipynb"
LESSON_SIDE = 128
TIMED_SIDES = (LESSON_SIDE, 1024, 4096)
# The side of the square of `c` that a block makes, and that of the block.
LAUNCHES = {
    "naive": (32, 32),
    "coalesced": (32, 32),
    "tiled": (32, 32),
    "register_tiled": (64, 16),
    "vectorised": (64, 16),
}


def lesson_kernels():
    cells = json.loads(LESSON.read_text(encoding="utf-8"))["cells"]
    text = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    return "\n".join(re.findall(r"(?ms)^__global__ .*?^}$", text))


def main():
    if not nsight.is_installed():
        return
    source, n = lesson_kernels(), LESSON_SIDE
    versions = ", ".join(f'{{"{name}", {name}, {tile}, {side}}}' for name, (tile, side) in LAUNCHES.items())
    timer = Path(__file__).with_name("time_products.cu").read_text(encoding="utf-8")
    with nsight.built(f"{source}\n#define VERSIONS {versions}\n{timer}") as program:
        theirs = nsight.measured(program, str(n), "0")
        for side in TIMED_SIDES:
            subprocess.run([program, str(side), "21"], check=True)

    kernels, args = tv.cuda_c(source), (*np.zeros((3, n, n), np.float32), n)
    traces = {
        name: tv.trace(kernels[name], (n // tile, n // tile), (side, side), args, backend="cpu")
        for name, (tile, side) in LAUNCHES.items()
    }
    nsight.print_table(traces, theirs)
