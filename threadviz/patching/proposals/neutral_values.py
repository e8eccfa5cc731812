"""The value that can stand in for an element which is not there, and change no result."""

import re
from collections.abc import Collection, Iterator
from typing import Literal

from threadviz.model import ir
from threadviz.model.halves import dtype_name
from threadviz.model.remedies.guarding import Tiles
from threadviz.patching.document import Document
from threadviz.patching.host_code.pointers import c_type
from threadviz.patching.proposals.stretches import COOPERATION, called, cooperates, set_by
from threadviz.patching.statements import root_name
from threadviz.patching.syntax.node import Node

Combination = Literal["sum", "product", "max", "min", "other"]

_EXTREME = re.compile(r"(?i)(max|min)(?!us)")
_CONVERSION = re.compile(r"\b(u?int|float|double|abs|fabsf?|sqrtf?)\d*$|static_cast")
_SUM = re.compile(r"(?i)add|sum|fma")
_BY_UPDATE: dict[str, Combination | None] = {"=": None, "+=": "sum", "-=": "sum", "*=": "product"}


def neutral_value(document: Document, load: Node, dtype: ir.Type, tiles: Tiles, limits: set[str]) -> str | None:
    """The code for it, judged by how the loaded value is first combined with others. None where nothing would do.

    `limits` are the names of the sizes that the load passes.
    """
    if dtype in ir.HALVES and not document.python:  # in a `?:`, such a number and a `float` are ambiguous
        value = neutral_value(document, load, ir.FLOAT32, tiles, limits)
        return value and f"{c_type(dtype_name(dtype))}({value})"
    uses = list(_uses(document, load, tiles.names))
    combinations = [combination for _, combination in uses if combination]
    first = next((each for each in combinations if each != "other"), "sum")
    # What a softmax makes of the lowest number is 0, so that suits its sum as well as its maximum.
    suited = {first, "other"} if first == "max" and dtype.kind == "f" else {first}
    is_spoiled = not suited.issuperset(combinations) and not _is_masked_later(load, limits)
    if is_spoiled and _is_shared([use for use, _ in uses], load, tiles.shared):
        return None
    if first in ("max", "min"):
        return _extreme(document, dtype, lowest=first == "max")
    digit = "1" if first == "product" else "0"
    if dtype.kind != "f":
        return digit
    return f"{digit}.0f" if dtype.itemsize == 4 and not document.python else f"{digit}.0"


def _receiver(node: Node) -> Node | None:
    """The assignment or the declaration whose value holds a node."""
    found = node.enclosing("assignment", "variable")
    value = found.child("value") if found else None
    return found if value and value.contains(node) else None


def _receiving(node: Node, tiles: Collection[str]) -> set[str]:
    """The variable or the tile that a node's value goes into."""
    receiver = _receiver(node)
    target = receiver.child("target") if receiver else None
    return (set_by(receiver) if receiver else set()) | ({root_name(target)} & set(tiles) if target else set())


def _uses(document: Document, load: Node, tiles: Collection[str]) -> Iterator[tuple[Node, Combination | None]]:
    """The load, and the later mentions of its value until that has gone into a running result."""
    yield load, _combination(document, load)
    function, holders, is_combined = load.enclosing("function"), _receiving(load, tiles), False
    for name in function.walk("name") if function else ():
        if name.start < load.end or name.text not in holders or name.role in ("field", "name"):
            continue
        use = name
        while use.parent and use.role in ("array", "object"):
            use = use.parent
        if use.role == "target":
            value = use.parent.child("value") if use.parent and use.parent.operator == "=" else None
            if is_combined and value and not value.names() & holders:
                holders.remove(name.text)  # it is put to another use
            continue
        combination = _combination(document, use)
        yield use, combination
        is_combined |= combination is not None
        receivers = _receiving(use, tiles)
        holders |= {each for each in receivers if not combination or _starts_anew(document, each, use, load)}


def _starts_anew(document: Document, variable: str, use: Node, load: Node) -> bool:
    """Whether a running result is one of many that a later loop makes, so that one may be all padding."""
    starts = (
        each for each in document.definitions(variable, use) if each.operator in ("", "=") and not each.contains(use)
    )
    loops = (each.enclosing("loop") for each in starts if load.end < each.start < use.start)
    return any(loop and loop.contains(use) and not loop.contains(load) for loop in loops)


def _combination(document: Document, use: Node) -> Combination | None:
    """What is done with a value, or None if it is only copied or scaled."""
    node, parent = use, use.parent
    while parent and not parent.is_statement:
        if found := _by_call(document, parent) if parent.kind == "call" else _by_operator(node, parent):
            return found
        node, parent = parent, parent.parent
    return None


def _by_call(document: Document, call: Node) -> Combination | None:
    name = called(call)
    own = next((each for each in document.root.walk("function") if name in set_by(each)), None)
    if extreme := _EXTREME.search(name) or (own and _EXTREME.search(own.text)):
        is_clamp = not own and "atomic" not in name and any(each.kind == "number" for each in call.all("argument"))
        return None if is_clamp else "max" if extreme[0].lower() == "max" else "min"
    if _SUM.search(name) or (own and cooperates(document, own) and "+" in own.text):
        return "sum"
    return None if COOPERATION.search(name) or _CONVERSION.search(name) else "other"


def _by_operator(node: Node, parent: Node) -> Combination | None:
    if node.role == "index":
        return "other"
    if parent.kind == "comparison":
        return _by_choice(parent)
    if parent.kind == "assignment":
        return _BY_UPDATE.get(parent.operator, "other")
    if parent.kind != "arithmetic":
        return None
    receiver = _receiver(parent)
    target = receiver.child("target") if receiver and receiver.child("value") is parent else None
    if target and any(each.code == target.code for each in parent.all("operand")):
        return _BY_UPDATE.get(f"{parent.operator}=", "other")
    others = [each for each in parent.all("operand") if each is not node]
    if parent.operator == "+":
        return "sum" if all(each.kind != "number" for each in others) else "other"
    return None if parent.operator == "*" or (parent.operator == "/" and node.start < others[0].start) else "other"


def _by_choice(comparison: Node) -> Combination:
    """Which of its two operands the branch on a comparison keeps, as in `if (b > a) a = b`."""
    choice = comparison.enclosing("if", "conditional")
    kept = choice.child("then") if choice else None
    if not kept or comparison.operator[0] not in "<>":
        return "other"
    values = [each.child("value") for each in kept.walk("assignment")] or [kept]
    left, right = (each.ungrouped.code for each in comparison.all("operand")[:2])
    for code in (value.ungrouped.code for value in values if value):
        if code in (left, right):
            return "max" if (code == left) == (comparison.operator[0] == ">") else "min"
    return "other"


def _is_shared(uses: Collection[Node], load: Node, tiles: Collection[str]) -> bool:
    """Whether a value may reach another thread. If not, a spare thread makes nothing of it."""
    function = load.enclosing("function")
    has_warp_calls = bool(function and re.search(r"shfl|ballot|syncthreads_|(?i:warp)\w*\(|atomic", function.text))
    branches = (use.statement for use in uses if use.statement and use.statement.kind == "if")
    decides_a_store = any(
        root_name(node) in tiles for each in branches for node in each.walk() if node.role == "target"
    )
    return has_warp_calls or decides_a_store or any(_receiving(use, tiles) & set(tiles) for use in uses)


def _is_masked_later(load: Node, limits: set[str]) -> bool:
    """Whether a later loop tests the limit, so that its author leaves the spare cells out."""
    function = load.enclosing("function")
    tests = function.walk("comparison", "call") if function else ()
    later = (each for each in tests if each.start > load.end and (each.kind == "comparison" or called(each) == "min"))
    return any(each.names() & limits and (each.kind == "call" or each.enclosing("loop")) for each in later)


def _extreme(document: Document, dtype: ir.Type, *, lowest: bool) -> str:
    sign = "-" if lowest else ""
    if dtype.kind == "u" and lowest:
        return "0"
    if dtype.kind != "f":
        bits = 8 * dtype.itemsize - (dtype.kind == "i")
        if document.python:
            return f"-(2**{bits})" if lowest else f"2**{bits} - 1"
        return f"INT_{'MIN' if lowest else 'MAX'}" if bits == 31 else f"{sign}{2**bits - 1}"
    own = re.search(r"\b(FLT_MAX|INFINITY|math\.inf|np\.inf)\b", document.text)
    if own:
        return sign + own[0]
    return f'float("{sign}inf")' if document.python else f"{sign}INFINITY"
