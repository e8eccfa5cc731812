"""What kernels and copies did to each buffer over a whole program. Holes and short copies are judged at its end."""

import weakref
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.checks.coverage import short_copy
from threadviz.analysis.result import ArrayResult, Result
from threadviz.analysis.wording import regions, words
from threadviz.backends.arguments import host_array
from threadviz.model.finding import Example, Finding, Severity, example_of
from threadviz.model.marks import Mark
from threadviz.model.mask import Bools, HostMask
from threadviz.model.source import Span
from threadviz.programs.report import Reported

# The bits kept for each byte of a buffer. JUDGED bytes are those of arrays that a kernel stored to.
_WRITTEN, _READ, _JUDGED, _COPIED, _PADDING = int(Mark.WRITTEN), int(Mark.READ), 4, 8, 16


def allocation_of(array: NDArray[Any]) -> NDArray[Any]:
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


@dataclass(eq=False)
class History:
    """One buffer. Its elements are those of the widest array through which kernels stored to it."""

    start: int
    bytes: NDArray[np.uint8]
    name: str = ""
    layout: tuple[int, tuple[int, ...], tuple[int, ...]] = (0, (), ())
    itemsize: int = 1
    width: int | None = None
    latest: tuple[int, str] = (0, "")
    """The last launch that stored to it, and its name for the array."""
    fewest_holes: Reported | None = None
    """The mildest `unwritten` that one launch gave by itself."""
    only_atomics: bool = True
    copy: tuple[int, Span | None] | None = None
    """The size and the place of the largest copy back."""

    def _cells(self, offset: int, shape: tuple[int, ...], strides: tuple[int, ...], itemsize: int) -> NDArray[Any]:
        """The bits of an array's elements, each element's bytes as one number (or two) so that NumPy is quick."""
        size = min(itemsize, 8)
        return np.ndarray((*shape, itemsize // size), f"u{size}", self.bytes, offset, (*strides, size))

    def mark(self, array: NDArray[Any], bits: Any) -> None:
        """Set bits, one value or one for each element, in the bytes of a view of this buffer."""
        if array.size:
            cells = self._cells(array.ctypes.data - self.start, array.shape, array.strides, array.itemsize)
            every_byte = cells.dtype.type(int.from_bytes(b"\1" * cells.itemsize))
            cells |= np.asarray(bits, cells.dtype)[..., np.newaxis] * every_byte

    def add_launch(
        self, number: int, result: Result, array: ArrayResult, given: NDArray[Any], width: int | None
    ) -> None:
        self.mark(given, array.marks & np.uint8(_WRITTEN | _READ) | np.uint8(_JUDGED * array.stored))
        if not array.stored:
            return
        self.latest = number, array.name
        self.only_atomics &= array.count(Mark.ATOMIC) == array.count(Mark.WRITTEN)
        if not self.name or given.nbytes > np.prod(self.layout[1]) * self.itemsize:
            self.name, self.itemsize, self.width = array.name, given.itemsize, width
            self.layout = given.ctypes.data - self.start, given.shape, given.strides
        for finding in result.findings:
            fewer = self.fewest_holes is None or finding.count < self.fewest_holes.finding.count
            if (finding.kind, finding.array) == ("unwritten", array.name) and fewer:
                self.fewest_holes = Reported(finding, number)

    def add_copy_back(self, part: NDArray[Any], span: Span | None) -> None:
        if self.name:  # an earlier copy brought back nothing that a kernel wrote
            self.mark(part, _COPIED)
            if self.copy is None or part.nbytes > self.copy[0]:
                self.copy = part.nbytes, span

    def add_read(self, part: NDArray[Any]) -> None:
        self.mark(part, _READ)

    def add_padding(self, part: NDArray[Any]) -> None:
        self.mark(part, _PADDING)

    def _elements(self) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        """The bits of each element's first byte, and of its last."""
        offset, shape, strides = self.layout
        ends = [np.ndarray(shape, np.uint8, self.bytes, offset + at, strides) for at in (0, self.itemsize - 1)]
        if np.count_nonzero(ends[0] & _JUDGED) * self.itemsize < np.count_nonzero(self.bytes & _JUDGED):
            whole = self.bytes[: self.bytes.size // self.itemsize * self.itemsize]  # launches had separate slices
            ends = [whole[at :: self.itemsize] for at in (0, self.itemsize - 1)]
        return ends[0], ends[1]

    @property
    def copied_bytes(self) -> int | None:
        """How much the copies back took, if that is one stretch from the start and less than all."""
        copied = self.bytes[self.layout[0] :] & _COPIED != 0
        count = int(np.count_nonzero(copied))
        return count if self.copy and count < copied.size and copied[:count].all() else None

    def judge(self) -> Iterator[Reported]:
        if not self.name or 0 in self.layout[1]:
            return
        first, last = self._elements()
        holes = np.asarray(first & (_WRITTEN | _JUDGED | _PADDING) == _JUDGED)
        if holes.any():
            yield self._unwritten(holes, bool((first[holes] & _READ).all()))
        written = first & _WRITTEN != 0
        behind = written & (first & last & _COPIED == 0)
        if self.copy and behind.any():
            yield self._partial_copy(behind, int(np.count_nonzero(written)), *self.copy)

    def _unwritten(self, holes: Bools, all_read: bool) -> Reported:
        count, alone = int(np.count_nonzero(holes)), self.fewest_holes
        if alone and alone.finding.count == count and not all_read:
            return alone  # no launch filled any of its holes, and it may know their cause
        drawn = regions.as_drawn(HostMask(holes), self.width)
        excused = all_read or self.only_atomics or regions.border_width(HostMask(holes)) or regions.border_width(drawn)
        index = tuple(map(int, np.unravel_index(np.argmax(holes), holes.shape)))
        place = regions.describe(drawn) or f"the first is `{self.name}[{', '.join(map(str, index))}]`"
        message = f"No launch writes {words.counted(count, 'element')} of `{self.name}`: {place}."
        hint = "" if excused else "Check that the launches, taken together, have threads for them."
        span = example_of(alone.finding).span if alone else None
        severity: Severity = "note" if excused else "warning"
        finding = Finding(
            "unwritten", severity, self.name, count, span.line if span else None, message, hint, Example(span, index)
        )
        return Reported(finding, None)

    def _partial_copy(self, behind: Bools, written: int, largest: int, span: Span | None) -> Reported:
        nbytes, count = int(np.count_nonzero(self.bytes & _COPIED)), int(np.count_nonzero(behind))
        launch, name = self.latest
        finding = short_copy(name, self.itemsize, written, count, nbytes, in_elements=written in (nbytes, largest))
        index = tuple(map(int, np.unravel_index(np.argmax(behind), behind.shape)))
        return Reported(replace(finding, line=span.line if span else None, _example=Example(span, index)), launch)


class Histories:
    """The buffers of a program. One that it has let go of is judged at once, so that memory stays bounded."""

    def __init__(self) -> None:
        self._alive: dict[int, tuple[weakref.ref[NDArray[Any]], History]] = {}
        self._freed: list[History] = []

    def of(self, array: NDArray[Any]) -> History:
        allocation = allocation_of(array)
        key = id(allocation)
        if key not in self._alive:
            start, end = host_array("", allocation).span
            watch = weakref.ref(allocation, lambda _: self._freed.append(self._alive.pop(key)[1]))
            self._alive[key] = watch, History(start, np.zeros(end - start, np.uint8))
        return self._alive[key][1]

    def take(self, *, everything: bool = False) -> list[History]:
        """The buffers whose history has ended."""
        if everything:
            self._freed += [history for _, history in list(self._alive.values())]
            self._alive.clear()
        ended, self._freed = self._freed, []
        return ended
