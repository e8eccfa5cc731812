"""Lowers a `__global__` function for the arguments of a launch."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from threadviz.frontends.builder import Builder
from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import CHAR, LONG, ArrayOf, CType, Number, Pointer, Record, Void, numbers_in
from threadviz.frontends.cuda_c.device.intrinsics import DeviceLowering
from threadviz.frontends.cuda_c.device.memory import dtype_of
from threadviz.frontends.cuda_c.lowering import values
from threadviz.frontends.cuda_c.lowering.storage import Facts, InMemory
from threadviz.frontends.cuda_c.lowering.values import Address, Composite, CScalar, Value
from threadviz.frontends.cuda_c.objections import Objection, Reason, as_finding
from threadviz.frontends.cuda_c.refusal import error_at
from threadviz.frontends.cuda_c.source import Source
from threadviz.frontends.cuda_c.unit import ParsedKernel
from threadviz.model.errors import KernelError, LimitError
from threadviz.model.finding import Example, Finding
from threadviz.model.kernel import ArgumentType, ArrayType, Kernel, Operation, ScalarType, Space, TupleType
from threadviz.model.source import Span

_DEEPEST = 90  # levels of indentation: CPython reads 100


def holds_pointers(ctype: CType) -> bool:
    if isinstance(ctype, Record):
        return any(holds_pointers(member.type) for member in ctype.fields)
    return holds_pointers(ctype.item) if isinstance(ctype, ArrayOf) else isinstance(ctype, Pointer)


def element_types(pointer: Pointer) -> list[Number]:
    """The types that the array behind a pointer may have: a struct's narrowest. Any will do for a `void *`."""
    numbers = numbers_in(pointer.to)
    narrowest = [number for number in numbers if number.size == numbers[0].size]
    return [CHAR, Number("u", 1)] if narrowest == [CHAR] else narrowest  # a plain `char` stands for any byte


def _described(argument: ArgumentType) -> str:
    if isinstance(argument, TupleType):
        return f"a tuple of {len(argument.items)}"
    return f"an array of {argument.dtype}" if isinstance(argument, ArrayType) else f"a number ({argument.dtype})"


class _Entry(DeviceLowering):
    def run(self, function: tree.Function, arguments: tuple[ArgumentType, ...]) -> None:
        given = []
        for number, (parameter, argument) in enumerate(zip(function.parameters, arguments, strict=True)):
            self.visit(parameter.at)
            if parameter.reference:
                self.refuse(f"a reference as a kernel's parameter (`{parameter.name}`)")
            given.append(self._argument(parameter.name or f"arg{number}", parameter.type, argument))
        for parameter, value in zip(function.parameters, given, strict=True):  # only now: arguments' arrays come first
            place = self.new_object(parameter, parameter.name, parameter.type, value, parameter.at)
            self.frame.variables[parameter] = place
        assert function.body is not None
        self.statement(function.body)

    def access(self, op: Operation, place: InMemory, offset: int, number: Number, fault: str = "") -> str:
        arguments = super().access(op, place, offset, number, fault)
        if op != "read":
            self._object_if_constant(place.address.handle.literal)
        return arguments

    def _object_if_constant(self, handle: float | None) -> None:
        """Only lowering follows a pointer to its array, so this one objection is not made with the others."""
        span = self.builder.span
        for array in self.builder.arrays:
            if array.handle == handle and array.space == Space.CONSTANT and array.handle not in self.strings:
                finding = as_finding(Objection(Reason.CONSTANT_STORE, span.line, array.name.partition("#")[0]), span)
                if finding not in self.remarks:
                    self.remarks.append(finding)

    def _wrong(self, name: str, wanted: str, argument: ArgumentType, fix: str = "") -> KernelError:
        message = f"`{name}` takes {wanted}, but it was given {_described(argument)}. {fix}".rstrip()
        return KernelError(f"{message}\n{self.builder.span.quote()[:200]}", line=self.builder.span.line)

    def _argument(self, name: str, ctype: CType, argument: ArgumentType) -> Value:
        if isinstance(ctype, Number):
            if not isinstance(argument, ScalarType) or argument.dtype.kind not in "biuf":
                raise self._wrong(name, "a real number", argument)
            return CScalar(ctype, self.builder.scalar(dtype_of(ctype)))
        if isinstance(ctype, Pointer):
            return self._array(name, ctype, argument)
        assert not isinstance(ctype, Void)
        self.zero(ctype)  # refuses one that is too large
        if isinstance(ctype, ArrayOf):
            members = [(f"[{n}]", n * ctype.item.size, ctype.item) for n in range(ctype.count or 0)]
        elif ctype.union:
            self.refuse(f"a union as a kernel's parameter (`{name}`)")
        else:
            members = [(f".{member.name}", member.offset, member.type) for member in ctype.fields]
        if not isinstance(argument, TupleType) or len(argument.items) != len(members):
            raise self._wrong(name, f"a tuple ({', '.join(label.lstrip('.') for label, _, _ in members)})", argument)
        parts: dict[int, CScalar | Address] = {}
        for (label, offset, member), item in zip(members, argument.items, strict=True):
            parts |= {
                offset + at: part for at, part in values.parts_of(self._argument(name + label, member, item)).items()
            }
        return Composite(parts)

    def _array(self, name: str, pointer: Pointer, argument: ArgumentType) -> Address:
        if holds_pointers(pointer.to):
            self.refuse(f"a parameter that points to pointers (`{name}`)")
        allowed = [dtype_of(number) for number in element_types(pointer)]
        wanted = f"an array of {' or '.join(map(str, allowed))}" if allowed else "an array"
        match argument:  # a pointer into the middle of an array, from which a kernel may also look back
            case TupleType((ArrayType() as array, ScalarType(dtype))) if dtype.kind in "iu":
                start = self._array(name, pointer, array)
                return values.advanced(start, CScalar(LONG, self.builder.scalar(dtype_of(LONG))), array.dtype.itemsize)
        if not isinstance(argument, ArrayType):
            raise self._wrong(name, wanted, argument, "For one value, pass an array of length 1.")
        if allowed and argument.dtype not in allowed:
            raise self._wrong(name, wanted, argument, f"Convert it with `.astype(np.{allowed[0].type.__name__})`.")
        if argument.layout != "C":
            fix = "Its elements do not lie row by row without gaps, as C expects: use `np.ascontiguousarray`."
            raise self._wrong(name, "a C-contiguous array", argument, fix)
        return self.new_array(name, Space.GLOBAL, argument.dtype)


def lower_kernel(
    name: str,
    source: Source,
    text: bytes,
    reading: ParsedKernel,
    arguments: tuple[ArgumentType, ...],
    variables: Mapping[str, Any],
) -> Kernel:
    """`text` is what clang read, and `variables` holds values for `__constant__` and `__device__` variables."""
    function, known = reading.function, Facts()
    assert function is not None
    start = source.span(function.at.line if function.at else 1)
    while True:
        entry = _Entry(Builder(start, source.span), known, text, variables)
        try:
            entry.run(function, arguments)
        except RecursionError:
            raise _too_deep(entry.builder.span) from None
        if entry.learnt == known:
            break
        known = entry.learnt
    warnings = [
        Finding(
            "compiler-warning",
            "warning",
            None,
            1,
            span.line,
            f"The compiler warns of line {span.place}: {message}.",
            "",
            Example(span),
        )
        for line, message in reading.warnings
        for span in [source.span(line)]
    ]
    warnings += [as_finding(each, source.span(each.line)) for each in reading.objections]
    kernel = entry.builder.finish(name, "c", (start.listing,), (*warnings, *entry.remarks))
    for line, origin in zip(kernel.body.split("\n"), kernel.origins, strict=True):
        if line.startswith("    " * _DEEPEST):
            raise _too_deep(origin)
    return replace(kernel, arrays=tuple(map(entry.narrowed, kernel.arrays)), launch_bound=reading.launch_bound)


def _too_deep(span: Span) -> LimitError:
    return error_at(LimitError, span, "is nested too deeply to trace, once its functions are inlined.")
