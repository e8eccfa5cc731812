"""The tags of what a thread computes in its variables."""

# ruff: noqa: PLR0913 - a jitable function takes only numbers and tuples, and takes them by position

import numpy as np

from threadviz.instrument.flow import graph
from threadviz.instrument.flow.graph import memory_of, new_node, node_at
from threadviz.instrument.jitable import jitable, rare_jitable
from threadviz.instrument.layout import Thread
from threadviz.instrument.primitives.memory import fixed, raise_flags
from threadviz.instrument.primitives.values import word_of

PRESENT = 1 << 32
"""It goes with a tag through a shuffle, which gives 0 for a lane that takes no part."""


@rare_jitable
def _combined(t: Thread, site: int, kind: int, left: int, right: int, x: float, y: float) -> int:
    if kind == graph.MULTIPLY:  # padding only one of two tiles with zeros is enough
        left &= ~graph.LEFT_OVER if y == 0 else -1
        right &= ~graph.LEFT_OVER if x == 0 else -1
    traits = graph.SUM if kind == graph.ADD and left and right else 0
    return new_node(t, kind, site, 0, word_of(y if left else x, np.float64), left, right, traits)


@jitable
def tag_of_operation(t: Thread, site: int, kind: int, left: int, right: int, x: float, y: float) -> int:
    """The tag of what an operation makes of the values `x` and `y`, whose tags are `left` and `right`."""
    return _combined(t, site, kind, left, right, x, y) if left | right else 0


@jitable
def note_use(t: Thread, tag: int, how: int) -> int:
    """Note that a value has reached an index, a branch or a print."""
    if tag:
        raise_flags(node_at(memory_of(t.table), tag) + graph.FOUND, how)
    return 0


@rare_jitable
def tag_of_choice(t: Thread, site: int, chosen: int, condition: int) -> int:
    """The tag of a value that a condition picked. An unset condition does no harm if that value is thrown away."""
    if condition & graph.UNSET:
        return new_node(t, graph.CHOICE, site, 0, 0, chosen, condition & ~graph.TRAITS, graph.UNSET)
    note_use(t, condition, graph.TO_BRANCH)
    return chosen


@rare_jitable
def tag_of_garbage(t: Thread, kind: int, site: int, handle: int, offset: int) -> int:
    """The tag of a value that nothing has set. It is a fault only to a run that checks."""
    flow = memory_of(t.table)
    if not fixed(flow + graph.TAGS_GARBAGE):
        return 0
    return new_node(t, kind, site, handle, offset, 0, 0, graph.UNSET if fixed(flow + graph.CHECKING) else 0)


@jitable
def tag_of_variable(t: Thread, site: int, tag: int) -> int:
    """The tag of what is read from a variable that may not have been set."""
    return tag_of_garbage(t, graph.UNSET_VARIABLE, site, 0, 0) if tag == graph.BLANK else tag


@rare_jitable
def tag_of_shuffle(t: Thread, site: int, received: int) -> int:
    """The tag of a shuffle's result, given what the same shuffle made of the lanes' tags."""
    if not received:
        return tag_of_garbage(t, graph.ABSENT_LANE, site, 0, 0)
    tag = received & ~PRESENT
    return new_node(t, graph.SHUFFLE, site, 0, 0, tag, 0, 0) if tag else 0


@rare_jitable
def tag_if_not_finite(t: Thread, site: int, tag: int, result: float, x: float, y: float) -> int:
    """The tag of the `result` of an operation on `x` and `y`, which says whether a NaN or an infinity arose there.

    Where no input is infinite, a NaN that is made of the kernel's own infinities counts too.
    """
    if result - result == 0:
        return tag & ~graph.NOT_FINITE
    if tag & (graph.NOT_FINITE | graph.UNSET):
        return tag
    from_finite = x - x == 0 and y - y == 0
    is_new_nan = result != result and x == x and y == y and fixed(memory_of(t.table) + graph.INPUTS_FINITE) != 0
    if not (from_finite or is_new_nan):
        return tag
    operands = word_of(x, np.float32) << graph.HALF | word_of(y, np.float32) & graph.NUMBER_CEILING
    return new_node(t, graph.FIRST_NOT_FINITE, site, int(result != result), operands, tag, 0, graph.NOT_FINITE)
