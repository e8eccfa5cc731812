"""The interpreter gives each expression the bits that compiled code does. THREADVIZ_ALL_TYPES=1 tries all types."""

import number_cases
import pytest
from differential import WIDE, C, Python, as_cases

from threadviz.model import intrinsics, ir

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def python(tmp_path):
    return Python(tmp_path)


@pytest.mark.parametrize("group", number_cases.PYTHON)
def test_python(python, group):
    cases = number_cases.PYTHON[group]()
    differences = python.differences(python.accepted(cases) if WIDE else cases)
    assert not differences, "\n".join(differences)


@pytest.mark.parametrize("group", number_cases.C)
def test_cuda_c(group):
    differences = C().differences(number_cases.C[group]())
    assert not differences, "\n".join(differences)


@pytest.mark.skipif(WIDE, reason="the usual cases are enough")
def test_the_cases_leave_no_operation_out(python):
    kernels = [python.lowered(as_cases(cases())) for cases in number_cases.PYTHON.values()]
    kernels += [C().lowered(as_cases(cases())) for cases in number_cases.C.values()]
    nodes = [node for kernel in kernels for node in ir.walk(*kernel.body)]

    def operators(kind):
        return {node.op for node in nodes if isinstance(node, kind)}

    assert {node.name for node in nodes if isinstance(node, ir.Intrinsic)} == intrinsics.RULES.keys()
    assert operators(ir.BinaryOp) == {"+", "-", "*", "/", "//", "%", "**", "<<", ">>", "&", "|", "^"}
    assert operators(ir.UnaryOp) == {"-", "+", "~", "not"}
    assert operators(ir.Compare) == {*number_cases.COMPARISONS}
    assert {*ir.Expr.__subclasses__()} - {*map(type, nodes)} == {ir.ScalarArgument}  # the tests of statements have it
