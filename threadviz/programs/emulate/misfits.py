"""Arrays that do not fit the pointer that a C kernel takes them as. Libraries pass the address, and check nothing."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.checks import KINDS
from threadviz.analysis.checks.invalid_pointer import KIND
from threadviz.model.cause import Cause
from threadviz.model.finding import Finding, Kind, Severity, cause_of, with_cause
from threadviz.model.halves import dtype_name
from threadviz.model.host_call import HostCall
from threadviz.model.ir import BFLOAT16, FLOAT16
from threadviz.model.marks import Mark
from threadviz.programs.buffers.byte_marks import extent_of, whole_buffer
from threadviz.programs.buffers.device_buffers import buffer_of
from threadviz.programs.causes.scene import capital
from threadviz.programs.launching import Launched
from threadviz.programs.report import at_span


def as_pointed_to(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """What C finds behind the address of an array's first element: the same memory, as elements of `dtype` in a row.

    A contiguous array gives its own bytes, and keeps its shape if it can. One with gaps gives those too.
    """
    if array.flags.forc:
        dense = array if array.flags.c_contiguous else array.T
        if dense.itemsize == dtype.itemsize:
            return np.atleast_1d(dense).view(dtype)
        data = dense.reshape(-1).view(np.uint8)
    else:
        whole = whole_buffer(array)
        start = array.ctypes.data - extent_of(whole)[0]
        data = whole.ravel("K").view(np.uint8)[start : start + max(extent_of(array)[1], array.nbytes)]
    return data[: data.size - data.size % dtype.itemsize].view(dtype)


def is_read_alike(given: np.dtype[Any], wanted: np.dtype[Any]) -> bool:
    """Whether a program may well mean memory of one dtype to be taken as another: signs and complex pairs aside."""
    if given.names or wanted.names:
        return True
    one, other = (np.dtype(f"f{each.itemsize // 2}") if each.kind == "c" else each for each in (given, wanted))
    if BFLOAT16 in (one, other):  # for want of a dtype, integers of 16 bits often hold it
        return one.itemsize == other.itemsize and FLOAT16 not in (one, other)
    return one.itemsize == other.itemsize and (one.kind == "f") == (other.kind == "f")


def wrong_dtype(call: HostCall, name: str, given: np.dtype[Any], wanted: np.dtype[Any]) -> Finding | None:
    """The finding for a call that passes elements of dtype `given` for the pointer `name`, if that is a fault."""
    if is_read_alike(given, wanted):
        return None
    return _wrong_dtype(call, name, dtype_name(given), dtype_name(wanted))


def _wrong_dtype(call: HostCall, name: str, given: str, wanted: str) -> Finding:
    statement = f"{capital(call)} passes an array of dtype {given} for `{name}`, which points to {wanted}."
    advice = f"Make the array with the dtype {wanted}, or change the parameter's type."
    message = (
        f"The bytes of `{name}` are taken as {wanted}, and are not converted from {given}: its values are garbage."
    )
    return misfit(call, name, message, Cause("wrong-dtype", call.places, statement, advice, subject=(call.span, name)))


def is_transposed(array: NDArray[Any]) -> bool:
    """Whether an array lies in Fortran's order only because it is a view of one that lies in C's."""
    return array.flags.fnc and whole_buffer(array).flags.c_contiguous


def not_contiguous(call: HostCall, name: str, array: NDArray[Any], remedy: str) -> Finding | None:
    """The finding for a call that passes a view for the pointer `name`, if that is a fault.

    `remedy` is the library's way to a contiguous copy, such as `.contiguous()`. An array that was made in Fortran's
    order may be meant for a kernel that counts by columns, and is no fault.
    """
    if array.flags.forc and not is_transposed(array):
        return None
    is_dense = array.size * array.itemsize == extent_of(array)[1] and min(array.strides) > 0
    steps = tuple(stride // array.itemsize for stride in array.strides)
    statement = f"{capital(call)} passes a view that is not contiguous for `{name}`."
    message = (
        f"C gets only the address of the first element of `{name}`, and not its strides {steps}. So it finds "
        f"{'the elements in another order' if is_dense else 'other elements'} than the view shows."
    )
    advice = f"Pass a contiguous copy, from `{remedy}`."
    cause = Cause("not-contiguous", call.places, statement, advice, subject=(call.span, name))
    return misfit(call, name, message, cause, "warning" if is_dense else "error")


def misfit(
    call: HostCall, name: str, message: str, cause: Cause, severity: Severity = "error", kind: Kind = KIND
) -> Finding:
    """A finding about the argument `name` of a call."""
    return at_span(with_cause(Finding(kind, severity, name, 1, None, message), cause), call.span)


def of_used_arrays(launched: Launched, misfits: Mapping[str, Finding]) -> list[Finding]:
    """Those of some findings, by the names of their arrays, that matter: the launch has used the array."""
    arrays = launched.result.arrays
    return [
        finding
        for name, finding in misfits.items()
        if arrays[name].count(Mark.READ | Mark.WRITTEN) or arrays[name].oob_reads or arrays[name].oob_writes
    ]


@contextmanager
def blaming(finding: Finding, array: NDArray[Any]) -> Iterator[None]:
    """Within this, whatever launches find about a device array is told as evidence of the finding's cause."""
    buffer, cause = buffer_of(array), cause_of(finding)
    if buffer is None or cause is None:
        yield
        return
    before, buffer.slips = buffer.slips, dict.fromkeys(KINDS, cause)
    try:
        yield
    finally:
        buffer.slips = before
