import shutil
import subprocess

import numpy as np
import pytest

import threadviz as tv
from threadviz.api.problem_spec import launch_for
from threadviz.gallery.twins import c_twin, has_c_twin
from threadviz.model.launch import as_dim3

# Where an inner axis is overrun the languages differ by design, so this one is compared on a square.
SIZES = {"swapped-xy": {"rows": 8, "cols": 8}}
UNDEFINED = {"race", "uninitialized-read", "out-of-bounds"}


def with_variants(problem):
    return [problem, *problem.variants.values()]


@pytest.mark.parametrize("slug", tv.examples)
def test_both_languages_give_the_same_maps(slug, backend):
    problem, sizes = tv.examples[slug], SIZES.get(slug, {})
    assert has_c_twin(problem)
    for python, c in zip(with_variants(problem), with_variants(c_twin(problem)), strict=True):
        first, second = python.trace(backend=backend, **sizes), c.trace(backend=backend, **sizes)
        assert first.threads == second.threads
        assert [
            (f.kind, f.severity, f.array, f.count) for f in first.findings if f.kind != "race" or backend == "cpu"
        ] == [(f.kind, f.severity, f.array, f.count) for f in second.findings if f.kind != "race" or backend == "cpu"]
        settled = not UNDEFINED & {finding.kind for finding in first.findings}
        for name in first.arrays:
            for field in ["writes", "reads", "writer", "reader", "raced", "oob_writes", *["values"] * settled]:
                np.testing.assert_array_equal(
                    getattr(first[name], field), getattr(second[name], field), f"{name}.{field}"
                )


def test_c_spills_into_the_next_row_where_numba_is_out_of_bounds():
    problem = tv.examples["swapped-xy"]
    assert c_twin(problem).trace(backend="cpu", rows=12, cols=8)["image"].duplicated.sum() == 28
    assert problem.trace(backend="cpu", rows=12, cols=8)["image"].oob_writes == 32


def test_only_the_gallery_has_twins():
    assert not has_c_twin(tv.Problem(lambda out: None, 1, 1))
    assert not has_c_twin(c_twin(tv.examples["index-1d"]))


@pytest.mark.usefixtures("gpu")
@pytest.mark.skipif(not shutil.which("nvcc"), reason="no nvcc")
@pytest.mark.parametrize("slug", tv.examples)
def test_values_equal_those_of_nvcc(slug, tmp_path):
    cupy = pytest.importorskip("cupy")
    architecture, compared = f"-arch=sm_{cupy.cuda.Device().compute_capability}", 0
    for number, problem in enumerate(with_variants(c_twin(tv.examples[slug]))):
        trace = problem.trace(backend="cuda")
        if UNDEFINED & {finding.kind for finding in trace.findings}:
            continue
        source, cubin = tmp_path / f"{number}.cu", tmp_path / f"{number}.cubin"
        source.write_text(f'extern "C" {{\n{problem.kernel.listing.text}\n}}\n', encoding="utf-8")
        subprocess.run(["nvcc", "-cubin", architecture, "-o", cubin, source], check=True, timeout=120)
        built = cupy.RawModule(path=str(cubin))
        args = [cupy.asarray(a) if isinstance(a, np.ndarray) else np.int32(a) for a in problem.args(**problem.sizes)]
        grid, block = (tuple(as_dim3(each, "launch")) for each in launch_for(problem))
        built.get_function(problem.kernel.name)(grid, block, tuple(args))
        for name, arg in zip(problem.kernel.parameters, args, strict=True):
            if name in trace.arrays:
                np.testing.assert_array_equal(trace[name].values, arg.get(), name)
                compared += 1
    assert compared
