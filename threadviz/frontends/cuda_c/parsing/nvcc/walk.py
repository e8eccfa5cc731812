"""Goes through a function and all that it calls, as nvcc compiles them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, pairwise

from threadviz.frontends.cuda_c.objections import Objection
from threadviz.frontends.cuda_c.parsing import libclang
from threadviz.frontends.cuda_c.parsing.expressions import CASTS
from threadviz.frontends.cuda_c.parsing.libclang import Cursor, Kind, Locator, identity, kind
from threadviz.frontends.cuda_c.parsing.nvcc import calls, variables
from threadviz.frontends.cuda_c.parsing.nvcc.context import FUNCTIONS, Node, SourceText, is_constant, is_lambda, side_of

_MOST_NODES = 120_000  # twice what the reader accepts, since it skips branches that are never taken
_STATIC_ASSERT = 602  # clang's kind of cursor


def objections_to(function: Cursor, locator: Locator, text: bytes) -> tuple[Objection, ...]:
    """What nvcc has against a kernel or a `main`, in the order of the lines."""
    source = SourceText(locator, text)
    found = (_objection(node, source) for node in islice(_nodes(function, source), _MOST_NODES))
    return tuple(sorted(dict.fromkeys(filter(None, found)), key=lambda each: each.line))


def _objection(node: Node, text: SourceText) -> Objection | None:
    cursor = node.cursor
    if kind(cursor) == Kind.VARIABLE:
        return variables.check_declaration(node, text)
    if kind(cursor) not in (Kind.CALL, Kind.NAME, Kind.MEMBER) or (target := cursor.referenced) is None:
        return None
    if kind(cursor) == Kind.CALL:
        return calls.check(node, text) if kind(target) in FUNCTIONS else None
    return variables.check_use(node, text) if kind(target) == Kind.VARIABLE else None


def _nodes(function: Cursor, text: SourceText) -> Iterator[Node]:
    pending = [Node(function, None, side_of(function))]
    entered = {(identity(function), False)}
    while pending:
        yield (node := pending.pop())
        if kind(node.cursor) == Kind.CALL:
            node = replace(node, folded=node.folded or is_constant(node.cursor))
            callee = _callee(node, text)
            if callee and (identity(callee.cursor), callee.folded) not in entered:
                entered.add((identity(callee.cursor), callee.folded))
                pending.append(callee)
        pending += reversed(list(_children(node, text)))


def _callee(call: Node, text: SourceText) -> Node | None:
    """The user's function that a call leads into, unless that crosses between the host and the device."""
    declared = call.cursor.referenced
    function = declared.get_definition() if declared is not None and kind(declared) in FUNCTIONS else None
    if function is None or text.line(function) is None:
        return None
    side = call.side if is_lambda(function) else side_of(function)
    if call.side == "host":
        return None if side == "device" else Node(function, None, "host")
    return None if side == "host" else Node(function, None, side, folded=call.folded)


def _children(node: Node, text: SourceText) -> Iterator[Node]:
    """The parts of a node that nvcc checks, each with what it inherits."""
    cursor, children = node.cursor, list(node.cursor.get_children())

    def part(child: Cursor, *, in_declaration: bool = False, folded: bool = False) -> Node:
        return Node(child, node, node.side, node.in_declaration or in_declaration, node.folded or folded)

    match kind(cursor):
        case Kind.SIZEOF | Kind.LAMBDA:  # a lambda's body is entered where it is called
            pass
        case code if code in FUNCTIONS:
            yield from (part(value, in_declaration=True) for name, value in pairwise(children) if _is_member(name))
            yield from (part(child) for child in children if kind(child) == Kind.BLOCK)
        case Kind.DECLARATIONS:
            checked = (Kind.VARIABLE, Kind.ENUM, _STATIC_ASSERT)
            yield from (part(child, in_declaration=True) for child in children if kind(child) in checked)
        case Kind.VARIABLE:
            value = libclang.initializer(cursor)
            if "decltype" not in cursor.type.spelling:  # the rest are an array's lengths and a template's arguments
                yield from (part(child, folded=True) for child in (children if value is None else children[:-1]))
            if value is not None:
                yield part(value, in_declaration=True)
        case code if code in CASTS:
            yield from map(part, children[-1:])
        case Kind.NAME:
            yield from (part(argument, folded=True) for argument in children)
        case Kind.CASE:
            yield part(children[0], folded=True)
            yield part(children[-1])
        case Kind.IF if is_constant(children[0]) and not text.of(cursor).startswith(("if (", "if(")):  # `if constexpr`
            yield part(children[0], folded=True)
            yield from map(part, children[1:2] if libclang.evaluate(children[0]) else children[2:])
        case Kind.CONDITIONAL if (test := libclang.evaluate(children[0])) is not None:
            yield part(children[0])
            yield part(children[1], folded=not test)
            yield part(children[2], folded=bool(test))
        case Kind.BINARY if libclang.operator(cursor) in ("&&", "||"):
            yield part(children[0])
            yield part(children[1], folded=is_constant(children[0]) and is_constant(cursor))
        case _:
            yield from map(part, children)


def _is_member(cursor: Cursor) -> bool:
    return kind(cursor) == Kind.MEMBER_NAME
