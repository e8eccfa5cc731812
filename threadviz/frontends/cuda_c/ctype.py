"""C's types, without qualifiers or typedefs."""

from collections.abc import Iterator
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Number:
    """An arithmetic or enumeration type. `kind` is NumPy's letter: `b`, `i`, `u` or `f`."""

    kind: str
    size: int
    is_bfloat: bool = False

    @property
    def name(self) -> str:
        """The name that NumPy has for this type. It knows a `bfloat16` only as two bytes."""
        if self.is_bfloat:
            return "V2"
        return "bool_" if self.kind == "b" else {"i": "int", "u": "uint", "f": "float"}[self.kind] + str(8 * self.size)


@dataclass(frozen=True)
class Pointer:
    to: "CType"
    size = 8


@dataclass(frozen=True)
class ArrayOf:
    """An array. Its `count` is None where its declaration gives no length."""

    item: "CType"
    count: int | None

    @property
    def size(self) -> int:
        return self.item.size * (self.count or 0)


@dataclass(frozen=True)
class RecordField:
    name: str
    offset: int
    type: "CType"


@dataclass(eq=False)
class Record:
    """A struct or a union. Its fields are filled in after it is made, since they may point back to it."""

    name: str
    size: int
    alignment: int
    union: bool = False
    fields: list[RecordField] = field(default_factory=list, repr=False)

    @property
    def is_lambda(self) -> bool:
        """Whether this is the type of a lambda, which clang names by its place."""
        return self.name.startswith("(lambda")


@dataclass(frozen=True)
class Void:
    size = 1  # what arithmetic on a `void *` steps by


CType = Number | Pointer | ArrayOf | Record | Void

VOID = Void()
BOOL, CHAR = Number("b", 1), Number("i", 1)
INT, UINT, LONG, ULONG = Number("i", 4), Number("u", 4), Number("i", 8), Number("u", 8)
FLOAT, DOUBLE = Number("f", 4), Number("f", 8)
HALF, BFLOAT16 = Number("f", 2), Number("f", 2, is_bfloat=True)
HALVES = (HALF, BFLOAT16)
FUNCTION_POINTER = ULONG
"""In device code, a pointer to a function is the number that lowering has given that function."""


def promoted(number: Number) -> Number:
    """The type that C computes with for a number of this type."""
    return INT if number.size < INT.size and number.kind != "f" else number


def common_type(left: Number, right: Number) -> Number:
    """The type that C's usual arithmetic conversions give two operands."""
    return max(promoted(left), promoted(right), key=lambda each: (each.kind == "f", each.size, each.kind == "u"))


def leaves(ctype: CType, offset: int = 0) -> Iterator[tuple[int, Number | Pointer]]:
    """The scalars that a value is made of, with their byte offsets. A union is its largest member."""
    match ctype:
        case Number() | Pointer():
            yield offset, ctype
        case ArrayOf(item, count):
            for position in range(count or 0):
                yield from leaves(item, offset + position * item.size)
        case Record(fields=fields, union=union):
            for member in [max(fields, key=lambda each: each.type.size)] if union and fields else fields:
                yield from leaves(member.type, offset + member.offset)


def numbers_in(ctype: CType) -> list[Number]:
    """The distinct scalar types in a value, narrowest first. In memory a pointer is a 64-bit integer."""
    match ctype:
        case Number():
            return [ctype]
        case Pointer():
            return [LONG]
        case ArrayOf(item):
            return numbers_in(item)
        case Record(fields=fields):
            found = dict.fromkeys(number for member in fields for number in numbers_in(member.type))
            return sorted(found, key=lambda number: number.size)
    return []


def needs_memory(ctype: CType) -> bool:
    """Whether a variable cannot be split into separate scalars, since they are subscripted, or overlap."""
    if isinstance(ctype, Record):
        return ctype.union or any(needs_memory(member.type) for member in ctype.fields)
    return isinstance(ctype, ArrayOf)


def holds_pointers(ctype: CType) -> bool:
    """Whether a value of this type is a pointer, or has one among its members or elements."""
    if isinstance(ctype, Record):
        return any(holds_pointers(member.type) for member in ctype.fields)
    return holds_pointers(ctype.item) if isinstance(ctype, ArrayOf) else isinstance(ctype, Pointer)


def element_types(pointer: Pointer) -> list[Number]:
    """The types that the array behind a pointer may have: a struct's narrowest. Any will do for a `void *`."""
    numbers = numbers_in(pointer.to)
    narrowest = [number for number in numbers if number.size == numbers[0].size]
    return [CHAR, Number("u", 1)] if narrowest == [CHAR] else narrowest  # a plain `char` stands for any byte
