"""Generated kernels give exactly what the all-pairs reference gives. GENERATED_KERNELS=300 makes it a long run."""

import os
import runpy
from collections import Counter

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from reference import interpret

import threadviz as tv

KERNELS = int(os.environ.get("GENERATED_KERNELS", "8"))
SHARDS = max(2, KERNELS // 20)
PROLOGUE = """def kernel(flat, grid2d, p, q):
    tx = cuda.threadIdx.x
    ty = cuda.threadIdx.y
    rank = tx + cuda.blockDim.x * (ty + cuda.blockDim.y * cuda.threadIdx.z)
    b = cuda.blockIdx.x + cuda.gridDim.x * (cuda.blockIdx.y + cuda.gridDim.y * cuda.blockIdx.z)
    gid = rank + b * cuda.blockDim.x * cuda.blockDim.y * cuda.blockDim.z
    tile = cuda.shared.array(40, np.int64)
    k = 0
    seen = 0
"""
# One compiled kernel whose accesses come from a table, so that thousands of histories cost no compilation.
SCRIPTED = """def kernel(flat, grid2d, script, q):
    rank = cuda.threadIdx.x
    gid = rank + cuda.blockIdx.x * cuda.blockDim.x
    tile = cuda.shared.array(3, np.int64)
    seen = 0
    for step in range(script.shape[0]):
        action = script[step, 1]
        i = script[step, 2]
        if action == 0:
            cuda.syncthreads()
        elif action == 1:
            cuda.syncwarp()
        elif gid == script[step, 0]:
            if action == 2:
                seen += flat[i]
            elif action == 3:
                flat[i] = script[step, 3]
            elif action == 4:
                cuda.atomic.add(flat, i, 1)
            elif action == 5:
                seen += tile[i]
            elif action == 6:
                tile[i] = script[step, 3]
            elif action == 7:
                cuda.atomic.add(tile, i, 1)
            else:
                return
"""
QUICK = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}

terms = st.sampled_from(
    ["gid", "rank", "b", "tx", "ty", "k", "p", "q", "rank // 2", "rank % 32", "gid * 2", "39 - rank"]
)
sums = st.builds("{} {} {}".format, terms, st.sampled_from("+-"), terms | st.sampled_from("012"))
numbers = terms | sums | st.builds("({}) % {}".format, sums, st.sampled_from([2, 7, 40]))
elements = st.builds("flat[{}]".format, numbers) | st.builds("tile[{}]".format, numbers)
elements |= st.builds("grid2d[{}, {}]".format, numbers, numbers)
guards = st.builds(
    "{} {} {}".format, numbers, st.sampled_from(["<", "==", ">="]), st.sampled_from(["p", "q", "1", "33"])
)


def atomic(element):
    array, index = element[:-1].split("[")
    return f"cuda.atomic.add({array}, ({index}), 1)"


# No stored value or index comes from a read of another element, so nothing here depends on the schedule.
accesses = st.one_of(
    st.builds("{} = {}".format, elements, terms | st.just("5")),
    st.builds("seen += {}".format, elements),
    st.builds("{} += 1".format, elements),
    elements.map(atomic),
)


def under(header, lines):
    return header + "".join("\n    " + line for line in "\n".join(lines).split("\n"))


guarded = st.builds(under, guards.map("if {}:".format), st.lists(accesses | st.just("return"), min_size=1, max_size=2))
steps = st.lists(
    accesses | guarded | st.sampled_from(["cuda.syncthreads()", "cuda.syncwarp()"]), min_size=2, max_size=3
)
loops = st.builds(under, st.sampled_from(["for k in range(q % 4):", "for k in range(2):"]), steps)
kernels = st.builds(lambda a, b, c: under(PROLOGUE.rstrip(), [*a, *b, *c]), steps, st.lists(loops, max_size=1), steps)
launches = st.tuples(
    st.sampled_from([(1,), (2,), (3,), (2, 2), (1, 1, 2)]),
    st.sampled_from([(1,), (4,), (33,), (40,), (5, 4), (3, 2, 2), (16, 4)]),
    st.integers(0, 9),
    st.integers(0, 40),
)


@pytest.fixture
def load(tmp_path):
    def load(source):
        path = tmp_path / f"kernel{len(list(tmp_path.iterdir()))}.py"
        path.write_text(f"import numpy as np\nfrom numba import cuda\n{source}\n")
        return runpy.run_path(str(path))["kernel"]

    return load


def wanted_findings(memories, tiles):
    found = Counter()
    for memory in [*memories.values(), *tiles]:
        races = memory.races()
        found["race", "error", memory.name] += int((races == 2).sum())
        found["race", "warning", memory.name] += int((races == 1).sum())
        found["out-of-bounds", "error", memory.name] += memory.outside.total()
        found["negative-index", "warning", memory.name] += int(memory.negative)
        if memory in tiles:
            found["uninitialized-read", "error", "tile"] += int(memory.uninitialized().sum())
        elif memory.tried - {"read"}:
            found["unwritten", None, memory.name] += int((memory.counts("write", "atomic") == 0).sum())
    return +found


def compare(kernel, source, launch, others, backend, size=90):
    grid, block = launch
    arrays = {"flat": np.zeros(size, np.int64), "grid2d": np.zeros((6, 9), np.int64)}
    memories, tiles = interpret(source, grid, block, arrays, others)
    t = tv.trace(kernel, grid, block, (*arrays.values(), *others), backend=backend)

    found = Counter()
    for f in t.findings:
        is_remark = f.kind == "unused-array" or (f.severity == "note" and f.kind != "unwritten")
        if not is_remark:  # the reference models only faults
            found[f.kind, None if f.kind == "unwritten" else f.severity, f.array] += f.count
    assert found == wanted_findings(memories, tiles), source
    last = len(tiles) - 1
    for memory, got in [*((m, t[name]) for name, m in memories.items()), (tiles[last], t.shared("tile", last))]:
        np.testing.assert_array_equal(got.writes, memory.counts("write", "atomic"), source)
        np.testing.assert_array_equal(got.reads, memory.counts("read"), source)
        np.testing.assert_array_equal(got.writer, memory.lowest("write", "atomic"), source)
        np.testing.assert_array_equal(got.reader, memory.lowest("read"), source)
        np.testing.assert_array_equal(got.unwritten, memory.counts("write", "atomic") == 0, source)
        np.testing.assert_array_equal(got.duplicated, memory.duplicated(), source)
        np.testing.assert_array_equal(got.raced, memory.races() > 0, source)
    if backend == "cuda":
        on_cpu = tv.trace(kernel, grid, block, (*arrays.values(), *others), backend="cpu")
        assert [(f.kind, f.severity, f.array, f.count, f.line) for f in t.findings] == [
            (f.kind, f.severity, f.array, f.count, f.line) for f in on_cpu.findings
        ], source


@pytest.mark.parametrize("shard", range(SHARDS))
def test_generated_kernels(shard, backend, load):
    @seed(shard)
    @settings(max_examples=KERNELS // SHARDS + 1, phases=[Phase.generate], **QUICK)
    @given(kernels, st.lists(launches, min_size=8, max_size=8, unique=True))
    def check(source, runs):
        kernel = load(source)
        for grid, block, p, q in runs:
            compare(kernel, source, (grid, block), (p, q), backend)

    check()


def test_generated_histories(backend, load):
    kernel = load(SCRIPTED)
    threads = st.sampled_from([0, 1, 2, 32, 33, 34, 35])  # two warps of block 0, and block 1
    actions = st.sampled_from([0, 1, 1, 2, 3, 3, 4, 5, 6, 6, 7, 8])

    @seed(0)
    @settings(max_examples=KERNELS * 50 if KERNELS < 60 else 3000, **QUICK)
    @given(st.lists(st.tuples(threads, actions, st.integers(0, 1), st.integers(0, 1)), min_size=3, max_size=14))
    def check(script):
        compare(kernel, SCRIPTED, ((2,), (34,)), (np.array(script), 0), backend, size=2)

    check()
