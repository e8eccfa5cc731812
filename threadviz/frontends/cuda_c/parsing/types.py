"""Clang's types as ours."""

from enum import Enum, auto
from typing import NoReturn

from threadviz.frontends.cuda_c.ctype import CHAR, DOUBLE, VOID, ArrayOf, CType, Field, Number, Pointer, Record
from threadviz.frontends.cuda_c.parsing import libclang
from threadviz.frontends.cuda_c.parsing.libclang import Cursor, Kind, Locator, Type, identity, kind
from threadviz.frontends.cuda_c.tree import Extent, Reference
from threadviz.model.errors import UnsupportedError

# Clang's type kinds, by number.
_NUMBERS = {3: "b", **dict.fromkeys(range(4, 12), "u"), **dict.fromkeys(range(13, 20), "i"), 21: "f", 22: "f", 23: "f"}
_VOID, _NULLPTR, _POINTER, _RECORD, _ENUM, _ARRAY, _OPEN_ARRAY = 2, 24, 101, 105, 106, 112, 114
_REFERENCES, _FUNCTIONS, _HALVES = (103, 104), (110, 111), (31, 32, 39)
_LONG_DOUBLE = 23


class Form(Enum):
    NUMBER = auto()
    POINTER = auto()
    ARRAY = auto()
    RECORD = auto()
    OTHER = auto()


_FORMS = {
    **dict.fromkeys((*_NUMBERS, _ENUM), Form.NUMBER),
    **dict.fromkeys((_POINTER, _NULLPTR), Form.POINTER),
    **dict.fromkeys((_ARRAY, _OPEN_ARRAY), Form.ARRAY),
    _RECORD: Form.RECORD,
}


def form_of(declared: Type) -> Form:
    """What sort of type this is, or refers to. Unlike reading the type, asking this refuses nothing."""
    canonical = declared.get_canonical()
    if canonical._kind_id in _REFERENCES:
        return form_of(canonical.get_pointee())
    return _FORMS.get(canonical._kind_id, Form.OTHER)


def reference_of(declared: Type) -> Reference:
    canonical = declared.get_canonical()
    if canonical._kind_id not in _REFERENCES:
        return ""
    return "const" if canonical.get_pointee().is_const_qualified() else "mutable"


def decayed(ctype: CType) -> CType:
    """libclang shows a parameter `int a[]`, and whatever takes its type, as an array, though it is a pointer."""
    return Pointer(ctype.item) if isinstance(ctype, ArrayOf) else ctype


def members(declaration: Cursor) -> list[Cursor]:
    """What a struct declares. libclang lists nothing for a template's instance, so ask the template."""
    found = list(declaration.get_children())
    template = None if found else libclang.template_of(declaration)
    return list(template.get_children()) if template else found


class TypeReader:
    def __init__(self, locator: Locator, text: bytes) -> None:
        self.text = text
        self.line: int | None = None
        self._locator = locator
        self._records: dict[int, Record] = {}
        self.declarations: dict[Record, Cursor] = {}

    def locate(self, cursor: Cursor) -> Extent | None:
        """Where the cursor stands, which is also where the next refusal points."""
        at = self._locator.extent(cursor)
        self.line = at.line if at else self.line
        return at

    def refuse(self, what: str) -> NoReturn:
        raise UnsupportedError(what, line=self.line)

    def ctype(self, declared: Type) -> CType:
        """For a reference, the type that it refers to."""
        canonical = declared.get_canonical()
        code = canonical._kind_id
        if code == _LONG_DOUBLE:
            return DOUBLE
        if code in _NUMBERS:
            return Number(_NUMBERS[code], canonical.get_size())
        if code in (_VOID, _NULLPTR):
            return VOID if code == _VOID else Pointer(VOID)
        if code == _POINTER:
            return Pointer(self.stored_type(canonical.get_pointee()))
        if code in _REFERENCES:
            return self.ctype(canonical.get_pointee())
        if code in (_ARRAY, _OPEN_ARRAY):
            count = canonical.get_array_size() if code == _ARRAY else None
            return ArrayOf(self.stored_type(canonical.get_array_element_type()), count)
        if code == _ENUM:
            return self.ctype(canonical.get_declaration().enum_type)
        if code == _RECORD:
            return self._record(canonical)
        if code in _FUNCTIONS:
            self.refuse("a pointer to a function")
        return self.refuse(f"{'half precision' if code in _HALVES else 'an unusual type'} (`{declared.spelling}`)")

    def stored_type(self, declared: Type) -> CType:
        """A type whose layout in memory matters. The host's `long double` is wider than the `double` that we use."""
        canonical = declared.get_canonical()
        if canonical._kind_id == _LONG_DOUBLE and canonical.get_size() != DOUBLE.size:
            self.refuse("a `long double` in an array or a struct, or behind a pointer (a `double` would do)")
        return self.ctype(declared)

    def _record(self, canonical: Type) -> Record:
        declaration = canonical.get_declaration()
        if known := self._records.get(identity(declaration)):
            return known
        size, alignment = max(canonical.get_size(), 1), max(canonical.get_align(), 1)
        record = Record(canonical.spelling.removeprefix("const "), size, alignment, kind(declaration) == Kind.UNION)
        self._records[identity(declaration)] = record
        self.declarations[record] = declaration
        if record.is_lambda:  # in place of its captures, it holds a byte that lowering knows them by
            record.fields.append(Field("closure", 0, CHAR))
            return record
        for member in members(declaration):
            if kind(member) == Kind.BASE and self._has_data(member.type.get_declaration()):
                self.refuse(f"inheritance of data members (in `{record.name}`)")
            if kind(member) in libclang.METHODS and member.is_virtual_method():
                self.refuse(f"the virtual function `{member.spelling}`")
            if kind(member) == Kind.DESTRUCTOR and self._would_run(member):
                self.refuse(f"the destructor of `{record.name}`")
        for member in canonical.get_fields():
            if member.is_bitfield() or reference_of(member.type):
                self.refuse(f"the {'bit-field' if member.is_bitfield() else 'reference member'} `{member.spelling}`")
            offset = member.get_field_offsetof() // 8
            record.fields.append(Field(member.spelling, offset, self.stored_type(member.type)))
        return record

    def _has_data(self, declaration: Cursor) -> bool:
        return any(
            kind(member) == Kind.FIELD or (kind(member) == Kind.BASE and self._has_data(member.type.get_declaration()))
            for member in members(declaration)
        )

    @staticmethod
    def _would_run(destructor: Cursor) -> bool:
        bodies = (child for child in (destructor.get_definition() or destructor).get_children())
        busy = any(kind(body) == Kind.BLOCK and list(body.get_children()) for body in bodies)
        return busy and Kind.DEVICE_ATTRIBUTE in libclang.child_kinds(destructor)
