"""Findings about contained host code's own accesses and divisions."""

from dataclasses import replace

from threadviz.analysis.wording import words
from threadviz.model.finding import Example, Finding, Kind, with_cause
from threadviz.model.halves import dtype_name
from threadviz.model.kernel import Site
from threadviz.model.pointers import WILD_OFFSET, pointer_bits
from threadviz.programs.causes.sizes import Elements, wrong_size
from threadviz.programs.runtime.heap import ON_HOST, Heap
from threadviz.programs.runtime.process import host_hint, quoted


def first_fault(heap: Heap, site: Site, handle: int, offset: int) -> Finding:
    """The finding for a bad access at `offset` bytes into a handle's allocation, or for a division by zero."""

    def finding(kind: Kind, message: str, hint: str = "") -> Finding:
        subject = f"In host code, {quoted(site.text)} (line {site.span.place})"
        return Finding(kind, "error", None, 1, site.span.line, f"{subject} {message}.", hint, Example(site.span))

    if site.dtype is None:
        return finding("division-by-zero", "divides by zero, which would end the program")
    verb, start = "reads" if site.op == "read" else "writes", pointer_bits(handle)
    (allocation, _), target, size = heap.find(start), heap.describe(start), site.dtype.itemsize
    if allocation is None or allocation.space not in ON_HOST:
        return finding("invalid-pointer", f"{verb} {target}", host_hint(allocation))
    room = f"{words.counted(allocation.data.size, 'byte')}, or {words.counted(allocation.data.size // size, 'element')}"
    element = f"element {offset // size:,} of" if abs(offset) < WILD_OFFSET else "immensely far outside"
    stray = finding("out-of-bounds", f"{verb} {element} {target}, which has {room}")
    if allocation.call is None or offset < 0:
        return stray
    return with_cause(stray, wrong_size(allocation.call, allocation.data.size, Elements(dtype_name(site.dtype))))


def counted(finding: Finding, count: int) -> Finding:
    """The first fault on a line, with how often that line went wrong."""
    more = f" That happens {count:,} times on this line." if count > 1 else ""
    return replace(finding, count=count, message=finding.message + more)
