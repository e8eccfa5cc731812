import pytest

from threadviz import KernelError
from threadviz.guessing.formulas import evaluate


def test_arithmetic_on_sizes():
    assert evaluate(" (n / 2, 2 * blockDim.x - 1, 0.5)", {"n": 7, "blockDim.x": 4}, "It") == (3, 7, 0.5)


@pytest.mark.parametrize("formula", ["", "m", "n / 0", "9 ** 9", "print(1)", "'a' * 3", "(" * 400, "min()"])
def test_anything_else_is_refused_with_the_names_that_are_known(formula):
    with pytest.raises(KernelError, match=r"It cannot be worked out.*`n`"):
        evaluate(formula, {"n": 7}, "It")
