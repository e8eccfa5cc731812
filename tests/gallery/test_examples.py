import inspect
import subprocess
import sys

import numpy as np
import pytest
from numba import cuda

import threadviz as tv

FAULTS = {
    "grid-rounded-down": {"unwritten"},
    "missing-guard": {"out-of-bounds"},
    "forgotten-offset": {"race", "unwritten"},
    "swapped-xy": {"out-of-bounds", "unwritten"},
    "short-copy": {"partial-copy"},
    "comma-dim3": {"unwritten"},
    "count-blocks": {"race"},
    "border-fill": {"out-of-bounds", "race"},
    "histogram": {"race"},
    "tree-reduction": {"race"},
    "dropped-term": {"lost-value"},
    "warp-reduction": {"race"},
    "stencil-halo": {"uninitialized-read"},
    "tiled-transpose": {"wrong-value"},
    "tiled-matmul": {"race"},
    "scan": {"race"},
}
# Entries with no fault: the variant, and the sectors or wavefronts of the poor access without it and with it.
COSTS = {
    "coalesced-copy": ("row-major", "a", 1024, 128),
    "array-of-structs": ("struct of arrays", "points", 28, 7),
    "bank-conflicts": ("padded", "tile", 4096, 128),
}
CORRECT = {slug: problem.variants["fixed"] if slug in FAULTS else problem for slug, problem in tv.examples.items()}
CORRECT |= {f"{slug}/{name}": tv.examples[slug].variants[name] for slug, (name, *_) in COSTS.items()}
EVERY = tv.examples | {
    f"{slug}/{name}": variant for slug in FAULTS | COSTS for name, variant in tv.examples[slug].variants.items()
}


def at_default_sizes(value, problem):
    if not callable(value):
        return value
    return value(**{name: problem.sizes[name] for name in inspect.signature(value).parameters})


def test_importing_the_gallery_compiles_nothing():
    script = """
from numba.core import event
import threadviz as tv
with event.install_recorder("numba:compile") as compiles:
    print(len(tv.examples), len(compiles.buffer))
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed.split() == [str(len(tv.examples)), "0"]


def test_every_entry_is_ready_for_the_explorer():
    assert {slug for slug, problem in tv.examples.items() if problem.variants} == {*FAULTS, *COSTS}
    assert len({problem.name for problem in tv.examples.values()}) == len(tv.examples)
    assert len({problem.story for problem in EVERY.values()} - {""}) == len(EVERY)
    for slug, problem in EVERY.items():
        for name, default in (problem.sizes or {}).items():
            assert default in problem.ranges[name], slug


@pytest.mark.parametrize("slug", FAULTS)
def test_a_faulty_entry_shows_its_fault_and_no_other(slug, backend):
    findings = tv.examples[slug].trace(backend=backend).findings
    assert {found.kind for found in findings if found.severity != "note"} == FAULTS[slug]


@pytest.mark.parametrize("slug", CORRECT)
def test_a_correct_entry_is_clean_at_any_size(slug, backend):
    problem = CORRECT[slug]
    problem.trace(backend=backend).assert_ok()
    lengths = [name for name in problem.sizes or {} if name != "tile"]  # another tile is another compilation
    for step in (0, 4, 15):
        sizes = {name: problem.ranges[name][step + (step and at % 2)] for at, name in enumerate(lengths)}
        problem.trace(backend=backend, **sizes).assert_ok()


@pytest.mark.parametrize("slug", COSTS)
def test_a_cheaper_variant_takes_the_fewest_sectors_or_wavefronts(slug, backend):
    name, array, poor, fewest = COSTS[slug]
    for problem, units in ((tv.examples[slug], poor), (tv.examples[slug].variants[name], fewest)):
        (stat,) = (s for s in problem.trace(backend=backend).warp_stats() if (s.array, s.op) == (array, "read"))
        assert (stat.sectors or stat.wavefronts, stat.fewest, bool(stat.note)) == (units, fewest, units == poor)


@pytest.mark.parametrize(("slug", "block"), [("tiled-matmul", (8, 8, 1)), ("scan", (8, 1, 1))])
def test_the_tile_sets_the_block_and_the_shared_size(slug, block, backend):
    t = CORRECT[slug].trace(backend=backend, tile=8)
    t.assert_ok()
    assert t.block == block
    assert t["a_tile" if slug == "tiled-matmul" else "sums"].values.size == np.prod(block)


@pytest.mark.parametrize("slug", EVERY)
def test_both_backends_agree(slug, gpu):
    on_cpu, on_gpu = (EVERY[slug].trace(backend=backend) for backend in ("cpu", "cuda"))
    assert on_gpu.findings == on_cpu.findings
    assert list(on_gpu.arrays) == list(on_cpu.arrays)
    for name in on_cpu.arrays:
        for record in ("writes", "reads", "writer", "reader", "unwritten", "duplicated", "raced", "oob_writes"):
            np.testing.assert_array_equal(getattr(on_gpu[name], record), getattr(on_cpu[name], record), record)


@pytest.mark.filterwarnings("ignore:.*Grid size")
@pytest.mark.parametrize("slug", CORRECT)
def test_values_equal_those_of_a_plain_launch(slug, gpu):
    problem = CORRECT[slug]
    traces = [problem.trace(backend=backend) for backend in ("cpu", "cuda")]
    args = [cuda.to_device(arg) if np.ndim(arg) else arg for arg in at_default_sizes(problem.args, problem)]
    problem.kernel[tuple(traces[0].grid), tuple(traces[0].block)](*args)
    for name, arg in zip(inspect.signature(problem.kernel.py_func).parameters, args, strict=True):
        if cuda.is_cuda_array(arg):
            for t in traces:
                np.testing.assert_array_equal(t[name].values, arg.copy_to_host())
