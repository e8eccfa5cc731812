"""Clang's statements as ours."""

import re
from collections.abc import Callable
from typing import NamedTuple

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import BOOL, INT, ArrayOf, Pointer
from threadviz.frontends.cuda_c.parsing import libclang
from threadviz.frontends.cuda_c.parsing.libclang import Cursor, Kind, identity, kind
from threadviz.frontends.cuda_c.parsing.reader import TreeReader
from threadviz.frontends.cuda_c.text import code_only
from threadviz.frontends.cuda_c.tree import Expression, Extent, Statement

_CASE_LABELS = (Kind.CASE, Kind.DEFAULT)
_FOR_CLAUSES = ("start", "test", "step")
_IF_CHILDREN = ("condition", "yes", "no")


def read_sequence(reader: TreeReader, cursors: list[Cursor]) -> tuple[Statement, ...]:
    return tuple(map(reader.statement, cursors))


def read_block(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Statement:
    return tree.Block(at, reader.dialect.sequence(reader, list(cursor.get_children())))


def read_marked(reader: TreeReader, cursor: Cursor, _at: Extent | None) -> Statement:
    """A statement behind a label or an attribute, such as a loop under `#pragma unroll`."""
    children = list(cursor.get_children())
    return reader.statement(children[-1]) if children else reader.refuse("this kind of statement")


def read_declarations(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Statement:
    children = list(cursor.get_children())
    if any(kind(child) == Kind.UNEXPOSED_DECLARATION for child in children):
        reader.refuse("this kind of declaration")
    return tree.Block(at, tuple(_declare(reader, child) for child in children if kind(child) == Kind.VARIABLE))


def _declare(reader: TreeReader, variable: Cursor) -> Statement:
    """The declaration of one variable, which is no statement of its own to clang, and so does not move the bookmark."""
    return reader.dialect.statements[Kind.VARIABLE](reader, variable, None)


def read_declaration(reader: TreeReader, cursor: Cursor, _at: Extent | None) -> Statement:
    variable = reader.variable(cursor)
    return tree.Declare(variable.at, variable)


def read_jump(_reader: TreeReader, cursor: Cursor, at: Extent | None) -> Statement:
    return tree.Jump(at, "break" if kind(cursor) == Kind.BREAK else "continue")


def read_return(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Statement:
    children = list(cursor.get_children())
    return tree.Return(at, reader.expression(children[0]) if children else None)


def read_if(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Statement:
    """An `if`, which may declare a variable in its condition, and have a statement before that."""
    children = list(cursor.get_children())
    declared = [children.pop(0)] if kind(children[0]) == Kind.VARIABLE else []
    has_setup = len(children) > len(_IF_CHILDREN) or not _is_condition(reader, children[0])
    setup = [reader.statement(children.pop(0))] if has_setup else []
    setup += [_declare(reader, variable) for variable in declared]
    condition, branches = reader.expression(children[0]), children[1:]
    if isinstance(condition, tree.Constant):  # so that a branch which a template rules out may hold anything
        return tree.Block(at, (*setup, *map(reader.statement, branches[:1] if condition.value else branches[1:])))
    yes, *no = map(reader.statement, branches)
    return tree.Block(at, (*setup, tree.If(at, condition, yes, no[0] if no else None)))


def _is_condition(reader: TreeReader, cursor: Cursor) -> bool:
    return libclang.is_expression(cursor) and reader.types.read(cursor.type) == BOOL


def _without_declaration(reader: TreeReader, cursor: Cursor) -> list[Cursor]:
    """The two children of a `while`, a `do` or a `switch`."""
    children = list(cursor.get_children())
    if kind(children[0]) == Kind.VARIABLE:
        reader.refuse("a declaration in the condition of a loop or a `switch`")
    return children


def read_while(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Statement:
    condition, body = _without_declaration(reader, cursor)
    return tree.Loop(at, reader.expression(condition), reader.statement(body))


def read_do(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Statement:
    body, condition = _without_declaration(reader, cursor)
    statement = reader.statement(body)
    return tree.Loop(at, reader.expression(condition), statement, test_first=False)


def read_for(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Statement:
    *clauses, body = cursor.get_children()
    if any(kind(clause) == Kind.VARIABLE for clause in clauses):
        reader.refuse("a declaration in the condition of a loop")
    start, test, step = (clauses.pop(0) if there else None for there in _clauses_present(reader, cursor, len(clauses)))
    setup = [reader.statement(start)] if start else []
    condition, advance = (reader.expression(clause) if clause else None for clause in (test, step))
    return tree.Block(at, (*setup, tree.Loop(at, condition, reader.statement(body), advance)))


def _clauses_present(reader: TreeReader, loop: Cursor, count: int) -> list[bool]:
    """Which of a `for`'s clauses are there. libclang leaves out a missing one, but its printed function tells."""
    if count in (0, len(_FOR_CLAUSES)):
        return [count > 0 for _ in _FOR_CLAUSES]
    function = reader.open_functions[-1]
    loops = [each for each in libclang.descendants(function) if kind(each) == Kind.FOR]
    headers = _for_headers(libclang.printed(function))
    found = [header for each, header in zip(loops, headers, strict=False) if libclang.is_same_statement(each, loop)]
    if len(headers) != len(loops) or sum(found[0]) != count:
        reader.refuse("this `for` with a missing part")
    return found[0]


def _for_headers(printed: str) -> list[list[bool]]:
    """For each `for` with semicolons in a printed function, which of its clauses are there."""
    code, headers = code_only(printed), []
    for opening in re.finditer(r"\bfor \(", code):
        clauses, depth = [""], 0
        for letter in code[opening.end() :]:
            if letter in "([{":
                depth += 1
            elif letter in ")]}":
                depth -= 1
            if depth < 0:
                break
            if letter == ";" and depth == 0:
                clauses.append("")
            else:
                clauses[-1] += letter.strip()
        if len(clauses) > 1:
            headers.append([bool(clause) for clause in clauses])
    return headers


class ElementRange(NamedTuple):
    """The elements that a range `for` goes through."""

    setup: list[Statement]
    """What must run before the other two are worked out."""
    first: Expression
    """A pointer to the first element."""
    length: Expression


def array_range(reader: TreeReader, sequence: Expression) -> ElementRange:
    if not isinstance(sequence.type, ArrayOf):
        reader.refuse("a range `for` over anything but an array")
    first = tree.AddressOf(Pointer(sequence.type.item), None, sequence)
    return ElementRange([], first, tree.Constant(INT, None, sequence.type.count or 0))


def read_range_for(
    reader: TreeReader,
    cursor: Cursor,
    at: Extent | None,
    range_of: Callable[[TreeReader, Expression], ElementRange] = array_range,
) -> Statement:
    """`for (x : sequence)`, as a loop that moves a pointer and counts the elements down."""
    declared, *_, sequence, body = cursor.get_children()
    elements = range_of(reader, reader.expression(sequence))
    if kind(declared) != Kind.VARIABLE:
        reader.refuse("this kind of range `for`")
    # The loop's variable is initialised from clang's hidden iterator, which we stand in for.
    hidden = next(each for each in libclang.descendants(declared) if each.spelling.startswith("__begin"))
    pointer = elements.first.type
    iterator = tree.Variable("iterator", pointer, None, initial=elements.first)
    reader.variables[identity(hidden.referenced)] = iterator
    left = tree.Variable("left", INT, None, initial=elements.length)
    more = tree.Convert(BOOL, None, tree.Increment(INT, None, "-", tree.Name(INT, None, left), postfix=True))
    step = tree.Increment(pointer, None, "+", tree.Name(pointer, None, iterator), postfix=False)
    loop = tree.Loop(at, more, tree.Block(at, (_declare(reader, declared), reader.statement(body))), step)
    return tree.Block(at, (*elements.setup, tree.Declare(at, iterator), tree.Declare(at, left), loop))


def read_switch(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Statement:
    subject, body = _without_declaration(reader, cursor)
    labels: list[list[int | None]] = [[]]
    statements: list[list[Statement]] = [[]]
    for child in body.get_children() if kind(body) == Kind.BLOCK else [body]:
        statement = child
        if kind(statement) in _CASE_LABELS:
            labels.append([])
            statements.append([])
        while kind(statement) in _CASE_LABELS:  # each label holds the next, and the last holds a statement
            *value, statement = statement.get_children()
            if len(value) > 1:
                reader.refuse("a range of `case` values")
            labels[-1].append(int(libclang.evaluate(value[0]) or 0) if value else None)
        statements[-1].append(reader.statement(statement))
    blocks = (tree.Block(at, tuple(each)) for each in statements)
    return tree.Switch(at, reader.expression(subject), tuple(map(tree.SwitchSection, map(tuple, labels), blocks)))
