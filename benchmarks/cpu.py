"""Warm traces on the CPU, findings included, beside Numba's simulator and Oclgrind."""

import shutil
import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from numba.core import event

import threadviz as tv
from benchmarks import kernels
from benchmarks.measuring import goal, in_new_process, in_simulator, in_turns, median_seconds, peak_megabytes

ROUNDS = 5


def trace_seconds(launch, side, repeats):
    arguments = getattr(kernels, launch)(side)
    return median_seconds(lambda: tv.trace(*arguments, backend="cpu").assert_ok(), repeats)


def simulator_seconds(launch, side):
    kernel, grid, block, args = getattr(kernels, launch)(side)
    return median_seconds(lambda: kernel[grid, block](*args), 1)


def trace_megabytes(launch, size):
    tv.trace(*getattr(kernels, launch)(size), backend="cpu").assert_ok()
    return peak_megabytes()


def against_simulator(title, launch, sides, power, repeats, wanted):
    """The simulator gets the second, smaller side, and the work grows as the `power` of a side."""
    ours, theirs = in_turns(
        ROUNDS,
        partial(trace_seconds, launch, sides[0], repeats),
        partial(in_simulator, simulator_seconds, launch, sides[1]),
    )
    rate = sides[1] ** power / theirs
    ratio = sides[0] ** power / ours / rate
    said = f"{ours * 1e3:.1f} ms, {ratio:,.0f} times the simulator's {rate:,.0f} a second"
    print(f"{title}: {said}", goal(ratio >= wanted, f"{wanted:,} times"))


def against_oclgrind():
    if not shutil.which("oclgrind-kernel"):
        print("Oclgrind is not installed")
        return
    with TemporaryDirectory() as folder:
        Path(folder, "fill.cl").write_text(kernels.OPENCL_FILL)
        Path(folder, "fill.sim").write_text(f"fill.cl\nfill\n688 688 1\n16 16 1\n<size={4 * 688**2} int fill=0>\n")
        run = partial(subprocess.run, ["oclgrind-kernel", "--data-races", "fill.sim"], cwd=folder, check=True)
        ours, theirs = in_turns(ROUNDS, partial(trace_seconds, "fill_launch", 688, 50), partial(median_seconds, run, 1))
    ratio = theirs / ours
    print(f"688 x 688 fill: {ratio:,.0f} times as fast as Oclgrind's {theirs:.2f} s", goal(ratio >= 100, "100 times"))


def main():
    against_simulator("688 x 688 fill, in threads", "fill_launch", (688, 96), 2, 50, 10_000)
    against_oclgrind()
    against_simulator("tiled 256 x 256 matrix product, in multiply-adds", "matmul_launch", (256, 32), 3, 3, 3000)
    with event.install_recorder("numba:compiler_lock") as compilations:
        for side in range(16, 336, 16):
            tv.trace(*kernels.fill_launch(side), backend="cpu")
    print(f"20 other grids and sizes: {len(compilations.buffer)} compilations")
    tenth, full = in_turns(ROUNDS, *(partial(trace_seconds, "fill_launch", side, 3) for side in (1296, 4096)))
    said = f"{full * 1e3:.0f} ms, {full / tenth:.1f} times that of a tenth of the elements"
    print(f"4096 x 4096 fill: {said}", goal(full / tenth <= 12, "12 times"))
    peak = in_new_process(trace_megabytes, "fill_launch", 4096)
    print(f"4096 x 4096 fill: peak {peak:.0f} MiB", goal(peak * 2**20 < 1e9, "1 GB"))
    tv.trace(*kernels.repeat_launch(1), backend="cpu")  # so that neither process below has to compile
    for trips in (10, 100):
        peak = in_new_process(trace_megabytes, "repeat_launch", trips)
        print(f"1,048,576 threads, {trips} loop trips: peak {peak:.0f} MiB")
