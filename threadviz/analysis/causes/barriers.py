"""Why only some threads of a block reach a barrier."""

from threadviz.analysis.causes.context import HintContext, advice
from threadviz.analysis.wording import words
from threadviz.instrument.control_flow import ControlFlow, operands, reachable, variables_in
from threadviz.model import ir
from threadviz.model.kernel import Site

_OWN_RESULT = (ir.Atomic, ir.Shuffle, ir.Vote, ir.ActiveMask)  # two threads may get different ones from equal operands


def _may_differ(flow: ControlFlow, position: int) -> bool:
    """Whether the operands of a statement may differ between the threads of a block."""

    def feeding(each: int) -> list[int]:
        names = variables_in(*operands(flow.statements[each]))
        return [source for name in names for source in flow.assignments.get(name, ())]

    statements = [flow.statements[each] for each in {position, *reachable([position], feeding)}]
    nodes = ir.walk(*(operand for statement in statements for operand in operands(statement)))
    return any(isinstance(statement, _OWN_RESULT) for statement in statements) or any(
        isinstance(node, ir.SpecialRegister) and node.name in ("thread", "lane") for node in nodes
    )


def _uneven_jumps(flow: ControlFlow, loop: int) -> list[int]:
    """The ways out of a loop, or out of one of its trips, that some threads may take and others not."""
    found = [loop] if isinstance(flow.statements[loop], ir.ForRange) and _may_differ(flow, loop) else []
    for jump in flow.positions(ir.Break, ir.Continue):
        tests = (branch for branch in flow.enclosing(jump, ir.Branch) if branch > loop)
        if flow.left_by(jump) == loop and any(_may_differ(flow, branch) for branch in tests):
            found.append(jump)
    return found


@advice
def way_round(context: HintContext, barrier: Site, other: Site | None) -> str:
    """The hint for a barrier that just one branch or jump can keep threads from. `other` is where they wait instead."""
    flow, where = ControlFlow(context.kernel), context.kernel.where
    positions = {
        context.kernel.sites[statement.site]: position
        for position, statement in enumerate(flow.statements)
        if isinstance(statement, ir.Barrier | ir.VotingBarrier)
    }
    suspects = set()
    for position in (positions[site] for site in (barrier, other) if site):
        suspects |= {branch for branch in flow.enclosing(position, ir.Branch) if _may_differ(flow, branch)}
        suspects |= {jump for loop in flow.enclosing(position, ir.Repeat) for jump in _uneven_jumps(flow, loop)}
    if len(suspects) != 1:
        return ""
    (suspect,) = suspects
    statement, call = flow.statements[suspect], words.barrier_call(context.kernel)
    if isinstance(statement, ir.Branch):
        return f"Move {call} out of the branch on {where(statement.span)}, to where every thread passes."
    loop = statement if isinstance(statement, ir.ForRange) else flow.statements[flow.left_by(suspect)]
    if isinstance(statement, ir.Continue):
        return (
            f"The `continue` on {where(statement.span)} takes some threads past it. "
            f"Put their work under an `if` instead, and keep {call} outside that."
        )
    return (
        f"Some threads leave the loop on {where(loop.span)} sooner than others. Give them all the same number of "
        f"trips, put the work under an `if`, and keep {call} outside that."
    )
