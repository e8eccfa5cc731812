"""A `__constant__` variable that nothing has filled."""

import numpy as np

import threadviz as tv


def test_an_unfilled_constant_table_says_how_to_fill_it():
    source = "__constant__ int table[4];\n__global__ void k(int *out) { out[0] = table[0]; }"
    trace = tv.trace(tv.cuda_c(source)["k"], 1, 1, (np.zeros(1, np.int32),), backend="cpu")
    assert [found.hint for found in trace.findings] == ['Pass its values as `constants={"table": ...}`.']
