"""Code that clang accepts and nvcc does not. Each verdict is that of nvcc 13.0, which the tests do not need."""

import numpy as np
import pytest

import threadviz as tv

DECLARATIONS = """
const int TABLE[3] = {1, 2, 3}, N = 3, M = 4;
constexpr float WEIGHTS[2] = {1, 2};
const float HALF = 0.5f;
const float3 LIGHT = {1, 2, 3};
struct Taps { static constexpr int AT[2] = {1, 2}; };
__constant__ int FILLED[2] = {1, 2};
__device__ const int KEPT[2] = {1, 2};
constexpr int square(int x) { return x * x; }
constexpr int NINE = square(3);
__host__ __device__ constexpr int twice(int x) { return 2 * x; }
__device__ constexpr float weight(int i) { return WEIGHTS[i]; }
__device__ int by_reference(const int &x) { return x; }
template <int SIZE> __device__ int size() { return SIZE; }
"""

REFUSED = {
    "o[0] = TABLE[i];": "Add `__constant__` to its declaration: `__constant__ const int TABLE[3] = ...;`",
    "o[0] = WEIGHTS[1] * x;": "`__constant__ constexpr float WEIGHTS[2] = ...;`",
    "for (int each : TABLE) o[0] += each;": '`TABLE` is in the host\'s memory, so it is "undefined in device code"',
    "float3 v; v = LIGHT;": "`__constant__ const float3 LIGHT = ...;`",
    "o[0] = Taps::AT[i];": "Declare it outside the struct",
    "o[0] = by_reference(N);": "Copy it to a local variable",
    "const float *p = &HALF;": "`HALF` is in the host's memory",
    "o[0] = min(i * 0.5f, 255);": "Write `min(i * 0.5f, 255.0f)`",
    "o[0] = max(i, sizeof(int));": "Write `max((unsigned long)i, sizeof(int))`",
    "o[0] = rsqrt(i);": "Write `rsqrt((double)i)`",
    "o[0] = std::rsqrt(x);": "Remove `std::`",
    "o[0] = __ldg((float3 *)o).x;": "CUDA has no `__ldg(float3 *)`",
    "__shared__ int s[256 / warpSize];": "`warpSize` is a variable",
    "const int w = warpSize; int a[w];": "`warpSize` is a variable",
    "o[0] = size<warpSize>();": "`warpSize` is a variable",
    "int none[0];": "`none` has no elements",
    "FILLED[i] = 4;": "stores to `FILLED`, which is in constant memory",
    "int *p = FILLED; atomicAdd(p + i, 1);": "Declare it `__device__`",
}
NEEDS_THE_FLAG = {
    "o[0] = square(i);": "Put `__host__ __device__` before the declaration of `square`",
    "__shared__ int s[square(2)];": "`square` is a host function",
    "o[0] = std::min(i, 3);": "Write `min(i, 3)`",
    "o[0] = std::max<float>(x, i);": "Write `max(x, (float)i)`",
    "o[0] = std::clamp(i, 0, 3);": "Write `min(max(i, 0), 3)`",
    "o[0] = std::numeric_limits<float>::lowest();": "Write `-FLT_MAX`",
    "o[0] = std::numeric_limits<short>::max();": "`constexpr short LIMIT = std::numeric_limits<short>::max();`",
    "o[0] = sqrt(i + 4);": "Write `sqrt((double)(i + 4))`",
    "o[0] = fmax(x, 0);": "Write `fmax(x, 0.0f)`",
}
ACCEPTED = [
    "o[0] = N * HALF + LIGHT.y + NINE + (i ? N : M) + FILLED[i] + KEPT[i] + Taps::AT[1];",
    "float3 v = LIGHT; float w = WEIGHTS[1] * x; int a[] = {N, TABLE[1]}; o[0] = by_reference(N + 1);",
    "o[0] = sizeof(TABLE) + sizeof(square(i)) + (false ? TABLE[i] : 1); decltype(square(1)) y = 0;",
    "if constexpr (false) o[0] = TABLE[square(i)];",
    "static const int own[2] = {1, 2}; o[0] = own[i] + twice(i) + weight(1);",
    "auto f = [](int y) { return y * N; }; o[0] = f(i); dim3 d(i, 2);",
    "o[0] = min(i, threadIdx.x) + max(x, 1.0) + min((short)i, N) + pow(i, 2) + sqrtf(i) + std::sqrt(x) + __ldg(o);",
    "using namespace std; o[0] = min(i, 3) + max(x, HALF);",
    "const int w = warpSize; for (int d = w / 2; d; d /= 2) o[0] += d;",
]


@pytest.fixture
def about_nvcc(lower):
    """For each statement, in a kernel line of its own, the findings that speak of nvcc."""

    def found(statements):
        head = f"{DECLARATIONS}__global__ void k(int *o) {{ int i = threadIdx.x; float x = o[1];\n"
        findings = lower(head + "".join(f"{{ {each} }}\n" for each in statements) + "}").warnings
        by_line = {line: [] for line in range(head.count("\n") + 1, head.count("\n") + 1 + len(statements))}
        for finding in findings:
            if "nvcc" in finding.message:
                assert finding.kind == "compiler-warning"
                assert f"line {finding.line}" in finding.message.lower()
                by_line[finding.line].append(finding)
        return dict(zip(statements, by_line.values(), strict=True))

    return found


@pytest.mark.parametrize(("cases", "severity"), [(REFUSED, "warning"), (NEEDS_THE_FLAG, "note")])
def test_what_nvcc_refuses_is_reported_with_the_way_to_mend_it(cases, severity, about_nvcc):
    for statement, findings in about_nvcc(cases).items():
        assert [finding.severity for finding in findings] == [severity], statement
        assert cases[statement] in str(findings[0])
        assert ("--expt-relaxed-constexpr" in findings[0].message) == (severity == "note")


def test_what_nvcc_accepts_gets_no_finding(about_nvcc):
    assert about_nvcc(ACCEPTED) == {statement: [] for statement in ACCEPTED}


def test_called_functions_are_checked_and_others_are_not(lower):
    source = """const int W[2] = {1, 2};
    template <class T> __device__ T used(T i) { return W[i]; }
    __device__ int unused(int i) { return W[i]; }
    __host__ __device__ int both(int i) { return std::max(i, 1); }
    __global__ void k(int *o) { o[0] = used(o[1]) + used(o[2]) + both(o[3]); }"""
    table, call = lower(source).warnings
    assert (table.line, table.severity, call.line, call.severity) == (2, "warning", 4, "note")
    assert "nvcc warns of line 4" in call.message


def test_a_whole_program_runs_and_is_reported(tmp_path):
    file = tmp_path / "main.cu"
    file.write_text("""const int W[2] = {5, 6};
    __global__ void k(int *o) { o[threadIdx.x] = W[threadIdx.x]; }
    int main() {
        int *d, h[2];
        long double sum = 0.5L;
        cudaMalloc(&d, sizeof h);
        k<<<1, 2>>>(d);
        cudaMemcpy(h, d, sizeof h, cudaMemcpyDeviceToHost);
        for (int i = 0; i < 2; i++) sum += h[i] * W[i];
        printf("%.1Lf %d", sum, (int)sizeof sum);
    }""")
    run = tv.run(file)
    assert [(finding.kind, finding.severity, finding.line) for finding in run.findings] == [
        ("compiler-warning", "warning", 2)
    ]
    assert run.output == "61.5 16"


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        ("long double a[2];", "long double"),
        ("long double x, *p = &x;", "long double"),
        ("struct { long double x; } s;", "long double"),
        ("__int128 x = 1;", "__int128"),
    ],
)
def test_types_that_host_code_cannot_have_are_refused_by_name_and_line(statement, named, tmp_path):
    file = tmp_path / "main.cu"
    file.write_text(f"int main() {{\n{statement}\n}}")
    with pytest.raises(tv.UnsupportedError, match=f"Line 2 uses .*`{named}`"):
        tv.run(file)


BOUNDS = """
#define THREADS 64
namespace tiles { constexpr int SIDE = 4; __global__ void __launch_bounds__(SIDE * SIDE) scoped(int *o) {} }
template <int A, int B> struct Sum { static constexpr int value = A + B; };
__global__ void plain(int *o) {}
__global__ void __launch_bounds__(0) zero(int *o) {}
__global__ __launch_bounds__(2 * THREADS, 4) void before(int *o) {}
__global__ void __launch_bounds__(Sum<32, 64>::value) commas(int *o) {}
__global__ void __launch_bounds__(32) declared(int *o);
__global__ void declared(int *o) {}
template <int B> __global__ void __launch_bounds__(B * 2) sized(int *o) {}
template <int B> __global__ void __launch_bounds__(B) early(int *o);
template <int B> __global__ void early(int *o) {}
template <int B> __global__ void late(int *o);
template <int B> __global__ void __launch_bounds__(B) late(int *o) {}
__global__ void __launch_bounds__(LOST) lost(int *o) {}
"""


def test_the_launch_bound_is_read_wherever_it_stands(lower):
    expected = {"plain": None, "zero": None, "scoped": 16, "before": 128, "commas": 96, "declared": 32}
    expected |= {"sized<24>": 48, "early<8>": 8, "late<8>": 8}
    kernels = {name: lower(BOUNDS, name=name) for name in expected}
    assert {name: kernel.launch_bound for name, kernel in kernels.items()} == expected
    assert not any(kernel.warnings for kernel in kernels.values())
    assert lower(BOUNDS, name="before", THREADS=5).launch_bound == 10


def test_a_bound_that_cannot_be_read_is_a_note(lower):
    kernel = lower(BOUNDS, name="lost")
    assert kernel.launch_bound is None
    assert [(each.severity, each.line) for each in kernel.warnings] == [("note", 16)]


def test_a_block_over_the_bound_is_refused():
    kernel = tv.cuda_c(BOUNDS)["declared"]
    with pytest.raises(tv.LaunchError, match="allow 32 threads"):
        tv.trace(kernel, 1, (8, 5), (np.zeros(1, np.int32),))


def test_host_code_is_checked_too(tmp_path):
    file = tmp_path / "main.cu"
    file.write_text("int main() {\nint a = warpSize;\nint b = min(1.5f, a);\nreturn std::min(a, b) + sqrt(a);\n}")
    assert [(each.severity, each.line) for each in tv.run(file).findings] == [("warning", 2), ("warning", 3)]


def test_a_plain_host_table_is_told_to_be_constant():
    with pytest.raises(tv.KernelError, match=r"`W` is in the host's memory.*`__constant__`"):
        tv.cuda_c("int W[2] = {1, 2};\n__global__ void k(int *o) { o[0] = W[threadIdx.x]; }")["k"]
