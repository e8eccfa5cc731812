"""Runs kernels on both engines of the CPU, over extreme and random numbers, and says where their results differ.

A `Case` is a few lines that compute one number. Its inputs are named for their types: `x_i4`, `y_i4` and `z_i4` are
`int32`. Each thread has its own inputs, so that every pair of extreme values meets in one of them. Many cases share a
kernel, since each kernel costs a compilation.
"""

import os
import re
import runpy
import textwrap
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import ClassVar

import numpy as np

import threadviz as tv
from threadviz.frontends.python import read_python
from threadviz.model import ir
from threadviz.model.kernel import ArrayType

WIDE = bool(os.environ.get("THREADVIZ_ALL_TYPES"))
"""Whether to try every pair of types, and more random values. That takes many minutes."""

SIGNED, UNSIGNED = ("i1", "i2", "i4", "i8"), ("u1", "u2", "u4", "u8")
INTEGERS, FLOATS, COMPLEXES = (*SIGNED, *UNSIGNED), ("f4", "f8"), ("c8", "c16")
REALS = ("b1", *INTEGERS, *FLOATS)
NUMBERS = (*REALS, *COMPLEXES)
C_NAMES = {
    **{"b1": "bool", "i1": "signed char", "i2": "short", "i4": "int", "i8": "long long"},
    **{"u1": "unsigned char", "u2": "unsigned short", "u4": "unsigned", "u8": "unsigned long long"},
    **{"f4": "float", "f8": "double"},
}

EXTREMES = 24  # of each type
BLOCK = 32
THREADS = EXTREMES**2 + (14 if WIDE else 4) * BLOCK
_CASES_IN_A_KERNEL = 120  # Numba's time for a function grows faster than its length
_INPUT = re.compile(r"\b[xyz]_[biufc]\d+\b")
_IMPORTS = "import cmath, math\nimport numpy as np\nfrom numba import cuda\nfrom numba.cuda import libdevice\n"
_C_PRELUDE = """#include <type_traits>
#define FLOAT_BYTES(x) (std::is_floating_point<decltype(+(x))>::value ? sizeof(x) : 0)
"""
_file_numbers = count()


def extremes(code):
    """The values of a real type at which arithmetic is most likely to go wrong."""
    dtype = np.dtype(code)
    if dtype.kind == "b":
        return np.arange(EXTREMES) % 2 == 1
    if dtype.kind == "f":
        limits = np.finfo(dtype)
        ends = [np.inf, -np.inf, np.nan, limits.max, limits.min, limits.tiny, limits.smallest_subnormal]
        ordinary = [0.0, -0.0, 1, -1, 0.5, 2, -2.5, 3, 0.1, -1e-30, 100.75, -750]
        beyond_integers = [65520, 2**31, -(2**31) - 256, 2**63, 2**64]
        with np.errstate(all="ignore"):
            return np.array([*ends, *ordinary, *beyond_integers], np.float64).astype(dtype)
    top = 1 << 8 * dtype.itemsize - 1
    ends = [top, top + 1, top - 1, 0, 1, -1]
    counts = [2, -2, 3, -7, 23, 31, 32, 63, 64, 310, 2**16, 2**16 + 1, -(2**16) - 1, 2**31, 2**32]
    hard_to_round = [2**24 + 1, 2**53 + 1, 2**62 + 2**38 + 1]
    return np.array([value % 2**64 for value in (*ends, *counts, *hard_to_round)], np.uint64).astype(dtype)


def _random(draw, dtype, size):
    """Half have any bits at all, and half are of an everyday size."""
    if dtype.kind == "b":
        return draw.random(size) < 0.5
    anything = np.frombuffer(draw.bytes(size * dtype.itemsize), dtype)
    everyday = draw.normal(0, 3, size) if dtype.kind == "f" else draw.integers(-40, 40, size)
    return np.where((draw.random(size) < 0.5) & ~np.isnan(anything), anything, everyday.astype(dtype))


def _column(letter, code):
    dtype, draw = np.dtype(code), np.random.default_rng(list(f"{letter}{code}".encode()))
    values = extremes(code)
    paired = {"x": np.repeat(values, EXTREMES), "y": np.tile(values, EXTREMES)}
    first = paired.get(letter, draw.choice(values, EXTREMES**2))
    return np.concatenate([first, _random(draw, dtype, THREADS - len(first))])


@cache
def column(name):
    """Each thread's value of an input such as `x_f4`. A complex `x` has every pair of extreme parts."""
    letter, code = name.split("_")
    if code not in COMPLEXES:
        return _column(letter, code)
    part = f"f{np.dtype(code).itemsize // 2}"
    letters = {"x": "xy", "y": "zw", "z": "uv"}[letter]
    return np.stack([_column(each, part) for each in letters], axis=1).view(code).ravel()


def inputs_of(text):
    return sorted(set(_INPUT.findall(text)))


@dataclass(frozen=True)
class Case:
    expression: str
    before: str = ""
    """Statements that come first. In them and in the expression, `$` stands for a variable of this case alone."""
    where: str = ""
    """A condition that keeps out the inputs for which the expression raises."""
    ulps: int = 0

    def __str__(self):
        return "; ".join(filter(None, (self.before, self.expression, self.where and f"where {self.where}")))


def as_cases(cases):
    return [Case(each) if isinstance(each, str) else each for each in cases]


def python_kernel(folder, parameters, body):
    path = folder / f"kernel{next(_file_numbers)}.py"
    path.write_text(f"{_IMPORTS}def kernel({', '.join(parameters)}):\n{textwrap.indent(body, '    ')}\n")
    return runpy.run_path(str(path))["kernel"]


def on_both(kernel, grid, block, args):
    """The compiled engine's trace, and the interpreter's."""
    assert tv.limits.interpret_seconds == 0
    return [tv.trace(kernel, grid, block, args, backend=backend) for backend in ("cpu", "python")]


def outcome(kernel, args, backend):
    """What one thread leaves in the array `out`, or the error that it ends in."""
    try:
        return repr(tv.trace(kernel, 1, 1, args, backend=backend)["out"].values.tolist())
    except tv.KernelError as error:
        return f"{error} (line {error.line})"


def ulps_apart(first, second):
    """How many floats lie between two, by element. All NaNs are alike, and the two zeros are far apart."""
    if first.dtype.kind == "c":
        return np.maximum(ulps_apart(first.real, second.real), ulps_apart(first.imag, second.imag))
    if first.dtype.kind != "f":
        return np.where(first == second, 0, np.inf)
    bits = [np.abs(each).view(f"i{each.itemsize}") for each in (first, second)]
    comparable = (np.signbit(first) == np.signbit(second)) & (np.isfinite(first) == np.isfinite(second))
    distance = np.where(comparable & (np.isnan(first) == np.isnan(second)), np.abs(bits[0] - bits[1]), np.inf)
    return np.where(np.isnan(first) & np.isnan(second), 0, distance)


def _difference(case, dtype, compiled, interpreted):
    """A line about the first input for which a case's results are too far apart, if there is one."""
    # Ulps are counted in the case's own type, unless an engine has given a number that the type does not hold.
    if all(np.array_equal(each.astype(dtype), each, equal_nan=True) for each in (compiled, interpreted)):
        compiled, interpreted = compiled.astype(dtype), interpreted.astype(dtype)
    distances = ulps_apart(compiled, interpreted)
    if not (wrong := np.flatnonzero(distances > case.ulps)).size:
        return None
    given = ", ".join(f"{name}={column(name)[wrong[0]]}" for name in inputs_of(str(case)))
    results = f"compiled {compiled[wrong[0]]}, interpreted {interpreted[wrong[0]]}"
    return f"{case}: {len(wrong)} differ, by up to {distances.max()} ulps. For {given}: {results}"


class Language:
    """Makes kernels of cases. They store each result in the widest array of its kind, which changes no value."""

    outputs: ClassVar = {"whole": np.int64, "real": np.float64, "waves": np.complex128}

    def lowered(self, cases):
        """The typed kernel of these cases, which stores one result for each."""
        names = inputs_of(" ".join(map(str, cases)))
        dtypes = [*self.outputs.values(), *(column(name).dtype for name in names)]
        source = self.source(cases, names, [(list(self.outputs)[-1], 0)] * len(cases))
        return source.lower(tuple(ArrayType(np.dtype(each), 1, "C") for each in dtypes), {})

    def _results(self, cases):
        kernel = self.lowered(cases)
        stores = [each for each in ir.statements(kernel.body) if isinstance(each, ir.Store)]
        return [each for each in stores if kernel.sites[each.ref.site].text.endswith("[0 + i]")]

    def differences(self, cases):
        cases = as_cases(cases)
        assert cases
        batches = [cases[start : start + _CASES_IN_A_KERNEL] for start in range(0, len(cases), _CASES_IN_A_KERNEL)]
        return [line for batch in batches for line in self._differences(batch)]

    def _differences(self, cases):
        types, rows, places = self.result_types(cases), dict.fromkeys(self.outputs, 0), []
        for dtype in types:
            array = {"f": "real", "c": "waves"}.get(dtype.kind, "whole")
            places.append((array, rows[array] * THREADS))
            rows[array] += 1
        names = inputs_of(" ".join(map(str, cases)))
        outputs = [np.zeros(rows[array] * THREADS or 1, dtype) for array, dtype in self.outputs.items()]
        traces = on_both(self.source(cases, names, places), THREADS // BLOCK, BLOCK, (*outputs, *map(column, names)))
        findings = [[(each.kind, each.line, each.count) for each in trace.findings] for trace in traces]
        assert findings[0] == findings[1]
        assert traces[0].complete
        for case, dtype, (array, start) in zip(cases, types, places, strict=True):
            assert traces[0][array].writes[start : start + THREADS].any(), f"no thread ran {case}"
            with np.errstate(all="ignore"):
                line = _difference(case, dtype, *(trace[array].values[start : start + THREADS] for trace in traces))
            if line:
                yield line


class Python(Language):
    def __init__(self, folder):
        self._folder = folder

    def source(self, cases, names, places):
        lines = ["i = cuda.grid(1)", *(f"{name} = all_{name}[i]" for name in names)]
        for number, (case, (array, start)) in enumerate(zip(cases, places, strict=True)):
            store = f"{array}[{start} + i] = {case.expression}"
            text = f"{case.before}\nif {case.where}: {store}" if case.where else f"{case.before}\n{store}"
            lines.append(text.replace("$", f"own{number}").strip())
        parameters = [*self.outputs, *(f"all_{name}" for name in names)]
        return read_python(python_kernel(self._folder, parameters, "\n".join(lines)))

    def result_types(self, cases):
        return [store.value.type for store in self._results(cases)]

    def accepted(self, cases):
        """The cases that the front end takes."""
        cases = as_cases(cases)
        try:
            self.lowered(cases)
        except (tv.KernelError, tv.LimitError):
            half = len(cases) // 2
            return self.accepted(cases[:half]) + self.accepted(cases[half:]) if half else []
        return cases


class C(Language):
    outputs: ClassVar = {"whole": np.int64, "real": np.float64}

    def source(self, cases, names, places):
        lines = ["int i = blockIdx.x * blockDim.x + threadIdx.x;"]
        lines += [f"auto {name} = all_{name}[i];" for name in names]
        for case, (array, start) in zip(cases, places, strict=True):
            store = f"{array}[{start} + i] = {case.expression};"
            lines.append(f"{{ {case.before} {store} }}".replace("$", "own"))
        parameters = ["long long *whole", "double *real", *(f"{C_NAMES[name[2:]]} *all_{name}" for name in names)]
        body = "\n".join(lines)
        return tv.cuda_c(f"{_C_PRELUDE}__global__ void kernel({', '.join(parameters)}) {{\n{body}\n}}")["kernel"]

    def result_types(self, cases):
        """C converts a result as it stores it, so each case is lowered once more, to ask for its kind and size."""
        questions = [Case(f"FLOAT_BYTES({case.expression})", case.before) for case in cases]
        answers = [int(store.value.value) for store in self._results(questions)]
        return [np.dtype(f"f{answer}") if answer else ir.INT64 for answer in answers]
