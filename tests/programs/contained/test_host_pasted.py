"""Code as people paste it, and as Visual Studio formats it."""

import pytest

import threadviz as tv

LINES = ["const int N = 2;", "__global__ void k(int *a) { a[threadIdx.x] = N; }", "int main() { return N; }"]
CODE = "\n".join(LINES)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"%%writefile a.cu\n{CODE}", "notebook's command, `%%writefile`"),
        (f"!nvcc --version\n{CODE}", "notebook's command, `!nvcc`"),
        (f"```cpp\n{CODE}\n```", "Markdown fence"),
        ("\n".join(f"{number}| {line}" for number, line in enumerate(LINES, 9)), "line number"),
        (f"1\n2\n3\n{CODE}", "line number"),
    ],
)
def test_what_came_with_the_code_is_named(program, text, cause):
    with pytest.raises(tv.KernelError, match=f"Line 1 .*{cause}"):
        program(text)
    with pytest.raises(tv.KernelError, match=f"Line 1 .*{cause}"):
        tv.cuda_c(text)["k"].lower((), {})


def test_operators_and_tables_at_the_start_of_a_line_are_not_mistaken_for_it(program):
    with pytest.raises(tv.KernelError, match="undeclared identifier 'wrong'"):
        program("int table[] = {\n1, wrong,\n2, 3};\nint main() { return table[0]\n%wrong; }")


def test_a_launch_with_spaces_in_its_brackets_runs(program):
    run = program("""
        template <class T> struct Box { T value; };
        template <class T> __global__ void k(T *a) { a[threadIdx.x] = 64 >> 1 > (3); }
        int main() {
            int *a;
            Box<Box<Box<int>> > boxes;
            cudaMallocManaged(&a, 8);
            k<int> << <1,
                2 >> > (a);
            cudaDeviceSynchronize();
            std::cout << "<< < " << a[1] << ' ' << __LINE__;
        }
    """)
    assert (run.output, run.findings) == ("<< < 1 10", [])
