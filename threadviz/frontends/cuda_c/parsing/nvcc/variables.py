"""Variables that nvcc objects to.

Clang quietly copies a `const` host variable to the device. nvcc only puts its value into the code, where it can work
that out, and otherwise calls the variable "undefined in device code".
"""

import re

from threadviz.frontends.cuda_c.objections import Objection, Reason
from threadviz.frontends.cuda_c.parsing import libclang
from threadviz.frontends.cuda_c.parsing.libclang import FUNCTIONS, Cursor, Kind, kind
from threadviz.frontends.cuda_c.parsing.nvcc.calls import means_std
from threadviz.frontends.cuda_c.parsing.nvcc.context import Occurrence, SourceText, is_constant, is_constexpr
from threadviz.frontends.cuda_c.parsing.types import Form, form_of, reference_of

_ON_DEVICE = {Kind.CONSTANT_ATTRIBUTE, Kind.DEVICE_ATTRIBUTE, Kind.SHARED_ATTRIBUTE}
_LONGEST_DECLARATION = 70  # letters to quote


def check_declaration(node: Occurrence, text: SourceText) -> Objection | None:
    """What nvcc has against a variable's declaration, if anything."""
    variable, line = node.cursor, text.line(node.cursor)
    if line and node.side != "host" and form_of(variable.type) == Form.ARRAY and variable.type.get_size() == 0:
        return None if _is_extern(variable) else Objection(Reason.EMPTY_ARRAY, line, variable.spelling)
    return None


def check_use(name: Occurrence, text: SourceText) -> Objection | None:
    """What nvcc has against naming a variable here, if anything."""
    variable, line = name.cursor.referenced, text.line(name.cursor)
    if line is None or name.folded or not libclang.has_static_storage(variable):
        return None
    if text.line(variable) is None:
        on_host = name.side == "host" and variable.spelling == "warpSize"
        return Objection(Reason.WARP_SIZE_ON_HOST, line) if on_host else None
    variable = variable.get_definition() or variable
    if name.side == "host" or kind(variable.semantic_parent) in FUNCTIONS:
        return None
    if libclang.child_kinds(variable) & _ON_DEVICE or _is_replaced_by_value(name, variable):
        return None
    if form_of(variable.type) == Form.NUMBER:
        return Objection(
            Reason.HOST_ADDRESS if is_constant(variable) else Reason.HOST_COMPUTED, line, variable.spelling
        )
    if _is_member(variable):
        return Objection(Reason.HOST_MEMBER, line, variable.spelling)
    return Objection(Reason.HOST_TABLE, line, variable.spelling, _in_constant_memory(variable, text))


def _is_extern(variable: Cursor) -> bool:
    return libclang.printed(variable).startswith("extern ")


def _is_member(variable: Cursor) -> bool:
    return kind(variable.semantic_parent) in (*libclang.RECORDS, Kind.CLASS_TEMPLATE)


def _is_replaced_by_value(name: Occurrence, variable: Cursor) -> bool:
    """Whether nvcc puts a host variable's value into the code, and so does not need the variable."""
    if form_of(variable.type) == Form.POINTER:
        return is_constexpr(variable)
    selected = _selected(name)
    match form_of(selected.cursor.type):
        case Form.NUMBER:
            # An element that is picked by a constant is a value only in a declaration, or of a static member.
            if kind(selected.cursor) == Kind.SUBSCRIPT and not (name.in_declaration or _is_member(variable)):
                return False
            return is_constant(selected.cursor) and not _needs_address(selected)
        case Form.RECORD:
            return _has_constant_subscripts(name, selected) and _is_copied(selected, variable)
        case Form.POINTER if kind(selected.cursor) in (Kind.MEMBER, Kind.SUBSCRIPT):
            return _has_constant_subscripts(name, selected)
    return False


def _selected(name: Occurrence) -> Occurrence:
    """The member or element of a variable that the code around its name picks out, or else the name."""
    node = name
    while node.parent and _picks_from(node.parent.cursor, node.cursor):
        node = node.parent
    return node


def _picks_from(outer: Cursor, inner: Cursor) -> bool:
    """Whether `outer` is a step on the way from `inner` to one of its members or elements."""
    form = form_of(inner.type)
    match kind(outer):
        case Kind.PARENTHESES:
            return True
        case Kind.MEMBER:
            return outer.referenced is None or kind(outer.referenced) == Kind.FIELD
        case Kind.IMPLICIT:
            return form == Form.ARRAY
        case Kind.SUBSCRIPT:
            return form == Form.POINTER
        case Kind.UNARY if form == Form.RECORD:
            return libclang.operator(outer) == "&"
        case Kind.UNARY | Kind.BINARY:
            return form == Form.POINTER and libclang.operator(outer) in ("*", "+", "-")
    return False


def _has_constant_subscripts(name: Occurrence, selected: Occurrence) -> bool:
    node = name
    while node is not selected and node.parent:
        node = node.parent
        if kind(node.cursor) in (Kind.SUBSCRIPT, Kind.BINARY):
            numbers = (each for each in libclang.operands(node.cursor) if form_of(each.type) == Form.NUMBER)
            if not all(map(is_constant, numbers)):
                return False
    return True


def _needs_address(number: Occurrence) -> bool:
    """Whether a number is bound to a reference. Where it is loaded instead, clang has an implicit step above it."""
    user = number.parent
    while user and kind(user.cursor) in (Kind.PARENTHESES, Kind.CONDITIONAL):
        user = user.parent
    if user is None:
        return False
    match kind(user.cursor):
        case Kind.CALL | Kind.RETURN:
            return True
        case Kind.UNARY:
            return libclang.operator(user.cursor) == "&"
        case Kind.VARIABLE:
            return bool(reference_of(user.cursor.type))
        case Kind.IMPLICIT if user.parent and kind(call := user.parent.cursor) == Kind.CALL:
            # The real `std::min` takes references, where ours takes values.
            return call.spelling in ("min", "max", "clamp") and means_std(call)
    return False


def _is_copied(record: Occurrence, variable: Cursor) -> bool:
    """Whether a struct only gives its value to another, by the compiler's own copy."""
    user = record.parent.cursor if record.parent else None
    if user is None or kind(user) == Kind.BRACES:
        return True
    if kind(user) != Kind.CALL or user.referenced is None or not user.referenced.is_default_method():
        return False
    return kind(user.referenced) == Kind.CONSTRUCTOR or is_constexpr(variable)


def _in_constant_memory(variable: Cursor, text: SourceText) -> str:
    """The variable's declaration as it should be, without its values."""
    head = re.split(r"\s*[={]", text.of(variable), maxsplit=1)[0]
    if variable.spelling not in re.findall(r"\w+", head) or len(head) > _LONGEST_DECLARATION:
        head = f"{variable.type.spelling.partition('[')[0]} {variable.spelling}"
        head += "".join(re.findall(r"\[\d*\]", variable.type.spelling))
    return f"__constant__ {head} = ...;"
