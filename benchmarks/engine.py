"""Times warm traces, findings included, beside Numba's simulator: `python benchmarks/engine.py`."""

import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import kernels
import numpy as np
from numba import cuda
from numba.core import event

import threadviz as tv
from threadviz.backends import choice


def median_seconds(work, repeats):
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def trace_seconds(launch, repeats, backend="cpu"):
    return median_seconds(lambda: tv.trace(*launch, backend=backend).assert_ok(), repeats)


def in_new_process(task, launch, size, **environment):
    command = [sys.executable, __file__, task, launch, str(size)]
    return float(subprocess.run(command, env=os.environ | environment, capture_output=True, check=True).stdout)


def simulate(launch):
    kernel, grid, block, args = launch
    return median_seconds(lambda: kernel[grid, block](*args), 3)


def peak_megabytes(launch):
    tv.trace(*launch, backend="cpu").assert_ok()
    # Linux only. `ru_maxrss` would start from the peak of the process that started this one.
    return int(re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[1]) / 2**10


def against_simulator(title, launch, side, small_side, power, unit):
    ours = trace_seconds(getattr(kernels, launch)(side), 15)
    theirs = small_side**power / in_new_process("simulate", launch, small_side, NUMBA_ENABLE_CUDASIM="1")
    ratio = side**power / ours / theirs
    print(f"{title}: {ours * 1e3:.1f} ms, {ratio:,.0f} times the simulator's {theirs:,.0f} {unit} a second")


def against_oclgrind():
    if not shutil.which("oclgrind-kernel"):
        print("Oclgrind is not installed")
        return
    with TemporaryDirectory() as folder:
        Path(folder, "fill.cl").write_text(kernels.OPENCL_FILL)
        Path(folder, "fill.sim").write_text(f"fill.cl\nfill\n688 688 1\n16 16 1\n<size={4 * 688**2} int fill=0>\n")
        command = ["oclgrind-kernel", "--data-races", "fill.sim"]
        theirs = median_seconds(lambda: subprocess.run(command, cwd=folder, check=True), 3)
    print(
        f"688 x 688 fill: {theirs / trace_seconds(kernels.fill_launch(688), 15):,.0f} times Oclgrind's {theirs:.2f} s"
    )


def on_cpu():
    against_simulator("688 x 688 fill", "fill_launch", 688, 96, 2, "threads")
    against_oclgrind()
    against_simulator("tiled 256 x 256 matrix product", "matmul_launch", 256, 32, 3, "multiply-adds")
    with event.install_recorder("numba:compiler_lock") as compilations:
        for side in range(16, 336, 16):
            tv.trace(*kernels.fill_launch(side), backend="cpu")
    print(f"20 other grids and sizes: {len(compilations.buffer)} compilations")
    tenth, whole = (trace_seconds(kernels.fill_launch(side), 5) for side in (1296, 4096))
    print(f"4096 x 4096 fill: {whole * 1e3:.0f} ms, {whole / tenth:.1f} times that of a tenth of the elements")
    print(f"4096 x 4096 fill: peak {in_new_process('peak', 'fill_launch', 4096):.0f} MiB")
    tv.trace(*kernels.repeat_launch(1), backend="cpu")  # so that neither process below has to compile
    for trips in (10, 100):
        print(f"1,048,576 threads, {trips} loop trips: peak {in_new_process('peak', 'repeat_launch', trips):.0f} MiB")


def on_gpu():
    for side in (688, 4096, 16384):
        kernel, grid, block, (array, _) = kernels.fill_launch(side)
        seconds = trace_seconds((kernel, grid, block, (cuda.to_device(array), side)), 7, "cuda")
        print(f"{side} x {side} fill of a device array: {seconds * 1e3:.1f} ms")
    print(f"tiled 256 x 256 matrix product: {trace_seconds(kernels.matmul_launch(256), 7, 'cuda') * 1e3:.1f} ms")
    seconds = trace_seconds((kernels.census, 2000, 512, (np.zeros(1, np.int32),)), 7, "cuda")
    print(f"1,024,000 threads on one counter: {seconds * 1e3:.1f} ms")


if __name__ == "__main__":
    match sys.argv[1:]:
        case [task, launch, size]:
            print({"simulate": simulate, "peak": peak_megabytes}[task](getattr(kernels, launch)(int(size))))
        case arguments:
            if arguments != ["gpu"]:
                print("On the CPU")
                on_cpu()
            if not choice.gpu_problem():
                print(f"On the {choice.gpu_name()}")
                on_gpu()
