from dataclasses import replace

import numpy as np
import pytest

import threadviz as tv

TRIPLE = tv.exercises["one-too-many"].problem


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"expect": {"out": 0.5}}, "has the value 0.5, which `out` cannot hold: it is int32"),
        ({"expect": {"out": 2**40}}, "cannot hold"),
        ({"expect": {"out": np.nan}}, "cannot hold"),
        ({"expect": {"out": 1j}}, "cannot hold"),
        ({"expect": {"out": "1"}}, "must hold numbers"),
        ({"expect": lambda n: {"out": np.random.default_rng().integers(0, 2**30, n)}}, "a seed"),
        ({"block": 2048}, "at most 1024 threads"),
    ],
)
def test_what_no_answer_could_pass_is_the_authors_error(changes, message):
    with pytest.raises(tv.KernelError, match=message):
        tv.Exercise(replace(TRIPLE, **changes))


def test_so_are_arrays_that_do_not_fit_a_starter_in_c():
    pytest.importorskip("clang")
    starter = tv.cuda_c("__device__ int total[2]; __global__ void k(float *out, int *a, int n) { total[0] = 1; }")["k"]
    with pytest.raises(tv.KernelError, match="`out` points to float32, and args gives it int32"):
        tv.Exercise(replace(TRIPLE, kernel=starter))
    with pytest.raises(tv.KernelError, match=r"has the shape \(3,\), and `total` has \(2,\)"):
        tv.Exercise(
            replace(
                TRIPLE,
                kernel=starter,
                args=lambda n: (np.zeros(n, np.float32), np.zeros(n, np.int32), n),
                expect={"total": [1, 2, 3]},
            )
        )
