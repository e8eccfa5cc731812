"""The rules that type a Python kernel give Numba's own answers, for every type and pair of types."""

import builtins
import operator
from itertools import product

import numpy as np
import pytest
from numba import from_dtype, types
from numba.core.errors import TypingError
from numba.core.registry import cpu_target
from numba.np.numpy_support import as_dtype

from threadviz.frontends.python import promotion
from threadviz.frontends.python.dtypes import NUMERIC
from threadviz.instrument.compiled import library
from threadviz.model import intrinsics, ir

TYPES = sorted(NUMERIC - {ir.FLOAT16}, key=str)
PAIRS = list(product(TYPES, TYPES))
ARITHMETIC = {
    **{"+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod", "**": "pow"},
    **{"<<": "lshift", ">>": "rshift", "&": "and_", "|": "or_", "^": "xor"},
}
COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
ATTRIBUTES = ("real", "imag", "conjugate")
# These take and give `int64`, and only the front ends' own nodes call them.
OF_THE_RECORDER = (
    *("as_index", "axis_status", "wrapped", "pointer_status"),
    *("advance", "pointer_bits", "handle_in", "offset_in"),
)
OF_TWO = (
    *("pow", "ldexp", "round", "lesser", "greater", "quotient", "remainder_of", "shift_left", "shift_right"),
    *("complex", "complex_rect", "is_complex_by_zero"),
)


@pytest.fixture(scope="module")
def context():
    cpu_target.target_context.refresh()
    return cpu_target.typing_context


def numbas(context, function, *given):
    """The signature that Numba picks, or None."""
    try:
        return context.resolve_function_type(function, tuple(map(from_dtype, given)), {})
    except (TypingError, TypeError):
        return None


def name_of(numba_type):
    if isinstance(numba_type, types.BaseTuple):
        return str(ir.tuple_type(map(as_dtype, numba_type)))
    return str(as_dtype(numba_type))


def numbas_result(context, function, *given):
    signature = numbas(context, function, *given)
    return signature and name_of(signature.return_type)


@pytest.mark.parametrize("op", ARITHMETIC)
def test_arithmetic(context, op):
    ours = {pair: (found := promotion.arithmetic_types(op, *pair)) and str(found.result) for pair in PAIRS}
    assert ours == {pair: numbas_result(context, getattr(operator, ARITHMETIC[op]), *pair) for pair in PAIRS}


@pytest.mark.parametrize("op", COMPARISONS)
def test_comparisons(context, op):
    for pair in PAIRS:
        signature = numbas(context, getattr(operator, COMPARISONS[op]), *pair)
        assert str(promotion.comparison_type(op, *pair)) == str(signature and name_of(signature.args[0])), pair


@pytest.mark.parametrize(("op", "name"), [("-", "neg"), ("+", "pos"), ("~", "invert"), ("not", "not_")])
def test_unary_operators(context, op, name):
    for given in TYPES:
        assert str(promotion.unary_type(op, given)) == str(numbas_result(context, getattr(operator, name), given))


def test_loop_counters(context):
    for bounds in [*PAIRS, *product(TYPES, repeat=3)]:
        signature = numbas(context, range, *bounds)
        assert str(promotion.counter_type(*bounds)) == str(signature and name_of(signature.args[0])), bounds


def test_paths_that_meet(context):
    for pair in PAIRS:
        assert str(promotion.unified(*pair)) == name_of(context.unify_types(*map(from_dtype, pair))), pair


@pytest.mark.parametrize("name", sorted(intrinsics.RULES.keys() - {*ATTRIBUTES, *OF_THE_RECORDER}))
def test_each_intrinsic_has_the_type_of_its_implementation(context, name):
    function = context.resolve_value_type(library.NAMES.get(name) or getattr(builtins, name))
    count = 2 if name in OF_TWO else intrinsics.C_FUNCTIONS.get(name, 1)
    few = [np.dtype(each) for each in ("int32", "float32", "float64", "complex64")]
    for given in product(few if name in intrinsics.C_FUNCTIONS else TYPES, repeat=count):
        ours = intrinsics.RULES[name](*given)
        assert (ours and str(ours.result)) == numbas_result(context, function, *given), given
