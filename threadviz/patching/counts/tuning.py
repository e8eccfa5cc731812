"""Tells a number that only says how work is shared out, such as a block's size, from a size of the data."""

from threadviz.patching.counts.divisions import division_in
from threadviz.patching.counts.origins import called_name, trail, uses_of
from threadviz.patching.document import Document
from threadviz.patching.syntax.node import Node

_PRINTING = ("print", "printf", "fprintf")
_DEFINITIONS = ("variable", "assignment", "macro")


def tunable(document: Document, side: Node) -> Node | None:
    """The number that a block's side comes from, if another there would not change what the program works out."""
    *_, number = trail(document, side)
    if number.kind != "number" and any(number.walk("name")):
        return None
    definition = number.enclosing(*_DEFINITIONS)  # type: ignore[arg-type]
    is_in_launch = number.enclosing("launch") is not None
    return number if is_in_launch or not definition or _only_tunes(document, definition, ()) else None


def _only_tunes(document: Document, definition: Node, outer: tuple[Node, ...]) -> bool:
    """Whether all uses of what a definition sets are in kernels, in launches' sizes or in counts of blocks."""
    target = definition.child("target")
    if target and target.kind != "name":
        return False
    return definition in outer or all(
        _is_harmless(document, use, (*outer, definition)) for use in uses_of(document, definition)
    )


def _is_harmless(document: Document, use: Node, outer: tuple[Node, ...]) -> bool:
    if _is_device_code(use):
        return True
    for node in (use, *use.ancestors()):
        division = division_in(document, node) if node.kind in ("arithmetic", "call") else None
        if node.role == "setting" or (node.kind == "call" and called_name(node) in _PRINTING):
            return True
        if division and use.text in division.divisor.names() and not division.size.contains(use):
            return True
        if node.kind in _DEFINITIONS:
            return _only_tunes(document, node, outer)
        if node.kind in ("launch", "call") and called_name(node) != "dim3":
            return False
    return False


def _is_device_code(node: Node) -> bool:
    function = node.enclosing("function")
    name = function.child("name") if function else None
    if not (function and name):
        return False
    marks = [each.text for each in function.all("decorator")] or [function.source[function.start : name.start]]
    return any(word in mark for mark in marks for word in ("__global__", "__device__", "jit"))
