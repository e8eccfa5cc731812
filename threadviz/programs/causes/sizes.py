"""Sizes in C that are not the bytes that were meant: a count of elements, a wrong `sizeof`, or a stray size."""

import math
from collections.abc import Collection
from dataclasses import replace
from itertools import combinations_with_replacement
from typing import NamedTuple

from threadviz.analysis.causes.launch.shared_bytes import SharedBytesCause
from threadviz.analysis.result import ArrayResult
from threadviz.analysis.wording.words import counted
from threadviz.model.cause import Cause, Remedy
from threadviz.model.finding import Finding
from threadviz.model.halves import dtype_name
from threadviz.model.host_call import HostCall
from threadviz.model.marks import Mark
from threadviz.model.remedies.host_calls import CountBytes, MatchSize, SizeSharedMemory
from threadviz.patching.host_code.calls import Code, code_of
from threadviz.patching.host_code.pointers import bytes_of, c_type, is_struct
from threadviz.patching.host_code.sizes import (
    Measure,
    counts_elements_elsewhere,
    element_of,
    lacks_sizeof,
    measure_in,
    size_of,
    size_source,
)
from threadviz.programs.buffers.device_buffers import DeviceBuffer, Fill
from threadviz.programs.causes.scene import Scene, capital, position_of, rule

_MOST_AXES = 3


class Elements(NamedTuple):
    """What a run shows of the elements that a size is for."""

    dtype: str = ""
    counts: Collection[int] = ()
    """Numbers that evidently count them."""


class _Size(NamedTuple):
    """The size that a call is given."""

    call: HostCall
    code: Code
    nbytes: int
    element: str
    """The type that it is for, or "" if that is not known."""

    def cause(self, kind: str, slip: str, advice: str, remedy: Remedy | None) -> Cause:
        """`slip` goes on from the words that quote the size. Calls that share their size share their cause."""
        source = size_source(self.code)
        given = f"{capital(self.call)} is given `{self.code.text}`"
        if source.node is not self.code.node:
            given += f", which is `{source.text}` ({source.where})"
        places = tuple(dict.fromkeys((source.span, *self.call.places)))
        return Cause(kind, places, given + slip, advice, (remedy,) if remedy else (), source.node.code)


@rule
def wrong_size(call: HostCall, nbytes: int, elements: Elements, model: HostCall | None = None) -> Cause | None:
    """The slip that shows in the text of a call's size, which came to `nbytes`. `model` has the size that is needed."""
    code = code_of(call) if call.language == "c" else None
    written = size_of(code) if code else None
    if not (code and written):
        return None
    element = element_of(code) or (c_type(elements.dtype) if elements.dtype else "")
    size, itemsize = _Size(call, written, nbytes, element), bytes_of(element)
    if measure := measure_in(written):
        return _wrong_measure(size, measure, elements, MatchSize(call, model) if model else None)
    if not element or itemsize == 1 or not lacks_sizeof(written, itemsize or 0):
        return None
    if nbytes not in elements.counts and not counts_elements_elsewhere(written):
        return None
    slip, advice = ", with no `sizeof`. The size is in bytes, not elements.", f"Multiply it by `sizeof({element})`."
    return size.cause("size-in-elements", slip, advice, CountBytes(call, element))


def _wrong_measure(size: _Size, measure: Measure, elements: Elements, whole: MatchSize | None) -> Cause | None:
    element, itemsize = size.element, bytes_of(size.element)
    mended, advice = CountBytes(size.call, element) if element else None, f"Write `sizeof({element})`."
    if measure.is_of_pointer and (measure.is_alone or itemsize != measure.nbytes):
        slip = f". `{measure.code.text}` is the size of a pointer, 8 bytes, and not of what it points to."
        advice = f"Write the number of elements times `sizeof({element})`." if element else ""
        return size.cause("sizeof-pointer", slip, advice, whole if measure.is_alone else mended)
    if itemsize and measure.nbytes and itemsize != measure.nbytes:
        slip = f", but each element is a `{element}`, of {counted(itemsize, 'byte')}."
        return size.cause("wrong-sizeof", slip, advice, mended)
    if measure.nbytes and measure.factors == 1 and is_struct(element, size.code.document.text):
        may_count_structs = not elements.counts or size.nbytes // measure.nbytes in elements.counts
        slip = f", but each element is a whole `{element}`."
        return size.cause("wrong-sizeof", slip, advice, mended) if may_count_structs else None
    if whole and measure.is_alone and (measure.nbytes or measure.code.node.code == f"sizeof({element})"):
        return size.cause("one-element", ". That is one element.", "Multiply it by their number.", whole)
    return None


@rule
def other_size(call: HostCall, nbytes: int, model: HostCall, needed: int) -> Cause | None:
    """The cause for a call whose size should evidently be that of `model`."""
    texts = [size.text for code in map(code_of, (call, model)) if code and (size := size_of(code))]
    if len(texts) != 2:
        return None
    statement = (
        f"{capital(call)} is given `{texts[0]}`, which is {counted(nbytes, 'byte')}, "
        f"and {model} is given `{texts[1]}`, which is {needed:,}."
    )
    advice = f"Give it `{texts[1]}` too." if texts[0] != texts[1] else ""
    return Cause("wrong-size", (*call.places, *model.places), statement, advice, (MatchSize(call, model),), call.span)


def _products(scene: Scene) -> set[int]:
    """The numbers of elements that the kernel may have been told of: its integers, and their products."""
    sizes = [value for value in scene.integers.values() if value > 1]
    return {math.prod(each) for axes in range(_MOST_AXES) for each in combinations_with_replacement(sizes, axes + 1)}


def _elements(scene: Scene, array: ArrayResult) -> Elements:
    launch = scene.result.launch
    return Elements(dtype_name(array.dtype), {*_products(scene), launch.blocks, launch.blocks * launch.block_threads})


def small_allocation(scene: Scene, finding: Finding, buffer: DeviceBuffer) -> Cause | None:
    """The slip in the size of an allocation that a kernel overruns."""
    return wrong_size(buffer.origin, buffer.nbytes, _elements(scene, scene.result.arrays[finding.array or ""]))


def short_fill(scene: Scene, array: ArrayResult, buffer: DeviceBuffer, fill: Fill) -> Cause | None:
    """The slip in the size of a copy or a memset that has left some of a buffer unset."""
    known = _elements(scene, array)
    cause = wrong_size(fill.call, fill.nbytes, known._replace(counts={*known.counts, array.size}), buffer.origin)
    if cause or fill.source_bytes not in (None, buffer.nbytes) or not buffer.is_set_from_start:
        return cause
    # A buffer may have room to spare, and it is then the kernel that goes too far.
    told = _products(scene)
    has_spare_room = fill.nbytes // array.view.itemsize in told and array.size not in told
    is_all_used = array.count(Mark.READ | Mark.WRITTEN) == array.size
    return (
        other_size(fill.call, fill.nbytes, buffer.origin, buffer.nbytes) if is_all_used and not has_spare_room else None
    )


@rule
def small_shared_memory(scene: Scene, cause: Cause | None) -> Cause | None:
    """A kernel's complaint of too few shared bytes, with the launch's line and the ways to mend it."""
    if not isinstance(cause, SharedBytesCause) or scene.launch.span is None:
        return None
    dtype, launch = dtype_name(scene.result.arrays[cause.array].dtype), scene.launch
    positions = {name: position_of(scene.result, name) for name in scene.integers}
    integers = tuple((at, scene.integers[name]) for name, at in positions.items() if at is not None)
    remedy = SizeSharedMemory(launch, cause.array, dtype, cause.elements, scene.result.launch.block_threads, integers)
    statement = f"{capital(launch)} {cause.predicate}"
    return replace(cause, places=launch.places, statement=statement, remedies=(remedy,))
