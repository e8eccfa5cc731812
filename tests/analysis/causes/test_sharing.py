"""Hints for races: an atomic, a barrier and another index each mend only their own kind."""

import numpy as np
import pytest
from numba import cuda, float32

import threadviz as tv


def hint(kernel, grid, block, size, *scalars, **options):
    return tv.trace(kernel, grid, block, (np.zeros(size, np.float32), *scalars), **options).findings[0].hint


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("forgotten-offset", "The block's offset is missing"),
        ("count-blocks", "is the same for every thread"),
        ("histogram", "`cuda.atomic.add(counts, values[i], 1)`"),
        ("tree-reduction", "End each trip with `cuda.syncthreads()`"),
        ("scan", "Read into a variable"),
        ("stencil-halo", "nothing fills the halo"),
    ],
)
def test_gallery(name, said):
    assert said in tv.examples[name].trace().findings[0].hint


def bump(a):
    a[cuda.threadIdx.x] += 1


@pytest.mark.parametrize(
    ("grid", "block", "size", "said", "atomic"),
    [
        (2, 8, 16, "The block's offset is missing", False),
        (16, 1, 16, "The grid and the block are swapped", False),
        (1, (8, 4), 8, "never reads its y index", False),
        (4, 8, 8, "If instead each thread should have its own element", True),
    ],
)
def test_an_atomic_is_advised_only_where_threads_may_mean_to_share(grid, block, size, said, atomic, backend):
    given = hint(bump, grid, block, size, backend=backend)
    assert said in given
    assert ("atomic" in given) == atomic


def test_loop_that_steps_by_the_block():
    def strided(a):
        for i in range(cuda.grid(1), a.size, cuda.blockDim.x):
            a[i] += 1

    assert "Step by `cuda.gridsize(1)`" in hint(strided, 2, 4, 20)


def test_test_then_store_needs_an_atomic_but_no_add():
    def largest(a):
        if cuda.grid(1) > a[0]:
            a[0] = cuda.grid(1)

    said = hint(largest, 1, 8, 1)
    assert "Atomics" in said
    assert "add" not in said


def test_no_barrier_mends_a_shift_in_place():
    def shift(a):
        i = cuda.grid(1)
        if i + 1 < a.size:
            a[i] = a[i + 1]

    assert "second array" in hint(shift, 3, 8, 24)
    assert "second array" in hint(shift, 1, 8, 8)  # one block is enough only at this size


BEFORE = AFTER = False


def tiled(a):
    tile = cuda.shared.array(4, float32)
    t = cuda.threadIdx.x
    for trip in range(2):
        tile[t] = trip + t
        if BEFORE:
            cuda.syncthreads()
        for k in range(4):
            a[t] += tile[k]
        if AFTER:
            cuda.syncthreads()


@pytest.mark.parametrize(
    ("present", "said"), [("BEFORE", "End each trip"), ("AFTER", "between the write to `tile` on line")]
)
def test_the_barrier_that_is_missing_is_named(present, said):
    assert said in hint(tiled, 1, 4, 4, constants={present: True})


def test_swaps_that_overlap_are_told_no_barrier_and_no_second_array():
    def in_global(a):
        i = cuda.grid(1)
        if i + 1 < a.size:
            left, right = a[i], a[i + 1]
            a[i] = right + 1
            a[i + 1] = left + 1

    def in_shared(a):
        s, t = cuda.shared.array(5, float32), cuda.threadIdx.x
        s[t] = -t
        cuda.syncthreads()
        if t < 4 and s[t] > s[t + 1]:
            left = s[t]
            s[t] = s[t + 1]
            s[t + 1] = left
        cuda.syncthreads()
        a[t] = s[t]

    assert hint(in_global, 1, 5, 5) == hint(in_shared, 1, 5, 5) == ""
