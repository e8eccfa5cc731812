"""Generated CUDA C that moves a pointer about and then uses it, with an oracle in Python's unbounded integers.

The array has a neighbour on each side. All three are copied out afterwards, so a stray store cannot go unseen.
"""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from extremes import as_signed, extreme

import threadviz as tv

LENGTH = 8
FAR = 2**38  # bytes: a pointer that has been this far from its array need not find its way back
STORED = 77
ELEMENTS = {"signed char": np.int8, "int": np.int32, "long": np.int64}
INDEX_TYPES = {  # an unsigned 64-bit count steps back where its top bit is set
    "long": as_signed,
    "unsigned long": as_signed,
    "int": lambda x: as_signed(x, 32),
    "unsigned": lambda x: x % 2**32,
}
# Each move, with the bytes that it goes for one unit of X, given the size of an element.
MOVES = {
    "p += X;": lambda size: size,
    "p -= X;": lambda size: -size,
    "p = &p[X];": lambda size: size,
    "p = onward(p, X);": lambda size: size,
    "for (int n = 0; n < 4; n++) p += X;": lambda size: 4 * size,
    "p = (T *)((char *)p + X);": lambda size: 1,
    "p = (T *)((double2 *)p + X);": lambda size: 16,
    "p = ((T (*)[1L << 33])p)[X];": lambda size: size << 33,
    "p = &((Pair *)p)[X].first;": lambda size: 2 * size,
    "kept[1] = p + X; p = kept[1];": lambda size: size,
    "p = (T *)((unsigned long)p + X);": None,  # the sum of two integers, which wraps round by definition
}
USES = {"read": "got = p[X];", "write": f"p[X] = {STORED};", "atomic": f"got = atomicExch(p + X, {STORED});"}
IN_KERNELS = {
    "argument": ("", "T *before = given0, *a = given1, *after = given2;"),
    "shared": ("", "__shared__ T before[N], a[N], after[N];"),
    "dynamic": ("", "__shared__ T before[N], after[N]; extern __shared__ T a[];"),
    "local": ("", "T before[N], a[N], after[N];"),
    "device": ("__device__ T before[N], a[N], after[N];", ""),
    "constant": ("__constant__ T a[N] = {21, 22, 23, 24, 25, 26, 27, 28};", "T before[N], after[N];"),
}
ON_THE_HOST = {
    "automatic": ("", "T before[N], a[N], after[N];"),
    "global": ("T before[N], a[N], after[N];", ""),
    "heap": ("", "T *before = new T[N], *a = (T *)malloc(N * sizeof(T)), *after = new T[N];"),
    "managed": ("T *fresh() { T *p; cudaMallocManaged(&p, N * sizeof(T)); return p; }",
                "T *before = fresh(), *a = fresh(), *after = fresh();"),
}  # fmt: skip

SOURCE = """
typedef {element} T;
const int N = {length};
struct Pair {{ T first, second; }};
template <class I> __host__ __device__ T *onward(T *p, I count) {{ return count + p; }}
{outside}
{head}
    {inside}
    for (int i = 0; i < N; i++) {{ before[i] = 11 + i; {set_a} after[i] = 31 + i; }}
    T *kept[3] = {{before, a, after}}, *p = a, got = 0;
    {steps}
    for (int i = 0; i < N; i++) {{ out[i] = before[i]; out[N + i] = a[i]; out[2 * N + i] = after[i]; }}
    out[3 * N] = got;
    {tail}
}}
"""
KERNEL = "__global__ void k(long *out, const long *x, T *given0, T *given1, T *given2) {"
MAIN = """int main(int argc, char **argv) {
    long out[3 * N + 1], x[8];
    for (int i = 1; i < argc; i++) x[i - 1] = atol(argv[i]);"""
PRINT = 'for (int i = 0; i <= 3 * N; i++) printf("%ld ", out[i]);'


@dataclass
class Step:
    text: str
    index_type: str
    literal: int | None

    def code(self, position):
        number = f"x[{position}]" if self.literal is None else f"{self.literal % 2**64}UL"
        return self.text.replace("X", f"({self.index_type}){number}")

    def count(self, given):
        return INDEX_TYPES[self.index_type](given if self.literal is None else self.literal)


class Walk:
    """One generated kernel or program, which can be tried with many sets of indices."""

    def __init__(self, random, *, on_host):
        self.on_host = on_host
        places = ON_THE_HOST if on_host else IN_KERNELS
        place, element = random.choice(list(places)), random.choice(list(ELEMENTS))
        self.dtype = np.dtype(ELEMENTS[element])
        uses = ["read"] if place == "constant" else ["read", "write"]
        if element == "int" and not on_host and place not in ("local", "constant"):
            uses.append("atomic")
        self.use = random.choice(uses)
        texts = [*random.choices(list(MOVES), k=random.randrange(4)), USES[self.use]]
        self.steps = [
            Step(text, random.choice(["long", *INDEX_TYPES]), extreme(random) if random.random() < 0.2 else None)
            for text in texts
        ]
        self.inputs = len(self.steps)
        self.source = SOURCE.format(
            element=element,
            length=LENGTH,
            outside=places[place][0],
            inside=places[place][1],
            head=MAIN if on_host else KERNEL,
            set_a="" if place == "constant" else "a[i] = 21 + i;",
            steps="\n    ".join(step.code(position) for position, step in enumerate(self.steps)),
            tail=PRINT if on_host else "",
        )
        if on_host:
            self._folder = tempfile.TemporaryDirectory()
            self.path = Path(self._folder.name, "walk.cu")
            self.path.write_text(self.source)
        else:
            self.kernel = tv.cuda_c(self.source)["k"]

    def _offset(self, given):
        """Where the access truly lands, and whether the pointer went far on its way."""
        offset, went_far = 0, False
        for step, number in zip(self.steps, given, strict=True):
            went_far |= abs(offset) >= FAR
            stride = MOVES.get(step.text, lambda size: size)
            if stride is None:
                offset = as_signed(offset + step.count(number))
            else:
                offset += step.count(number) * stride(self.dtype.itemsize)
        return offset, went_far

    def _expected(self, offset):
        """What is copied out if the access is made at `offset`, or is dropped where that is None."""
        arrays, got = [np.arange(start, start + LENGTH, dtype=self.dtype) for start in (11, 21, 31)], 0
        if offset is not None:
            element = arrays[1].view(np.uint8)[offset : offset + self.dtype.itemsize].view(self.dtype)
            got = 0 if self.use == "write" else int(element[0])
            if self.use != "read":
                element[0] = STORED
        return [*np.concatenate(arrays).tolist(), got]

    def _run(self, given, backend):
        if self.on_host:
            run = tv.run(self.path, [str(number) for number in given], backend=backend)
            return [int(word) for word in run.output.split()], run.findings
        arrays = [np.zeros(LENGTH, self.dtype) for _ in range(3)]
        args = np.zeros(3 * LENGTH + 1, np.int64), np.array(given, np.int64), *arrays
        t = tv.trace(self.kernel, 1, 1, args, shared_bytes=LENGTH * self.dtype.itemsize, backend=backend)
        return t["out"].values.tolist(), t.findings

    def check(self, given, backend):
        """Run it with these indices, check all that it did, and say whether the access was made."""
        (offset, went_far), size = self._offset(given), self.dtype.itemsize
        valid = 0 <= offset <= (LENGTH - 1) * size and (self.on_host or offset % size == 0)
        out, findings = self._run(given, backend)
        errors = {finding.kind for finding in findings if finding.severity == "error"}
        assert errors <= {"out-of-bounds", "invalid-pointer"}, findings
        assert errors or valid, "an access outside the array was not reported"
        assert not errors or not valid or went_far, findings
        assert out == self._expected(None if errors else offset), out
        return not errors
