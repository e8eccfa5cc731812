"""What nvcc has against code that clang accepts, and how each such objection is put to the user."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from threadviz.frontends.cuda_c.refusal import printable
from threadviz.model.finding import Example, Finding, Severity
from threadviz.model.source import Span


class Reason(Enum):
    """The kinds of objection. `_WORDINGS` says what each means."""

    HOST_TABLE = auto()
    HOST_MEMBER = auto()
    HOST_ADDRESS = auto()
    HOST_COMPUTED = auto()
    HOST_FUNCTION = auto()
    HOST_CONSTEXPR = auto()
    HOST_OVERLOAD = auto()
    HOST_LIMIT = auto()
    AMBIGUOUS = auto()
    NO_OVERLOAD = auto()
    NOT_IN_STD = auto()
    WARP_SIZE = auto()
    WARP_SIZE_ON_HOST = auto()
    EMPTY_ARRAY = auto()
    CONSTANT_STORE = auto()
    UNREAD_BOUND = auto()


@dataclass(frozen=True)
class Objection:
    """One thing that nvcc has against a line, which counts in the text of the whole source."""

    reason: Reason
    line: int
    subject: str = ""
    """The name of the variable or the function, or a call with the types of its arguments."""
    mended: str = ""
    """Code that nvcc would accept in its place."""
    compiles: bool = False
    """Whether nvcc only warns, as it does of a call in a `__host__ __device__` function."""


class _Wording(NamedTuple):
    severity: Severity
    message: str
    hint: str


_REFUSES = "nvcc refuses line {line}: "
_ON_HOST = _REFUSES + '`{subject}` is in the host\'s memory, so it is "undefined in device code".'
_NEEDS_FLAG = "Without `--expt-relaxed-constexpr`, nvcc {verb} line {line}: "
_DECLARE_FOR_BOTH = "Put `__host__ __device__` before the declaration of `{subject}`."
_OVERLOAD = "only the host has `{subject}`."
_REWRITE = "Write `{mended}`."
_HOIST = "Write `{mended}` outside the function, and use `LIMIT`."

_WORDINGS = {
    Reason.HOST_TABLE: _Wording(
        "warning",
        _ON_HOST,
        "`const` alone does not put it on the GPU. Add `__constant__` to its declaration: `{mended}`. "
        "If host code reads it too, keep a copy under another name for that.",
    ),
    Reason.HOST_MEMBER: _Wording(
        "warning",
        _ON_HOST,
        "A static member cannot be on the GPU. Declare it outside the struct, with `__constant__` in front.",
    ),
    Reason.HOST_ADDRESS: _Wording(
        "warning",
        _ON_HOST,
        "A kernel may use the value of a host constant, but a reference or a pointer needs its address. "
        "Copy it to a local variable first, and use that.",
    ),
    Reason.HOST_COMPUTED: _Wording(
        "warning",
        _ON_HOST,
        "Its value is not known until the host runs. Write it with plain numbers, or pass it as an argument.",
    ),
    Reason.HOST_FUNCTION: _Wording(
        "warning",
        "nvcc {verb} line {line}: `{subject}` is a host function, which a GPU cannot call.",
        _DECLARE_FOR_BOTH,
    ),
    Reason.HOST_CONSTEXPR: _Wording(
        "note", _NEEDS_FLAG + "`{subject}` is a host function, even though it is `constexpr`.", _DECLARE_FOR_BOTH
    ),
    Reason.HOST_OVERLOAD: _Wording("note", _NEEDS_FLAG + _OVERLOAD, _REWRITE),
    Reason.HOST_LIMIT: _Wording("note", _NEEDS_FLAG + _OVERLOAD, _HOIST),
    Reason.AMBIGUOUS: _Wording(
        "warning", _REFUSES + "CUDA has no `{subject}`, and several others fit equally well.", _REWRITE
    ),
    Reason.NO_OVERLOAD: _Wording(
        "warning",
        _REFUSES + "CUDA has no `{subject}`.",
        "It loads only numbers and some vectors, such as `float4`. Read this value with a plain subscript.",
    ),
    Reason.NOT_IN_STD: _Wording(
        "warning", _REFUSES + "`{subject}` is CUDA's own, and not in `std`.", "Remove `std::`."
    ),
    Reason.WARP_SIZE: _Wording(
        "warning",
        _REFUSES + "it needs a constant there, and `warpSize` is a variable that is read as the kernel runs.",
        "Declare `constexpr int WARP_SIZE = 32;`, and use that.",
    ),
    Reason.WARP_SIZE_ON_HOST: _Wording(
        "warning",
        _REFUSES + "only device code has `warpSize`.",
        "Write 32, or take the `warpSize` that `cudaGetDeviceProperties` gives.",
    ),
    Reason.EMPTY_ARRAY: _Wording(
        "warning", _REFUSES + "`{subject}` has no elements, which device code does not allow.", "Give it a length."
    ),
    Reason.CONSTANT_STORE: _Wording(
        "warning",
        "Line {line} stores to `{subject}`, which is in constant memory. nvcc refuses or warns of most such stores, "
        "and a GPU cannot carry them out.",
        "Declare it `__device__` if kernels change it. Only the host can fill constant memory, with "
        "`cudaMemcpyToSymbol`.",
    ),
    Reason.UNREAD_BOUND: _Wording(
        "note",
        "The `__launch_bounds__` of `{subject}` (line {line}) is no constant that this source defines, so the block's "
        "size is not checked against it.",
        "nvcc needs a constant there too. Define what it names, or write a number.",
    ),
}


def as_finding(objection: Objection, span: Span) -> Finding:
    """The objection as the user reads it. `span` is the place of its line."""
    severity, message, hint = _WORDINGS[objection.reason]
    blanks = {"line": span.place, "subject": printable(objection.subject), "mended": printable(objection.mended)}
    blanks["verb"] = "warns of" if objection.compiles else "refuses"
    message, hint = message.format(**blanks), hint.format(**blanks)
    return Finding("compiler-warning", severity, None, 1, span.line, message, hint, Example(span))
