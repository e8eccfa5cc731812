"""The first compiled result of a kernel that is new, in a new process with an empty compile cache."""

import runpy
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import threadviz as tv
from benchmarks.measuring import goal, in_new_process, peak_megabytes

ROUNDS = 3
THREADS, LENGTH = 32, 4000


def _python_kernel(lines, folder):
    body = "".join(f"    {line}\n" for line in lines)
    path = Path(folder, "kernel.py")
    path.write_text(f"from numba import cuda\ndef kernel(out, a, n):\n    i = cuda.grid(1)\n{body}")
    return runpy.run_path(str(path))["kernel"]


def long_python_kernel(lines, folder):
    """Its lines take turns: a load, and then two loads and a store behind a guard."""
    pair = "s = s * 0.5 + a[(i + {0}) % n]", "if i + {0} < n: out[i] += a[i + {0}] * {0}"
    return _python_kernel(["s = 0.0", *(pair[line % 2].format(line) for line in range(lines)), "out[i] += s"], folder)


def long_c_kernel(lines, _folder):
    pair = "s = s * 0.5f + a[(i + {0}) % n];", "if (i + {0} < n) out[i] += a[i + {0}] * {0};"
    body = "\n".join(pair[line % 2].format(line) for line in range(lines))
    head = "__global__ void kernel(float *out, float *a, int n) { int i = threadIdx.x; float s = 0;"
    return tv.cuda_c(f"{head}\n{body}\nout[i] += s; }}")["kernel"]


def table_kernel(numbers, folder):
    return _python_kernel([f"table = {tuple(range(numbers))}", "out[i] = a[i] + table[i]"], folder)


def first_result_seconds(make, size):
    tv.limits.interpret_seconds = 0
    with TemporaryDirectory() as folder:
        start = time.perf_counter()
        arguments = np.zeros(THREADS, np.float32), np.zeros(LENGTH, np.float32), LENGTH
        tv.trace(globals()[make](size, folder), 1, THREADS, arguments, backend="cpu").assert_ok()
        return time.perf_counter() - start


def first_result_megabytes(make, size):
    first_result_seconds(make, size)
    return peak_megabytes()


def with_empty_cache(measure, make, size):
    with TemporaryDirectory() as cache:
        return in_new_process(measure, make.__name__, size, THREADVIZ_CACHE_DIR=cache)


def main():
    for language, make in (("Python", long_python_kernel), ("CUDA C", long_c_kernel)):
        short, long = (
            statistics.median(with_empty_cache(first_result_seconds, make, lines) for _ in range(ROUNDS))
            for lines in (10, 200)
        )
        print(f"{language}: {short:.1f} s for 10 lines, {long:.1f} s for 200", goal(long < 12, "12 s"))
    print(f"a tuple of 3,000 numbers: peak {with_empty_cache(first_result_megabytes, table_kernel, 3000):.0f} MiB")
