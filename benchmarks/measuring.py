"""What the benchmarks share. A shared machine's speed drifts, so rivals are timed in turns."""

import os
import re
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[1]


def median_seconds(work, repeats):
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def peak_megabytes():
    """This process's, on Linux. `ru_maxrss` would start from the peak of the process that started this one."""
    return int(re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[1]) / 2**10


def in_turns(rounds, *measures):
    """The median of each function's results."""
    results = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results, strict=True)]


def in_new_process(function, *args, **environment):
    """The number that a function of a benchmark gives there."""
    code = f"import {function.__module__} as module; print(module.{function.__name__}(*{args!r}))"
    command = [sys.executable, "-c", code]
    return float(
        subprocess.run(command, cwd=ROOT, env=os.environ | environment, stdout=subprocess.PIPE, check=True).stdout
    )


in_simulator = partial(in_new_process, NUMBA_ENABLE_CUDASIM="1")


def goal(met, text):
    return f"[{'met' if met else 'MISSED'}: {text}]"


@contextmanager
def jupyter_lab():
    """An open notebook in headless Chromium, as the browser tests have."""
    sys.path.append(str(ROOT / "tests/browser"))
    from jupyter_lab import open_notebook

    with TemporaryDirectory() as folder, open_notebook(Path(folder)) as notebook:
        yield notebook
