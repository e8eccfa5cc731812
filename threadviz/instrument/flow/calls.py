"""The statement through which a kernel calls the functions that follow its values."""

from dataclasses import dataclass

from threadviz.instrument.flow import cells, operations, unrecorded
from threadviz.model import ir

FLOW_NAMES: dict[str, object] = {
    function.__name__: function
    for function in (
        unrecorded.peek,
        unrecorded.poke,
        cells.tag_of_load,
        cells.note_store,
        cells.fill_local,
        operations.tag_of_operation,
        operations.tag_of_choice,
        operations.tag_of_variable,
        operations.tag_of_shuffle,
        operations.tag_if_not_finite,
        operations.note_use,
    )
}


@dataclass(frozen=True)
class FlowCall(ir.Assignment):
    """A call of one of `FLOW_NAMES`, with the running thread before its arguments. It gives an `int64`."""

    function: str
    arguments: tuple[ir.Expr, ...]
