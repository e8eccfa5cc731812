"""Clang's variables and functions as ours."""

from itertools import pairwise

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import Pointer, Record
from threadviz.frontends.cuda_c.parsing import libclang
from threadviz.frontends.cuda_c.parsing.initializers import Items, field_defaults, initial
from threadviz.frontends.cuda_c.parsing.libclang import Cursor, Kind, identity, kind
from threadviz.frontends.cuda_c.parsing.reader import TreeReader
from threadviz.frontends.cuda_c.parsing.types import decayed, has_variable_length, reference_of
from threadviz.frontends.cuda_c.tree import Extent, Statement


def read_variable(reader: TreeReader, cursor: Cursor) -> tree.Variable:
    """A variable or a parameter. Its extent goes from its name to the end of its initializer."""
    using_line = reader.bookmark.line
    if at := reader.bookmark.move_to(cursor):
        at = Extent(cursor.location.line, min(cursor.location.offset, at.end), at.end)
    ctype, reference = reader.types.of_variable(cursor), reference_of(cursor.type)
    variable = reader.variables[identity(cursor)] = tree.Variable(cursor.spelling, ctype, at, reference=reference)
    if kind(cursor) == Kind.PARAMETER:
        variable.type = ctype if reference else decayed(ctype)
        return variable
    variable.storage, variable.unit = _storage(cursor), reader.linker.unit_of(cursor)
    if variable.storage == "external" and at:
        raise reader.linker.undefined(cursor, using_line)
    if variable.storage != "shared" and (value := libclang.initializer(cursor)) and not has_variable_length(value):
        _initialize(reader, variable, value)
    return variable


def _storage(cursor: Cursor) -> tree.Storage:
    attributes = libclang.child_kinds(cursor)
    if Kind.SHARED_ATTRIBUTE in attributes:
        return "shared"
    if not libclang.has_static_storage(cursor):
        return "automatic"
    if not cursor.is_definition() and libclang.initializer(cursor) is None:
        return "external"
    read_only = cursor.type.get_canonical().is_const_qualified()
    return "constant" if Kind.CONSTANT_ATTRIBUTE in attributes or read_only else "static"


def _initialize(reader: TreeReader, variable: tree.Variable, value: Cursor) -> None:
    outer, reader.at_compile_time = reader.at_compile_time, variable.storage != "automatic"
    variable.initial = initial(reader, value, variable.type)
    reader.at_compile_time = outer
    if isinstance(variable.initial.type, Pointer):
        variable.type = decayed(variable.type)
    is_empty = isinstance(variable.initial, tree.Aggregate) and not variable.initial.items
    if is_empty and kind(value) == Kind.CALL and not list(value.get_children()):
        at = reader.linker.locator.extent(value)
        if not (at and reader.text.endswith(b"}", at.start, at.end)):  # `half a[8];` sets nothing, and `half a{};` 0
            variable.initial = None


def read_function(reader: TreeReader, cursor: Cursor) -> tree.Function:
    """A function, with its body unless it is a built-in."""
    calling_line = reader.bookmark.line
    at = reader.bookmark.move_to(cursor)
    parameters, result = tuple(map(reader.variable, cursor.get_arguments())), cursor.result_type
    function = tree.Function(cursor.spelling, reader.types.read(result), reference_of(result), parameters, at)
    reader.functions[identity(cursor)] = function
    children = list(cursor.get_children())
    if children and kind(children[-1]) == Kind.BLOCK:
        function.body = _body(reader, cursor, at)
    elif at and not cursor.spelling.startswith("__builtin_"):
        raise reader.linker.undefined(cursor, calling_line)
    return function


def _body(reader: TreeReader, function: Cursor, at: Extent | None) -> tree.Block:
    outer = reader.at_compile_time, reader.labels
    reader.at_compile_time, reader.labels = False, []
    reader.open_functions.append(function)
    *_, block = function.get_children()
    setup = _member_initializers(reader, function, at) if kind(function) == Kind.CONSTRUCTOR else []
    statements = reader.dialect.sequence(reader, list(block.get_children()))
    reader.open_functions.pop()
    reader.at_compile_time, reader.labels = outer
    return tree.Block(at, (*setup, *statements))


def _member_initializers(reader: TreeReader, constructor: Cursor, at: Extent | None) -> list[Statement]:
    """What a constructor does before its body, as assignments to the members in their order."""
    owner = constructor.semantic_parent.type
    record = reader.types.read(owner)
    if not isinstance(record, Record):  # a float of 16 bits
        return []

    def assignment(target: tree.Expression, value: tree.Expression) -> Statement:
        return tree.Evaluate(at, tree.Assign(target.type, None, "", target, value))

    this = tree.Self(record, None)
    items: Items = []
    given: set[str] = set()
    for before, child in pairwise([constructor, *constructor.get_children()]):
        if kind(before) == Kind.MEMBER_NAME:
            offset = owner.get_offset(before.spelling) // 8
            items.append((offset, initial(reader, child, reader.types.read(before.type))))
            given.add(before.spelling)
        elif kind(child) == Kind.CALL and reader.types.read(child.type) == record:  # it delegates to another
            return [assignment(this, reader.expression(child))]
    items = sorted(items + field_defaults(reader, record, 0, given), key=lambda item: item[0])
    return [assignment(tree.Member(node.type, None, this, offset), node) for offset, node in items]
