"""Braces, constructors, arguments and default values: all that gives a new object its value.

libclang shows braces as they were typed: without conversions, and with inner braces left out where C allows that.
"""

from collections import deque

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import CHAR, ArrayOf, CType, Number, Pointer, Record
from threadviz.frontends.cuda_c.parsing import libclang
from threadviz.frontends.cuda_c.parsing.libclang import Cursor, Kind, kind, operands
from threadviz.frontends.cuda_c.parsing.reader import TreeReader

Items = list[tuple[int, tree.Expression]]
"""Values, each with its byte offset in the object."""

_MOST_CONSTRUCTED = 1024  # elements of one array that each need their defaults set


def converted(node: tree.Expression, target: CType) -> tree.Expression:
    """The expression with its implicit conversion to `target` written out."""
    if node.type == target or isinstance(target, ArrayOf):
        return node
    if isinstance(node.type, ArrayOf):
        return tree.AddressOf(target, node.at, node)
    if isinstance(target, Record):  # to a base, which has no data
        return tree.Member(target, node.at, node, 0)
    return tree.Convert(target, node.at, node)


def initial(reader: TreeReader, cursor: Cursor, ctype: CType) -> tree.Expression:
    """The value that `cursor` gives to a new object."""
    if kind(cursor) != Kind.BRACES:
        node = reader.expression(cursor)
        if isinstance(node, tree.StringLiteral) and isinstance(ctype, ArrayOf):
            letters = [converted(tree.Constant(CHAR, None, each), ctype.item) for each in node.value[: ctype.count]]
            return tree.Aggregate(ctype, node.at, tuple(enumerate(letters)))
        return converted(node, ctype)
    at, pending = reader.bookmark.move_to(cursor), deque(operands(cursor))
    if isinstance(ctype, Number | Pointer):
        return initial(reader, pending[0], ctype) if pending else tree.Constant(ctype, at, 0)
    if len(pending) == 1 and kind(pending[0]) != Kind.BRACES and _gives_all_of(reader, pending[0], ctype):
        return initial(reader, pending[0], ctype)
    if isinstance(ctype, Record) and reader.types.constructors(ctype):
        return _construct_from(reader, ctype, list(pending))
    return tree.Aggregate(ctype, at, tuple(_fill(reader, ctype, 0, pending)))


def _gives_all_of(reader: TreeReader, cursor: Cursor, ctype: CType) -> bool:
    """Whether one item in braces is the value of an object of this type, and not only of its first member."""
    if kind(cursor) == Kind.BRACES or isinstance(ctype, Number | Pointer):
        return True
    if isinstance(ctype, ArrayOf):
        return kind(cursor) == Kind.STRING and isinstance(ctype.item, Number)
    return reader.types.read(cursor.type) == ctype


def _is_designated(cursor: Cursor) -> bool:
    """Whether an item in braces says where it goes, as `.x = 1` and `[2] = 1` do."""
    return kind(cursor) == Kind.IMPLICIT and cursor.type.spelling == "void"


def _take(reader: TreeReader, ctype: CType, offset: int, pending: deque[Cursor]) -> Items:
    """Use as many of the pending items as one member or element needs."""
    if _gives_all_of(reader, pending[0], ctype):
        return [(offset, initial(reader, pending.popleft(), ctype))]
    if isinstance(ctype, Record) and reader.types.constructors(ctype):
        return [(offset, _construct_from(reader, ctype, [pending.popleft()]))]
    return _fill(reader, ctype, offset, pending)


def _fill(reader: TreeReader, ctype: CType, offset: int, pending: deque[Cursor]) -> Items:
    """Give the pending items to an array's elements or a struct's members in turn, and defaults to the rest."""
    if isinstance(ctype, ArrayOf):
        return _fill_array(reader, ctype, offset, pending)
    assert isinstance(ctype, Record)
    return _fill_record(reader, ctype, offset, pending)


def _fill_array(reader: TreeReader, array: ArrayOf, offset: int, pending: deque[Cursor]) -> Items:
    items: Items = []
    left = array.count or 0
    while pending and left:
        if _is_designated(pending[0]):
            reader.refuse("a designated element in an array's braces")
        items += _take(reader, array.item, offset, pending)
        offset, left = offset + array.item.size, left - 1
    return items + defaults(reader, ArrayOf(array.item, left), offset)


def _fill_record(reader: TreeReader, record: Record, offset: int, pending: deque[Cursor]) -> Items:
    items: Items = []
    names = [member.name for member in record.fields]
    following = deque(record.fields[:1] if record.union else record.fields)
    given: set[str] = set()
    while pending and (following or _is_designated(pending[0])):
        if _is_designated(pending[0]):
            *path, value = pending.popleft().get_children()
            if len(path) != 1 or path[0].spelling not in names:
                reader.refuse("a nested designator in braces")
            following = deque(record.fields[names.index(path[0].spelling) :])
            pending.appendleft(value)
        member = following.popleft()
        given.add(member.name)
        items += _take(reader, member.type, offset + member.offset, pending)
    return items + field_defaults(reader, record, offset, given)


def construct(reader: TreeReader, constructor: Cursor, ctype: CType, given: list[Cursor]) -> tree.Expression:
    function = reader.function(constructor)
    return tree.Construct(ctype, None, function, arguments(reader, constructor, function.parameters, given))


def _construct_from(reader: TreeReader, record: Record, given: list[Cursor]) -> tree.Expression:
    """Call the constructor that clang chose but does not show, where only one can be meant."""
    fitting = [each for each in reader.types.constructors(record) if _accepts(reader, each, given)]
    if len(fitting) != 1 or kind(fitting[0].semantic_parent) == Kind.CLASS_TEMPLATE:
        reader.refuse(f"an implicit call of a constructor of `{record.name}`")
    return construct(reader, fitting[0], record, given)


def _accepts(reader: TreeReader, constructor: Cursor, given: list[Cursor]) -> bool:
    """Whether a constructor takes these arguments, with no conversions but those between numbers."""

    def fits(parameter: Cursor, argument: Cursor) -> bool:
        wanted, offered = reader.types.read(parameter.type), reader.types.read(argument.type)
        return wanted == offered or (isinstance(wanted, Number) and isinstance(offered, Number))

    parameters = list(constructor.get_arguments())
    rest_have_defaults = all(operands(each) for each in parameters[len(given) :])
    return len(given) <= len(parameters) and rest_have_defaults and all(map(fits, parameters, given))


def arguments(
    reader: TreeReader, callee: Cursor, parameters: tuple[tree.Variable, ...], given: list[Cursor]
) -> tuple[tree.Expression, ...]:
    """A call's arguments: one for each parameter, with defaults filled in, and then any for a `...`."""
    nodes = []
    for position, parameter in enumerate(parameters):
        cursor = given[position] if position < len(given) else None
        if cursor is None or (_stands_for_default(cursor) and libclang.evaluate(cursor) is None):
            cursor = _default_argument(callee, position)
        nodes.append(initial(reader, cursor, parameter.type))
    return (*nodes, *map(reader.expression, given[len(nodes) :]))


def _stands_for_default(argument: Cursor) -> bool:
    return kind(argument) == Kind.IMPLICIT and not operands(argument) and not argument.location.file


def _default_argument(callee: Cursor, position: int) -> Cursor:
    """A parameter's default, which may be written on this declaration of the function or on its first."""
    here, first = (list(each.get_arguments())[position] for each in (callee, callee.canonical))
    return (operands(here) or operands(first))[-1]


def defaults(reader: TreeReader, ctype: CType, offset: int = 0) -> Items:
    """What must be set in an object that was given no value."""
    if isinstance(ctype, ArrayOf):
        of_one = defaults(reader, ctype.item) if ctype.count else []
        if not of_one:
            return []
        if (ctype.count or 0) > _MOST_CONSTRUCTED:
            reader.refuse(f"an array of over {_MOST_CONSTRUCTED} structs with default values")
        starts = range(offset, offset + ctype.size, ctype.item.size)
        return [(start + inner, node) for start in starts for inner, node in of_one]
    if not isinstance(ctype, Record):
        return []
    if reader.types.starts_as_zeros(ctype):
        return [(offset + member.offset, tree.Constant(member.type, None, 0)) for member in ctype.fields]
    if any(each.is_default_constructor() for each in reader.types.constructors(ctype)):
        return [(offset, _construct_from(reader, ctype, []))]
    return field_defaults(reader, ctype, offset, set())


def field_defaults(reader: TreeReader, record: Record, offset: int, given: set[str]) -> Items:
    """The default values of a struct's members, but for those whose names are `given`."""
    items: Items = []
    if record.union and given:
        return items
    for member, cursor in zip(record.fields, reader.types.field_cursors(record), strict=False):
        if member.name in given:
            continue
        # An array's length and a template's arguments are children too.
        values = [each for each in operands(cursor) if each.extent.start.offset >= cursor.location.offset]
        if values and (kind(values[-1]) in (Kind.BRACES, Kind.STRING) or not isinstance(member.type, ArrayOf)):
            items.append((offset + member.offset, initial(reader, values[-1], member.type)))
        else:
            items += defaults(reader, member.type, offset + member.offset)
    return items
