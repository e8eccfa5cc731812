"""Generated kernels get the types and the values that `njit` gives the same function, and every node has its place."""

import linecache
import random
import runpy

import numpy as np
import pytest
from numba import cuda, njit, types
from numba.np.numpy_support import as_dtype

import threadviz as tv
from threadviz.model import ir

INPUTS = {
    **{"b": np.True_, "i1": np.int8(-7), "i2": np.int16(300), "i4": np.int32(-70_001), "i8": np.int64(100_003)},
    **{"u1": np.uint8(200), "u2": np.uint16(60_001), "u4": np.uint32(2**31 + 5), "u8": np.uint64(9)},
    **{"f4": np.float32(1 / 3), "f8": np.float64(-2.7)},
}
INTEGERS = [name for name, value in INPUTS.items() if value.dtype.kind in "iu"]
RESULTS = 30
TABLE = tuple(range(7, 3007))


def expression(draw, names, depth):
    """A small expression that neither overflows nor divides by zero."""
    if depth == 0:
        return draw.choice([*names, "3", "2.5"])
    x, y, leaf = expression(draw, names, depth - 1), expression(draw, names, 0), draw.choice(list(INPUTS))
    whole, other = draw.sample(INTEGERS, 2)
    return draw.choice(
        [
            f"({x} {draw.choice('+-*')} {y})",
            f"({x} {draw.choice(['/', '//', '%'])} {leaf})",
            f"({x} {draw.choice(['<', '==', '>='])} {y})",
            f"({x} {draw.choice(['and', 'or'])} {y})",
            f"({x} if {leaf} > 1 else {y})",
            f"({whole} {draw.choice('&|^')} {other})",
            f"({whole} {draw.choice(['<<', '>>'])} 3)",
            f"({draw.choice('-~')}{whole})",
            f"({leaf} ** 2)",
            f"{draw.choice(['abs', 'np.float32'])}({x})",
            f"np.{draw.choice(['int16', 'uint32', 'int64'])}({whole})",
        ]
    )


def generated(seed):
    """Each result `r0`, `r1`... reads `x`, which branches and loops give numbers of several types."""
    draw, lines = random.Random(seed), []
    for number in range(RESULTS):
        first, second = (expression(draw, list(INPUTS), 1) for _ in range(2))
        lines += [f"x = {first}"]
        lines += draw.choice(
            [
                [],
                ["if f8 > 0:", f"    x = {second}"],
                ["if f8 > 0:", f"    x = {second}", "    return"],
                ["for _ in range(2):", f"    x = {second}", "    if f8 < 0: break", "    x = f4"],
                [f"for x in range({draw.choice(['i1', 'u8', 'i2'])}, {draw.choice(['u8', 'u1', '12'])}): pass"],
            ]
        )
        lines += [f"r{number} = {expression(draw, ['x'] * 5, draw.randint(0, 2))}", f"out[{number}] = r{number}"]
    return f"import numpy as np\ndef kernel(out, {', '.join(INPUTS)}):\n    " + "\n    ".join(lines)


@pytest.mark.parametrize("seed", range(2))
def test_types_and_values_are_those_of_njit(seed, tmp_path, lower, backend):
    path = tmp_path / "generated.py"
    path.write_text(generated(seed))
    kernel, args = runpy.run_path(str(path))["kernel"], (np.zeros(RESULTS), *INPUTS.values())
    compiled, expected = njit(kernel, error_model="numpy"), np.zeros(RESULTS)
    compiled(expected, *args[1:])
    inferred = compiled.overloads[compiled.signatures[0]].type_annotation.typemap

    stores = [each for each in ir.statements(lower(kernel, *args).body) if isinstance(each, ir.Store)]
    wanted = [as_dtype(types.unliteral(inferred[f"r{number}"])) for number in range(RESULTS)]
    assert [store.value.type for store in stores] == wanted
    np.testing.assert_allclose(tv.trace(kernel, 1, 1, args, backend=backend)["out"].values, expected, rtol=1e-6)


def test_every_node_has_a_type_and_a_place(lower):
    @cuda.jit
    def kernel(out, é, n):
        for k in range(n):
            é = é + out[cuda.threadIdx.x * 2] / k
        out[0] = é

    nodes = list(ir.walk(*lower(kernel, np.zeros(4, np.float32), np.float32(1), np.int32(3)).body))
    assert [node for node in nodes if isinstance(node, ir.Expr) and node.type == ir.UNTYPED] == []
    assert {node.span.listing.file for node in nodes} == {__file__}

    def text(node):
        return linecache.getline(__file__, node.span.line)[node.span.columns.start : node.span.columns.end]

    arithmetic = {text(node): node for node in nodes if isinstance(node, ir.BinaryOp)}
    doubled, total = arithmetic["cuda.threadIdx.x * 2"], arithmetic["é + out[cuda.threadIdx.x * 2] / k"]
    assert (doubled.type, text(doubled.left), text(doubled.right)) == (ir.INT64, "cuda.threadIdx.x", "2")
    assert doubled.left == ir.Promotion(ir.SpecialRegister("thread"), type=ir.INT64)
    # `é` starts as a float32, but the loop brings a float64 round.
    assert (total.left.type, text(total.left)) == (ir.FLOAT64, "é")


def test_a_long_tuple_is_a_table(run):
    @cuda.jit
    def kernel(out):
        i = cuda.grid(1)
        out[i] = TABLE[i * 999]

    assert run(kernel, 1, 4, np.zeros(4), plain=False)["out"].values.tolist() == [7, 1006, 2005, 3004]
