"""Whether versions agree: which arrays are matched, and when nothing can be said."""

import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.analysis.comparing.agreement import agreement
from threadviz.analysis.comparing.versions import labelled
from threadviz.api.unwrapping import result_of

X = np.linspace(1, 2, 12)
Y = X[::-1] ** 2


def subtract(out, a, b, gain):
    i = cuda.grid(1)
    out[i] = gain * (a[i] - b[i])


def renamed(scale, right, left, result):
    row, col = divmod(cuda.grid(1), result.shape[1])
    result[row, col] = scale * left[row, col] - scale * right[row, col]


def in_place(a, b, gain):
    i = cuda.grid(1)
    a[i] = gain * (a[i] - b[i])


def slips(out, a, b, gain):
    i = cuda.grid(1)
    out[i] = gain * (a[i] - b[i]) + (i % 5 == 4)


def with_extra(out, a, b, gain, extra):
    i = cuda.grid(1)
    out[i] = extra[i] = gain * (a[i] - b[i])


def spoils_input(out, a, b, gain):
    i = cuda.grid(1)
    a[i] -= b[i]
    out[i] = gain * a[i]


def adds_up(total, a):
    cuda.atomic.add(total, 0, a[cuda.grid(1)])


def adds_up_backwards(total, a):
    cuda.atomic.add(total, 0, a[a.size - 1 - cuda.grid(1)])


def adds_up_racing(total, a):
    total[0] += a[cuda.grid(1)]


def run(kernel, *args, threads=12, **options):
    return tv.trace(kernel, 1, threads, args, backend="python", **options)


def plain(a=X, b=Y, gain=0.1, kernel=subtract, **options):
    return run(kernel, np.zeros_like(a), a, b, gain, threads=a.size, **options)


def said(*traces):
    found = agreement(labelled([(label, result_of(each)) for label, each in zip("pqr", traces, strict=False)]))
    return found.agree, f"{found.headline} {found.details}".strip()


def test_names_order_shapes_and_types_need_not_be_the_same():
    left, right = (each.reshape(3, 4).astype(np.float32) for each in (X, Y))
    other = run(renamed, np.float32(0.1), right, left, np.ones_like(left))
    assert said(plain(), other, run(in_place, X, Y, 0.1)) == (
        True,
        "The results agree in `out`, within a relative tolerance of 1e-4.",
    )


def test_sums_in_another_order_and_nans_agree():
    terms = np.array([2**24, *[1] * 11], np.float32)
    sums = [run(kernel, np.zeros(1, np.float32), terms) for kernel in (adds_up, adds_up_backwards)]
    assert sums[0]["total"].values != sums[1]["total"].values
    assert said(*sums)[0] is True
    holed = np.where(X > 1.5, np.nan, X)
    assert said(plain(holed), run(in_place, holed, Y, 0.1))[0] is True


def test_a_difference_has_its_array_its_count_and_an_example():
    numbers = np.arange(12), np.ones(12, int), 2
    assert said(plain(*numbers), plain(*numbers), plain(*numbers, kernel=slips)) == (
        False,
        "The results differ. `r` differs from `p` in 2 of 12 elements of `out`: `out[4]` is 7, against 6.",
    )


def test_the_reference_is_a_version_without_faults_or_of_the_majority():
    wrong = plain(kernel=slips, expect={"out": 0.1 * (X - Y)})
    assert "`p` differs from `q`" in said(wrong, plain())[1]
    assert said(plain(kernel=slips), plain(), plain())[1].count("`p` differs from `q`") == 1


def test_bfloat16_is_compared_as_numbers():
    pytest.importorskip("clang")
    source = "__global__ void twice(__nv_bfloat16 *x) { x[threadIdx.x] += x[threadIdx.x]; }"
    narrow, other = (run(tv.cuda_c(source)["twice"], tv.bfloat16(each)) for each in (X, Y))
    assert said(narrow, plain(X, np.zeros(12), 2))[0] is True
    assert said(narrow, other)[0] is None


def test_a_trace_s_own_tolerance_counts():
    assert said(plain(gain=1e6, tolerance=1e-3), plain(gain=1e6, kernel=slips))[0] is True
    assert said(plain(gain=1e6), plain(gain=1e6, kernel=slips))[0] is False


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (lambda: plain(X + 1, Y + 1), "`a` starts with different values in `p` and `q`"),  # the outputs are the same
        (lambda: plain(X[:8], Y[:8]), "the size of `a` is 12 in `p`, and 8 in `q`"),
        (lambda: plain(gain=0.2), "`gain` is 0.1 in `p`, and 0.2 in `q`"),
        (lambda: plain(Y, X), "what is `a` in `p` is `b` in `q`"),
        (lambda: run(renamed, 0.3, Y.reshape(3, 4), X.reshape(3, 4), np.zeros((3, 4))), "`scale` is 0.3"),
        (lambda: run(renamed, 0.1, Y.reshape(3, 4), -X.reshape(3, 4), np.zeros((3, 4))), "`left` in `q` start with"),
        (lambda: run(subtract, np.zeros(16), X, Y, 0.1), "size of `out` is 12 in `p`, and 16 in `q`"),
        (lambda: run(adds_up, np.zeros(1), X), "sizes of `out` in `p` and `total` in `q` are 12 and 1"),
    ],
)
def test_other_inputs_or_sizes_cannot_be_compared(other, reason):
    agree, text = said(plain(), other())
    assert agree is None
    assert text.startswith("The results cannot be compared.")
    assert reason in text


def test_matrices_of_other_shapes_cannot_be_compared():
    shaped = [run(renamed, 1, Y.reshape(shape), X.reshape(shape), np.zeros(shape)) for shape in ((3, 4), (4, 3))]
    assert said(*shaped)[0] is None


def test_another_layout_or_tuning_does_not_hide_that_results_agree():
    structs = tv.examples["array-of-structs"]
    agree, text = said(structs.trace(), structs.variants["struct of arrays"].trace())
    assert (agree, "is transposed" in text) == (True, True)


def test_an_output_that_only_one_has_is_named_and_one_that_only_one_writes_differs():
    agree, text = said(plain(), run(with_extra, np.zeros(12), X, Y, 0.1, np.zeros(12)))
    assert (agree, text.endswith("Not compared: `extra` of `q`.")) == (True, True)
    agree, text = said(plain(), plain(kernel=spoils_input))
    assert agree is False
    assert "of `a`, which only `q` writes" in text
    assert text.endswith("It agrees in `out`.")
    assert tv.compare(plain(), plain(kernel=spoils_input), outputs="out").agree is True


def test_an_output_that_could_be_either_of_two_must_be_named():
    two, one = run(with_extra, np.zeros(12), X, Y, 0.1, np.zeros(12)), run(in_place, X, Y, 0.1)
    assert said(two, one) == (
        None,
        "The results cannot be compared. `p` writes `out` and `extra`, and any of them may stand for `a`.",
    )
    assert tv.compare(two, one, outputs="extra").agree is True


def test_elements_that_neither_wrote_do_not_count():
    padded = [run(subtract, np.full(16, fill), X, Y, 0.1, allow="unwritten") for fill in (0.0, 9.0)]
    assert said(*padded)[0] is True


def test_a_race_that_comes_out_right_is_no_agreement():
    agree, text = said(*(run(kernel, np.zeros(1), X) for kernel in (adds_up, adds_up_racing)))
    assert (agree, "`q` has a race" in text) == (None, True)


def test_kernels_that_write_nothing_cannot_be_compared_and_zeros_prove_little():
    def idle(out):
        pass

    assert said(run(idle, X), run(idle, X))[0] is None
    assert "proves little" in said(plain(X, X), plain(X, X))[1]
