"""Passes values to a C kernel as CuPy and PyCUDA do: as their bytes, which the kernel takes for its own types."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from threadviz.frontends.cuda_c import ctype as c
from threadviz.model.cause import Cause
from threadviz.model.errors import LaunchError, UnsupportedError
from threadviz.model.finding import Finding, cause_of, with_cause
from threadviz.model.halves import as_numbers
from threadviz.model.host_call import HostCall
from threadviz.model.kernel import NULL_POINTER
from threadviz.model.remedies.host_calls import PassArguments
from threadviz.patching.host_code.calls import code_of
from threadviz.programs.causes.scene import capital, rule
from threadviz.programs.emulate.libraries.pointers import Place
from threadviz.programs.emulate.misfits import misfit

KIND = "invalid-launch"

_IMPORT = re.compile(r"^import (?P<name>numpy|cupy)(?: as (?P<alias>\w+))?(?![.\w])", re.MULTILINE)
_CONVERSION = re.compile(r"\w+\.(?:u?int|float)\d+\(([^()]*)\)")


@dataclass(frozen=True)
class Value:
    """An argument that is passed by value: a number, a struct or an array of the host's."""

    held: np.generic | np.ndarray[Any, Any]
    python_type: str = ""
    """The name of its type, if the program gave a number of Python's own."""

    @property
    def described(self) -> str:
        dtype = self.held.dtype
        if self.python_type:
            return f"a Python {self.python_type}, which goes as {dtype},"
        return f"a struct of {self.held.nbytes} bytes" if dtype.names else f"a value of dtype {dtype}"


Argument = Value | Place | np.ndarray[Any, Any]
"""A value, or else device memory, with or without a dtype."""


def received(
    call: HostCall, parameters: Mapping[str, c.CType], arguments: Sequence[Argument], *, packs: bool
) -> tuple[list[Any], list[Finding]]:
    """What a kernel gets for each parameter, and the findings about values that do not arrive as they were given.

    A library that `packs` lays all the arguments side by side, so that one of another size may displace the rest.
    """
    values, findings = [], []
    for (name, ctype), argument in zip(parameters.items(), arguments, strict=False):
        if isinstance(ctype, c.Pointer):
            values.append(_pointer(name, argument))
        elif isinstance(argument, Value):
            values.append(_from_bytes(name, ctype, argument.held.tobytes().ljust(ctype.size, b"\0")))
            if not _arrives(argument.held, ctype, values[-1]):
                findings.append(_garbled(call, name, ctype, argument, values[-1]))
        else:
            raise LaunchError(
                f"`{name}` takes a value, and is given the address of device memory. "
                "For one element, pass what `.get()` gives."
            )
    if packs and not findings:
        findings += _displacements(call, parameters, arguments)
    return values, [with_cause(each, _with_conversion(call, parameters, each)) for each in findings]


@rule
def _with_conversion(call: HostCall, parameters: Mapping[str, c.CType], finding: Finding) -> Cause | None:
    """The finding's cause with a remedy, if the launch's text shows the number and the script has NumPy's types."""
    name, cause, launch = finding.array or "", cause_of(finding), code_of(call)
    ctype, position = parameters[name], list(parameters).index(name)
    given = launch.argument(position) if launch else None
    module = _IMPORT.search(given.document.text) if given else None
    if not (cause and given and module and isinstance(ctype, c.Number)):
        return None
    number = _CONVERSION.fullmatch(given.text)
    converted = f"{module['alias'] or module['name']}.{ctype.name}({number[1] if number else given.text})"
    return replace(cause, advice=f"Pass `{converted}`.", remedies=(PassArguments(call, ((position, converted),)),))


def _displacements(call: HostCall, parameters: Mapping[str, c.CType], arguments: Sequence[Argument]) -> list[Finding]:
    """The finding for the first value whose size moves the start of the next argument, or the end of them all."""
    given = _starts([_Slot.of_argument(each) for each in arguments])
    wanted = _starts([_Slot(each.size, getattr(each, "alignment", each.size)) for each in parameters.values()])
    for position, ((name, ctype), argument) in enumerate(zip(parameters.items(), arguments, strict=True), 1):
        if isinstance(argument, Value) and argument.held.nbytes != ctype.size and given[position] != wanted[position]:
            sizes = (
                f"The arguments are packed side by side, and `{name}` takes {argument.held.nbytes} bytes "
                f"in place of {ctype.size}."
            )
            cause = _cause(call, name, ctype, argument)
            if position == len(arguments) and argument.held.nbytes < ctype.size:
                return [
                    misfit(call, name, f"{sizes} The rest are undefined, though often zeros.", cause, "warning", KIND)
                ]
            effect = "So a GPU refuses the launch, or gives the kernel other values than these."
            return [misfit(call, name, f"{sizes} {effect}", cause, kind=KIND)]
    return []


class _Slot(NamedTuple):
    size: int
    alignment: int

    @classmethod
    def of_argument(cls, argument: Argument) -> "_Slot":
        if isinstance(argument, Value):
            return cls(argument.held.nbytes, argument.held.dtype.alignment)
        return cls(c.Pointer.size, c.Pointer.size)


def _starts(slots: Sequence[_Slot]) -> list[int]:
    """The byte at which each packed value starts, and then their end."""
    starts, end = [], 0
    for size, alignment in slots:
        starts.append(-(-end // alignment) * alignment)
        end = starts[-1] + size
    return [*starts, end]


def _pointer(name: str, argument: Argument) -> Any:
    if not isinstance(argument, Value):
        return argument
    held = argument.held
    if isinstance(held, np.ndarray):
        raise LaunchError(
            f"`{name}` is a pointer, and is given an array in the host's memory. Copy that to the device first."
        )
    if held.dtype.kind in "iu" and (place := NULL_POINTER if held == 0 else Place.at(int(held))) is not None:
        return place
    raise LaunchError(f"`{name}` is a pointer, and is given {held}, which is not the address of any device memory.")


def _from_bytes(name: str, ctype: c.CType, data: bytes) -> Any:
    match ctype:
        case c.Number():
            return as_numbers(np.frombuffer(data, ctype.name, 1))[0]
        case c.ArrayOf(item, count):
            return tuple(_from_bytes(name, item, data[at * item.size :]) for at in range(count or 0))
        case c.Record(union=False):
            return tuple(_from_bytes(name, member.type, data[member.offset :]) for member in ctype.fields)
    raise UnsupportedError(f"`{name}` is or holds a union or a pointer, and such a struct cannot be passed by value.")


def _arrives(held: Any, ctype: c.CType, value: Any) -> bool:
    """Whether the kernel gets what the program meant. Between signed and unsigned, C itself would keep the bits."""
    if not isinstance(ctype, c.Number):
        return bool(held.nbytes >= ctype.size and (held.dtype.kind != "c" or held.nbytes == ctype.size))
    if held.size != 1 or held.dtype.kind not in "biuf":
        return False
    if ctype == c.BFLOAT16:  # NumPy has no such scalar, so its bits are passed as an integer
        return bool(held.dtype.kind in "iu" and held.nbytes == ctype.size)
    meant = held.item()
    if held.dtype.kind in "iu" and ctype.kind in "iu" and held.nbytes >= ctype.size:
        return bool(-(256**ctype.size) // 2 <= meant < 256**ctype.size)
    return bool(held.dtype == value.dtype or meant == value.item())


def _cause(call: HostCall, name: str, ctype: c.CType, argument: Value) -> Cause:
    is_number = isinstance(ctype, c.Number)
    wanted = np.dtype(ctype.name).name if isinstance(ctype, c.Number) else f"a struct of {ctype.size} bytes"
    statement = f"{capital(call)} passes {argument.described} for `{name}`, which is {wanted}."
    advice = f"Pass `np.{wanted}(...)`, or change the parameter's type." if is_number else ""
    return Cause("wrong-dtype", call.places, statement, advice, subject=(call.span, name))


def _garbled(call: HostCall, name: str, ctype: c.CType, argument: Value, value: Any) -> Finding:
    message = (
        f"An argument's bytes are not converted, so the kernel gets {value!s} for `{name}`, and not {argument.held!s}."
    )
    if not isinstance(ctype, c.Number):
        message = f"The kernel takes {ctype.size} bytes for `{name}`, and is given {argument.held.nbytes}."
    return misfit(call, name, message, _cause(call, name, ctype, argument), kind=KIND)
