"""Tells a thread that returned ahead of a barrier from one that went round it, and ended afterwards."""

from threadviz.instrument.control_flow import ControlFlow, reachable
from threadviz.model import ir

_WITHOUT_EFFECT = (ir.Let, ir.Note, ir.NoOp, ir.Branch, ir.Break, ir.Exit)


def early_returns(flow: ControlFlow) -> dict[int, int]:
    """For each `return` that ends a thread, the first position that the thread may still have had ahead of it."""
    returns = flow.positions(ir.Exit) + _returns_from_last_call(flow)
    return {position: _first_ahead(flow, position) for position in returns}


def _returns_from_last_call(flow: ControlFlow) -> list[int]:
    """The `Break`s that return from a device function, after which the kernel has nothing left to do."""
    functions = {jump: next(flow.enclosing(jump, ir.Once), None) for jump in flow.positions(ir.Break)}
    if all(function is None for function in functions.values()):
        return []
    effects = set(range(len(flow.statements))) - set(flow.positions(*_WITHOUT_EFFECT))
    unfinished = effects | reachable(effects, flow.predecessors.__getitem__)
    return [
        jump
        for jump, function in functions.items()
        if function is not None and unfinished.isdisjoint(flow.after(function)) and _is_return(flow.statements[jump])
    ]


def _is_return(jump: ir.Stmt) -> bool:
    return isinstance(jump, ir.Break) and jump.returns


def _first_ahead(flow: ControlFlow, position: int) -> int:
    """A `return` also comes ahead of the next trip of a loop, and in an `else` it comes ahead of the other side."""
    first = position
    for outer in flow.around[position]:
        if isinstance(flow.statements[outer], ir.Repeat) or position not in flow.blocks[outer][0]:
            first = outer
    return first
