"""Generated Numba kernels that slice and reshape an array and then index it, with NumPy as the oracle."""

import importlib.util
import tempfile
from pathlib import Path

import numpy as np
from extremes import as_signed, extreme

import threadviz as tv

SHAPE = (3, 4)
STORED = 77
START = np.arange(21, 33).reshape(SHAPE)
PLACES = {
    "argument": "given",
    "strided": "given",
    "shared": f"cuda.shared.array({SHAPE}, np.int64)",
    "local": f"cuda.local.array({SHAPE}, np.int64)",
    "constant": "cuda.const.array_like(START)",
}
RESHAPES = ["a.reshape(X, X)", "a.reshape(X, 4)", "a.reshape(-1, X)", "a.ravel()[X:].reshape(X, X)"]
SLICES = ["v[X:]", "v[:, :X]", "v[::X]", "v[:, X::X]", "v[X:X:X]", "v[::-1]", "v.T"]
INDICES = ["X", "X", "np.uint64(X)", "np.int32(X)", "X * X", "X + X"]
USES = {
    "read": "out[12] = v[I, I]",
    "read a row": "out[12] = v[I][I]",
    "write": f"v[I, I] = {STORED}",
    "atomic": f"out[12] = cuda.atomic.exch(v, (I, I), {STORED})",
}
SOURCE = """
import numpy as np
from numba import cuda

START = np.arange(21, 33).reshape(3, 4)

def k(out, x, given):
    v = a = {place}
    {fill}
    {steps}
    for n in range(12):
        out[n] = a[n // 4, n % 4]
"""
FILL = "for n in range(12): a[n // 4, n % 4] = 21 + n"


class _Wrapping(int):
    """An int64 as Numba computes with it."""

    def __add__(self, other):
        return as_signed(int(self) + other)

    def __mul__(self, other):
        return as_signed(int(self) * other)


class _Casts:
    """Stands for `np` in the oracle. NumPy itself would take a large uint64 for a negative index."""

    uint64 = staticmethod(lambda number: min(number % 2**64, 2**63 - 1))
    int32 = staticmethod(lambda number: as_signed(int(number), 32))


class Views:
    """One generated kernel, which can be tried with many sets of indices."""

    def __init__(self, random):
        self.place = random.choice(list(PLACES))
        uses = {"constant": ["read", "read a row"], "local": ["read", "read a row", "write"]}
        self.use = random.choice(uses.get(self.place, list(USES)))
        views = random.choices(SLICES, k=random.randrange(3))
        if self.place not in ("strided", "constant") and random.random() < 0.4:
            views.insert(0, random.choice(RESHAPES))
        self.inputs, self.literals = 0, {}
        self.views = [self._filled(view, random) for view in views]
        self.indices = [self._filled(random.choice(INDICES), random) for _ in range(2)]
        use = USES[self.use].replace("I", "{}").format(*self.indices)
        steps = "\n    ".join([*(f"v = {view}" for view in self.views), use])
        for number, value in self.literals.items():
            steps = steps.replace(f"x[{number}]", f"np.int64({value})" if "uint64" in steps else f"({value})")
        self.source = SOURCE.format(
            place=PLACES[self.place], fill="" if self.place == "constant" else FILL, steps=steps
        )
        self._folder = tempfile.TemporaryDirectory()  # the front end reads the kernel's file
        path = Path(self._folder.name, "views.py")
        path.write_text(self.source)
        spec = importlib.util.spec_from_file_location("views", path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        self.kernel = module.k

    def _filled(self, text, random):
        """With each X as the next input. A few become literals, where that cannot make the source wrong."""
        may_be_literal = not any(sign in text for sign in ("*", "+", "np."))
        while "X" in text:
            text = text.replace("X", f"x[{self.inputs}]", 1)
            if may_be_literal and random.random() < 0.2 and (value := extreme(random)) not in (0, -1):
                self.literals[self.inputs] = value
            self.inputs += 1
        return text

    def _expected(self, given):
        """The kind of error, if any, and the output."""
        a, out = START.copy(), np.zeros(13, np.int64)
        x = [_Wrapping(self.literals.get(number, value)) for number, value in enumerate(given)]
        names = {"a": a, "v": a, "np": _Casts, "x": x}
        for view in self.views:
            try:
                if "reshape" in view:
                    shape = eval(view.partition("reshape")[2], names)
                    if any(extent < 0 for extent in shape[view.startswith("a.reshape(-1") :]):
                        return "assertion", out  # only a literal -1 is worked out
                    if 0 in shape and "ravel" in view and eval(view.partition(".reshape")[0], names).size == 0:
                        names["v"] = np.zeros((0, 0), np.int64)  # NumPy refuses a shape such as (0, 2**62)
                        continue
                names["v"] = eval(view, names)
            except ValueError:
                return "assertion", out
        index, error = tuple(eval(each, names) for each in self.indices), None
        try:
            out[12] = 0 if self.use == "write" else names["v"][index]
            if not self.use.startswith("read"):
                names["v"][index] = STORED
        except IndexError:
            error = "out-of-bounds"
        out[:12] = a.ravel()
        return error, out

    def check(self, given, backend):
        """Run it with these indices, check all that it did, and say whether the access was made."""
        error, out = self._expected(given)
        array = np.zeros((8, 9), np.int64)[::-2, ::3].T if self.place == "strided" else np.zeros(SHAPE, np.int64)
        t = tv.trace(self.kernel, 1, 1, (np.zeros(13, np.int64), np.array(given, np.int64), array), backend=backend)
        errors = {finding.kind for finding in t.findings if finding.severity == "error"}
        assert errors == ({error} if error else set()), (error, t.findings)
        assert t["out"].values.tolist() == out.tolist(), (t["out"].values, out)
        return error is None
