"""In a kernel of integer sums, an input is an origin just if changing it changes the result.

The oracle is NumPy, with one entry for each thread. GENERATED_KERNELS=300 makes it a long run.
"""

import os
import random
import runpy
from typing import Any, NamedTuple

import numpy as np
import pytest

import threadviz as tv

KERNELS = int(os.environ.get("GENERATED_KERNELS", "6"))
BLOCKS, THREADS, INPUTS, TOTALS = 2, 8, 11, 3
GID = np.arange(BLOCKS * THREADS)
RANK = GID % THREADS
DATA = ("a", "b", "out", "totals")

PYTHON = """import numpy as np
from numba import cuda

def kernel(a, b, picks, out, totals):
    t = cuda.threadIdx.x
    g = cuda.grid(1)
    tile = cuda.shared.array(8, np.int64)
    own = cuda.local.array(2, np.int64)
    own[0] = own[1] = x = y = 0
    {}
"""
C = """__global__ void kernel(long *a, long *b, long *picks, long *out, long *totals) {{
    int t = threadIdx.x, g = blockIdx.x * blockDim.x + t;
    __shared__ long tile[8];
    long own[2] = {{}}, x = 0, y = 0;
    {}
}}"""


class Statement(NamedTuple):
    python: str
    c: str
    oracle: Any


def alike(text, oracle):
    return Statement(text, f"{text};", oracle)


def statements(to, source, array, k):
    """One of each kind, which sets the variable `to` or stores `source`. `s` holds every thread's variables."""

    def put(value):
        return lambda s: s.update({to: value(s)})

    def put_own(s):
        s["own"][GID, (RANK + k) % 2] = s[source]

    return [
        alike(f"{to} += {array}[(g * {k} + 1) % {INPUTS}]", put(lambda s: s[to] + s[array][(GID * k + 1) % INPUTS])),
        alike(f"{to} = {array}[picks[g]] + {source}", put(lambda s: s[array][s["picks"]] + s[source])),
        alike(f"{to} = {k} * {source} + 1", put(lambda s: k * s[source] + 1)),
        alike(f"own[(t + {k}) % 2] = {source}", put_own),
        alike(f"{to} += own[t % 2]", put(lambda s: s[to] + s["own"][GID, RANK % 2])),
        alike(f"{to} += out[g]", put(lambda s: s[to] + s["out"])),
        alike(f"out[g] = {source}", lambda s: s.update(out=s[source].copy())),
        Statement(
            f"{to} = {source} if picks[g] % {k} == 0 else {to}",
            f"{{ long pick = picks[g]; {to} = pick % {k} == 0 ? {source} : {to}; }}",
            put(lambda s: np.where(s["picks"] % k == 0, s[source], s[to])),
        ),
        Statement(
            f"for n in range(t % {k}): {to} += {array}[n]",
            f"for (int n = 0; n < t % {k}; n++) {to} += {array}[n];",
            put(lambda s: s[to] + np.cumsum([0, *s[array]])[RANK % k]),
        ),
        Statement(
            f"tile[t] = {source}; cuda.syncthreads(); {to} += tile[(t + {k}) % 8]; cuda.syncthreads()",
            f"tile[t] = {source}; __syncthreads(); {to} += tile[(t + {k}) % 8]; __syncthreads();",
            put(lambda s: s[to] + s[source][GID - RANK + (RANK + k) % THREADS]),
        ),
        Statement(
            f"{to} += cuda.shfl_xor_sync(0xFF, {source}, {k})",
            f"{to} += __shfl_xor_sync(0xFF, {source}, {k});",
            put(lambda s: s[to] + s[source][GID ^ k]),
        ),
        Statement(
            f"if t < {k}: cuda.atomic.add(totals, g % {TOTALS}, {source})",
            f"if (t < {k}) atomicAdd((unsigned long long *)&totals[g % {TOTALS}], (unsigned long long){source});",
            lambda s: np.add.at(s["totals"], GID[k > RANK] % TOTALS, s[source][k > RANK]),
        ),
    ]


def generated(seed):
    """Every kind of statement once, in any order, and then a store of what is left."""
    rng, body = random.Random(seed), []
    for kind in rng.sample(range(12), 12):
        body.append(statements(rng.choice("xy"), rng.choice("xy"), rng.choice("ab"), rng.randint(1, 5))[kind])
    return [*body, alike("out[g] += x", lambda s: s.update(out=s["out"] + s["x"]))]


def kernel_of(body, language, folder):
    if language == "c":
        return tv.cuda_c(C.format("\n    ".join(each.c for each in body)))["kernel"]
    path = folder / "generated.py"
    path.write_text(PYTHON.format("\n    ".join(each.python for each in body)))
    return runpy.run_path(str(path))["kernel"]


def oracle(body, arrays):
    state = {name: array.copy() for name, array in arrays.items()}
    state |= {"x": 0 * GID, "y": 0 * GID, "own": np.zeros((len(GID), 2), np.int64)}
    for statement in body:
        statement.oracle(state)
    return state


def as_sets(masks):
    return {(name, int(at)) for name, mask in masks.items() for at in np.flatnonzero(mask)}


def check(seed, language, backend, folder):
    body, rng = generated(seed), np.random.default_rng(seed)
    sizes = {"a": INPUTS, "b": INPUTS, "picks": len(GID), "out": len(GID), "totals": TOTALS}
    arrays = {name: rng.integers(0, INPUTS, size) for name, size in sizes.items()}
    t = tv.trace(kernel_of(body, language, folder), BLOCKS, THREADS, tuple(arrays.values()), backend=backend)
    before = oracle(body, arrays)
    assert all(np.array_equal(t[name].values, before[name]) for name in DATA)

    feeds = {}
    for name, at in as_sets({name: np.ones(sizes[name]) for name in DATA}):
        after = oracle(body, arrays | {name: arrays[name] + (np.arange(sizes[name]) == at)})
        feeds[name, at] = as_sets({each: after[each] != before[each] for each in DATA})
    stored = as_sets({name: t[name].writes for name in DATA})
    for element, fed in feeds.items():
        assert as_sets(t.destinations(*element)) == fed & stored, element
        assert as_sets(t.origins(*element)) == {each for each in feeds if element in feeds[each]}, element


@pytest.mark.parametrize("language", ["python", "c"])
@pytest.mark.parametrize("seed", range(KERNELS))
def test_interpreted_origins_and_destinations_are_the_oracles(seed, language, tmp_path):
    check(seed, language, "python", tmp_path)


@pytest.mark.usefixtures("compiled")
@pytest.mark.parametrize(("seed", "language"), [(1000, "python"), (1001, "c")])
def test_compiled_origins_and_destinations_are_the_oracles(seed, language, backend, tmp_path):
    check(seed, language, backend, tmp_path)
