"""The typed tree of a C kernel: its types, and its places in the user's text. Nothing here is compiled by Numba."""

from pathlib import Path

import numpy as np
import pytest

import threadviz as tv
from threadviz.frontends.cuda_c.headers import program_source
from threadviz.frontends.cuda_c.host.entry import lower_main
from threadviz.frontends.cuda_c.module import Module
from threadviz.frontends.cuda_c.process import read_main
from threadviz.frontends.cuda_c.unit import MainRequest
from threadviz.instrument.compiled.namespace import thread_function
from threadviz.instrument.interpreted.thread import PythonWriter
from threadviz.instrument.program import instrument
from threadviz.model import intrinsics, ir
from threadviz.model.kernel import ArrayType

PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.cu"))
HOST_PROGRAMS = Path(__file__).parents[2] / "programs" / "contained" / "programs"
EACH_ROW = "\n__global__ void k(long long *out, const int *in) { run(out + threadIdx.x * 256, in); }"
BUILT_INS = """__global__ void k(int *out) {
    __shared__ float4 tile[8];
    unsigned t = threadIdx.x;
    tile[t] = make_float4(sqrtf(t), pow(t, 2), fmin(1.0, t), abs(out[0]) + __popc(t) + __ffsll(t));
    out[t] = __syncthreads_count(t < 5) + __ballot_sync(~0u, t & 1) + __any_sync(~0u, t) + __shfl_up_sync(~0u, 1.5, t);
    atomicCAS(out, __float_as_int(tile[1].x), __activemask() >> t);
    switch (out[1] / (char)t) { case 1: case 2: printf("%p %d", out, !t); default: assert(t % 3); }
}"""


def operand_types(node):
    """The types that a node's operands have, and those that they must have."""
    match node:
        case ir.BinaryOp("<<" | ">>", left, _):
            return [left.type], [node.type]
        case ir.BinaryOp(_, left, right) | ir.Logical(_, left, right):
            return [left.type, right.type], [node.type] * 2
        case ir.Compare(_, left, right):
            return [left.type], [right.type]
        case ir.UnaryOp(_, operand):
            return [operand.type], [node.type]
        case ir.Select(condition, yes, no):
            return [condition.type, yes.type, no.type], [ir.BOOL, node.type, node.type]
        case ir.Intrinsic(name, arguments):
            overload = intrinsics.RULES[name](*(each.type for each in arguments))
            return [*(each.type for each in arguments), node.type], [*overload.parameters, overload.result]
        case ir.MemoryRef(_, handle, offset, status):
            return [handle.type, offset.type, status.type], [ir.INT64] * 3
    return statement_types(node)


def statement_types(node):
    match node:
        case ir.Let(target, value):
            return [value.type], [target.type]
        case ir.Load(number, ref) | ir.Store(ref, number) | ir.Atomic(number, ref):
            return [number.type], [ref.dtype]
        case ir.Branch(condition):
            return [condition.type], [ir.BOOL]
    return [], []


def assert_typed_and_placed(body):
    variables = {}
    for node in ir.walk(*body):
        found, wanted = operand_types(node)
        assert found == wanted, node
        assert node.span.columns is not None, node
        assert code_of(node).strip(), node
        if isinstance(node, ir.Expr):
            assert node.type.kind in "biuf", node
        if isinstance(node, ir.Local):
            assert variables.setdefault(node.name, node.type) == node.type, node


def code_of(node):
    """The user's text under a node's span."""
    span = node.span
    lines = [span.listing.line_text(line) for line in range(span.line, span.columns.end_line + 1)]
    lines[-1] = lines[-1][: span.columns.end]
    return "\n".join(lines)[span.columns.start :]


def texts(kernel, kind):
    """The text of each node of a kind, leaving out those that only notes repeat."""
    nodes = []
    for statement in ir.statements(kernel.body):
        if not isinstance(statement, ir.Note):
            nodes += [statement, *ir.walk(*(each for each in ir.children(statement) if not isinstance(each, ir.Stmt)))]
    return [code_of(node) for node in nodes if isinstance(node, kind)]


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_every_node_of_a_program_has_its_type_and_its_columns(path, lower):
    source = path.read_text(encoding="utf-8") + EACH_ROW
    assert_typed_and_placed(lower(source, np.zeros(1, np.int64), np.zeros(1, np.int32)).body)


def test_so_has_every_node_of_a_built_in_function(lower):
    assert_typed_and_placed(lower(BUILT_INS).body)


def test_so_has_every_node_of_host_code():
    path = HOST_PROGRAMS / "library.cu"
    source = program_source(path.read_text(encoding="utf-8"), path, [])
    assert_typed_and_placed(lower_main(read_main(MainRequest(source)), source).body)


@pytest.mark.parametrize(
    ("expression", "computed_in"),
    [("c + c", "int32"), ("i * u", "uint32"), ("u - 1UL", "uint64"), ("i / 2.0f", "float32"), ("f + 1.0", "float64")],
)
def test_arithmetic_is_in_the_type_that_c_gives_it(expression, computed_in, lower):
    source = f"__global__ void k(int *out, char c, int i, unsigned u, float f) {{ *out = {expression}; }}"
    (operation,) = (
        node for node in ir.walk(*lower(source, np.zeros(1, np.int32), 1, 1, 1, 1).body) if type(node) is ir.BinaryOp
    )
    assert (operation.type.name, code_of(operation)) == (computed_in, expression)


def test_columns_count_characters_and_run_over_lines(lower):
    kernel = lower("""__global__ void k(int *m) {
        int x = m[0], y = x;
        /* \u7ebf\u7a0b :) */ if (y < x +
            1) m[2] -= y;
    }""")
    assert texts(kernel, ir.Compare) == ["y < x +\n            1"]
    assert texts(kernel, ir.BinaryOp) == ["x +\n            1", "m[2] -= y"]
    assert texts(kernel, ir.MemoryRef) == ["m[0]", "m[2]", "m[2]"]
    (compare,) = (each.condition for each in kernel.body if isinstance(each, ir.Branch))
    assert [code_of(compare.left), *map(code_of, ir.children(compare.right))] == ["y", "x", "1"]


def test_code_in_a_macro_stands_where_the_macro_is_used(lower):
    kernel = lower("""#define AT(p, i) p[i]
    #define ROW (threadIdx.y / 2)
    #define HALF(x) x / 2
    __global__ void k(int *m) { AT(m, ROW) = m[0] == '(' ? 1 : AT(m, m[1] > HALF(m[2])); }""")
    assert texts(kernel, ir.Store) == ["AT(m, ROW)"]
    assert texts(kernel, ir.SpecialRegister) == ["ROW"]
    assert texts(kernel, ir.Compare) == ["m[0] == '('", "m[1] > HALF(m[2])"]


def test_code_in_a_header_has_the_headers_own_lines(tmp_path):
    (tmp_path / "twice.cuh").write_text("\n__device__ int twice(int x) { return x + x; }\n")
    text = '#include "twice.cuh"\n__global__ void k(int *m) { *m = twice(*m) - 1; }'
    source = Module(program_source(text, tmp_path / "main.cu", []))["k"]
    kernel = source.lower((ArrayType(ir.INT32, 1, "C"),), {})
    sums = [node for node in ir.walk(*kernel.body) if isinstance(node, ir.BinaryOp)]
    assert [(Path(each.span.listing.file).name, each.span.line, code_of(each)) for each in sums] == [
        ("twice.cuh", 2, "x + x"),
        ("main.cu", 2, "twice(*m) - 1"),
    ]


def test_a_line_that_constants_have_changed_has_no_columns(lower):
    source = "__global__ void k(int *m) {\n const int N = 4; m[0] = N;\n m[1] = N;\n}"
    first, second = (each for each in lower(source, N=123456).body if isinstance(each, ir.Store))
    assert (first.span.line, first.span.columns) == (2, None)
    assert code_of(second) == "m[1]"


def test_long_chains_become_a_function(lower):
    """Each of these is deeper than Python's parser allows, if it is printed as it is written."""
    branches = " else ".join(f"if (t == {n}) found = {n};" for n in range(150))
    labels = " ".join(f"case {n}:" for n in range(300))
    kernel = lower(f"""__global__ void k(int *out) {{
        long t = threadIdx.x, found = -1;
        {branches}
        switch (t) {{ {labels} found += 100; }}
        *(out {" + t" * 150}) = found {" * t" * 150};
    }}""")
    assert thread_function(instrument(kernel, "yield").code).__name__ == "thread"
    assert PythonWriter(kernel, "yield", "plain").function().__name__ == "thread"


def test_loops_nested_beyond_the_limit_are_refused(lower):
    with pytest.raises(tv.LimitError, match="too deeply"):
        lower(f"__global__ void k(int *out) {{ {'while (*out) ' * 21} *out = 0; }}")
