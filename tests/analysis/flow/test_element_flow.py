"""What the Flow view is given for one element."""

import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.analysis.flow.questions import destinations_of, origins_of


def trace(body, block=4, **keywords):
    text = f"""__global__ void k(const float *a, float *out) {{
    int t = threadIdx.x; __shared__ float s[8]; {body} }}"""
    args = np.arange(1, 7, dtype=np.float32), np.zeros(block, np.float32)
    return tv.trace(tv.cuda_c(text)["k"], keywords.pop("grid", 1), block, args, **keywords)


HALVING = """s[t] = a[t]; __syncthreads();
    for (int h = blockDim.x / 2; h; h /= 2) { if (t < h) s[t] += s[t + h]; __syncthreads(); }
    out[t] = s[0];"""


@pytest.mark.parametrize(
    ("body", "formula", "counts"),
    [
        (
            "float sum = 0; for (int n = 0; n < 3; n++) sum += a[n]; out[t] = sum / 3;",
            "(a[0] + a[1] + a[2]) / 3",
            "111",
        ),
        (HALVING, "(a[0] + a[2]) + (a[1] + a[3])", "1111"),
        ("out[t] = a[0] - (a[1] - 2 * a[2]);", "a[0] - (a[1] - 2 * a[2])", "111"),
        ("out[t] = a[0] * a[0] + sqrtf(a[1]);", "a[0] * a[0] + sqrt(a[1])", "11"),
        ("out[t] = a[0] + a[1] + a[0];", "a[0] + a[1] + a[0]", "21"),
        ("float x = a[0] * a[1]; out[t] = x + a[2] + x;", "a[0] * a[1] + a[2] + a[0] * a[1]", "221"),
        ("out[t] = a[1] > 0 ? -a[0] : a[2];", "-a[0]", "1"),
        ("s[t] = a[t]; __syncthreads(); out[t] = s[0] + s[7];", "a[0] + garbage", "1"),
        ("out[t] = fmaf(a[0], a[1], (int)a[2]);", "a[0] * a[1] + int32(a[2])", "111"),
    ],
)
def test_a_small_value_is_written_out_and_a_term_that_comes_twice_is_counted(body, formula, counts):
    flow = origins_of(trace(body)._result, "out", (1,))
    assert (flow.formula, "".join(map(str, flow.counts["a"])).rstrip("0")) == (formula, counts)


def test_a_reduction_is_a_tree_of_shared_cells():
    flow = origins_of(trace(HALVING)._result, "out", (0,))
    names = [f"{stop.array}{stop.index[0]}@{stop.phase}" for stop in flow.stops]
    assert {f"{names[one]}>{names[other]}" for one, other in flow.links} == {
        *(f"a{n}@0>s{n}@0" for n in range(4)),
        *(f"s{n}@0>s{n % 2}@1" for n in range(4)),
        *("s0@1>s0@2", "s1@1>s0@2", "s0@2>out0@3"),
    }


def test_a_dropped_input_is_missing_from_its_sum_and_its_way_ends_in_shared_memory():
    result = trace(HALVING, block=6)._result
    assert np.flatnonzero(origins_of(result, "out", (0,)).missing["a"]).tolist() == [2, 5]
    flow = destinations_of(result, "a", (5,))
    assert (flow.counts, [stop.index for stop in flow.stops]) == ({}, [(5,), (5,), (2,)])


def test_past_the_limit_only_the_ends_are_given(monkeypatch):
    monkeypatch.setattr(tv.limits, "flow_stops", 3)
    flow = origins_of(trace(HALVING)._result, "out", (0,))
    assert (flow.has_all_stops, flow.stops, int(flow.counts["a"].sum())) == (False, (), 4)


def test_a_value_is_followed_from_one_block_into_another():
    body = "if (blockIdx.x == 0) out[0] = a[3]; else out[1] = out[0] + a[4];"
    origins = tv.trace(
        tv.cuda_c(f"__global__ void k(float *a, float *out) {{ {body} }}")["k"],
        2,
        1,
        (np.ones(5, "f"), np.zeros(2, "f")),
    ).origins("out", 1)
    assert {name: np.flatnonzero(mask).tolist() for name, mask in origins.items()} == {"a": [3, 4]}


def test_masks_have_the_shapes_of_arrays_of_any_layout():
    def transpose(a, out):
        x, y = cuda.grid(2)
        out[x, y] = a[y, x]

    a, out = np.ones((4, 6), np.complex128)[::-2, ::2], np.zeros((3, 2), np.complex128, order="F")
    t = tv.trace(transpose, 1, (3, 2), (a, out))
    assert np.argwhere(t.origins("out", (2, 1))["a"]).tolist() == [[1, 2]]
    assert np.argwhere(t.destinations("a", 1)["out"]).tolist() == [[1, 0]]


@pytest.mark.parametrize(("array", "index", "words"), [("s", 0, "shared"), ("a", 6, "outside"), ("b", 0, "no array")])
def test_only_an_element_of_a_global_array_can_be_asked_about(array, index, words):
    t = trace(HALVING)
    for question in t.origins, t.destinations:
        with pytest.raises(tv.KernelError, match=words):
            question(array, index)
