"""Follows a number upstream, through variables, macros, tuples and parameters, to where it is worked out."""

from collections.abc import Iterator
from functools import lru_cache

from threadviz.analysis.causes.symbolic.polynomials import AXES
from threadviz.patching.document import Document
from threadviz.patching.syntax.node import Node

_MOST_STEPS = 20  # names that are defined by each other have no origin


def trail(document: Document, node: Node) -> list[Node]:
    """A node, then the expression that it stands for, and so on. The last is no mere name for another."""
    nodes = [node.ungrouped]
    while len(nodes) < _MOST_STEPS and (upstream := _upstream(document, nodes[-1])):
        nodes.append(upstream.ungrouped)
    return nodes


def origin(document: Document, node: Node) -> Node:
    return trail(document, node)[-1]


def listed(node: Node) -> list[Node] | None:
    """The items of a tuple, a list or a `dim3`, where a node writes them out."""
    if node.kind == "call" and called_name(node) in ("dim3", "make_uint3"):
        return node.all("argument")
    is_list = node.kind == "other" and node.text.startswith("[")
    return (node.all("elts") or None) if is_list else (node.all("item") or None)


def sides_of(document: Document, shape: Node) -> list[Node]:
    """The expressions for the sides of a grid or a block, from x on. A single number is its own x."""
    for node in trail(document, shape):
        if assigned := _assigned_members(document, node):
            return assigned
        if items := listed(node):
            return items
    return [shape]


def called_name(call: Node) -> str:
    """The last name of what is called: `ceil` for `math.ceil` and for `std::ceil`, and `k` for `k<16>`."""
    function = call.child("function")
    return function.code.partition("<")[0].replace("::", ".").rpartition(".")[2] if function else ""


def calls_of(document: Document, name: str) -> list[Node]:
    """The calls and the launches of a function."""
    return [call for call in document.root.walk("call", "launch") if called_name(call) == name]


def name_of(definition: Node) -> str:
    """The name that a function, a parameter, a macro, a variable or a plain assignment defines."""
    name = definition.child("name") or definition.child("target")
    return name.text if name else ""


def function_named(document: Document, name: str) -> Node | None:
    """The function, or the macro, that the text defines under a name."""
    return next((node for node in document.root.walk("function", "macro") if name_of(node) == name), None)


def parameter_names(function: Node) -> list[str]:
    of_macro = function.child("parameters")
    return [name.text for name in of_macro.children] if of_macro else list(map(name_of, function.all("parameter")))


def result_of(function: Node) -> Node | None:
    """What a macro stands for, or what a function with one `return` gives."""
    if function.kind == "macro":
        return _macro_value(function)
    returns = list(function.walk("return"))
    return returns[0].child("value") if len(returns) == 1 else None


def definition_of(document: Document, name: Node) -> Node | None:
    """The one variable, assignment or macro that gives a name the value that it has at a use."""
    function, found = name.enclosing("function"), document.definitions(name.text, name)
    earlier = [each for each in found if each.end <= name.start or each.enclosing("function") is not function]
    loops = list(name.ancestors("loop"))
    if not earlier or any(loop.contains(each) for each in found if each not in earlier for loop in loops):
        return None
    last = earlier[-1]
    is_skippable = len(earlier) > 1 and not all(outer.contains(name) for outer in last.ancestors("if", "loop"))
    return None if is_skippable or last.kind == "loop" or last.operator not in ("", "=") else last


def uses_of(document: Document, definition: Node) -> Iterator[Node]:
    """The names that read what a definition has set, also within other macros."""
    values = (_macro_value(macro) for macro in document.root.walk("macro"))
    wanted = name_of(definition)
    for tree in (document.root, *filter(None, values)):
        for name in tree.walk("name"):
            is_read = name.text == wanted and name.role not in ("name", "target", "field")
            if is_read and definition in document.definitions(wanted, name):
                yield name


def is_known_at(document: Document, name: str, place: Node) -> bool:
    """Whether a name has been given a value by the time that `place` is worked out."""
    function = place.enclosing("function")
    if function and name in parameter_names(function):
        return True
    is_late_bound = document.python and function is not None
    return any(
        each.end <= place.start or (is_late_bound and not each.enclosing("function"))
        for each in document.definitions(name, place)
    )


def _upstream(document: Document, node: Node) -> Node | None:
    match node.kind, node.children:
        case "name", _:
            definition = definition_of(document, node)
            return _defined_value(definition, node.text) if definition else _argument_for(document, node)
        case "member", [shape, *_, field] if field.text in tuple(AXES):
            return _side(document, shape, AXES.index(field.text))
        case "subscript", [shape, index] if index.text.isdigit():
            return _side(document, shape, int(index.text))
    return None


def _side(document: Document, shape: Node, axis: int) -> Node | None:
    sides = sides_of(document, shape)
    return sides[axis] if sides != [shape] and axis < len(sides) else None


def _defined_value(definition: Node, name: str) -> Node | None:
    if definition.kind == "macro":
        return _macro_value(definition)
    target, value = definition.child("target"), definition.child("value")
    if not (target and value and target.kind == "tuple"):
        return value
    items = zip(target.all("item"), value.all("item"), strict=False)
    return next((item for each, item in items if each.text == name), None)


@lru_cache(maxsize=256)
def _macro_value(macro: Node) -> Node | None:
    from threadviz.patching.syntax.c import read_macro_value  # Python is patched without tree-sitter

    value = macro.child("value")
    return read_macro_value(value) if value else None


def _argument_for(document: Document, name: Node) -> Node | None:
    """What a parameter is given, if all calls of its function give the same."""
    function = name.enclosing("function")
    if not function or name.text not in parameter_names(function) or document.definitions(name.text, name):
        return None
    position = parameter_names(function).index(name.text)
    given = [call.all("argument")[position:] for call in calls_of(document, name_of(function))]
    return given[0][0] if given and all(given) and len({each[0].code for each in given}) == 1 else None


def _assigned_members(document: Document, shape: Node) -> list[Node]:
    """The sides of a `dim3` that are set one by one, as in `grid.x = 4;`."""
    function = shape.enclosing("function")
    if document.python or shape.kind != "name" or not function:
        return []
    earlier = (each for each in function.walk("assignment") if each.end <= shape.start and each.operator == "=")
    values = {name_of(each): each.child("value") for each in earlier}
    sides = [values.get(f"{shape.text}.{letter}") for letter in AXES]
    return [side for axis, side in enumerate(sides) if side and all(sides[:axis])]
