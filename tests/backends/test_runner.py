import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from numba import cuda
from numba.core import event

import threadviz as tv
from threadviz.backends import choice
from threadviz.backends.code_cache import KEPT_PROGRAMS, CodeCache
from threadviz.backends.jobs import uploaded
from threadviz.backends.progress import watching
from threadviz.frontends.builder import Builder
from threadviz.model import ir
from threadviz.model.kernel import KernelSource
from threadviz.model.source import Listing, Span


def looping(out, trips):
    i = cuda.grid(1)
    step = 0
    while step != trips:
        for _ in range(3):
            out[i % out.size] = i
        step += 1


def test_sizes_and_launches_compile_nothing(backend):
    tv.trace(looping, 1, 2, (np.zeros(1), 1), backend=backend)
    with event.install_recorder("numba:compiler_lock") as compilations:
        for grid, block, size in [(3, 5, 15), ((2, 2, 2), (4, 4, 4), 7), (1, 1024, 2000)]:
            t = tv.trace(looping, grid, block, (np.zeros(size), 2), backend=backend)
            assert t.threads == np.prod(grid) * np.prod(block)
    assert compilations.buffer == []


def test_only_the_programs_that_were_used_last_stay_compiled():
    compiled = []
    cache = CodeCache(lambda program: compiled.append(program.code) or "machine code")
    for number in (*range(KEPT_PROGRAMS), 0, KEPT_PROGRAMS, 0, 1):
        cache.get(SimpleNamespace(code=number))
    assert compiled == [*range(KEPT_PROGRAMS + 1), 1]


def test_an_endless_loop_is_stopped_and_named(backend, monkeypatch):
    monkeypatch.setattr(tv.limits, "loop_steps", 10_001)
    t = tv.trace(looping, 4, 8, (np.zeros(64), -1), backend=backend)
    assert [(f.kind, f.line) for f in t.findings] == [("runaway-loop", looping.__code__.co_firstlineno + 3)]
    assert not t.complete
    assert tv.trace(looping, 4, 8, (np.zeros(32), 2500), backend=backend).ok  # 2,501 + 7,500 trips


def test_a_gpu_that_is_busy_for_too_long_is_stopped(gpu, monkeypatch):
    monkeypatch.setattr(tv.limits, "gpu_seconds", 0.5)
    t = tv.trace(looping, 4000, 256, (np.zeros(1), -1), backend="cuda")
    assert (t.findings[0].kind, "gpu_seconds" in t.findings[0].hint) == ("runaway-loop", True)
    assert tv.trace(looping, 1, 8, (np.zeros(8), 1), backend="cuda").ok


def test_an_interrupt_stops_a_run_inside_a_block(backend, monkeypatch):
    monkeypatch.setattr(tv.limits, "loop_steps", 10**15)

    def interrupt(fraction):
        assert 0 <= fraction < 1
        raise KeyboardInterrupt

    with watching(interrupt), pytest.raises(KeyboardInterrupt):
        tv.trace(looping, 2, 8, (np.zeros(16), -1), backend=backend)
    assert tv.trace(looping, 2, 8, (np.zeros(16), 1), backend=backend).ok


def test_tracing_from_another_thread(backend):
    """A widget's callbacks run on one while a cell is busy."""
    first = tv.trace(looping, 2, 8, (np.zeros(16), 1), backend=backend)
    with ThreadPoolExecutor(1) as pool:
        second = pool.submit(tv.trace, looping, 2, 8, (np.zeros(16), 1), backend=backend).result()
        np.testing.assert_array_equal(pool.submit(lambda: first["out"].writer).result(), second["out"].writer)


def test_limits_refuse_before_allocating(backend):
    with pytest.raises(tv.LimitError, match=r"1,000,000,000,000 threads.*limits\.threads"):
        tv.trace(looping, 10**9, 1000, (np.zeros(1), 1), backend=backend)
    with pytest.raises(tv.LimitError, match="bytes"):
        tv.trace(looping, 1, 1, (np.broadcast_to(0.0, 10**12), 1), backend=backend)


def blockwise(out):
    tile = cuda.shared.array(6000, np.int32)
    mine = cuda.local.array(2, np.int32)
    mine[1] = cuda.blockIdx.x
    mine[0] = 0
    tile[cuda.threadIdx.x] = mine[1] + mine[0]
    cuda.syncthreads()
    out[cuda.grid(1)] = tile[1 - cuda.threadIdx.x]


def test_blocks_do_not_see_each_others_scratch(backend):
    blocks = 50 if backend == "python" else 5000  # more than one of a GPU's batches
    t = tv.trace(
        blockwise, blocks, 2, (np.zeros(2 * blocks),), expect={"out": np.arange(2 * blocks) // 2}, backend=backend
    )
    t.assert_ok()
    late = blocks - 7
    assert t.shared("tile", late).values[:3].tolist() == [late, late, 0]
    assert t.shared("tile", (late, 0)).reader[:3].tolist() == [2 * late + 1, 2 * late, -1]


def test_shared_memory_has_cudas_limit(monkeypatch):
    with pytest.raises(tv.LaunchError, match="49,152 bytes of shared memory, and this one needs 54,000"):
        tv.trace(blockwise, 1, 2, (np.zeros(2),), shared_bytes=30_000)
    monkeypatch.setattr(tv.limits, "shared_bytes", 64 << 10)
    assert tv.trace(blockwise, 1, 2, (np.zeros(2),), shared_bytes=30_000).ok


class Raising(KernelSource):
    """The front ends guard all that is known to raise, so this is lowered by hand."""

    name, language, listing, parameters = "raising", "python", Listing("raising", ""), ()

    def lower(self, arguments, constants):
        builder = Builder(Span(self.listing, 1))
        thread = ir.Cast(ir.SpecialRegister("thread"), type=ir.COMPLEX128)
        builder.assign(ir.BinaryOp("/", ir.Immediate(1j, type=ir.COMPLEX128), thread, type=ir.COMPLEX128))
        builder.emit(ir.Barrier(builder.site("barrier", "")))
        return builder.finish(self.name, self.language, (self.listing,))


def test_an_exception_does_not_leave_a_block_waiting(backend):
    with pytest.raises(tv.KernelError, match="raised"):
        tv.trace(Raising(), 1, 64, backend=backend)


def test_choosing_a_backend():
    with pytest.raises(tv.BackendError, match="not 'gpu'"):
        tv.trace(looping, 1, 1, (np.zeros(1), 1), backend="gpu")
    problem = choice.gpu_problem()
    assert tv.trace(looping, 1, 1, (np.zeros(1), 1)).backend == ("cpu" if problem else "cuda")
    if problem:
        with pytest.raises(tv.BackendError, match="cannot run on a GPU"):
            tv.trace(looping, 1, 1, (np.zeros(1), 1), backend="cuda")


def test_tracing_imports_only_numpy_and_numba():
    others = {"bqplot", "ipywidgets", "matplotlib", "clang", "PIL", "jinja2", "rich", "typer"}
    code = f"import sys, threadviz as tv; tv.examples['index-1d'].trace(); print(sorted({others} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"


@pytest.mark.parametrize("nbytes", [0, 13, 3 << 20, (9 << 20) + 5])
def test_memory_keeps_its_bytes_while_other_memory_comes_and_goes(nbytes, backend):
    device, random = choice.choose(backend)[0], np.random.default_rng(0)
    sent = [random.integers(1, 256, nbytes, np.uint8) for _ in range(4)]
    kept = [device.copy(uploaded(device, data)) for data in sent]
    assert not device.download(device.allocate(nbytes), 0, nbytes).any()
    for data, memory in zip(sent, kept, strict=True):
        start = min(3, nbytes)
        assert np.array_equal(device.download(memory, start, nbytes - start), data[start:])
