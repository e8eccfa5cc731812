from dataclasses import replace

import pytest
from numba import cuda

import threadviz as tv
from threadviz.course.solutions import solutions

TRIPLE_IN_C = """
__global__ void times3(int *result, const int *input, int length) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < length) result[i] = 3 * input[i];
}"""

SIGN_IN_C = """
__global__ void sign(int *out, int threads) {
    out[blockIdx.x * threads + threadIdx.x] = 10 * blockIdx.x + threadIdx.x;
}"""


@pytest.fixture
def libclang():
    pytest.importorskip("clang")


def test_one_huge_grid_is_no_answer():
    result = tv.exercises["round-up"].check((1000, 8))
    assert result.trace.ok
    assert "blocks to spare" in repr(result)


@pytest.mark.parametrize(
    ("name", "answer", "least"),
    [
        ("blocks-of-four", lambda n: (n, 4), 2),
        ("round-up", (1000, 8), 1),
        ("tiles", lambda cols, rows: ((cols, rows), (4, 2)), (2, 2)),
        ("boxes", ((2, 5, 9), (4, 2, 2)), (2, 1, 2)),
    ],
)
def test_the_grid_that_would_do_does(name, answer, least):
    exercise = tv.exercises[name]
    result = exercise.check(answer)
    assert f"blocks to spare: {least} would do." in repr(result)
    assert exercise.check((least, result.trace.block)).sizes != result.sizes


def test_a_grid_that_breaks_a_cap_would_not_do():
    problem = replace(tv.exercises["too-few-threads"].problem, kernel=solutions["too-few-threads"])
    exercise = tv.Exercise(problem, asks="launch", sizes={"n": [16, 40]}, most_writes=2)
    assert "2 would do" in repr(exercise.check((9, 4)))
    assert exercise.check(lambda n: ((n + 7) // 8, 4)).ok


def test_no_launch_is_advised_that_the_task_rules_out():
    result = tv.exercises["three-blocks"].check((3, 1))
    assert any("Use 6 blocks" in finding.hint for finding in result.trace.findings)
    assert result.trace.findings[0].message in repr(result)
    assert "6 blocks" not in repr(result)


def test_a_launch_may_name_only_the_sizes_that_it_needs():
    assert tv.exercises["block-per-row"].check(lambda rows: ((1, rows), 64))


def test_a_hard_coded_index_fails_at_another_size():
    exercise = tv.exercises["global-index"]
    result = exercise.check("4 * blockIdx.x + cuda.threadIdx.x;")
    assert result.sizes == {"blocks": 2, "threads": 3}
    assert result.trace.findings[0].kind == "out-of-bounds"


def test_an_index_may_be_a_device_function():
    assert tv.exercises["global-index"].check(cuda.jit(device=True)(solutions["global-index"]))


@pytest.mark.usefixtures("libclang")
def test_a_kernel_in_c_may_have_names_of_its_own():
    exercise, kernels = tv.exercises["one-too-many"], tv.cuda_c(TRIPLE_IN_C)
    assert all(exercise.check(answer) for answer in (TRIPLE_IN_C, kernels, kernels["times3"]))


@pytest.mark.usefixtures("libclang")
def test_a_kernel_in_c_may_take_sizes_and_answer_for_an_index():
    assert tv.exercises["global-index"].check(SIGN_IN_C)


@pytest.mark.usefixtures("libclang")
def test_an_index_in_c_is_a_macro():
    kernel = tv.cuda_c("__global__ void sign(int *out) { out[INDEX] = 10 * blockIdx.x + threadIdx.x; }")["sign"]
    exercise = tv.Exercise(replace(tv.exercises["dealt"].problem, kernel=kernel), asks="index", sizes={"blocks": [2]})
    assert exercise.check("threadIdx.x * gridDim.x + blockIdx.x")
    assert "undeclared identifier 'threadidx'" in repr(exercise.check("threadidx.x"))


@pytest.mark.usefixtures("libclang")
def test_c_that_does_not_compile_is_a_failed_result():
    result = tv.exercises["one-too-many"].check(TRIPLE_IN_C.replace("threadIdx.x;", "threadIdx.x"))
    assert (result.ok, result.trace) == (False, None)
    assert "expected ';'" in repr(result)


def test_constants_and_allowances_follow_a_kernel_with_other_names():
    def add(totals, cells, cols, rows):
        x, y = cuda.grid(2)
        if x < cols and y < rows:
            totals[y] += cells[y, x]

    problem = replace(tv.exercises["row-sums"].problem, constants={"UNUSED": 1}, allow=[("race", "sums")])
    result = tv.Exercise(problem).check(add, backend="cpu")
    assert [(finding.kind, finding.array, finding.severity) for finding in result.trace.findings] == [
        ("race", "totals", "note")
    ]


def misspelt(out, a, n):
    out[cuda.threadidx.x] = 1


def too_few(out):
    pass


def forgetful():
    cuda.grid(1)


@pytest.mark.parametrize(
    ("name", "answer", "message"),
    [
        ("round-up", None, "asks for a launch"),
        ("round-up", solutions["one-too-many"], "asks for a launch"),
        ("round-up", lambda n: None, "a grid and a block"),
        ("round-up", lambda n: (n / 8, 8), "must be a whole number"),
        ("round-up", lambda n: (n // 9, 8), "at least 1"),
        ("round-up", lambda n: (n // 0, 8), "ZeroDivisionError"),
        ("round-up", lambda size: (size, 8), "can only have: n"),
        ("round-up", lambda n: (2**30, 1024), "limit"),
        ("global-index", 3, "asks for an index"),
        ("global-index", lambda: 0, "with `def`"),
        ("global-index", "threadIdx.x +", "not a Python expression"),
        ("global-index", "0; print(1)", "not a Python expression"),
        ("global-index", "thread", "`thread`"),
        ("global-index", forgetful, "has no `return`"),
        ("one-too-many", "def triple(out, a, n): pass", "Text is read as CUDA C"),
        ("one-too-many", (3, 4), "is no kernel"),
        ("one-too-many", too_few, "should take (out, a, n)"),
        ("one-too-many", misspelt, "threadidx"),
    ],
)
def test_an_answer_that_cannot_run_is_a_failed_result(name, answer, message):
    result = tv.exercises[name].check(answer)
    assert (result.ok, result.trace) == (False, None)
    assert message in repr(result)
