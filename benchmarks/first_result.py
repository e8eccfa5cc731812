"""The first trace of a one-block tiled product, beside the imports before it. Each process has an empty cache."""

import statistics
import time
from tempfile import TemporaryDirectory

from benchmarks.measuring import goal, in_new_process

ROUNDS = 7


def import_seconds():
    start = time.perf_counter()
    import numba  # noqa: F401

    import threadviz  # noqa: F401

    return time.perf_counter() - start


def first_trace_seconds():
    """From just after those imports, so that importing `numba.cuda` and defining the kernel count too."""
    import_seconds()
    start = time.perf_counter()
    import threadviz as tv
    from benchmarks import kernels

    tv.trace(*kernels.matmul_launch(kernels.TILE), backend="cpu").assert_ok()
    return time.perf_counter() - start


def with_empty_cache(measure):
    with TemporaryDirectory() as cache:
        return in_new_process(measure, THREADVIZ_CACHE_DIR=cache)


def main():
    rounds = [(with_empty_cache(first_trace_seconds), with_empty_cache(import_seconds)) for _ in range(ROUNDS)]
    ours, imports = map(statistics.median, zip(*rounds, strict=True))
    said = f"{ours:.2f} s, {ours / imports:.2f} times the {imports:.2f} s of `import numba, threadviz`"
    print(f"the first trace of a 16 x 16 tiled product: {said}", goal(ours < imports, "less than 1"))
