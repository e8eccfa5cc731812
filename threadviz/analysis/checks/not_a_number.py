"""A result is a NaN or an infinity, which the kernel made of finite values."""

from collections.abc import Iterator

import numpy as np

from threadviz.analysis.causes.not_finite import not_finite
from threadviz.analysis.checks.check import Check, Evidence
from threadviz.analysis.result import ArrayResult
from threadviz.analysis.wording import values, words
from threadviz.backends.flow.checking import Source, ValueFault
from threadviz.model.finding import Example, Finding, with_cause
from threadviz.model.marks import ValueMark, has
from threadviz.model.mask import Bools

KIND = "not-a-number"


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
    return with_cause(
        Finding(KIND, "warning", array.name, count, span.line, message, "", example), not_finite(evidence.kernel, fault)
    )


def _operation(fault: ValueFault) -> str:
    name, operands = fault.site.text, [words.number(operand) for operand in fault.operands]
    if name.startswith(("float", "complex")) or len(operands) != fault.site.operands:
        return f"a conversion to `{name}`" if name.startswith("float") else f"`{name}`"
    return f"`{name}({', '.join(operands)})`" if name.isidentifier() else f"`{f' {name} '.join(operands)}`"


CHECK = Check(KIND, find, explained_by=("error",))
