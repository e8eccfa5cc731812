import pickle

import numpy as np
import pytest
from numba import cuda, float32, int32, njit
from numba.cuda.cudadrv.driver import CudaAPIError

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
        lambda: cuda.device_array(6, np.float32),
        lambda: cuda.pinned_array(6, np.float32),
        lambda: cuda.managed_array(6, np.float32),
        lambda: cuda.mapped_array_like(zeros()),
    ],
)
def test_a_launch_changes_every_kind_of_array(make):
    array = make()
    for _ in range(2):
        cuda.jit(add_one)[1, 8](array, np.array(array))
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
        cuda.jit(add_one)[1, 8](array, array.copy())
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
    kernel.forall(1000)(out, out.copy())
    kernel.forall(1000, tpb=100)(out, out.copy())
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
    ("numbas", "misuse"),
    [
        (ValueError, lambda k: k(zeros(), zeros())),
        (TypeError, lambda k: k[8]),
        (ValueError, lambda k: k[1, 2, 0, 0, 0]),
        (ValueError, lambda k: k.forall(-1)),
        (TypeError, lambda k: k[8 / 4, 4](zeros(), zeros())),
        (TypeError, lambda k: k[[1, 1], 4](zeros(), zeros())),
        (TypeError, lambda k: k[1, 8, 64](zeros(), zeros())),
        (ValueError, lambda k: k[0, 8](zeros(), zeros())),
        (ValueError, lambda k: k[(1, 1, 1, 1), 8](zeros(), zeros())),
        (CudaAPIError, lambda k: k[1, 2000](zeros(), zeros())),
        (CudaAPIError, lambda k: k[1, 8, 0, 49153](zeros(), zeros())),
    ],
)
def test_a_missing_or_malformed_launch_is_our_error_and_numbas(numbas, misuse):
    with pytest.raises(tv.LaunchError) as caught:
        misuse(cuda.jit(add_one))
    copied = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(caught.value, numbas)
    assert (type(copied), str(copied)) == (type(caught.value), str(caught.value))


@pytest.mark.parametrize(
    ("numbas", "words", "misuse"),
    [
        (TypeError, "takes 2 arguments", lambda: cuda.jit(add_one)[1, 8](zeros())),
        (TypeError, "`void`", lambda: cuda.jit("int32(float32[:], float32[:])")(add_one)[1, 8](zeros(), zeros())),
        (TypeError, "Python function", lambda: cuda.jit(3)),
        (ValueError, "`source` is not contiguous", lambda: cuda.jit(add_one)[1, 8](zeros(), np.zeros(12)[::2])),
        (Exception, "big-endian.*np.float32", lambda: cuda.jit(add_one)[1, 8](zeros(), np.zeros(6, ">f4"))),
        (Exception, "big-endian", lambda: cuda.jit(add_one)[1, 8](cuda.to_device(np.zeros(6, ">f4")), zeros())),
    ],
)
def test_wrong_arguments_are_our_error_and_numbas(numbas, words, misuse):
    with pytest.raises(tv.KernelError, match=words) as caught:
        misuse()
    assert isinstance(caught.value, numbas)


@pytest.mark.parametrize(
    ("arguments", "wanted", "lost"),
    [
        (lambda x: (x, x), [0, 10, 20, 30], [4]),
        (lambda x: (x[1:], x[:-1]), [0, 10, 20, 21], [2]),
        (lambda x: (x[:2], x[2:]), [21, 31, 20, 30], []),
        (lambda x: (x, cuda.In(x)), [1, 11, 21, 31], []),
        (lambda x: (x[:3], np.broadcast_to(x[3], 3)), [31, 31, 31, 30], []),
    ],
)
def test_host_arrays_are_copied_one_by_one_and_back_in_order(run, capsys, arguments, wanted, lost):
    numbers = np.arange(0, 40, 10, dtype=np.float32)
    cuda.jit(add_one)[1, 8](*arguments(numbers))
    assert numbers.tolist() == wanted
    assert [(found.kind, found.array, found.count) for found in run.findings] == [
        ("partial-copy", "out", count) for count in lost
    ]
    assert ("are lost" in capsys.readouterr().err) == bool(lost)


def test_one_array_twice_races_only_on_the_device(run):
    @cuda.jit
    def reverse(source, out):
        out[cuda.threadIdx.x] = source[3 - cuda.threadIdx.x]

    host = np.arange(4)
    reverse[1, 4](host, host)
    assert (host.tolist(), run.findings) == ([3, 2, 1, 0], [])
    assert tv.trace(reverse, 1, 4, (host, host)).findings[0].kind == "race"
    device = cuda.to_device(host)
    reverse[1, 4](device, device)
    assert run.findings[0].kind == "race"


@pytest.mark.parametrize("bounds", [4, (4, 2)])
def test_launch_bounds_limit_the_block(run, bounds):
    kernel = cuda.jit(launch_bounds=bounds)(add_one)
    kernel.forall(6)(zeros(), zeros())
    with pytest.raises(CudaAPIError, match="allow 4 threads"):
        kernel[1, (3, 2)](zeros(), zeros())
    cuda.jit(add_one)[1, 6](zeros(), zeros())
    assert [t.block.x for t in run.traces] == [4, 6]
    assert [found.kind for found in run.findings] == ["invalid-launch"]


def test_a_trace_keeps_the_launch_bounds_of_numbas_own_kernel(run):
    run.undo()
    with pytest.raises(tv.LaunchError, match="allow 4 threads"):
        tv.trace(cuda.jit(launch_bounds=4)(add_one), 1, 6, (zeros(), zeros()))
    with pytest.raises(tv.KernelError, match="launch_bounds is a whole number"):
        tv.trace(cuda.jit(launch_bounds=0)(add_one), 1, 6, (zeros(), zeros()))


def test_a_kernel_tells_what_its_source_decides():
    def staged(out):
        tile = cuda.shared.array((5, 20), float32)
        tile[0, 0] = out[0]

    kernel = cuda.jit(launch_bounds=128)(staged)
    assert kernel.get_max_threads_per_block() == {}
    assert kernel.specialize(zeros()).get_max_threads_per_block() == 128
    assert cuda.jit("void(float32[:])")(staged).get_shared_mem_per_block() == 400
    several = cuda.jit(["void(float32[::1])", "void(int32[:])"])(staged)
    assert several.get_max_threads_per_block() == {(float32[::1],): 1024, (int32[:],): 1024}


def test_jit_takes_a_function_that_is_already_compiled():
    @cuda.jit(device=True)
    @njit
    def successor(x):
        return x + 1

    @cuda.jit
    @njit
    def step(out):
        out[0] = successor(out[0])

    out = np.ones(1)
    step[1, 1](out)
    assert out[0] == 2
