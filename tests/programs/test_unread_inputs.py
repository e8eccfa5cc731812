"""A launch's warning of unread input stands in a program, unless other launches share the work."""

import pytest

import threadviz as tv

SCRIPT = """import numpy as np
from numba import cuda

@cuda.jit
def fill(a):
    a[cuda.grid(1)] = 1

@cuda.jit
def total(a, out):
    i = cuda.grid(1)
    if i < a.size:
        cuda.atomic.add(out, 0, a[i])

@cuda.jit
def chunk(a, out, first):
    i = first + cuda.grid(1)
    if i < a.size:
        cuda.atomic.add(out, 0, a[i])

@cuda.jit
def verify(a, out):
    for i in range(a.size):
        if a[i] != 1:
            out[0] = -1

a, out = cuda.to_device(np.ones(20)), np.zeros(1)
"""
SHORT = "total[2, 8](a, out)\n"

FAULTY = {
    "alone": SHORT,
    "twice": SHORT * 2,
    "after a kernel filled it": "fill[1, 20](a)\n" + SHORT,
    "after a kernel checked it": "verify[1, 1](a, out)\n" + SHORT,
    "before a kernel checks it": SHORT + "verify[1, 1](a, out)",
    "after a right launch": "total[3, 8](a, out)\n" + SHORT,
    "with too little help": SHORT + "chunk[1, 1](a, out, 16)",
}
RIGHT = {
    "a kernel for the rest": SHORT + "chunk[1, 4](a, out, 16)",
    "the rest first": "chunk[1, 4](a, out, 16)\n" + SHORT,
    "the rest as a slice": SHORT + "total[1, 4](a[16:], out)",
    "chunks": "for first in 0, 16: chunk[2, 8](a, out, first)",
    "a warm-up": SHORT + "total[3, 8](a, out)",
    "the host takes the rest": SHORT + "print(a[16:].copy_to_host().sum())",
    "the rest was never set": "a = cuda.device_array(20); a[:16] = 1\n" + SHORT,
    "the rest is left from earlier work": "a[:16].copy_to_device(np.ones(16))\n" + SHORT,
}


@pytest.mark.parametrize(
    ("body", "is_faulty"),
    [*((body, True) for body in FAULTY.values()), *((body, False) for body in RIGHT.values())],
    ids=[*FAULTY, *RIGHT],
)
def test_unread_input(check, tmp_path, capsys, body, is_faulty):
    script = check(SCRIPT + body)
    with tv.emulate() as emulation:
        exec(compile(SCRIPT + body, str(tmp_path / "program.py"), "exec"), {})
    for run in script, emulation:
        faults = [(found.kind, found.array, found.count) for found in run.findings if found.severity != "note"]
        assert faults == [("unread", "a", 4)] * is_faulty
        assert all(t.ok for t in run.traces) != is_faulty
    assert capsys.readouterr().err.count("never read") == is_faulty
