import numpy as np
import pytest
from numba import cuda, float32, int32
from numba import cuda as gpu_language
from numba.cuda import atomic, grid, threadIdx
from numba.cuda import random as rng

import threadviz as tv

TILE = 4
WEIGHTS = np.array([[1, 2], [3, 4]], np.int32)
FULL = 0xFFFFFFFF


def test_indices_under_any_name(run):
    @cuda.jit
    def kernel(out, count):
        x, y, z = grid(3)
        block = gpu_language.blockIdx
        width, height, _ = gpu_language.gridsize(3)
        out[z, y, x] = (z * height + y) * width + block.x * cuda.blockDim.x + cuda.threadIdx.x
        cuda.atomic.add(count, 0, cuda.gridDim.z)

    t = run(kernel, (2, 1, 3), (2, 3, 1), np.zeros((3, 3, 4), int), np.zeros(1, np.int32))
    np.testing.assert_array_equal(t["out"].values.ravel(), np.arange(36))
    assert t["count"].values == 36 * 3


def test_names_imported_one_by_one(lower):
    def short(out):
        atomic.add(out, threadIdx.x, 1)

    def long(out):
        cuda.atomic.add(out, cuda.threadIdx.x, 1)

    assert lower(short, np.zeros(1)).body == lower(long, np.zeros(1)).body


def test_shared_local_and_constant_arrays(run):
    @cuda.jit
    def kernel(out):
        floats = cuda.shared.array(0, float32)[:TILE]
        whole = cuda.shared.array(0, dtype=int32)[TILE:]
        mine = cuda.local.array((2, 2), out.dtype)
        weights = cuda.const.array_like(WEIGHTS)
        i = cuda.threadIdx.x
        floats[i] = i + 0.5
        whole[i] = whole.size
        mine[:] = i
        cuda.syncthreads()
        out[i] = floats[TILE - 1 - i] + whole[0] * 10 + mine[1, 1] * 100 + weights[i // 2, i % 2] * WEIGHTS[1, 1] * 1000

    t = run(kernel, 1, TILE, np.zeros(TILE), shared_bytes=40)
    assert t["out"].values.tolist() == [4063.5, 8162.5, 12261.5, 16360.5]


def test_a_shape_may_be_worked_out_from_constants(lower):
    def kernel(a):
        side = TILE * 2
        tile, row = cuda.shared.array((side, side + 2), dtype=a.dtype), cuda.local.array(max(TILE, 5), "int16")
        tile[0, 0] = row[0]

    _, tile, row = lower(kernel, np.zeros(1, np.float32), TILE=3).arrays
    assert (tile.name, tile.shape, tile.dtype) == ("tile", (6, 8), np.float32)
    assert (row.name, row.shape, row.dtype) == ("row", (5,), np.int16)


def test_every_atomic(run):
    @cuda.jit
    def kernel(whole, real, unsigned, lock):
        i = cuda.grid(1)
        cuda.atomic.add(whole, (0, 0), i)
        cuda.atomic.sub(whole[0], 1, i)
        cuda.atomic.and_(whole, (0, 2), ~(1 << i))
        cuda.atomic.or_(whole, (0, 3), 1 << i)
        cuda.atomic.xor(whole, (1, 0), i + 1)
        cuda.atomic.exch(whole, (1, 1), 9)
        cuda.atomic.cas(whole, (1, 2), 48, 5)
        cuda.atomic.max(real, 0, i)
        cuda.atomic.min(real, 1, -i)
        cuda.atomic.nanmax(real, 2, i)
        cuda.atomic.nanmin(real, 3, i)
        cuda.atomic.inc(unsigned, 0, 2)
        cuda.atomic.dec(unsigned, 1, 9)
        if cuda.atomic.compare_and_swap(lock, 0, 1) == 0:
            whole[1, 3] += 1

    real = np.array([0, 0, np.nan, np.nan], np.float32)
    t = run(kernel, 1, 4, np.full((2, 4), 48, np.int32), real, np.zeros(2, np.uint32), np.zeros(1, np.int32))
    assert t["whole"].values.tolist() == [[54, 42, 48, 63], [52, 9, 5, 49]]
    assert t["real"].values.tolist() == [3, -3, 3, 0]
    assert t["unsigned"].values.tolist() == [1, 6]


def test_warps_and_counting_barriers(run):
    @cuda.jit
    def kernel(out):
        i = cuda.threadIdx.x
        mine = out[:, i]
        mine[0] = cuda.shfl_sync(FULL, i, 3) + cuda.shfl_xor_sync(FULL, i, 1) * 100
        mine[1] = cuda.shfl_up_sync(FULL, i, 1) + cuda.shfl_down_sync(FULL, i * 0.5, 2) * 200
        mine[2] = cuda.ballot_sync(FULL, cuda.laneid > 29)
        mine[3] = cuda.any_sync(FULL, i == 0) + 2 * cuda.all_sync(FULL, i > 0) + 4 * cuda.eq_sync(FULL, i < 32)
        cuda.syncwarp()
        mine[4] = cuda.popc(cuda.activemask() & cuda.lanemask_lt()) + cuda.warpsize
        cuda.threadfence()
        mine[5] = cuda.syncthreads_count(i & 1) + 100 * cuda.syncthreads_and(i) + 200 * cuda.syncthreads_or(i)

    out = run(kernel, 1, 64, np.zeros((6, 64), int))["out"].values
    i = np.arange(64)
    lane = i % 32
    np.testing.assert_array_equal(out[0], i - lane + 3 + (i ^ 1) * 100)
    np.testing.assert_array_equal(out[1], i - (lane > 0) + (i + 2 * (lane < 30)) * 100)
    np.testing.assert_array_equal(out[2], -(2**30))
    np.testing.assert_array_equal(out[3], np.where(i < 32, 5, 6))
    np.testing.assert_array_equal(out[4], lane + 32)
    np.testing.assert_array_equal(out[5], 232)


def test_random_numbers_are_numbas_own(run):
    @cuda.jit
    def kernel(out, states):
        i = cuda.grid(1)
        out[i, 0] = rng.xoroshiro128p_uniform_float32(states, i)
        out[i, 1] = rng.xoroshiro128p_uniform_float64(states, i)
        out[i, 2] = rng.xoroshiro128p_normal_float32(states, i)
        out[i, 3] = rng.xoroshiro128p_normal_float64(states, i)

    states = np.arange(1, 7, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    states = states.view(rng.xoroshiro128p_dtype)
    t = run(kernel, 1, 3, np.zeros((3, 4)), states)
    draws = (
        *(rng.xoroshiro128p_uniform_float32, rng.xoroshiro128p_uniform_float64),
        *(rng.xoroshiro128p_normal_float32, rng.xoroshiro128p_normal_float64),
    )
    expected = np.array([[draw(states, i) for draw in draws] for i in range(3)])
    np.testing.assert_array_equal(t["out"].values[:, :2], expected[:, :2])
    np.testing.assert_allclose(t["out"].values[:, 2:], expected[:, 2:], rtol=1e-5 if t.backend == "cuda" else 0)
    np.testing.assert_array_equal(t["states"].values, states)


def test_print_is_captured_as_a_gpu_would_format_it(backend):
    @cuda.jit
    def kernel(out):
        print("{0} %d", cuda.grid(1), 0.5, out[0] == 0, (1, 2))
        print()

    assert tv.trace(kernel, 1, 1, (np.zeros(1),), backend=backend).output == "{0} %d 0 0.500000 True (1, 2)\n\n"


@cuda.jit
def double(out, a):
    i, j = cuda.grid(2)
    out[i, j] = 2 * a[i, j]


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("library", ["numba", "cupy", "torch"])
def test_device_arrays_are_read_and_left_unchanged(library, backend):
    module = pytest.importorskip(library)
    a = np.arange(6, dtype=np.float32).reshape(3, 2)
    send = {
        "numba": cuda.to_device,
        "cupy": lambda array: module.asarray(array),
        "torch": lambda array: module.from_numpy(array).cuda(),
    }[library]
    out, columns = send(np.zeros((3, 1), np.float32)), send(a)[:, 1:]
    t = tv.trace(double, 1, (3, 1), (out, columns), backend=backend)
    np.testing.assert_array_equal(t["out"].values, 2 * a[:, 1:])
    assert not cuda.as_cuda_array(out).copy_to_host().any()


def test_cpu_tensors_are_arrays(backend):
    torch = pytest.importorskip("torch")
    out = torch.zeros(2, 3)
    t = tv.trace(double, 1, (2, 3), (out, torch.ones(3, 2).T), backend=backend)
    assert (t["out"].values == 2).all()
    assert not out.any()
