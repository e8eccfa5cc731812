"""A launch that falls short is reported even though its array was filled before. Launches that share work are not."""

import numpy as np
import pytest
from numba import cuda

SIZE = 30


def twice(a):
    i = cuda.grid(1)
    if i < a.size:
        a[i] *= 2


def unguarded(a):
    a[cuda.grid(1)] += 1


def last(a):
    a[a.size - 1] += 1


def smooth(a, source):
    i = cuda.grid(1)
    if 0 < i < a.size - 1:
        a[i] = source[i - 1] + source[i + 1]


def four_each(a):
    for k in range(4):
        j = 4 * cuda.grid(1) + k
        if j < a.size:
            a[j] = 2


def whole_fours(a):
    i = cuda.grid(1)
    if i < a.size // 4:
        for k in range(4):
            a[4 * i + k] = 2


def shares(a):
    share = a.size // cuda.gridsize(1)
    for k in range(share):
        a[cuda.grid(1) * share + k] = 2


def clamp(a):
    i = cuda.grid(1)
    if i < a.size and a[i] > 0:
        a[i] = 0


def count(a):
    i = cuda.grid(1)
    if i < a.size:
        cuda.atomic.add(a, i, 1)


def first_of_each_block(a, source):
    i = cuda.grid(1)
    value = source[i] if i < source.size else 0
    if cuda.threadIdx.x == 0:
        a[cuda.blockIdx.x] = value


def swap_pairs(a):
    i = cuda.grid(1)
    if i < a.size // 2:
        a[2 * i], a[2 * i + 1] = a[2 * i + 1], a[2 * i]


def launch(kernel, grid, block, *arrays):
    cuda.jit(kernel)[grid, block](*arrays)


def filled(size=SIZE):
    array = cuda.to_device(np.ones(size))
    launch(twice, 1, size, array)
    return array


def faults(run, array):
    array.copy_to_host()
    return [finding for finding in run.findings if finding.severity != "note"]


@pytest.mark.parametrize(
    ("kernel", "grid", "block", "inputs", "said"),
    [
        (smooth, 1, 8, 1, "The grid is too small"),
        (four_each, 1, 4, 0, "`j` stops at 15, and should reach 29"),
        (whole_fours, 1, 8, 0, "Do the rest one by one"),
        (shares, 1, 8, 0, "share is rounded down"),
        (clamp, 1, 8, 0, "The grid is too small"),
        (count, 3, 8, 0, "The grid is rounded down"),
        (first_of_each_block, 3, 8, 1, "= 4 blocks"),
    ],
)
def test_a_short_launch_on_a_filled_array(run, kernel, grid, block, inputs, said):
    a = filled()
    launch(kernel, grid, block, a, *(cuda.to_device(np.ones(SIZE)) for _ in range(inputs)))
    (finding,) = faults(run, a)
    assert finding.kind == "unwritten"
    assert said in finding.hint


def test_the_rest_may_be_done_first_through_a_slice(run):
    a = filled()
    launch(twice, 1, 8, a[24:])
    launch(unguarded, 3, 8, a)
    assert not faults(run, a)


def test_the_last_element_may_be_done_first_by_one_thread(run):
    a = filled(25)
    launch(last, 1, 1, a)
    launch(twice, 3, 8, a)
    assert not faults(run, a)


def test_an_odd_element_has_no_pair(run):
    a = filled(25)
    launch(swap_pairs, 2, 8, a)
    assert not faults(run, a)
