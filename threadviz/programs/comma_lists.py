"""The slip in `dim3 block = (16, 16);`. The compiler warns of it, and the launch then falls short."""

from threadviz.model.cause import Cause
from threadviz.model.remedies.launches import ConstructDim3
from threadviz.model.source import Span


def comma_cause(span: Span) -> Cause:
    """The cause for a line that has such a list. One patch mends all that a program has."""
    return Cause(
        "comma-for-dim3",
        (span,),
        f"On line {span.place}, the commas make no `dim3`: numbers in plain parentheses give only the last of them.",
        "Write `dim3 block(1, 10, 1)` or `dim3(1, 10, 1)`.",
        (ConstructDim3(span),),
    )
