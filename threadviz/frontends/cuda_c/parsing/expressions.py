"""Clang's expressions as ours."""

import ast
import re
from dataclasses import replace

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import FUNCTION_POINTER, HALVES, VOID, ArrayOf, CType, Number, Pointer, Record
from threadviz.frontends.cuda_c.parsing import initializers, libclang, spellings
from threadviz.frontends.cuda_c.parsing.initializers import converted, initial
from threadviz.frontends.cuda_c.parsing.libclang import CASTS, Cursor, Kind, identity, kind, operands
from threadviz.frontends.cuda_c.parsing.reader import TreeReader
from threadviz.frontends.cuda_c.parsing.types import Form, decayed, form_of, statements_of
from threadviz.frontends.cuda_c.tree import Expression, Extent

_OBJECT_NAMES = (tree.Name, tree.Member, tree.Index, tree.Dereference, tree.Self)
_INCREMENTS = ("x++", "x--", "++x", "--x")


def _or_folded(reader: TreeReader, cursor: Cursor, node: Expression, *inputs: Expression) -> Expression:
    """`node`, or its value where all its inputs are constants, which have no side effects to lose."""
    if all(isinstance(each, tree.Constant) for each in inputs):
        return reader.folded(cursor, node.at) or node
    return node


def _dereferenced(node: Expression) -> Expression:
    """What `->` applies to; a struct is left as it is, for `.`."""
    if isinstance(node, tree.AddressOf) and not isinstance(node.operand.type, ArrayOf):
        return node.operand
    return tree.Dereference(node.type.to, node.at, node) if isinstance(node.type, Pointer) else node


def read_implicit(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Expression:
    """A step that libclang does not name, which is mostly a conversion."""
    ctype, inner = reader.types.read(cursor.type), operands(cursor)
    if len(inner) != 1:  # such as `int()`, or a template's argument
        return reader.constant(cursor, at)
    node = reader.expression(inner[0])
    return _or_folded(reader, cursor, converted(node, ctype), node)


def read_cast(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Expression:
    ctype, inner = reader.types.read(cursor.type), operands(cursor)[-1]
    if kind(inner) == Kind.BRACES:
        return initial(reader, inner, ctype)
    node = reader.expression(inner)
    while kind(inner) == Kind.PARENTHESES:
        inner = operands(inner)[0]
    # A cast to a value has the loading of its operand as an implicit step. One to a reference has not.
    is_loaded = kind(inner) in (Kind.IMPLICIT, *CASTS)
    names_object = isinstance(node, _OBJECT_NAMES) or (isinstance(node, tree.Call) and node.function.reference)
    if names_object and not is_loaded and ctype not in (node.type, VOID):
        return tree.Dereference(ctype, at, tree.AddressOf(Pointer(ctype), at, node))
    return _or_folded(reader, cursor, converted(node, ctype), node)


def read_parentheses(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Expression:
    """A macro's parentheses stand where its name does, and that is the text to show for a constant."""
    node = reader.expression(operands(cursor)[0])
    return replace(node, at=at) if isinstance(node, tree.Constant) else node


def read_braces(reader: TreeReader, cursor: Cursor, _at: Extent | None) -> Expression:
    return initial(reader, cursor, reader.types.read(cursor.type))


def read_nullptr(_reader: TreeReader, _cursor: Cursor, at: Extent | None) -> Expression:
    return tree.Constant(Pointer(VOID), at, 0)


def read_string(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Expression:
    ctype = reader.types.read(cursor.type)
    if not (isinstance(ctype, ArrayOf) and isinstance(ctype.item, Number) and ctype.item.size == 1):
        reader.refuse("a wide string")
    # Clang spells the bytes with escapes that Python shares.
    return tree.StringLiteral(ctype, at, ast.literal_eval("b" + cursor.spelling.removeprefix("u8")))


def read_this(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Expression:
    pointer = reader.types.read(cursor.type)
    assert isinstance(pointer, Pointer)
    return tree.AddressOf(pointer, at, tree.Self(pointer.to, at))


def read_name(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Expression:
    if constant := reader.folded(cursor, at):
        return constant
    declaration = cursor.referenced
    if declaration is not None and _is_plain_function(declaration):
        return tree.FunctionName(FUNCTION_POINTER, at, reader.function(declaration))
    if declaration is None or kind(declaration) not in (Kind.VARIABLE, Kind.PARAMETER):
        reader.types.read(cursor.type)  # the refusal of its type, if there is one, says more
        reader.refuse(f"this use of `{cursor.spelling}`")
    variable = reader.variable(declaration)
    return tree.Name(variable.type, at, variable)


def _is_plain_function(declaration: Cursor) -> bool:
    return kind(declaration) == Kind.FUNCTION or (kind(declaration) == Kind.METHOD and declaration.is_static_method())


def _owner(reader: TreeReader, member: Cursor, at: Extent | None) -> Expression:
    """The object whose field or method `member` names. With an unwritten `this`, a template's numbers come first."""
    if (inner := operands(member)) and form_of(inner[0].type) is not Form.NUMBER:
        return _dereferenced(reader.expression(inner[0]))
    return tree.Self(VOID, at)


def read_member(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Expression:
    field = cursor.referenced
    if field is None:  # an anonymous struct or union, whose members count from the struct around it
        return _owner(reader, cursor, at)
    if kind(field) != Kind.FIELD:
        return read_name(reader, cursor, at)
    record = field.semantic_parent
    while libclang.is_anonymous_member(record):
        record = record.semantic_parent
    if kind(record) not in libclang.RECORDS:
        reader.refuse("an anonymous union outside a struct")
    base = _owner(reader, cursor, at)
    return tree.Member(reader.types.read(field.type), at, base, record.type.get_offset(field.spelling) // 8)


def _is_volatile(cursor: Cursor) -> bool:
    return bool(cursor.type.get_canonical().is_volatile_qualified())


def read_subscript(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Expression:
    pointer, subscript = map(reader.expression, operands(cursor))
    if isinstance(subscript.type, Pointer):
        pointer, subscript = subscript, pointer
    if not isinstance(pointer.type, Pointer):
        reader.refuse("this kind of subscript")
    return tree.Index(pointer.type.to, at, pointer, subscript, _is_volatile(cursor))


def read_unary(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Expression:
    op, operand = libclang.operator(cursor), operands(cursor)[0]
    node = reader.expression(operand)
    if op in _INCREMENTS:
        return tree.Increment(node.type, at, "+" if "+" in op else "-", node, postfix=op.startswith("x"))
    if op == "*":
        target = replace(_dereferenced(node), at=at)
        return replace(target, is_volatile=_is_volatile(cursor)) if isinstance(target, tree.Dereference) else target
    if op == "&" and isinstance(node, tree.FunctionName):
        return node
    if op == "&":
        reader.types.read_stored(operand.type)  # refuses a type that cannot lie in memory
        return tree.AddressOf(Pointer(node.type), at, node)
    if op not in ("+", "-", "~", "!"):
        reader.refuse(f"`{op}`")
    return _or_folded(reader, cursor, tree.Unary(node.type, at, op, node), node)


def read_binary(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Expression:
    op = libclang.operator(cursor)
    left, right = map(reader.expression, operands(cursor))
    if op == "=" or kind(cursor) == Kind.COMPOUND_ASSIGN:
        return tree.Assign(left.type, at, op.removesuffix("="), left, right)
    if op in (".*", "->*", "<=>"):
        reader.refuse(f"`{op}`")
    ctype = right.type if op == "," else decayed(reader.types.read(cursor.type))
    return _or_folded(reader, cursor, tree.Binary(ctype, at, op, left, right), left, right)


def read_conditional(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Expression:
    condition, yes, no = operands(cursor)
    test = reader.expression(condition)
    if isinstance(test, tree.Constant):
        return reader.expression(yes if test.value else no)
    first = reader.expression(yes)
    return tree.Conditional(first.type, at, test, first, reader.expression(no))


def read_call(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Expression:
    callee, given = cursor.referenced or _template_argument(cursor), list(cursor.get_arguments())
    if callee is None and len(given) == 1 and len(operands(cursor)) == 1:  # an elided copy
        return reader.expression(given[0])
    if callee is None or kind(callee) not in libclang.FUNCTIONS:
        return _indirect_call(reader, cursor, at)
    if kind(callee) == Kind.CONSTRUCTOR:
        return replace(_construction(reader, callee, reader.types.read(cursor.type), given), at=at)
    if callee.spelling.startswith("__builtin_") and (constant := reader.folded(cursor, at)):
        return constant
    this = None
    if kind(callee) in libclang.METHODS and not callee.is_static_method():
        is_operator = len(given) > len(list(callee.get_arguments()))  # its object is its first argument
        this = reader.expression(given.pop(0)) if is_operator else _owner(reader, operands(cursor)[0], at)
        if callee.is_default_method():  # the compiler's own `operator=`
            return tree.Assign(this.type, at, "", this, reader.expression(given[0]))
    function = reader.function(callee)
    arguments = initializers.arguments(reader, callee, function.parameters, given)
    given_operands = [*filter(None, [this]), *arguments]
    if not function.body and (spelt := spellings.as_operator(function.name, function.result, at, given_operands)):
        return spelt
    call = tree.Call(function.result, at, function, arguments, this)
    if isinstance(call.type, Number) and (declared := reader.types.read(cursor.type)) != call.type:
        return converted(call, declared)  # another unit defines the function with another type of integer
    return call if this else _or_folded(reader, cursor, call, *arguments)  # only a `constexpr` function folds


def _indirect_call(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Expression:
    pointer, *arguments = map(reader.expression, operands(cursor))
    if pointer.type != FUNCTION_POINTER:
        reader.refuse("a call through a pointer to a function")
    return tree.IndirectCall(reader.types.read(cursor.type), at, pointer, tuple(arguments))


def _template_argument(call: Cursor) -> Cursor | None:
    """The function that a call names, where that is an argument of the template around it."""
    named = next(iter(operands(call)), call)
    while kind(named) in (Kind.IMPLICIT, Kind.UNARY, Kind.NAME) and operands(named) and named.referenced is None:
        named = operands(named)[0]
    return named.referenced if named.referenced and kind(named.referenced) == Kind.FUNCTION else None


def _construction(reader: TreeReader, constructor: Cursor, ctype: CType, given: list[Cursor]) -> Expression:
    if isinstance(ctype, ArrayOf):
        return tree.Aggregate(ctype, None, tuple(initializers.defaults(reader, ctype)))
    if ctype in HALVES and not statements_of(constructor):
        return tree.Convert(ctype, None, reader.expression(given[0])) if given else tree.Aggregate(ctype, None, ())
    if not constructor.is_default_method():
        return initializers.construct(reader, constructor, ctype, given)
    assert isinstance(ctype, Record)
    if given:  # the compiler's own copy, which is a value where its operand is a place
        return tree.Convert(ctype, None, reader.expression(given[0]))
    return tree.Aggregate(ctype, None, tuple(initializers.field_defaults(reader, ctype, 0, set())))


def read_lambda(reader: TreeReader, cursor: Cursor, at: Extent | None) -> Expression:
    """libclang does not say how a variable is captured, so that is read from the text."""
    found = at and re.match(rb"\[([^\]]*)\]", reader.text[at.start : at.end])
    captures = [each.strip() for each in found[1].decode().split(",")] if found else None
    if captures is None or not all(re.fullmatch(r"=|&?\s*\w*", capture) for capture in captures):
        reader.refuse("this lambda's list of captures")
    by_reference = {capture[1:].strip() for capture in captures if capture.startswith("&")}
    copied = tuple(
        variable
        for variable in _outer_variables(reader, cursor)
        if variable.storage == "automatic"
        and (variable.name in captures or ("=" in captures and variable.name not in by_reference))
    )
    return tree.Lambda(reader.types.read(cursor.type), at, copied)


def _outer_variables(reader: TreeReader, closure: Cursor) -> list[tree.Variable]:
    """The variables that a lambda's body names, and that were declared before it."""
    *_, body = closure.get_children()
    own = {identity(each) for each in libclang.descendants(closure) if kind(each) in (Kind.VARIABLE, Kind.PARAMETER)}
    outer = reader.variables.keys() - own
    named = (each.referenced for each in libclang.descendants(body) if kind(each) == Kind.NAME)
    return list(dict.fromkeys(reader.variable(each) for each in named if each and identity(each) in outer))
