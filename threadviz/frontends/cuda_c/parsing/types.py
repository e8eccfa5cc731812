"""Clang's types as ours."""

from enum import Enum, auto

from threadviz.frontends.cuda_c.ctype import (
    BFLOAT16,
    CHAR,
    DOUBLE,
    FUNCTION_POINTER,
    HALF,
    VOID,
    ArrayOf,
    CType,
    Number,
    Pointer,
    Record,
    RecordField,
)
from threadviz.frontends.cuda_c.parsing import libclang
from threadviz.frontends.cuda_c.parsing.bookmark import Bookmark
from threadviz.frontends.cuda_c.parsing.libclang import Cursor, Kind, Type, TypeKind, identity, kind, type_kind
from threadviz.frontends.cuda_c.tree import Reference

_NUMBER_KINDS: dict[int, str] = {
    TypeKind.BOOL: "b",
    **dict.fromkeys(range(TypeKind.FIRST_UNSIGNED, TypeKind.UNSIGNED_LONG_LONG + 1), "u"),
    **dict.fromkeys(range(TypeKind.FIRST_SIGNED, TypeKind.LONG_LONG + 1), "i"),
    **dict.fromkeys((TypeKind.FLOAT, TypeKind.DOUBLE, TypeKind.LONG_DOUBLE), "f"),
}
_REFERENCES = (TypeKind.LVALUE_REFERENCE, TypeKind.RVALUE_REFERENCE)
_HALF_MEMBERS = {"__tv_float16": HALF, "__tv_bfloat16": BFLOAT16}


class Form(Enum):
    """The broad sorts of type that nvcc's rules tell apart."""

    NUMBER = auto()
    POINTER = auto()
    ARRAY = auto()
    RECORD = auto()
    OTHER = auto()


_FORMS: dict[int, Form] = {
    **dict.fromkeys((*_NUMBER_KINDS, TypeKind.ENUM), Form.NUMBER),
    **dict.fromkeys((TypeKind.POINTER, TypeKind.NULLPTR), Form.POINTER),
    **dict.fromkeys((TypeKind.ARRAY, TypeKind.OPEN_ARRAY), Form.ARRAY),
    TypeKind.RECORD: Form.RECORD,
}


def form_of(declared: Type) -> Form:
    """What sort of type this is, or refers to. Unlike reading the type, asking this refuses nothing."""
    if type_kind(declared) in _REFERENCES:
        return form_of(declared.get_canonical().get_pointee())
    return _FORMS.get(type_kind(declared), Form.OTHER)


def reference_of(declared: Type) -> Reference:
    """Whether a type is a reference, and if so whether one can store through it."""
    if type_kind(declared) not in _REFERENCES:
        return ""
    return "const" if declared.get_canonical().get_pointee().is_const_qualified() else "mutable"


def has_variable_length(cursor: Cursor) -> bool:
    """Whether the cursor is an array whose length is worked out as the program runs."""
    return type_kind(cursor.type) == TypeKind.VARIABLE_ARRAY


def decayed(ctype: CType) -> CType:
    """libclang shows a parameter `int a[]`, and whatever takes its type, as an array, though it is a pointer."""
    return Pointer(ctype.item) if isinstance(ctype, ArrayOf) else ctype


def statements_of(function: Cursor) -> list[Cursor]:
    """The statements of a function's body, wherever that is defined."""
    bodies = (each for each in (function.get_definition() or function).get_children() if kind(each) == Kind.BLOCK)
    return [statement for body in bodies for statement in body.get_children()]


def _members(declaration: Cursor) -> list[Cursor]:
    """What a struct declares. libclang lists nothing for a template's instance, so ask the template."""
    found = list(declaration.get_children())
    template = None if found else libclang.template_of(declaration)
    return list(template.get_children()) if template else found


def _half_in(record: Type) -> Number | None:
    """The number that a struct of halves.h stands for, which the name of its one member tells."""
    if record.get_size() != HALF.size:
        return None
    return next((_HALF_MEMBERS.get(member.spelling) for member in record.get_fields()), None)


def _has_data(declaration: Cursor) -> bool:
    return any(
        kind(member) == Kind.FIELD or (kind(member) == Kind.BASE and _has_data(member.type.get_declaration()))
        for member in _members(declaration)
    )


class TypeReader:
    """Reads the types of device code, and each struct only once."""

    function_pointer: CType = FUNCTION_POINTER

    def __init__(self, bookmark: Bookmark) -> None:
        self._bookmark = bookmark
        self._records: dict[int, Record] = {}
        self._declarations: dict[Record, Cursor] = {}

    def read(self, declared: Type) -> CType:
        """The type; or for a reference, the type that it refers to."""
        canonical = declared.get_canonical()
        match type_kind(declared):
            case TypeKind.LONG_DOUBLE:
                return DOUBLE
            case number if number in _NUMBER_KINDS:
                return Number(_NUMBER_KINDS[number], canonical.get_size())
            case TypeKind.VOID:
                return VOID
            case TypeKind.NULLPTR:
                return Pointer(VOID)
            case TypeKind.ENUM:
                return self.read(canonical.get_declaration().enum_type)
        return self._derived(declared)

    def _derived(self, declared: Type) -> CType:
        """A type that is made of others."""
        canonical = declared.get_canonical()
        match type_kind(declared):
            case TypeKind.POINTER if type_kind(canonical.get_pointee()) == TypeKind.FUNCTION:
                return self.function_pointer
            case TypeKind.POINTER:
                return Pointer(self.read_stored(canonical.get_pointee()))
            case TypeKind.LVALUE_REFERENCE | TypeKind.RVALUE_REFERENCE:
                return self.read(canonical.get_pointee())
            case TypeKind.ARRAY:
                return ArrayOf(self.read_stored(canonical.get_array_element_type()), canonical.get_array_size())
            case TypeKind.OPEN_ARRAY:
                return ArrayOf(self.read_stored(canonical.get_array_element_type()), None)
            case TypeKind.RECORD:
                return _half_in(canonical) or self._record(canonical)
            case TypeKind.FUNCTION:
                return self.function_pointer
        return self._bookmark.refuse(f"an unusual type (`{declared.spelling}`)")

    def read_stored(self, declared: Type) -> CType:
        """A type whose layout in memory matters. The host's `long double` is wider than the `double` that we use."""
        if type_kind(declared) == TypeKind.LONG_DOUBLE and declared.get_canonical().get_size() != DOUBLE.size:
            self._bookmark.refuse("a `long double` in an array or a struct, or behind a pointer (a `double` would do)")
        return self.read(declared)

    def of_variable(self, variable: Cursor) -> CType:
        return self.read(variable.type)

    def constructors(self, record: Record) -> list[Cursor]:
        """The constructors that a struct's author wrote."""
        members = _members(self._declarations[record])
        return [each for each in members if kind(each) == Kind.CONSTRUCTOR and not each.is_default_method()]

    def field_cursors(self, record: Record) -> list[Cursor]:
        return list(self._declarations[record].type.get_fields())

    def starts_as_zeros(self, record: Record) -> bool:
        """Whether a struct of our own headers is known to be all zeros once its default constructor has run."""
        return False

    def does_work(self, destructor: Cursor) -> bool:
        """Whether it would matter that a destructor is not run, as none is."""
        return bool(statements_of(destructor)) and Kind.DEVICE_ATTRIBUTE in libclang.child_kinds(destructor)

    def _record(self, canonical: Type) -> Record:
        declaration = canonical.get_declaration()
        if known := self._records.get(identity(declaration)):
            return known
        size, alignment = max(canonical.get_size(), 1), max(canonical.get_align(), 1)
        record = Record(canonical.spelling.removeprefix("const "), size, alignment, kind(declaration) == Kind.UNION)
        self._records[identity(declaration)] = record
        self._declarations[record] = declaration
        if record.is_lambda:  # in place of its captures, it holds a byte that lowering knows them by
            record.fields.append(RecordField("closure", 0, CHAR))
            return record
        for member in _members(declaration):
            self._check_member(member, record)
        record.fields += map(self._field, canonical.get_fields())
        return record

    def _check_member(self, member: Cursor, record: Record) -> None:
        if kind(member) == Kind.BASE and _has_data(member.type.get_declaration()):
            self._bookmark.refuse(f"inheritance of data members (in `{record.name}`)")
        if kind(member) in libclang.METHODS and member.is_virtual_method():
            self._bookmark.refuse(f"the virtual function `{member.spelling}`")
        if kind(member) == Kind.DESTRUCTOR and self.does_work(member):
            self._bookmark.refuse(f"the destructor of `{record.name}`")

    def _field(self, member: Cursor) -> RecordField:
        if member.is_bitfield():
            self._bookmark.refuse(f"the bit-field `{member.spelling}`")
        if reference_of(member.type):
            self._bookmark.refuse(f"the reference member `{member.spelling}`")
        return RecordField(member.spelling, member.get_field_offsetof() // 8, self.read_stored(member.type))
