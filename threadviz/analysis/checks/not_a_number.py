"""A result is a NaN or an infinity, which the kernel made of finite values."""

from collections.abc import Iterator

import numpy as np

from threadviz.analysis.checks.check import Check, Evidence
from threadviz.analysis.result import ArrayResult
from threadviz.analysis.wording import values, words
from threadviz.backends.flow.checking import Source, ValueFault
from threadviz.model.finding import Example, Finding
from threadviz.model.marks import ValueMark, has
from threadviz.model.mask import Bools

KIND = "not-a-number"

_DIVISIONS = ("/", "//", "%", "fmod")
_LOGARITHMS = ("log", "log2", "log10")
_ROOTS = ("sqrt", "rsqrt")


def find(evidence: Evidence) -> Iterator[Finding]:
    faults = evidence.followed.faults(Source.NOT_FINITE)
    for array in evidence.global_arrays if faults else ():
        spoiled = _unexpected(array)
        if count := int(np.count_nonzero(spoiled)):
            own = [fault for fault in faults if fault.result and fault.result.view.array.name == array.name]
            yield _finding(evidence, array, count, (own or faults)[0], array.view.unravel(int(spoiled.argmax())))


def _unexpected(array: ArrayResult) -> Bools:
    """The results that the launch made NaN or infinite, less those that `expect` has so too."""
    assert array.value_marks is not None
    made = has(array.value_marks, ValueMark.NOT_A_NUMBER)
    return made if array.wrong is None else made & array.wrong


def _finding(evidence: Evidence, array: ArrayResult, count: int, fault: ValueFault, index: tuple[int, ...]) -> Finding:
    span, who = fault.site.span, evidence.launch.describe(fault.thread)
    message = (
        f"{words.elements(count, array.view.array, 'is', 'are')} NaN or infinite. It begins on "
        f"{evidence.kernel.where(span)}, where {who} gets {'NaN' if fault.is_nan else 'an infinity'} "
        f"from {_operation(fault)}, which {values.arrival(fault)}."
    )
    example = Example(span, index, (fault.thread,))
    return Finding(KIND, "warning", array.name, count, span.line, message, _hint(fault), example)


def _operation(fault: ValueFault) -> str:
    name, operands = fault.site.text, [words.number(operand) for operand in fault.operands]
    if name.startswith(("float", "complex")) or len(operands) != fault.site.operands:
        return f"a conversion to `{name}`" if name.startswith("float") else f"`{name}`"
    return f"`{name}({', '.join(operands)})`" if name.isidentifier() else f"`{f' {name} '.join(operands)}`"


def _hint(fault: ValueFault) -> str:
    name, last = fault.site.text, fault.operands[-1]
    if name in _DIVISIONS and last == 0:
        return "The divisor is 0. Test for that first, or add a small number to it."
    if name in _LOGARITHMS + _ROOTS and last <= 0:
        return f"`{name}` needs a positive number. Clamp its argument, or test it first."
    if name.startswith("exp"):
        return "That is too large for its type. In a softmax, subtract the largest input from each before `exp`."
    return "" if fault.is_nan else "That is too large for its type."


CHECK = Check(KIND, find, explained_by=("error",))
