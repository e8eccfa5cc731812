"""Why a thread's own variable or local array has no value when it is read."""

from threadviz.analysis.causes.context import HintContext, advice
from threadviz.analysis.causes.cooperation.neutral_values import (
    fate_of_result,
    fate_of_variable,
    in_words,
    starting_fate,
)
from threadviz.analysis.causes.cooperation.outline import outline_of
from threadviz.instrument.control_flow import variables_in
from threadviz.model import ir
from threadviz.model.cause import Cause
from threadviz.model.kernel import Array
from threadviz.model.remedies.starting_values import GiveStart, Neutral, PassArrayIn
from threadviz.model.source import Span


@advice
def unset_local_array(context: HintContext, array: Array, read: Span) -> Cause | None:
    """The cause where a local array is updated at `read`, and nothing has stored to it before."""
    outline = outline_of(context.kernel)
    loads, stores = outline.accesses(array, ir.Load), outline.accesses(array, ir.Store)
    if not (loads and stores) or stores[0] < loads[0] or outline.span(loads[0]) != read:
        return None  # it is set in part, and the slip may be in an index or a loop's bound
    value = starting_fate((fate_of_result(outline, load) for load in loads), stores).neutral(array.dtype)
    statement = (
        f"The local array `{array.name}` is never initialized before {context.kernel.where(read)} updates it, and a "
        "local array starts out as garbage."
    )
    return _no_start(array.name, read, statement, f"Set each element to {in_words(value)} first.", value)


@advice
def unset_variable(context: HintContext, name: str, read: Span) -> Cause | None:
    """The cause where the variable that the user calls `name` is read at `read` with no value."""
    outline, kernel = outline_of(context.kernel), context.kernel
    reading = [position for position, each in enumerate(outline.statements) if not isinstance(each, ir.Note)]
    for variable in (each for each, given in kernel.variable_names.items() if given == name):
        reads = [position for position in reading if variable in variables_in(*outline.operands(position))]
        if read not in map(outline.span, reads):
            continue
        fates = (fate_of_variable(outline, variable, position) for position in reads)
        dtype = max(kernel.variables[variable], key=lambda each: (each.kind == "f", each.itemsize))
        value = starting_fate(fates, outline.assignments[variable]).neutral(dtype)
        statement = f"`{name}` has no starting value, so it holds garbage when {kernel.where(read)} reads it."
        start = f"the value {in_words(value)}" if value and value.of in ("sum", "product") else "a value"
        return _no_start(name, read, statement, f"Give it {start} before any branch or loop that sets it.", value)
    return None


def _no_start(name: str, read: Span, statement: str, cure: str, value: Neutral | None) -> Cause:
    remedies = (GiveStart(name, read, value),) if value else ()
    return Cause("no-starting-value", (read,), statement, cure, remedies, subject=name)


@advice
def returned_array(context: HintContext, array: Array) -> Cause | None:
    """The cause where a local array is read after its function has returned."""
    outline = outline_of(context.kernel)
    made = next(
        each for each in outline.statements if isinstance(each, ir.Lifetime) and each.handle == array.handle
    ).span
    return Cause(
        "local-array-returned",
        (made,),
        f"The local array `{array.name}`, from {context.kernel.where(made)}, is used after its function has returned. "
        "Its memory ends with the call, and a GPU reuses it.",
        "Make the array in the caller, and pass it in.",
        (PassArrayIn(array.name, made),),
    )
