"""One program gets the same findings under `tv.emulate()`, as a script, and in C."""

from typing import NamedTuple

import pytest

import threadviz as tv

SIZE = 100

PYTHON = f"""import numpy as np
from numba import cuda

@cuda.jit
def fill(a, b, first):
    i = first + cuda.grid(1)
    if i < {SIZE}:
        a[i] = 1

@cuda.jit
def twice(a, b, first):
    i = first + cuda.grid(1)
    if i < {SIZE}:
        a[i] *= 2

@cuda.jit
def unguarded(a, b, first):
    a[first + cuda.grid(1)] += 3

@cuda.jit
def copy(a, b, first):
    i = first + cuda.grid(1)
    if i < {SIZE}:
        b[i] = a[i]

a, b = cuda.to_device(np.zeros({SIZE}, np.int32)), cuda.to_device(np.zeros({SIZE}, np.int32))
STEPS
print(a.copy_to_host().sum() if COPIES_ALL else 0)
"""

C = f"""#include <cstdio>
__global__ void fill(int *a, int *b, int first) {{
    int i = first + blockIdx.x * blockDim.x + threadIdx.x;
    if (i < {SIZE}) a[i] = 1;
}}
__global__ void twice(int *a, int *b, int first) {{
    int i = first + blockIdx.x * blockDim.x + threadIdx.x;
    if (i < {SIZE}) a[i] *= 2;
}}
__global__ void unguarded(int *a, int *b, int first) {{
    a[first + blockIdx.x * blockDim.x + threadIdx.x] += 3;
}}
__global__ void copy(int *a, int *b, int first) {{
    int i = first + blockIdx.x * blockDim.x + threadIdx.x;
    if (i < {SIZE}) b[i] = a[i];
}}
int main(int argc, char **argv) {{
    int *a, *b, host[{SIZE}], sum = 0;
    cudaMalloc(&a, sizeof host);
    cudaMalloc(&b, sizeof host);
    cudaMemset(a, 0, sizeof host);
    for (int at = 2; at < argc; at += 4) {{
        char *step = argv[at];
        int grid = atoi(argv[at + 1]), block = atoi(argv[at + 2]), first = atoi(argv[at + 3]);
        if (!strcmp(step, "fill")) fill<<<grid, block>>>(a, b, first);
        if (!strcmp(step, "twice")) twice<<<grid, block>>>(a, b, first);
        if (!strcmp(step, "unguarded")) unguarded<<<grid, block>>>(a, b, first);
        if (!strcmp(step, "copy")) copy<<<grid, block>>>(a, b, first);
        if (!strcmp(step, "to_host")) cudaMemcpy(host, a, first * sizeof(int), cudaMemcpyDeviceToHost);
        if (!strcmp(step, "on_device")) cudaMemcpy(b, a, sizeof host, cudaMemcpyDeviceToDevice);
    }}
    if (atoi(argv[1])) {{
        cudaMemcpy(host, a, sizeof host, cudaMemcpyDeviceToHost);
        for (int i = 0; i < {SIZE}; i++) sum += host[i];
    }}
    printf("%d\\n", sum);
}}
"""


class Step(NamedTuple):
    """A launch that starts at the element `number`, or a copy of that many elements."""

    name: str
    grid: int = 0
    block: int = 0
    number: int = 0

    def in_python(self):
        if self.name == "to_host":
            return f"a[:{self.number}].copy_to_host()"
        if self.name == "on_device":
            return "b.copy_to_device(a)"
        return f"try: {self.name}[{self.grid}, {self.block}](a, b, {self.number})\nexcept ValueError: pass"


FILL_ALL = Step("fill", 4, 32)
CHUNKS = [Step("fill", 1, 40, first) for first in (0, 40, 80)]
FOUR_LEFT = [("unwritten", "warning", "a", 4)]

RIGHT = {
    "one launch": [FILL_ALL],
    "chunks": CHUNKS,
    "chunks, backwards and twice": CHUNKS[::-1] * 2,
    "chunks that overlap": [Step("fill", 1, 50, first) for first in (0, 40, 80)],
    "chunks, with a look in between": [CHUNKS[0], Step("to_host", number=SIZE), *CHUNKS[1:]],
    "chunks through two kernels": [Step(name, 1, 40, first) for first in (0, 40, 80) for name in ("fill", "twice")],
    "a warm-up": [Step("fill", 1, 32), FILL_ALL],
    "whole blocks, then the rest": [FILL_ALL, Step("twice", 3, 32), Step("unguarded", 1, 4, 96)],
    "the rest, then whole blocks": [FILL_ALL, Step("unguarded", 1, 4, 96), Step("twice", 3, 32)],
    "an update of a window": [FILL_ALL, Step("twice", 1, 32, 16)],
    "an update of the start": [FILL_ALL, Step("unguarded", 1, 10)],
}
FAULTY = {
    "a short grid": ([Step("fill", 3, 32)], FOUR_LEFT),
    "a short grid on a filled array": ([FILL_ALL, Step("twice", 3, 32)], FOUR_LEFT),
    "a short grid with no guard": ([FILL_ALL, Step("unguarded", 3, 32)], FOUR_LEFT),
    "a short grid after a right one": ([FILL_ALL, Step("fill", 3, 32)], FOUR_LEFT),
    "a short grid, then an update of all": ([Step("fill", 3, 32), Step("twice", 4, 32)], FOUR_LEFT),
    "a short grid, then a read of all": ([Step("fill", 3, 32), Step("copy", 4, 32)], FOUR_LEFT),
    "a short grid, then a copy of all": ([Step("fill", 3, 32), Step("on_device")], FOUR_LEFT),
    "a chunk too few": (CHUNKS[:2], [("unwritten", "warning", "a", 20)]),
    "a copy sized in elements": ([FILL_ALL, Step("to_host", number=25)], [("partial-copy", "warning", "a", 75)]),
    "a store past the end": ([Step("unguarded", 4, 32)], [("out-of-bounds", "error", "a", 56)]),
    "a refused launch": ([Step("fill", 0, 32)], [("invalid-launch", "error", None, 1)]),
}


def three_runs(steps, folder, capsys):
    """Each way's run and output, and what the emulation printed on standard error."""
    copies_all = steps[-1].name != "to_host"
    python = PYTHON.replace("STEPS", "\n".join(map(Step.in_python, steps))).replace("COPIES_ALL", str(copies_all))
    script, c_file = folder / "program.py", folder / "program.cu"
    script.write_text(python)
    c_file.write_text(C)
    with tv.emulate() as emulation:
        exec(compile(python, str(script), "exec"), {})
    printed = capsys.readouterr()
    words = [int(copies_all), *(word for step in steps for word in step)]
    programs = [tv.run(script, backend="cpu"), tv.run(c_file, words, backend="cpu")]
    return [emulation, *programs], [printed.out, *(run.output for run in programs)], printed.err


def summary(run):
    return [(found.kind, found.severity, found.array, found.count) for found in run.findings]


@pytest.mark.parametrize(
    ("steps", "faults"), [*((steps, []) for steps in RIGHT.values()), *FAULTY.values()], ids=[*RIGHT, *FAULTY]
)
def test_the_three_ways_agree(tmp_path, capsys, steps, faults):
    pytest.importorskip("clang")
    (emulation, script, c_program), outputs, verdicts = three_runs(steps, tmp_path, capsys)
    assert summary(emulation) == summary(script) == summary(c_program)
    assert {found for found in summary(emulation) if found[1] != "note"} == set(faults)
    assert outputs[0] == outputs[1] == outputs[2]
    assert [t.ok for t in emulation.traces] == [t.ok for t in script.traces] == [t.ok for t in c_program.traces]
    assert faults or all(t.ok for t in emulation.traces)
    printable = [found for found in emulation.findings if found.severity != "note" and found.kind != "invalid-launch"]
    assert [verdicts.count(found.message) for found in printable] == [1] * len(printable)
    assert bool(verdicts) == bool(printable)
