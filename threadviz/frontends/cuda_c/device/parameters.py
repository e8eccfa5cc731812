"""The values of a kernel's parameters, made from the arguments of a launch, which must fit their types."""

from typing import NamedTuple

from threadviz.frontends.cuda_c.ctype import (
    BFLOAT16,
    DOUBLE,
    LONG,
    ArrayOf,
    CType,
    Number,
    Pointer,
    Record,
    element_types,
    holds_pointers,
)
from threadviz.frontends.cuda_c.device.memory import DeviceMemory
from threadviz.frontends.cuda_c.lowering import values
from threadviz.frontends.cuda_c.lowering.pointers import advanced
from threadviz.frontends.cuda_c.lowering.state import CLowering
from threadviz.frontends.cuda_c.lowering.values import Address, Composite, CScalar, Value, dtype_of
from threadviz.model.errors import KernelError
from threadviz.model.halves import converting_call, dtype_name
from threadviz.model.kernel import NULL_POINTER, ArgumentType, ArrayType, ScalarType, Space, TupleType

_LONGEST_QUOTE = 200  # letters of the line under a message


class _ParameterMember(NamedTuple):
    suffix: str
    """What follows the parameter's name to name the member: `.x` or `[0]`."""
    offset: int
    type: CType


def parameter_value(lowering: CLowering, memory: DeviceMemory, name: str, ctype: CType, given: ArgumentType) -> Value:
    """Declare the scalars and the arrays of one argument, and give the value that they make."""
    if isinstance(ctype, Number):
        if not isinstance(given, ScalarType) or given.dtype.kind not in "biuf":
            raise _mismatch(lowering, name, "a real number", given)
        passed = DOUBLE if ctype == BFLOAT16 else ctype  # NumPy has no such scalar
        return values.convert(CScalar(lowering.builder.scalar(dtype_of(passed))), ctype)
    if isinstance(ctype, Pointer):
        return _pointer(lowering, memory, name, ctype, given)
    assert isinstance(ctype, ArrayOf | Record)
    lowering.storage.copied_leaves(ctype)  # refuses one that is too large
    if isinstance(ctype, Record) and ctype.union:
        lowering.refuse(f"a union as a kernel's parameter (`{name}`)")
    members = _members(ctype)
    if not isinstance(given, TupleType) or len(given.items) != len(members):
        raise _mismatch(lowering, name, f"a tuple ({', '.join(each.suffix.lstrip('.') for each in members)})", given)
    leaves: dict[int, CScalar | Address] = {}
    for member, item in zip(members, given.items, strict=True):
        value = parameter_value(lowering, memory, name + member.suffix, member.type, item)
        leaves |= values.leaves_of(value, member.offset)
    return Composite(leaves)


def _members(ctype: ArrayOf | Record) -> list[_ParameterMember]:
    if isinstance(ctype, ArrayOf):
        return [_ParameterMember(f"[{n}]", n * ctype.item.size, ctype.item) for n in range(ctype.count or 0)]
    return [_ParameterMember(f".{each.name}", each.offset, each.type) for each in ctype.fields]


def _pointer(lowering: CLowering, memory: DeviceMemory, name: str, pointer: Pointer, given: ArgumentType) -> Address:
    if holds_pointers(pointer.to):
        lowering.refuse(f"a parameter that points to pointers (`{name}`)")
    match given:
        case TupleType(items) if items == NULL_POINTER:
            return values.NULL
        # A pointer into the middle of an array, from which a kernel may also look back.
        case TupleType((ArrayType() as array, ScalarType(dtype))) if dtype.kind in "iu":
            start = _pointer(lowering, memory, name, pointer, array)
            return advanced(start, CScalar(lowering.builder.scalar(dtype_of(LONG))), array.dtype.itemsize)
    allowed = [dtype_of(number) for number in element_types(pointer)]
    wanted = f"an array of {' or '.join(map(dtype_name, allowed))}" if allowed else "an array"
    if not isinstance(given, ArrayType):
        raise _mismatch(lowering, name, wanted, given, "For one value, pass an array of length 1.")
    if allowed and given.dtype not in allowed:
        raise _mismatch(lowering, name, wanted, given, f"Convert it with `{converting_call(allowed[0])}`.")
    if given.layout != "C":
        advice = "Its elements do not lie row by row without gaps, as C expects: use `np.ascontiguousarray`."
        raise _mismatch(lowering, name, "a C-contiguous array", given, advice)
    struct_elements = pointer.to.size // given.dtype.itemsize if isinstance(pointer.to, Record) else 1
    return memory.new_array(name, Space.GLOBAL, given.dtype, struct_elements)


def _mismatch(lowering: CLowering, name: str, wanted: str, given: ArgumentType, advice: str = "") -> KernelError:
    span = lowering.builder.span
    message = f"`{name}` takes {wanted}, but it was given {_described(given)}. {advice}".rstrip()
    return KernelError(f"{message}\n{span.quote()[:_LONGEST_QUOTE]}", line=span.line)


def _described(given: ArgumentType) -> str:
    if isinstance(given, TupleType):
        return f"a tuple of {len(given.items)}"
    return f"an array of {dtype_name(given.dtype)}" if isinstance(given, ArrayType) else f"a number ({given.dtype})"
