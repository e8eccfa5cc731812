"""What host code has and a kernel has not: launches, `new`, `goto`, arrays of variable length, and containers."""

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import CHAR, INT, LONG, ULONG, VOID, ArrayOf, CType, Number, Pointer, Record
from threadviz.frontends.cuda_c.parsing import expressions, initializers, libclang, statements
from threadviz.frontends.cuda_c.parsing.initializers import converted
from threadviz.frontends.cuda_c.parsing.instances import template_arguments
from threadviz.frontends.cuda_c.parsing.libclang import Cursor, Kind, Type, TypeKind, kind, operands
from threadviz.frontends.cuda_c.parsing.reader import TreeReader
from threadviz.frontends.cuda_c.parsing.symbols import qualified_name
from threadviz.frontends.cuda_c.parsing.types import TypeReader, has_variable_length, statements_of
from threadviz.frontends.cuda_c.text import code_only
from threadviz.frontends.cuda_c.tree import Expression, Extent, Statement
from threadviz.frontends.cuda_c.unit import KernelName

_CONFIGURING = ("__cudaPushCallConfiguration", "cudaConfigureCall")  # by the version of CUDA that clang assumes
_IDLE_CALLS = ("cudaEventDestroy", "cudaStreamDestroy")  # a destructor that does no more than these need not run
_VECTOR, _INITIALIZER_LIST = "std::vector<", "std::initializer_list<"  # each starts with a pointer and a length


class HostTypeReader(TypeReader):
    """Reads the types of host code."""

    function_pointer = Pointer(VOID)

    def read(self, declared: Type) -> CType:
        """A pointer to a function is taken for a plain one. Only a kernel can be pointed to."""
        return VOID if libclang.type_kind(declared) == TypeKind.FUNCTION else super().read(declared)

    def of_variable(self, variable: Cursor) -> CType:
        """An array of variable length is kept as a pointer to its first element."""
        if has_variable_length(variable):
            return Pointer(self.read(variable.type.get_canonical().get_array_element_type()))
        return super().of_variable(variable)

    def starts_as_zeros(self, record: Record) -> bool:
        return record.name.startswith(_VECTOR)

    def does_work(self, destructor: Cursor) -> bool:
        return any(kind(each) != Kind.CALL or each.spelling not in _IDLE_CALLS for each in statements_of(destructor))


def _runtime_call(name: str, result: CType, at: Extent | None, *arguments: Expression) -> Expression:
    """A call of a function that Python serves, and that no header declares."""
    return tree.Call(result, at, tree.Function(name, result, "", (), None), arguments)


# Kernels


def read_name(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Expression:
    """A pointer to a kernel is the kernel's name as a string, which is how the runtime's calls find the kernel."""
    named = cursor.referenced
    if named is None or kind(named) != Kind.FUNCTION:
        return expressions.read_name(reader, cursor, at)
    if Kind.GLOBAL_ATTRIBUTE not in libclang.child_kinds(named):
        reader.refuse("a pointer to a function")
    name = _name_kernel(reader, named).encode()
    return tree.StringLiteral(ArrayOf(CHAR, len(name) + 1), at, name)


def read_call(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Expression:
    callee, inner = cursor.referenced, operands(cursor)
    if len(inner) > 1 and kind(inner[1]) == Kind.CALL and inner[1].spelling in _CONFIGURING:
        return _launch(reader, cursor, at)
    if callee is not None and kind(callee) in (Kind.CONSTRUCTOR, Kind.METHOD) and callee.is_default_method():
        _check_copy(reader, cursor)
    return expressions.read_call(reader, cursor, at)


def _launch(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Expression:
    """Clang shows what is between `<<<` and `>>>` as a call of a function that configures the launch."""
    kernel, configuration = cursor.referenced, operands(cursor)[1]
    configure = configuration.referenced
    shape_parameters = reader.function(configure).parameters
    shape = initializers.arguments(reader, configure, shape_parameters, list(configuration.get_arguments()))
    if kernel is None or kind(kernel) != Kind.FUNCTION:  # which kernel it is goes last, as a pointer
        arguments = tuple(map(reader.expression, (*cursor.get_arguments(), operands(cursor)[0])))
        return _runtime_call("<<<", VOID, at, *shape, *arguments)
    parameters = tuple(map(reader.variable, kernel.get_arguments()))
    arguments = initializers.arguments(reader, kernel, parameters, list(cursor.get_arguments()))
    reader.bookmark.move_to(cursor)
    return _runtime_call(f"<<<{_name_kernel(reader, kernel)}", VOID, at, *shape, *arguments)


def _name_kernel(reader: TreeReader, kernel: Cursor) -> str:
    """What the runtime calls a kernel: its name with its namespaces and template arguments. Its use is noted."""
    linker, name = reader.linker, qualified_name(kernel)
    if not libclang.defines(definition := linker.definition(kernel)):
        raise linker.undefined(kernel, reader.bookmark.line)
    if libclang.template_of(kernel) is not None:
        if (arguments := template_arguments(kernel)) is None:
            reader.refuse(f"a template argument of `{name}` that is neither a named type nor a whole number")
        name += f"<{', '.join(arguments)}>"
    named = KernelName(name, linker.unit_of(definition))
    if reader.named_kernels.setdefault(name, named) != named:
        name += f" (in {linker.source.unit_name(named.unit)})"
        reader.named_kernels[name] = named
    return name


# Containers


def _check_copy(reader: TreeReader, call: Cursor) -> None:
    """The compiler's own copy is lowered as a copy of the bytes, which is wrong if a member has one of its own."""
    if list(call.get_arguments()) and _has_copying_member(reader, ctype := reader.types.read(call.type)):
        assert isinstance(ctype, Record)
        reader.refuse(f"a copy of a `{ctype.name}`, which has a member such as a `std::vector`")


def _has_copying_member(reader: TreeReader, ctype: CType) -> bool:
    if not isinstance(ctype, Record):
        return isinstance(ctype, ArrayOf) and _has_copying_member(reader, ctype.item)
    members = [each.type.item if isinstance(each.type, ArrayOf) else each.type for each in ctype.fields]
    records = (member for member in members if isinstance(member, Record))
    if any(each.is_copy_constructor() for record in records for each in reader.types.constructors(record)):
        return True
    return any(_has_copying_member(reader, member) for member in members)


def read_implicit(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Expression:
    """Braces become an `initializer_list` by an implicit step from an array."""
    if "initializer_list<" in cursor.type.spelling and operands(cursor):
        braces, ctype = operands(cursor)[0], reader.types.read(cursor.type)
        if isinstance(array := reader.types.read(braces.type), ArrayOf):
            first = tree.AddressOf(Pointer(array.item), None, reader.expression(braces))
            length = tree.Constant(ULONG, None, array.count or 0)
            return tree.Aggregate(ctype, at, ((0, first), (Pointer.size, length)))
    return expressions.read_implicit(reader, cursor, at)


def read_range_for(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Statement:
    return statements.read_range_for(reader, cursor, at, _container_range)


def _container_range(reader: TreeReader, sequence: Expression) -> statements.ElementRange:
    record = sequence.type
    if not (isinstance(record, Record) and record.name.startswith((_VECTOR, _INITIALIZER_LIST))):
        return statements.array_range(reader, sequence)
    held = tree.Variable("range", record, None, reference="const", initial=sequence)
    container = tree.Name(record, None, held)
    first, length = (tree.Member(each.type, None, container, each.offset) for each in record.fields[:2])
    return statements.ElementRange([tree.Declare(None, held)], first, tree.Convert(INT, None, length))


# Memory that is allocated as the program runs


def _needs_values(reader: TreeReader, item: CType) -> bool:
    """Whether new objects of this type cannot be left as zeros."""
    with reader.bookmark.kept():
        return bool(initializers.defaults(reader, item))


def read_declaration(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Statement:
    """An array of variable length is allocated where it is declared."""
    variable = reader.variable(cursor)
    if has_variable_length(cursor):
        assert isinstance(variable.type, Pointer)
        item, lengths = variable.type.to, [each for each in operands(cursor) if not has_variable_length(each)]
        if _needs_values(reader, item) or not lengths:
            reader.refuse(f"values for `{variable.name}`, an array whose length is not constant")
        outermost = min(lengths, key=lambda each: each.extent.start.offset)
        count, size = converted(reader.expression(outermost), LONG), tree.Constant(LONG, None, item.size)
        variable.initial = _runtime_call("__tv_stack", variable.type, variable.at, count, size)
    return statements.read_declaration(reader, cursor, at)


def read_sizeof(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Expression:
    """Read a `sizeof`. That of an array of variable length is asked of its allocation."""
    if (inner := operands(cursor)) and has_variable_length(inner[0]):
        return _runtime_call("__tv_sizeof", ULONG, at, reader.expression(inner[0]))
    return reader.constant(cursor, at)


def read_unary(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Expression:
    """The address of an array of variable length is the pointer that stands for the array."""
    if (inner := operands(cursor)) and has_variable_length(inner[0]):
        return reader.expression(inner[0])
    return expressions.read_unary(reader, cursor, at)


def read_new(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Expression:
    """libclang does not tell the forms of `new` apart, so that is read from the text. New memory is all zeros."""
    pointer = reader.types.read(cursor.type)
    assert isinstance(pointer, Pointer)
    spelt = code_only(reader.text[at.start : at.end].decode(errors="replace")) if at else ""
    if not spelt.startswith("new") or spelt.removeprefix("new").lstrip().startswith("("):
        reader.refuse("`new` inside a macro, or with a placement")
    item, given = pointer.to, operands(cursor)
    head, bracket, _ = spelt.partition("[")
    is_array = bool(bracket) and "(" not in head and "{" not in head
    count = _new_length(reader, item, given) if is_array else tree.Constant(LONG, None, 1)
    fresh = _runtime_call("new", pointer, at, count, tree.Constant(LONG, None, item.size))
    if is_array or not given or (isinstance(item, Number | Pointer) and spelt.replace(" ", "").endswith("()")):
        return fresh
    value = initializers.initial(reader, given[-1], item)
    if isinstance(value, tree.Aggregate) and not value.items:
        return fresh
    return tree.AddressOf(pointer, at, tree.Assign(value.type, at, "", tree.Dereference(value.type, at, fresh), value))


def _new_length(reader: TreeReader, item: CType, given: list[Cursor]) -> Expression:
    """The length in a `new[]`, whose elements must need no values."""
    if not given or kind(given[0]) == Kind.BRACES:
        reader.refuse("`new[]` without a length")
    length = converted(reader.expression(given[0]), LONG)
    if _needs_values(reader, item) or (kind(given[-1]) == Kind.BRACES and operands(given[-1])):
        reader.refuse("`new[]` with values or constructors for its elements")
    return length


def read_delete(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Expression:
    return _runtime_call("delete", VOID, at, reader.expression(operands(cursor)[0]))


# Jumps


def read_throw(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Expression:
    """No `try` is read, so an exception always ends the outermost function. Only an extension's caller serves that."""
    return _runtime_call("throw", VOID, at, *map(reader.expression, operands(cursor)))


def read_sequence(reader: TreeReader, cursors: list[Cursor]) -> tuple[Statement, ...]:
    """A `goto` may leave any statement for a label further on in a block around it."""
    last = max((position for position, cursor in enumerate(cursors) if kind(cursor) == Kind.LABEL), default=None)
    if last is None:
        return statements.read_sequence(reader, cursors)
    label = cursors[last].spelling
    reader.labels.append(label)
    before = tree.Block(None, read_sequence(reader, cursors[:last]))
    reader.labels.pop()
    return (tree.Skippable(None, label, before), *statements.read_sequence(reader, cursors[last:]))


def read_goto(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Statement:
    label = str(next(cursor.get_children()).spelling)
    if label not in reader.labels:
        reader.refuse("a `goto` that jumps back, or into another statement")
    return tree.Goto(at, label)
