"""The statement through which a kernel calls the functions that follow its values."""

from dataclasses import dataclass

from threadviz.instrument.flow import unrecorded
from threadviz.model import ir

FLOW_NAMES: dict[str, object] = {"peek": unrecorded.peek, "poke": unrecorded.poke}


@dataclass(frozen=True)
class FlowCall(ir.Assignment):
    """A call of one of `FLOW_NAMES`, with the running thread before its arguments. It gives an `int64`."""

    function: str
    arguments: tuple[ir.Expr, ...]
