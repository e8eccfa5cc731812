import pytest

import threadviz as tv

pytest.importorskip("clang")
pytest.importorskip("tree_sitter_cuda")

TRIPLE = tv.Exercise(tv.exercises["one-too-many"].problem, sizes={"n": [8]})
KERNEL = """
template <int T> __global__ void times3(int *out, const int *a, int n) {
    extern __shared__ int tile[];
    int i = blockIdx.x * T + threadIdx.x;
    if (i < n) { tile[threadIdx.x] = a[i]; out[i] STORE 3 * tile[threadIdx.x]; }
}
#define GO(BLOCKS) times3<8><<<BLOCKS, 8, 32>>>(out, a, n)
"""
RIGHT, ADDING = KERNEL.replace("STORE", "="), KERNEL.replace("STORE", "+=")
COPYING = """
void run(int n, const int *h_a, int *h_out, cudaStream_t stream = 0) {
    int *a, *out;
    cudaMalloc(&a, 4 * n); cudaMalloc(&out, 4 * n);
    cudaMemcpy(a, h_a, 4 * n, cudaMemcpyHostToDevice);
    cudaMemset(out, 0, 4 * n);
    GO((n + 7) / 8);
    cudaMemcpy(h_out, out, 4 * n, cudaMemcpyDeviceToHost);
}
#if 0
void launch(int *out, const int *a, int n) {}
#endif
"""
MAIN = "int main() { int n = 1 << 20, *out, *a; times3<8><<<%s, 8, 32>>>(out, a, n); }"


@pytest.mark.parametrize(
    ("text", "message", "passed"),
    [
        (ADDING + COPYING, "The exercise calls your `run(n, a, out)`", 2),
        (RIGHT + "void go(int *out, const int *a, int n) { GO(n / 8); }", "2 of the 10 elements of `out`", 1),
        (ADDING + "void go(int *out, const int *a, int n) { GO(n / 8); }", "before anything has set them", 0),
        (RIGHT + "void go(int *out, const int *a, int n, int tile) { GO(n); }", "cannot call `go(", 0),
        (RIGHT + MAIN % "(n + 7) / 8", "the grid and block that line 8 would give it", 2),
        (RIGHT + MAIN % "n / 8", "fails for n = 10", 1),
    ],
)
def test_the_answers_own_launch_counts(text, message, passed):
    result = TRIPLE.check(text)
    assert (result.ok, result.passed) == (passed == 2, passed)
    assert message in repr(result)


def test_picking_the_kernel_does_not_drop_its_launcher():
    text = RIGHT + "void go(int *out, const int *a, int n) { GO(n / 8); }"
    assert TRIPLE.check(tv.cuda_c(text)["times3<8>"]).sizes == {"n": 10}
