"""The GPU's code compiles, which needs NVVM but no GPU."""

import os

import numpy as np
import pytest
from numba import cuda, types

import threadviz as tv
from threadviz.api.unwrapping import result_of
from threadviz.backends.gpu import kernels
from threadviz.instrument import reductions, search
from threadviz.instrument.atomics import atomic_update
from threadviz.instrument.compiled.forms import for_numba
from threadviz.instrument.halves import fused_half
from threadviz.instrument.program import instrument


def to_ptx(function, arguments):
    return cuda.compile_ptx(function, types.none(*[types.int64] * arguments), cc=(7, 5))[0]


def overloaded(n):
    n = min(n, 1)  # without a driver, the target that is built into Numba cannot compile this


@pytest.fixture(scope="module", autouse=True)
def nvvm():
    try:
        to_ptx(overloaded, 1)
    except Exception as error:
        stop = pytest.fail if os.environ.get("REQUIRE_PTX") else pytest.skip
        stop(f"cannot compile for a GPU here (install the cuda12 or cuda13 extra): {type(error).__name__}")


@pytest.mark.parametrize("slug", tv.examples)
def test_gallery_kernels(slug):
    for problem in [tv.examples[slug], *tv.examples[slug].variants.values()]:
        program = instrument(result_of(problem.trace(backend="cpu")).kernel, kernels.WAIT)
        ptx = to_ptx(kernels.launch_kernel(program.code), 2)
        assert ".entry" in ptx
        assert "atom.global.max.u32" in ptx  # the thread's ID, into the element's record
        assert ("barrier.sync" in ptx) == program.code.scratch


def test_reductions():
    for reduction in (reductions.mark, reductions.gather, search.seek, search.pool):
        assert ".entry" in to_ptx(kernels.reduction_kernel(reduction), 1)
    assert ".entry" in to_ptx(kernels.clear_kernel, 2)
    assert ".entry" in to_ptx(kernels.copy_kernel, 3)


def test_seeds_handoffs_and_early_returns():
    def locked(lock, top):
        if cuda.shfl_sync(-1, top.size, 0) == 0:
            return
        old = top[0]
        while (seen := cuda.atomic.cas(top, 0, old, old + 1)) != old:
            old = seen
        while cuda.atomic.cas(lock, 0, 0, 1):
            pass
        top[1] += 1
        cuda.threadfence()
        cuda.atomic.exch(lock, 0, 0)

    trace = tv.trace(locked, 1, 2, (np.zeros(1, np.int32), np.zeros(2, np.int32)), backend="python")
    code = instrument(result_of(trace).kernel, kernels.WAIT).code
    assert all(f"{name}(" in code.source for name in ("load_seed", "mark_handoff", "leave"))
    assert ".entry" in to_ptx(kernels.launch_kernel(code), 2)


ADD_BFLOAT16 = atomic_update("add_bfloat16", np.dtype(np.uint16))


def test_floats_of_16_bits_and_matches():
    def matched(a):
        a[0] = cuda.fp16.hadd(a[1], cuda.match_any_sync(1, a[0]))

    def only_in_c(address):
        ADD_BFLOAT16(address, fused_half(address, 2, 3, 7), 0)

    trace = tv.trace(matched, 1, 1, (np.ones(2, np.float16),), backend="python")
    assert ".entry" in to_ptx(kernels.launch_kernel(instrument(result_of(trace).kernel, kernels.WAIT).code), 2)
    assert "atom.cas.b16" in to_ptx(for_numba(only_in_c), 1)
