"""A loop that shares an input out among threads, and adds it up, but steps by too little. It counts elements again."""

from functools import lru_cache
from typing import TYPE_CHECKING

from threadviz.analysis.causes.context import HintContext, ruling
from threadviz.analysis.causes.symbolic.flow import BlockFlow, flow_of
from threadviz.analysis.causes.symbolic.polynomials import AXES, Uses, built_in_atom
from threadviz.model import ir
from threadviz.model.kernel import Kernel
from threadviz.model.source import Span

if TYPE_CHECKING:
    from threadviz.analysis.causes.what_if.recounts import Recount


@ruling
def recounted(context: HintContext) -> "Recount | None":
    """The first input of which such a loop certainly takes some elements more than once."""
    loops = _suspect_loops(context.kernel)
    if not loops:
        return None
    from threadviz.analysis.causes.what_if.recounts import recount_in  # most kernels do without it

    return recount_in(context, loops)


@lru_cache(maxsize=32)
def _suspect_loops(kernel: Kernel) -> frozenset[Span]:
    """The loops that add, and have a counter whose start and step come from built-ins that do not go together."""
    flow, uses, loops = flow_of(kernel), dict[str, Uses](), set[Span]()
    for statement in ir.statements(kernel.body) if any(each.name == "thread" for each in kernel.registers) else ():
        if isinstance(statement, ir.Let):
            uses[statement.target.name] = flow.inputs(statement.value).uses_given(uses)
        elif isinstance(statement, ir.Repeat):
            counters = _counters(flow.block(statement), uses)
            if isinstance(statement, ir.ForRange) and statement.step:
                start, step = (flow.inputs(each).uses_given(uses) for each in (statement.start, statement.step))
                counters[statement.counter.name] = start, step
            suspects = {name for name, (start, step) in counters.items() if _is_mismatched(start, step)}
            if suspects and _adds(kernel, statement, suspects):
                loops.add(statement.span)
    return frozenset(loops)


def _counters(loop: BlockFlow, uses: dict[str, Uses]) -> dict[str, tuple[Uses, Uses]]:
    """What the start and the step depend on, for each variable that a loop changes."""
    return {
        name: (uses[name], assignments[-1].uses_given({**uses, name: frozenset()}))
        for name, assignments in loop.assignments.items()
        if name in uses
    }


def _is_mismatched(start: Uses, step: Uses) -> bool:
    for axis in AXES:
        thread, block, threads, blocks = (
            built_in_atom(name, axis) for name in ("threadIdx", "blockIdx", "blockDim", "gridDim")
        )
        if ({thread, block} <= start and step == {threads}) or (start == {thread} and step == {blocks}):
            return True
    return False


def _adds(kernel: Kernel, loop: ir.Repeat, counters: set[str]) -> bool:
    """Whether a loop keeps a sum. To take an element twice does no harm to a maximum, or to a copy."""
    for each in ir.statements(loop.body):
        if isinstance(each, ir.Atomic) and each.op in ("add", "sub", "inc", "dec"):
            return True
        if isinstance(each, ir.Let) and each.target.name not in counters:
            value = each.value
            while isinstance(value, ir.Cast):
                value = value.value
            is_sum = isinstance(value, ir.BinaryOp) and value.op == "+"
            if is_sum and each.target.name in flow_of(kernel).inputs(value).variables:
                return True
    return False
