"""A trace, its findings and the picture of its viewport on a GPU, and the bytes that come to the host for them."""

from unittest.mock import patch

import numpy as np
from numba import cuda

import threadviz as tv
from benchmarks import kernels
from benchmarks.measuring import goal, median_seconds
from threadviz.api.unwrapping import result_of
from threadviz.backends import choice
from threadviz.render.array_cells import ArrayCells
from threadviz.render.frame import draw
from threadviz.render.viewport import Viewport

VIEWPORT = 560, 420  # as the explorer's map in a window of 1280 points


def traced_and_drawn(launch):
    result = result_of(tv.trace(*launch, backend="cuda"))
    cells = ArrayCells(result, next(array for array in result.arrays.values() if array.stored))
    draw(cells, Viewport.fit(cells.sheet.bounds, *VIEWPORT))
    return result


def report(title, launch, wanted=None, *, ok=True):
    ms = 1e3 * median_seconds(lambda: traced_and_drawn(launch), 41)
    alone = 1e3 * median_seconds(lambda: tv.trace(*launch, backend="cuda"), 41)
    device = choice.choose("cuda")[0]
    with patch.object(device, "download", wraps=device.download) as download:
        assert traced_and_drawn(launch).ok == ok
    kilobytes = sum(call.args[2] for call in download.call_args_list) / 1000
    said = f"{ms:.1f} ms ({alone:.1f} without the picture), {kilobytes:,.0f} kB to the host"
    print(f"{title}: {said}", goal(ms < wanted, f"{wanted} ms") if wanted else "")


def main():
    if problem := choice.gpu_problem():
        print(f"No GPU: {problem}")
        return
    print(f"On the {choice.gpu_name()}")
    for side, wanted in ((688, None), (4096, 10), (16384, 60)):
        kernel, (across, down), block, (array, _) = kernels.fill_launch(side)
        args = cuda.to_device(array), side
        report(f"{side} x {side} fill of a device array", (kernel, (across, down), block, args), wanted)
        report("  the same, a column of blocks short", (kernel, (across - 1, down), block, args), ok=False)
    report("tiled 256 x 256 matrix product", kernels.matmul_launch(256))
    report("1,024,000 threads on one counter", (kernels.count_threads, 2000, 512, (np.zeros(1, np.int32),)), 10)
