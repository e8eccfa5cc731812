"""Each block has a copy of a shared array, and a finding that adds them up says so."""

import numpy as np
import pytest
from numba import cuda

import threadviz as tv


def careless(out):
    raced, unset, short = cuda.shared.array(2, np.int32), cuda.shared.array(4, np.int32), cuda.shared.array(2, np.int32)
    i = cuda.threadIdx.x
    raced[i // 2] = i
    out[cuda.grid(1)] = unset[i]
    short[i - 1] = 0


@pytest.mark.parametrize(("blocks", "said"), [(1, False), (3, True)])
def test_a_count_over_several_blocks_says_so(blocks, said):
    findings = tv.trace(careless, blocks, 4, (np.zeros(4 * blocks),)).findings
    by_array = {(finding.kind, finding.array): finding for finding in findings}
    wanted = {("race", "raced"): 2, ("uninitialized-read", "unset"): 4}
    wanted |= {("out-of-bounds", "short"): 1, ("negative-index", "short"): 1}
    for key, in_one_block in wanted.items():
        assert by_array[key].count == in_one_block * blocks
        assert (f"shared `{key[1]}` over all {blocks} blocks" in by_array[key].message) == said
