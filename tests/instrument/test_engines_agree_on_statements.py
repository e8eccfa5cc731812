"""Both engines move extreme numbers alike: through atomics, warps, arguments, `float16` arrays and prints."""

import math
from itertools import product

import numpy as np
import pytest
from differential import (
    BLOCK,
    C_NAMES,
    EXTREMES,
    NUMBERS,
    REALS,
    THREADS,
    WIDE,
    Case,
    Python,
    column,
    on_both,
    python_kernel,
    ulps_apart,
)

import threadviz as tv
from threadviz.instrument.atomics import OPERATIONS, atomic_dtypes

pytestmark = pytest.mark.filterwarnings("error")

SPELLINGS = {"and": "and_", "or": "or_"}


def code_of(dtype):
    return f"{dtype.kind}{dtype.itemsize}"


def assert_same_arrays(traces, *, nans_too=False):
    compiled, interpreted = traces
    for name, array in compiled.arrays.items():
        if nans_too:
            assert array.values.tobytes() == interpreted[name].values.tobytes(), name
        else:
            assert not np.flatnonzero(ulps_apart(array.values, interpreted[name].values)).tolist(), name


def test_atomics(tmp_path):
    """Each has an array of its own, which starts as `x`. Python has no exchange of floats, so C makes that."""
    updates = [
        (op, code_of(dtype), code_of(dtype)) for op in OPERATIONS for dtype in atomic_dtypes(op) if dtype.itemsize > 2
    ]
    updates = [(op, code, given) for op, code, given in updates if not (op == "exch" and code[0] == "f")]
    updates += [("add", "i4", "f8"), ("max", "f4", "u8"), ("cas", "u4", "i8"), ("sub", "u8", "i1")]
    arrays, lines = {}, ["i = cuda.grid(1)"]
    for op, code, given in updates:
        name = f"{op}_{code}_{given}"
        arrays |= {name: column(f"x_{code}").copy(), f"old_{name}": np.zeros(THREADS, code)}
        arrays |= {each: column(each) for each in (f"y_{given}", f"z_{given}")}
        operands = f"y_{given}[i], z_{given}[i]" if op == "cas" else f"y_{given}[i]"
        lines.append(f"old_{name}[i] = cuda.atomic.{SPELLINGS.get(op, op)}({name}, i, {operands})")
    kernel = python_kernel(tmp_path, arrays, "\n".join(lines))
    assert_same_arrays(on_both(kernel, THREADS // BLOCK, BLOCK, tuple(arrays.values())))


def test_shuffles_votes_and_unset_variables_across_waits(tmp_path):
    cases = [f"cuda.shfl_sync(-1, x_{code}, y_i4)" for code in REALS]
    cases += [f"cuda.shfl_{way}_sync(-1, x_i8, y_i4)" for way in ("up", "down", "xor")]
    cases += ["cuda.shfl_sync(-1, np.float16(x_f4), 3)", "cuda.shfl_sync(-1, x_u4.view(np.float32), 1).view(np.uint32)"]
    cases += [f"cuda.{vote}_sync(-1, x_f4)" for vote in ("all", "any", "eq", "ballot")]
    cases += [f"cuda.syncthreads_{vote}(x_c8)" for vote in ("count", "and", "or")]
    cases += [Case("$", "if z_b1:\n    $ = x_f4\ncuda.syncthreads()")]
    cases += [Case("$", "if z_b1:\n    $ = x_i8\nelif y_b1:\n    $ = x_f4\ncuda.syncwarp()")]
    cases += [Case("$", "cuda.syncthreads()\nif z_b1:\n    $ = x_u1\ncuda.syncthreads()")]
    differences = Python(tmp_path).differences(cases)
    assert not differences, "\n".join(differences)


def test_atomics_shuffles_and_prints_in_c():
    codes = ("i4", "u4", "i8", "u8", "f4", "f8")
    parameters = ", ".join(f"{C_NAMES[code]} *x_{code}, {C_NAMES[code]} *y_{code}" for code in codes)
    ways = zip(codes, ("", "_up", "_down", "_xor", "", "_xor"), strict=True)
    shuffles = "".join(
        f"y_{code}[i] = __shfl{way}_sync(~0u, y_{code}[i], x_u4[i], 1 << i / 32 % 6);" for code, way in ways
    )
    source = f"""__global__ void kernel({parameters}) {{
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        printf("%d %x %lld %llu %.9g %a %c %hd\\n", x_i4[i], x_u4[i], x_i8[i], x_u8[i], x_f4[i], x_f8[i], 'a', y_i4[i]);
        y_f4[i] = atomicExch(x_f4 + i, y_f4[i]);
        y_f8[i] = atomicAdd(x_f8 + i, y_f8[i]);
        y_i4[i] = atomicCAS(x_i4 + i, y_i4[i], i);
        y_u4[i] = atomicDec(x_u4 + i, y_u4[i]);
        y_i8[i] = atomicMin(x_i8 + i, y_i8[i]);
        y_u8[i] = atomicAdd(x_u8 + i, y_u8[i]);
        {shuffles}
    }}"""
    args = tuple(column(f"{letter}_{code}").copy() for code, letter in product(codes, "xy"))
    traces = on_both(tv.cuda_c(source)["kernel"], THREADS // BLOCK, BLOCK, args)
    assert_same_arrays(traces)
    assert traces[0].output == traces[1].output != ""


def test_arguments_copies_and_prints_keep_every_bit(tmp_path):
    draw = np.random.default_rng(0)
    noise = {code: np.frombuffer(draw.bytes(THREADS * np.dtype(code).itemsize), code).copy() for code in NUMBERS}
    noise["f4"].view("u4")[:3] = 0x7F800001, 0xFFC01234, 0xFFBFFFFF  # NaNs that a conversion would change
    arguments = {f"from_{code}": values for code, values in noise.items()}
    lines = ["i = cuda.grid(1)"]
    for code in NUMBERS:
        arguments |= {f"to_{code}": np.zeros(THREADS, code), f"x_{code}": column(f"x_{code}")}
        arguments[f"one_{code}"] = column(f"y_{code}")[1]
        lines += [f"to_{code}[i] = from_{code}[i] if i > 0 else one_{code}", f"print(x_{code}[i], one_{code})"]
    traces = on_both(
        python_kernel(tmp_path, arguments, "\n".join(lines)), THREADS // BLOCK, BLOCK, (*arguments.values(),)
    )
    assert_same_arrays(traces, nans_too=True)
    assert traces[0].output == traces[1].output != ""


def test_float16_is_read_and_rounded_alike(tmp_path):
    """Numbers halfway between two of the type, and those next to them, are the hardest to round."""
    bits = np.arange(0, 2**16, 1 if WIDE else 31, dtype=np.uint16)
    ends = np.array([0x0001, 0x03FF, 0x0400, 0x7BFF, 0x7C00, 0x8000, 0xFBFF, 0xFC00] * EXTREMES, np.uint16)
    bits = np.concatenate([ends, bits])[: (len(bits) + len(ends)) // BLOCK * BLOCK]
    with np.errstate(all="ignore"):
        halfway = (bits.view("f2").astype("f8") + (bits + 1).view("f2").astype("f8")) / 2
        nearby = np.stack([np.nextafter(halfway, -np.inf), halfway, np.nextafter(halfway, np.inf)], axis=1)
        expected = nearby.astype("f2")
    body = "i = cuda.grid(1)\nwidened[i] = halves[i] * one\nfor k in range(3):\n    rounded[i, k] = nearby[i, k]"
    kernel = python_kernel(tmp_path, ("widened", "rounded", "halves", "nearby", "one"), body)
    args = np.zeros(len(bits), "f4"), np.zeros(nearby.shape, "f2"), bits.view("f2"), nearby, np.float16(1)
    traces = on_both(kernel, len(bits) // BLOCK, BLOCK, args)
    assert_same_arrays(traces)
    assert not ulps_apart(traces[1]["rounded"].values, expected).any()


def with_signalling_nan(out, bits, one, zero, infinity):
    s = np.int32(bits).view(np.float32)
    out[0], out[1], out[2], out[3] = one**s, s**zero, math.hypot(s, infinity), np.float64(one) ** s


def test_a_signalling_nan():
    args = np.zeros(4), 0x7FA00000, *np.float32([1, 0, np.inf])
    compiled, interpreted = (tv.trace(with_signalling_nan, 1, 1, args, backend=each) for each in ("cpu", "python"))
    np.testing.assert_array_equal(interpreted["out"].values, compiled["out"].values)
