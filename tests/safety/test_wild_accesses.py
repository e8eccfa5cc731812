"""No index, pointer sum or cast reaches memory outside its allocation."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba import cuda

import threadviz as tv


def errors(result):
    return [(each.kind, each.array, each.count) for each in result.findings if each.severity == "error"]


@pytest.mark.parametrize("target", ["c", "host", "python"])
def test_generated_sources_with_extreme_indices(backend, target):
    options = ["--target", target, "--seeds", "4", "--runs", "150", "--backend", backend]
    command = [sys.executable, Path(__file__).with_name("fuzz.py"), *options]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.splitlines()[-1].startswith("600 runs were judged rightly")


GATHER = "__global__ void k(float *o, const float *a, const long *at) { o[threadIdx.x] = a[at[threadIdx.x]]; }"


def test_an_offset_that_wraps_round_to_a_valid_address_is_out_of_bounds(backend):
    at = np.array([1, 2**62, 2**62 + 1, 2**63 - 1, -(2**63)])
    args = np.ones(5, np.float32), np.float32([5, 6]), at
    t = tv.trace(tv.cuda_c(GATHER)["k"], 1, 5, args, backend=backend)
    assert errors(t) == [("out-of-bounds", "a", 4)]
    assert t["o"].values.tolist() == [6, 0, 0, 0, 0]
    assert "Thread 1 of block 0 uses `a[at[threadIdx.x]]` with an index too large" in t.findings[0].message


def test_a_size_t_pitch_may_step_back(backend):
    source = "__global__ void k(int *a, size_t pitch, int up) { int *row = a + pitch; *row = row[up * pitch]; }"
    t = tv.trace(tv.cuda_c(source)["k"], 1, 1, (np.int32([7, 0, 0]), 2, -1), backend=backend)
    assert (errors(t), t["a"].values.tolist()) == ([], [7, 0, 7])


def reshaping(a, rows):
    a.reshape(rows, 4)[1000, 0] = 1


def test_a_shape_whose_size_wraps_round_is_refused(backend):
    t = tv.trace(reshaping, 1, 1, (np.zeros(4), 2**62 + 1), backend=backend)
    assert errors(t) == [("assertion", None, 1)]


def counting_alone(out):
    mine = cuda.local.array(1, np.int32)
    mine[0] = 0
    cuda.atomic.add(mine, 0, 1)
    out[cuda.threadIdx.x] = mine[0]


COUNTING_ALONE = """__global__ void k(int *out) {
    int mine = 0;
    atomicAdd(threadIdx.x < 3 ? &mine : out + threadIdx.x, 1);
}"""


@pytest.mark.parametrize(("language", "count"), [("python", 4), ("c", 3)])
def test_an_atomic_on_local_memory_is_an_error(backend, language, count):
    kernel = counting_alone if language == "python" else tv.cuda_c(COUNTING_ALONE)["k"]
    t = tv.trace(kernel, 1, 4, (np.zeros(4, np.int32),), backend=backend)
    assert errors(t) == [("invalid-pointer", "mine", count)]
    assert "only on global and shared memory" in t.findings[0].message


NEIGHBOURS = """int main(int, char **argv) {
    int first[4] = {1}, second[4] = {2}, *kept[2] = {first, second};
    long far = atol(argv[1]);
    kept[0] = first + far;
    *kept[0] = 7;
    *(int *)((size_t)first + 4 * far) = 7;
    printf("%d %d", first[0], second[0]);
}"""


def test_a_pointer_in_memory_or_in_an_integer_does_not_reach_the_next_allocation(tmp_path):
    (tmp_path / "main.cu").write_text(NEIGHBOURS)
    run = tv.run(tmp_path / "main.cu", [str(2**38)])
    assert run.output == "1 2"
    assert sorted((each.line, each.kind) for each in run.findings) == [(5, "out-of-bounds"), (6, "invalid-pointer")]
