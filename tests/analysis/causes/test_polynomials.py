from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st

from threadviz.analysis.causes.symbolic.polynomials import Atom, Polynomial, built_in, parameter

THREAD, WIDTH, HEIGHT = built_in("threadIdx", "x"), parameter("width"), parameter("height")
VALUES = {"width": 7, "height": 11, "i": 13}

polynomials = st.recursive(
    st.integers(-9, 9).map(Polynomial) | st.sampled_from([*map(parameter, VALUES)]),
    lambda inner: st.builds(Polynomial.__add__, inner, inner) | st.builds(Polynomial.__mul__, inner, inner),
    max_leaves=8,
)


def value_of(polynomial):
    return eval(str(polynomial), {}, VALUES)


@given(polynomials, polynomials)
def test_arithmetic_and_its_text_agree_with_python(left, right):
    assert value_of(left + right) == value_of(left) + value_of(right)
    assert value_of(left - right) == value_of(left) - value_of(right)
    assert value_of(left * right) == value_of(left) * value_of(right)


@given(polynomials, polynomials)
def test_the_order_of_operands_does_not_matter(left, right):
    assert len({left * right + left, left + right * left}) == 1


def test_a_quotient_has_only_the_terms_that_divide():
    index = (HEIGHT * WIDTH + THREAD).times(3) + Polynomial(2)
    assert index.over(WIDTH) == HEIGHT.times(3)
    assert index.over(Polynomial(3)) == HEIGHT * WIDTH + THREAD
    assert index.over(WIDTH.times(2)) == HEIGHT.times(Fraction(3, 2))


def test_a_multiple_ignores_the_constant():
    assert ((THREAD + WIDTH).times(-4) + Polynomial(1)).multiple_of(THREAD + WIDTH) == -4
    assert (THREAD.times(2) + WIDTH).multiple_of(THREAD + WIDTH) == 0


def test_what_has_cancelled_out_is_still_used():
    nothing = THREAD - THREAD
    assert nothing == Polynomial()
    assert nothing.follows("thread")
    assert not nothing.follows("block")


def test_an_operation_varies_if_an_operand_does():
    moving, fixed = (Polynomial.of(Atom("operation", f"({x} % 2)", operands=(x,))) for x in (THREAD, WIDTH))
    assert (moving + fixed + Polynomial(1)).varying == moving
