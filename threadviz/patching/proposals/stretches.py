"""Which statements a new guard may enclose."""

import re
from collections.abc import Collection, Iterable, Sequence

from threadviz.patching.document import Document
from threadviz.patching.statements import root_name
from threadviz.patching.syntax.node import Node

COOPERATION = re.compile(r"syncthreads|syncwarp|shfl|_sync\b|\bsync\b|ballot|activemask")
"""It is found in the name of a call that all of a block's threads, or of a warp's, must make."""

_SETS_THE_SCENE = re.compile(r"Idx\b|Dim\b|\bgrid(size)?\(|\.shape\b|\.size\b|shared")


def variables_in(code: str) -> set[str]:
    return set(re.findall(r"(?<![\w.])[A-Za-z_]\w*", code))


def is_defined_at(document: Document, code: str, place: Node) -> bool:
    """Whether all the variables in some code have their values at a place. A name that is defined nowhere is global."""
    function = place.enclosing("function")
    parameters = {name for each in (function.all("parameter") if function else []) for name in each.names()}
    if function and (around := function.parent) and around.kind == "other" and around.text.startswith("template"):
        parameters |= variables_in(document.text[around.start : function.start])
    everywhere = document.root.walk("variable", "parameter", "assignment", "loop")
    local = {name for node in everywhere if node.enclosing("function") for name in set_by(node)}
    return all(
        name in parameters
        or name not in local
        or any(each.start < place.start for each in document.definitions(name, place))
        for name in variables_in(code)
    )


def set_by(node: Node) -> set[str]:
    """The variables that a declaration, a parameter, an assignment or a Python loop gives a value."""
    targets = node.all("name") + node.all("target")
    return {item.text for target in targets for item in target.all("item") or [target] if item.kind == "name"}


def called(call: Node) -> str:
    function = call.child("function")
    return function.text if function else ""


def cooperates(document: Document, node: Node, seen: Collection[str] = ()) -> bool:
    """Whether some code holds a barrier or a warp operation, or calls a function that does."""
    names = {called(call) for call in node.walk("call")}
    if any(COOPERATION.search(name) for name in names):
        return True
    callees = (each for each in document.root.walk("function", "macro") if set_by(each) & names - set(seen))
    return any(COOPERATION.search(each.text) or cooperates(document, each, {*seen, *names}) for each in callees)


def siblings(statement: Node) -> list[Node]:
    """The statements of its block, or itself alone where it is a body with no braces."""
    parent = statement.parent
    return parent.children if parent and parent.kind == "block" else [statement]


def can_enclose(document: Document, stretch: Sequence[Node], tiles: Collection[str], guarded: Collection[Node]) -> bool:
    """Whether some threads can skip these statements, and leave nothing unset that is used afterwards.

    They need not make the stores to `tiles` that are among the `guarded` accesses.
    """
    function = stretch[0].enclosing("function")
    if not function or any(cooperates(document, statement) for statement in stretch):
        return False
    later = {name.text for name in function.walk("name") if name.start >= stretch[-1].end}
    for node in (each for statement in stretch for each in statement.walk("variable", "assignment")):
        target = node.child("target")
        if target and target.kind != "name" and target.kind != "tuple":
            if root_name(target) in later & set(tiles) and node.operator == "=" and target not in guarded:
                return False
        elif any(_is_needed_later(document, node, name, stretch) for name in set_by(node)) or (
            node.operator not in ("", "=")
            and any(_counts_trips(document, node, name, stretch) for name in set_by(node))
        ):
            return False
    return True


def _counts_trips(document: Document, update: Node, name: str, stretch: Sequence[Node]) -> bool:
    """Whether a variable such as the `k` of `weights[k++]` must move on in every trip of a loop around a stretch."""
    loop = stretch[0].enclosing("loop")
    starts = (each for each in document.definitions(name, update) if each.operator in ("", "="))
    if not loop or any(stretch[0].start <= each.start < update.start for each in starts):
        return False
    places = (node for node in loop.walk() if node.role in ("index", "array") or node is loop.child("condition"))
    return any(name in node.names() for node in places)


def _is_needed_later(document: Document, definition: Node, name: str, stretch: Sequence[Node]) -> bool:
    """Whether a variable gets its first value in a stretch, and that is used after it."""
    function = stretch[0].enclosing("function")
    assert function is not None
    uses = [each for each in function.walk("name") if each.text == name and each.start >= stretch[-1].end]
    for use in uses[:1]:
        definitions = document.definitions(name, use)
        has_value = (each for each in definitions if each.kind != "variable" or each.child("value"))
        is_set_anew = use.role in ("name", "target") and use.parent and use.parent.operator in ("", "=")
        if definition in definitions and not is_set_anew:
            return definition.kind == "variable" or all(each.start >= stretch[0].start for each in has_value)
    return False


def whole_work(document: Document, accesses: Sequence[Node], condition: str) -> list[Node]:
    """The statements from where a condition's variables have their values to the end of that block."""
    first = min(accesses, key=lambda node: node.start)
    function = first.enclosing("function")
    found = (each for name in variables_in(condition) for each in document.definitions(name, first))
    own = [each for each in found if function and function.contains(each) and each.start < first.start]
    statement = _outermost_after(first, own)
    if not statement:
        return []
    block = siblings(statement)
    start = block.index(statement)
    while start and not any(block[start - 1].contains(each) for each in own):
        start -= 1
    while not block[start].contains(first) and _sets_the_scene(block[start]):
        start += 1
    return block[start:] if all(block[start].start <= each.start < block[-1].end for each in accesses) else []


def _outermost_after(access: Node, definitions: Iterable[Node]) -> Node | None:
    """The largest statement around an access that holds none of the definitions."""
    around = [node for node in access.ancestors() if node.is_statement and node.kind not in ("function", "block")]
    free = [node for node in around if not any(node.contains(each) for each in definitions)]
    return free[-1] if free else None


def _sets_the_scene(statement: Node) -> bool:
    """Whether a statement only names a thread's place, a size or a shared array, or is a docstring or a pragma."""
    value = statement.child("value")
    if statement.kind == "evaluation" and value and value.kind == "other":
        return True
    is_definition = statement.kind == "declaration" or bool(value and set_by(value))
    loads = [each for each in statement.walk("subscript") if ".shape" not in each.text]
    return is_definition and not loads and bool(_SETS_THE_SCENE.search(statement.text))


def with_its_users(statement: Node) -> list[Node]:
    """A statement, and those after it as far as the last that uses a variable which comes from it."""
    block = siblings(statement)
    start = end = block.index(statement)
    derived: set[str] = set()
    for position, each in enumerate(block[start:], start):
        if position == start or each.names() & derived:
            end = position
            derived.update(*(set_by(node) for node in each.walk("variable", "assignment")))
    return block[start : end + 1]
