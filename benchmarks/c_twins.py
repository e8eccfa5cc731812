"""How long a CUDA C kernel takes to trace, beside its Python twin."""

from functools import partial

import threadviz as tv
from benchmarks.measuring import in_turns, median_seconds
from threadviz.gallery.twins import c_twin

SIZES = {
    "index-1d": {"n": 1 << 20},
    "border-fill": {"rows": 1000, "cols": 1000},
    "histogram": {"n": 1 << 20},
    "tree-reduction": {"n": 1 << 18, "tile": 256},
    "warp-reduction": {"n": 1 << 18},
    "tiled-matmul": {"n": 128, "tile": 16},
}


def main():
    print(f"{'fixed entry':16}{'Python, ms':>12}{'C, ms':>10}{'ratio':>8}")
    for slug, sizes in SIZES.items():
        problem = tv.examples[slug]
        problem = (problem.variants or {}).get("fixed", problem)
        runs = [partial(each.trace, **sizes) for each in (problem, c_twin(problem))]
        python, c = in_turns(21, *(partial(median_seconds, run, 1) for run in runs))
        print(f"{slug:16}{python * 1e3:12.1f}{c * 1e3:10.1f}{c / python:8.2f}")
