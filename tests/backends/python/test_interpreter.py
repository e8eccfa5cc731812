import gc
import subprocess
import sys

import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.backends.python.device import Interpreter
from threadviz.instrument.primitives import memory

# A browser has only the stand-in's few names of Numba, and cannot start a thread.
WITH_ONLY_NUMPY_AND_PYGMENTS = """
import json, sys, threading, types

class OnlyAllowed:
    def find_spec(self, name, *_):
        package = name.partition(".")[0]
        if package not in {*sys.stdlib_module_names, "numpy", "pygments", "threadviz"} and package[0] != "_":
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, OnlyAllowed())
threading.Thread.start = None

import numpy as np
import threadviz as tv
from threadviz.api.unwrapping import result_of
from threadviz.export.payload import Payload
from threadviz.export.saving import exported_run
from threadviz.export.subject import Look

cuda = sys.modules["numba.cuda"] = types.ModuleType("numba.cuda")

def reverse(out):
    tile = cuda.shared.array(4, np.float32)
    tile[cuda.threadIdx.x] = np.sqrt(cuda.grid(1))
    out[cuda.threadIdx.x + 1] = tile[3 - cuda.threadIdx.x]
    cuda.syncthreads()

t = tv.trace(reverse, 2, 4, (np.zeros(4),), backend="python")
t.warp_stats(), t.accesses("out", 1), t.fixes()
t.save(sys.argv[1])
payload = Payload(Look())
payload.add(exported_run(result_of(t)))
assert json.dumps(payload.data(None, ()), default=int)
print(*sorted({finding.kind for finding in t.findings}))
"""


def test_it_needs_no_package_but_numpy_and_pygments_and_no_thread(tmp_path):
    script, saved = tmp_path / "script.py", tmp_path / "saved.json"
    script.write_text(WITH_ONLY_NUMPY_AND_PYGMENTS)
    done = subprocess.run([sys.executable, script, saved], capture_output=True, text=True, check=False)
    assert (done.stderr, done.stdout) == ("", "out-of-bounds race unwritten\n")
    assert '"python"' in saved.read_text()


def waiting(out, with_barrier):
    while out[0] == 0:
        if with_barrier:
            cuda.syncthreads()


@pytest.mark.parametrize("with_barrier", [False, True])
def test_an_endless_loop_is_stopped_by_the_clock_and_named(with_barrier, monkeypatch):
    monkeypatch.setattr(tv.limits, "python_seconds", 0.05)
    t = tv.trace(waiting, 2, 4, (np.zeros(1), with_barrier), backend="python")
    (found,) = t.findings
    assert (found.kind, found.line, t.complete) == ("runaway-loop", waiting.__code__.co_firstlineno + 1, False)
    assert "after 0.05 s in the interpreter" in found.message
    assert "limits.python_seconds" in found.hint


@pytest.mark.parametrize("offset", [-1, 13, 1 << 20])
def test_an_access_outside_its_memory_is_an_exception_and_not_a_crash(offset):
    piece = Interpreter().allocate(16)
    with pytest.raises(Exception, match=r"buffer|^\d+$"):
        memory.put(piece.address + offset, -1)
    assert not piece.array.any()


def test_a_trace_gives_its_memory_back():
    gc.collect()
    before = len(memory._segments)
    t = tv.trace(waiting, 1, 4, (np.ones(1), True), backend="python")
    assert len(memory._segments) > before
    del t
    gc.collect()
    assert len(memory._segments) <= before
