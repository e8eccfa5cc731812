import numpy as np
import pytest
from numba import cuda, float32

import threadviz as tv

pytestmark = pytest.mark.usefixtures("run")


def add_one(out, source):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = source[i] + 1


def zeros():
    return np.zeros(6, np.float32)


@pytest.mark.parametrize(
    "make",
    [
        zeros,
        lambda: cuda.to_device(zeros()),
        lambda: cuda.device_array(6, float32),
        lambda: cuda.pinned_array(6, np.float32),
        lambda: cuda.managed_array(6, np.float32),
        lambda: cuda.mapped_array_like(zeros()),
    ],
)
def test_a_launch_changes_every_kind_of_array(make):
    array = make()
    for _ in range(2):
        cuda.jit(add_one)[1, 8](array, array)
    assert np.asarray(array).tolist() == [2] * 6


def test_stores_reach_the_array_behind_a_view():
    table = cuda.to_device(np.arange(6, dtype=np.float32).reshape(3, 2))
    cuda.jit(add_one)[1, 4](table[:, 0], table[:, 1])
    assert table.copy_to_host().tolist() == [[2, 1], [4, 3], [6, 5]]


def test_stores_reach_arrays_in_a_tuple():
    @cuda.jit
    def copy(pair):
        pair[0][0] = pair[1][0]

    out = cuda.device_array(1)
    copy[1, 1]((out, np.ones(1)))
    assert out[0] == 1


def test_a_trace_is_not_changed_by_later_launches(run):
    array = zeros()
    for _ in range(3):
        cuda.jit(add_one)[1, 8](array, array)
    assert [t["out"].values[0] for t in run.traces] == [1, 2, 3]


def test_an_array_that_is_only_read_is_not_written_back():
    out, source = zeros(), zeros()
    source.flags.writeable = False
    cuda.jit(add_one)[1, 8](out, source)
    assert out.tolist() == [1] * 6
    with pytest.raises(tv.KernelError, match=r"`out`.*read-only"):
        cuda.jit(add_one)[1, 8](source, out)


def test_copy_hints_are_followed():
    kept, changed = zeros(), zeros()
    cuda.jit(add_one)[1, 8](cuda.In(kept), zeros())
    cuda.jit(add_one)[1, 8](cuda.Out(changed), cuda.In(kept))
    assert (kept[0], changed[0]) == (0, 1)


def test_an_array_on_a_real_gpu_is_changed_in_place(gpu, run):
    run.undo()
    table = cuda.to_device(np.arange(6, dtype=np.float32).reshape(3, 2))
    with tv.emulate():
        cuda.jit(add_one)[1, 4](table[:, 0], table[:, 1])
        cuda.jit(add_one)[1, 4](table[0], table[2])
    assert table.copy_to_host().tolist() == [[7, 6], [4, 3], [6, 5]]


def test_forall_covers_its_tasks(run):
    out = np.zeros(1000, np.float32)
    kernel = cuda.jit(add_one)
    kernel.forall(1000)(out, out)
    kernel.forall(1000, tpb=100)(out, out)
    kernel.forall(0)(out, out)
    assert (out == 2).all()
    assert [(t.grid.x, t.block.x) for t in run.traces] == [(4, 256), (10, 100)]


def test_streams_dynamic_shared_memory_and_device_functions(run):
    @cuda.jit("int64(int64)", device=True, inline=True)
    def mirrored(t):
        return cuda.blockDim.x - 1 - t

    @cuda.jit(fastmath=True)
    def reverse(numbers):
        tile = cuda.shared.array(0, float32)
        t = cuda.threadIdx.x
        tile[t] = numbers[t]
        cuda.syncthreads()
        numbers[t] = tile[mirrored(t)]

    host, stream = np.arange(4, dtype=np.float32), cuda.stream()
    with cuda.pinned(host), stream.auto_synchronize():
        numbers = cuda.to_device(host, stream=stream)
        reverse[1, 4, stream, 16](numbers)
        numbers.copy_to_host(host, stream=stream)
    assert host.tolist() == [3, 2, 1, 0]
    assert run.findings == []
    with pytest.raises(tv.KernelError, match="device function"):
        mirrored[1, 1](0)


def test_a_signature_is_enforced():
    with pytest.raises(tv.KernelError, match="float32"):
        cuda.jit(["void(float32[:], float32[:])"])(add_one)[1, 8](np.zeros(6), np.zeros(6))


def test_prints_appear_in_order_with_the_programs_own(run, capsys):
    @cuda.jit
    def hello():
        print("thread", cuda.grid(1))

    print("before")
    hello[1, 2]()
    print("after")
    assert capsys.readouterr().out == "before\nthread 0\nthread 1\nafter\n"
    assert run.output == "thread 0\nthread 1\n"


@pytest.mark.parametrize(
    "misuse",
    [lambda k: k(zeros(), zeros()), lambda k: k[8], lambda k: k[1, 2, 0, 0, 0], lambda k: k.forall(-1)],
)
def test_a_missing_or_malformed_launch_is_an_error(misuse):
    with pytest.raises(tv.LaunchError):
        misuse(cuda.jit(add_one))
