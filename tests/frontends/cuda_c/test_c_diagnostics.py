"""What is refused, and how. Nothing here is compiled by Numba."""

import numpy as np
import pytest

import threadviz as tv

BODY = "__global__ void k(int *out) { out[threadIdx.x] = 1; }\n"

UNSUPPORTED = {
    "inline PTX": 'asm volatile("mov.u32 %0, %%laneid;" : "=r"(out[0]));',
    "textures": "out[0] = tex2D<int>(0, 1, 2);",
    "tensor cores": "wmma::fragment<wmma::accumulator, 16, 16, 16, float> c;",
    "floats of under 16 bits .`__nv_fp8_e4m3`": "__nv_fp8_e4m3 small;",
    "tensor cores .`matrix_a`": "fragment<matrix_a, 16, 16, 16, half, row_major> a;",
    "asynchronous copies .`wait`": "cooperative_groups::wait(cooperative_groups::this_thread_block());",
    "a tile of more than one warp": "cooperative_groups::tiled_partition<64>(cooperative_groups::this_thread_block());",
    "mathematical function .`j1`": "out[0] = j1(2.0);",
    "parts of a word .`__vadd4`": "out[0] = __vadd4(1, 2);",
    "standard library .`array`": "std::array<int, 2> two;",
    "grid sync": "cooperative_groups::this_grid().sync();",
    "dynamic parallelism": "other<<<1, 1>>>();",
    "Thrust": "thrust::sort(thrust::seq, out, out + 4);",
    "CUB": "typedef cub::BlockReduce<int, 32> Reduce;",
    r"libcu\+\+": "cuda::atomic_ref<int> counter(out[0]);",
    "`goto`": "goto end; end:;",
    "`new`": "int *more = new int[4];",
    "memory allocation": "int *more = (int *)malloc(16);",
    "pointer to a function": "int (*f)(int) = 0; f(1);",
    "recursion .`f` calls itself": "struct S { static __device__ int f(int n) { return f(n); } }; S::f(*out);",
    "bit-field `a`": "struct S { int a : 3; } s;",
    "`case` label inside": "switch (*out) { case 0: if (out[1]) { case 1: break; } }",
}


def test_what_cannot_be_traced_is_refused_by_name_and_line(lower):
    kernels = "".join(f"__global__ void k{n}(int *out) {{ {line} }}\n" for n, line in enumerate(UNSUPPORTED.values()))
    for n, name in enumerate(UNSUPPORTED):
        with pytest.raises(tv.UnsupportedError, match=f"Line {n + 2} uses .*{name}") as caught:
            lower("__global__ void other() {}\n" + kernels, name=f"k{n}")
        assert caught.value.line == n + 2


def test_a_slip_that_looks_like_one_of_cudas_names_stays_the_users_error():
    slips = ["y0 + 1", "texture[1]", "cub * 2", "__half2flaot(1)", "__vadd3(1, 2)", "std::aray<int, 2>()"]
    kernels = tv.cuda_c("".join(f"__global__ void k{n}(int *o) {{ *o = {slip}; }}\n" for n, slip in enumerate(slips)))
    for n in range(len(slips)):
        with pytest.raises(tv.KernelError, match=f"kernel.cu:{n + 1}:"):
            kernels[f"k{n}"]


def test_an_error_reads_as_clangs():
    with pytest.raises(tv.KernelError) as caught:
        tv.cuda_c("__global__ void k(int *out) {\n\t/* \u00e9 */ out[threadidx.x] = 1;\n}")["k"]
    assert str(caught.value).split("\n")[:3] == [
        "kernel.cu:2:14: error: use of undeclared identifier 'threadidx'; did you mean 'threadIdx'?",
        "    2 |     /* \u00e9 */ out[threadidx.x] = 1;",
        "      |                 ^",
    ]
    assert caught.value.line == 2


def test_host_code_that_does_not_compile_is_ignored(lower):
    source = """
    #include <torch/extension.h>
    #include "missing.h"
    typedef unsigned long long uint64_t;
    std::vector<float> out;
    struct Size { int n; std::string show() const { return std::to_string(n); } };
    __device__ int relu(int x) { return max(x, 0); }
    torch::Tensor relu(torch::Tensor x) { TORCH_CHECK(x.is_cuda(), "no"); return x; }
    __global__ void broken(int *out) { out[0] = nothing; }
    extern "C" { __global__ void k(int *out) { Size s{1}; out[0] = relu(s.n) + sizeof(uint64_t); } }
    std::vector<torch::Tensor> launch(torch::Tensor x) { k<<<1, 1>>>(x.data_ptr<int>()); return {x}; }
    PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("launch", &launch); }
    __global__ void last(int *out) {}
    """
    assert list(tv.cuda_c(source)) == ["broken", "k", "last"]
    assert [site.text for site in lower(source).sites if site.op == "write"] == ["out[0]"]


def test_a_broken_declaration_that_the_kernel_uses_is_an_error():
    source = """typedef flot real;
    const number size = 4;
    struct Cell { wrong x; int y; };
    __device__ wrong helper(int *out) { return out[0] = 1; }
    __device__ int inner() { return missing; }
    #define HIDDEN size
    __global__ void k1(int *out) { real x = 2.5; out[0] = x; }
    __global__ void k2(int *out) { out[0] = HIDDEN; }
    __global__ void k3(int *out) { Cell c; c.y = 1; out[0] = c.y; }
    __global__ void k4(int *out) { helper(out); }
    __global__ void k5(int *out) { out[0] = inner(); }
    """
    for line in range(1, 6):
        with pytest.raises(tv.KernelError) as caught:
            tv.cuda_c(source)[f"k{line}"]
        assert caught.value.line == line


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("__global__ void k(int *out) { if (*out) out[0] = 1; }\nout[1] = 2; }", "extraneous closing brace"),
        ("__global__ void k(int *out) { if (*out) { out[0] = 1; }\n", "expected '}'"),
        ("global void k(int *out) { out[0] = 1; }", "Write `__global__`"),
        ("__global__ void k(int *out) {\n shared int s[4];\n}", "Write `__shared__`"),
        ("__global__ void k(int *out) { printf(\u201chi\u201d); }", "curly quotes"),
        ("__global__ void k(int *out) { out[0] = 2 \u2013 1; }", "U.2013 .en dash"),
        ("__global__ void k(int *out) { if (1 &lt; 2) return; }", "HTML"),
        ('#include "sizes.h"\n__global__ void k(int *out) { out[0] = width; }', "`sizes.h`, which was not read"),
        ("__global__ void k(int *out) { out[0] = WIDTH; }", 'constants={"WIDTH"'),
        ("__device__ int f(int);\n__global__ void k(int *out) { out[0] = f(1); }", "`f`, which is declared, but"),
        (BODY.replace(" k(", " fill("), "no kernel 'k'. It has `fill`"),
        ("kernels/add.cu", "not a file's name"),
        (BODY.encode(), "as text"),
        (BODY.encode("utf-16").decode("latin-1"), "UTF-16"),
        ("", "no `__global__` function"),
    ],
)
def test_the_message_names_the_cause(source, message, lower):
    with pytest.raises(tv.KernelError, match=message):
        lower(source)


def test_source_as_people_save_it_gives_the_same_kernel(lower):
    clean = "#define N \\\n 4\n__global__ void k(int *out) {\n    int i = threadIdx.x;\n    out[i % N] = i;\n}\n"
    saved = "\ufeff" + clean.replace("\n    ", "\n\t\u00a0/* \u7ebf\u7a0b */ ").replace(" = ", "\u00a0= ")
    saved = (saved + '#include <cuda_runtime.h>\n#include "/dev/zero"\n#include\n').replace("\n", "\r\n")
    first, second = lower(clean), lower(saved)
    assert first.body == second.body
    assert [(site.span.line, site.text.split()) for site in first.sites] == [
        (site.span.line, site.text.split()) for site in second.sites
    ]


DOUBLING = "#define A0 1\n" + "".join(f"#define A{n + 1} A{n} + A{n}\n" for n in range(40))
CALLS = "__device__ void f0() {}\n" + "".join(f"__device__ void f{n + 1}() {{ f{n}(); f{n}(); }}\n" for n in range(40))


@pytest.mark.parametrize(
    ("before", "statement"),
    [
        pytest.param("//" + "x" * 200_000 + "\n", "", id="size"),
        pytest.param(DOUBLING, "*out = A40;", id="macro"),
        pytest.param("", "*out = " + "(" * 10_000 + "1" + ")" * 10_000 + ";", id="brackets"),
        pytest.param("", "*out = " + "!" * 100_000 + "1;", id="stack"),
        pytest.param("", "*out = 1" + " + *out" * 1000 + ";", id="chain"),
        pytest.param(CALLS, "f40();", id="calls"),
        pytest.param("", "int huge[1 << 28];", id="local"),
    ],
)
def test_too_much_is_refused(before, statement, lower):
    with pytest.raises(tv.LimitError):
        lower(f"{before}__global__ void k(int *out) {{ {statement} }}")


def test_only_the_warnings_that_matter_become_findings(lower):
    source = """__constant__ int mask[2];
    __global__ void k(int *out) {
        int unused;
        *out++;
        if (out[0] = mask[0]) printf("%d %llu", 1.5, sizeof(int));
    }
    int main() { dim3 block = (1, 10, 1); }"""
    found = [(finding.kind, finding.severity, finding.line) for finding in lower(source).warnings]
    expected = [("warning", 4), ("warning", 5), ("warning", 5), ("note", 1)]
    assert found == [("compiler-warning", *each) for each in expected]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((np.zeros(4), 4), r"`x` takes an array of float32, but .* float64. Convert it with `.astype\(np.float32\)`"),
        ((np.zeros((4, 4), np.float32).T, 4), "ascontiguousarray"),
        ((1.5, 4), "array of length 1"),
        ((np.zeros(4, np.float32), np.zeros(1)), "`n` takes a real number"),
        ((np.zeros(4, np.float32),), "takes 2 arguments"),
    ],
)
def test_wrong_arguments(args, message, lower):
    with pytest.raises(tv.KernelError, match=message):
        lower("__global__ void k(float4 *x, int n) {}", *args)
