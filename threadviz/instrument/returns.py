"""Tells a thread that returned ahead of a barrier from one that went round it, and ended afterwards."""

import re

from threadviz.instrument.control_flow import ControlFlow, reachable
from threadviz.model import ir

_WITHOUT_EFFECT = (ir.Let, ir.Note, ir.NoOp, ir.Branch, ir.Break, ir.Exit)


def early_returns(flow: ControlFlow) -> dict[int, int]:
    """For each `return` that ends a thread, the first position that the thread may still have had ahead of it."""
    returns = flow.positions(ir.Exit) + [each for each in flow.positions(ir.Break) if _leaves_last_call(flow, each)]
    return {position: _first_ahead(flow, position) for position in returns}


def _leaves_last_call(flow: ControlFlow, position: int) -> bool:
    """Whether a `Break` is a `return` from a device function, after which the kernel has nothing left to do."""
    function, span = next(flow.enclosing(position, ir.Once), None), flow.statements[position].span
    if function is None or not re.search(r"\breturn\b", span.listing.line_text(span.line)):  # or `switch`, or `goto`
        return False
    following = flow.after(function)
    rest = {*following, *reachable(following, flow.successors.__getitem__)}
    return all(isinstance(flow.statements[each], _WITHOUT_EFFECT) for each in rest)


def _first_ahead(flow: ControlFlow, position: int) -> int:
    """A `return` also comes ahead of the next trip of a loop, and in an `else` it comes ahead of the other side."""
    first = position
    for outer in flow.around[position]:
        if isinstance(flow.statements[outer], ir.Repeat) or position not in flow.blocks[outer][0]:
            first = outer
    return first
