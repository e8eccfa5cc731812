"""Copies in C that go the wrong way, or that do not fit."""

from typing import Literal, NamedTuple

from threadviz.model.cause import Cause
from threadviz.model.host_call import HostCall
from threadviz.model.remedies.host_calls import PassArguments
from threadviz.patching.host_code.calls import code_of
from threadviz.patching.host_code.pointers import declaration_of, is_array, stars
from threadviz.programs.buffers.device_buffers import DeviceBuffer
from threadviz.programs.causes.scene import capital, rule
from threadviz.programs.causes.sizes import Elements, other_size, wrong_size

Way = Literal["cudaMemcpyHostToDevice", "cudaMemcpyDeviceToHost"]
TO_DEVICE: Way = "cudaMemcpyHostToDevice"
TO_HOST: Way = "cudaMemcpyDeviceToHost"
_DIRECTION = 3  # its position among the arguments


class End(NamedTuple):
    """One end of a copy."""

    nbytes: int
    """Those of its whole allocation."""
    allocation: HostCall | None
    buffer: DeviceBuffer | None
    """None on the host."""
    is_target: bool


@rule
def misdirected(call: HostCall, *, by_pointers: Way, meant: Way | None) -> Cause | None:
    """The cause for a copy between the host and the device whose pointers or whose direction go against the other.

    `meant` is the way that the state of the device's buffer calls for, if it calls for one.
    """
    code = code_of(call)
    target, source, direction = (code.argument(position) if code else None for position in (0, 1, _DIRECTION))
    if not (target and source and direction):
        return None
    sides = "the host to the device" if by_pointers == TO_DEVICE else "the device to the host"
    statement = f"{capital(call)} copies `{source.text}` to `{target.text}`, from {sides}"
    if meant is None:
        advice = "The destination comes first, then the source. Check the direction too."
        return Cause("copy-direction", call.places, f"{statement}, but its direction is `{direction.text}`.", advice)
    changes: list[tuple[int, str]] = [] if direction.text == meant else [(_DIRECTION, meant)]
    if meant == by_pointers:
        statement, advice = f"{statement}, but its direction is `{direction.text}`.", f"Write `{meant}`."
    else:
        changes += [(0, source.text), (1, target.text)]
        statement = f"{statement}, which is the wrong way."
        advice = f"The destination comes first: copy `{target.text}` to `{source.text}`, in the direction `{meant}`."
    return Cause("copy-direction", call.places, statement, advice, (PassArguments(call, tuple(changes)),))


@rule
def stray_ampersand(call: HostCall) -> Cause | None:
    """The cause for a failed copy or memset that is given the address of a pointer, as `cudaMalloc` would be."""
    code, changes = code_of(call), {}
    for position in (0, 1) if code else ():
        argument = code.argument(position) if code else None
        operand = argument.bare.node.child("operand") if argument and argument.bare.node.operator == "&" else None
        declared = declaration_of(argument.at(operand)) if argument and operand else None
        if operand and declared and stars(declared) and not is_array(declared):
            changes[position] = operand.text
    if not changes:
        return None
    name = next(iter(changes.values()))
    statement = f"{capital(call)} is given `&{name}`, which is where the pointer is kept, and not where it points."
    return Cause(
        "stray-ampersand", call.places, statement, "Leave out the `&`.", (PassArguments(call, tuple(changes.items())),)
    )


def overrun(call: HostCall, nbytes: int, short: End, other: End | None) -> Cause | None:
    """The slip behind a copy or a memset of `nbytes` that its `short` end has no room for."""
    if cause := stray_ampersand(call) or wrong_size(call, nbytes, Elements()):
        return cause
    counts = [nbytes // itemsize for itemsize in (2, 4, 8, 16)]
    cause = wrong_size(short.allocation, short.nbytes, Elements(counts=counts), call) if short.allocation else None
    if cause is None and other and other.nbytes == short.nbytes:
        model = next((end.allocation for end in (short, other) if end.buffer), None)
        return other_size(call, nbytes, model, short.nbytes) if model else None
    is_needed = short.is_target and not (short.buffer and short.buffer.set_bytes)  # or else it may be the wrong buffer
    is_needed |= bool(short.buffer and short.buffer.is_overrun)
    if cause is None and other and other.nbytes == nbytes and short.allocation and is_needed:
        cause = other_size(short.allocation, short.nbytes, call, nbytes)
    if cause and short.buffer:
        short.buffer.slips["out-of-bounds"] = cause
    return cause


def short_copy_back(call: HostCall, nbytes: int, device: End, host: End) -> Cause | None:
    """The slip in the size of a copy that leaves results behind. A host with no room for them does not want them."""
    if host.nbytes < device.nbytes:
        return wrong_size(host.allocation, host.nbytes, Elements()) if host.allocation else None
    cause = wrong_size(
        call, nbytes, Elements(counts=[device.nbytes // size for size in (2, 4, 8, 16)]), device.allocation
    )
    return None if cause is None or cause.kind == "one-element" else cause
