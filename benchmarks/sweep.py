"""A sweep of 1,024 sizes beside 40 of them in Numba's simulator."""

import itertools
import time

import threadviz as tv
from benchmarks.measuring import in_simulator
from threadviz.api.problem_spec import launch_for

SIDES = range(1, 33)
SIMULATED = 40

problem = tv.examples["border-fill"].variants["fixed"]


def simulator_seconds():
    """For cases spread evenly over the sweep. The kernel only runs: nothing is recorded or checked."""
    cases = list(itertools.product(SIDES, SIDES))
    start = time.perf_counter()
    for number in range(SIMULATED):
        rows, cols = cases[number * len(cases) // SIMULATED]
        grid, block = launch_for(problem, sizes={"rows": rows, "cols": cols})
        problem.kernel[grid, block](*problem.args(rows, cols))
    return time.perf_counter() - start


def sweep_seconds():
    start = time.perf_counter()
    swept = tv.sweep(problem, rows=SIDES, cols=SIDES, backend="cpu")
    seconds = time.perf_counter() - start
    assert swept.ok
    return seconds


def main():
    first, again = sweep_seconds(), sweep_seconds()
    print(f"{len(SIDES) ** 2:,} traces: {again:.2f} s ({first:.2f} s the first time, which compiles or loads)")
    print(f"{SIMULATED} of them in the simulator: {in_simulator(simulator_seconds):.2f} s")
