"""A sum that is written with `=`, so that only its last term is left."""

from collections.abc import Iterator
from itertools import pairwise

from threadviz.analysis.causes.context import HintContext, advice
from threadviz.analysis.causes.symbolic.flow import flow_of
from threadviz.model import ir
from threadviz.model.cause import Cause
from threadviz.model.kernel import Kernel
from threadviz.model.remedies.substitution import Substitute


@advice
def overwritten_sum(context: HintContext) -> Cause | None:
    """The cause of wrong values, where a variable starts at 0 and every trip of a loop sets it without reading it."""
    kernel, cleared = context.kernel, set[str]()
    for statement in ir.statements(kernel.body):
        if isinstance(statement, ir.Let) and not statement.declares and _is_zero(statement.value):
            cleared.add(statement.target.name)
        for name, let in _overwritten(kernel, statement) if isinstance(statement, ir.Repeat) else ():
            if let.target.name in cleared and not _is_zero(let.value):
                loop, line = kernel.where(statement.span), kernel.where(let.span)
                said = f"Each trip of the loop on {loop} overwrites `{name}`, so only the last term is left."
                cure = f"To add them up, write `+=` on {line}."
                return Cause("overwritten-sum", (let.span,), said, cure, (Substitute(let.span, "=", "+="),))
    return None


def _is_zero(value: ir.Expr) -> bool:
    return _is_zero(value.value) if isinstance(value, ir.Cast) else isinstance(value, ir.Immediate) and not value.value


def _overwritten(kernel: Kernel, loop: ir.Repeat) -> Iterator[tuple[str, ir.Let]]:
    """The user's assignments that every trip makes, to variables that nothing in the loop reads, with their names."""
    flow, lets = flow_of(kernel), [each for each in ir.statements(loop.body) if isinstance(each, ir.Let)]
    others = (each for each in ir.statements(loop.body) if not isinstance(each, ir.Let | ir.Note))
    parts = [child for each in others for child in ir.children(each) if not isinstance(child, ir.Stmt)]
    read = {node.name for node in ir.walk(*parts) if isinstance(node, ir.Local)}
    read.update(*(flow.inputs(let.value).variables for let in lets))
    for note, let in pairwise(loop.body):
        is_noted = isinstance(note, ir.Note) and kernel.sites[note.site].op == "assign"
        if is_noted and isinstance(note, ir.Note) and isinstance(let, ir.Let) and let.target.name not in read:
            yield kernel.sites[note.site].detail, let
