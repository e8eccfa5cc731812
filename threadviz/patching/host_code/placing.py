"""Where a new call belongs among the host's statements, and how the author checks such calls."""

import re
from collections import Counter

from threadviz.patching.host_code.calls import Code, called, calls_in
from threadviz.patching.syntax.node import Node

_CHECKS_ERRORS = re.compile(r"\bcuda(Success|GetLastError|PeekAtLastError)\b")


def in_one_function(allocation: Code | None, launch: Code | None) -> tuple[Code, Code] | None:
    """An allocation, with the launch or else the call that leads to it from the allocation's own function."""
    calls = launch.outwards() if launch else ()
    return next(((allocation, each) for each in calls if allocation and each.function is allocation.function), None)


def side_by_side(earlier: Node, later: Node) -> tuple[Node, Node] | None:
    """The two statements of one block that hold these nodes, if they come in that order."""
    for block in later.ancestors("block", "module"):
        first, last = (
            next((each for each in block.children if each.contains(node)), None) for node in (earlier, later)
        )
        if first and last:
            return (first, last) if first.start < last.start else None
    return None


def after_its_check(statement: Node) -> Node:
    """A statement, or the last of those after it that only ask whether it has failed."""
    for later in statement.parent.children if statement.parent and statement.parent.kind == "block" else []:
        if later.start > statement.start:
            if not _CHECKS_ERRORS.search(later.text) or calls_in(later, "cudaMem", "cudaMalloc", "cudaFree"):
                break
            statement = later
    return statement


def checked_call(at: Code, call: str) -> str:
    """C's statement for a call of CUDA, inside the macro or the function that checks most of the others."""
    wrappers: Counter[str] = Counter()
    for each in calls_in(at.function, "cudaMalloc", "cudaMem"):
        outer = each.parent if each.role == "argument" else None
        wrappers[called(outer) if outer and len(outer.all("argument")) == 1 else ""] += 1
    wrapper = next((name for name, _ in wrappers.most_common()), "")
    return f"{wrapper}({call});" if wrapper else f"{call};"
