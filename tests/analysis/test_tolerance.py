import numpy as np
import pytest
from numba import cuda, float32, float64

import threadviz as tv
from threadviz.analysis.tolerance import tolerance_for
from threadviz.api.running import read_kernel
from threadviz.backends.arguments import read_arguments

DOUBLES = np.zeros(2)


def copy(out, a):
    out[cuda.grid(1)] = a[cuda.grid(1)]


def scale(out, factor):
    out[0] *= factor


def narrowed(out):
    out[0] = float32(out[1])


def through_shared(out):
    tile = cuda.shared.array(1, float32)
    tile[0] = out[1]
    out[0] = tile[0]


def through_local(out):
    kept = cuda.local.array(1, float64)
    kept[0] = out[1]
    out[0] = kept[0]


def default(kernel, *args, wanted=DOUBLES):
    source = read_kernel(kernel)
    lowered = source.lower(read_arguments(source.name, source.parameters, args).types, {})
    return tolerance_for(lowered, args[0].dtype, wanted, None)


@pytest.mark.parametrize(
    ("out", "given", "tolerance"),
    [
        ("float64", "float64", 1e-9),
        ("float64", "int32", 1e-9),
        ("float64", "float32", 1e-4),
        ("float32", "float64", 1e-4),
        ("float32", "float16", 1e-2),
        ("complex128", "complex128", 1e-9),
        ("complex128", "complex64", 1e-4),
        ("int32", "float32", None),
    ],
)
def test_the_narrowest_array_sets_the_default(out, given, tolerance):
    assert default(copy, np.zeros(2, out), np.zeros(2, given)) == tolerance


def test_so_do_scalars_casts_scratch_arrays_and_the_expected_values():
    assert default(scale, DOUBLES, 0.1) == default(through_local, DOUBLES) == 1e-9
    assert default(scale, DOUBLES, np.float32(0.1)) == 1e-4
    assert default(narrowed, DOUBLES) == default(through_shared, DOUBLES) == 1e-4
    assert default(scale, DOUBLES, 0.1, wanted=np.zeros(2, np.float32)) == 1e-4


@pytest.mark.parametrize(
    ("body", "tolerance"),
    [
        ("float sum = 0; sum += o[1]; o[0] = sum;", 1e-4),
        ("o[0] = sqrtf(o[1]);", 1e-4),
        ("o[0] *= 0.1f;", 1e-4),
        ("o[0] *= 1.0f / 3;", 1e-4),
        ("o[0] = sqrt(o[1]) * 0.1 + 0.5f + 1.0 / (1 << 20) + 1e300;", 1e-9),
    ],
)
def test_floats_in_c_count_where_the_arrays_are_double(body, tolerance):
    pytest.importorskip("clang")
    assert default(tv.cuda_c(f"__global__ void k(double *o) {{ {body} }}")["k"], DOUBLES) == tolerance


def copied(value, wanted, **options):
    return tv.trace(copy, 1, 1, (np.zeros(1), np.full(1, float(value))), expect={"out": wanted}, **options)


def test_a_float64_sum_that_lacks_64_of_a_million_is_wrong():
    (finding,) = copied(999_936, 1_000_000).findings
    assert finding.kind == "wrong-value"
    assert "is 999936 and should be 1000000, within a relative tolerance of 1e-9" in finding.message


def test_a_small_difference_is_shown_with_enough_digits():
    assert "is 1.00000001 and should be 1.0," in copied(1.00000001, 1.0).findings[0].message


def test_the_verdict_states_the_tolerance():
    assert "`out` are right, within a relative tolerance of 1e-9." in repr(copied(0.1 + 0.2, 0.3))
    assert "right, within a relative tolerance of 2.5e-3." in repr(copied(999_936, 1_000_000, tolerance=0.0025))


def thirds(expect):
    return tv.Problem(copy, 1, lambda n: n, lambda n: (np.zeros(n), np.full(n, 1 / 3)), sizes={"n": 4}, expect=expect)


def test_an_exercise_states_it():
    grade = tv.Exercise(thirds({"out": 1 / 3})).check(copy)
    assert repr(grade) == "Right, in all 4 cases, within a relative tolerance of 1e-9."


@pytest.mark.parametrize(
    ("expect", "ending"),
    [
        ({"out": 1 / 3}, ", within a relative tolerance of 1e-9."),
        (lambda: {}, ". Values were not checked."),
        (
            lambda n: {"out": 1 / 3} if n > 1 else {},
            ", within a relative tolerance of 1e-9. Values were not checked in 1 of them.",
        ),
    ],
)
def test_a_sweep_says_what_it_compared(expect, ending):
    assert repr(tv.sweep(thirds(expect), n=[1, 2, 3])) == f"No faults found in 3 cases{ending}"


def third(out):
    out[0] = 1 / 3


def test_only_a_near_miss_is_said_to_be_perhaps_rounding():
    near, far = (tv.trace(third, 1, 1, (np.zeros(1),), expect={"out": [each]}).findings[0] for each in (0.333333, 0.33))
    assert (near.kind, far.kind) == ("wrong-value", "wrong-value")
    assert ("`tolerance=`" in near.hint, "`tolerance=`" in far.hint) == (True, False)
