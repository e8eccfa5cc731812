"""Finds the launch that leaves some of its input unread, where no other launch reads the rest for it.

The first of several launches that share the work looks like one that forgets a tail. So its warning stands only until
the rest is read: by the same kernel, or by one that mostly reads something else. A kernel that filled the array, or
that checks all of it, does not share the work.
"""

from dataclasses import dataclass

import numpy as np

from threadviz.model.finding import Finding
from threadviz.model.mask import Bools
from threadviz.programs.buffers.byte_marks import BufferView, ByteMarks
from threadviz.programs.report import LaunchLabel, Reported

_MOST_READERS = 8  # of one buffer; each takes as much memory as the buffer
_MOST_WARNINGS = 8
_TAIL = 2  # elements; a stencil leaves the very last one, which is a corner


@dataclass
class _Suspect:
    """A launch with an `unread` warning. The masks are in the shape of its array."""

    reported: Reported
    view: BufferView
    read: Bools
    left: Bools
    """The elements that hold something, and that neither it nor a helper has read."""
    is_helped: bool = False

    def take_help(self, kernel: str, marks: ByteMarks) -> None:
        assert self.reported.origin is not None
        theirs = marks.of_elements(self.view) != 0
        is_same_kernel = kernel == self.reported.origin.kernel
        if is_same_kernel or 2 * np.count_nonzero(theirs & self.read) < np.count_nonzero(self.read):
            self.is_helped |= bool((theirs & self.left).any())
            self.left &= ~theirs

    @property
    def stands(self) -> bool:
        """Launches that share the work are at fault only if the end of the array is still left."""
        return bool(self.left.flat[-_TAIL:].all() if self.is_helped else self.left.any())


class UnreadInputs:
    """Follows the launches that read one buffer."""

    def __init__(self, buffer_bytes: int) -> None:
        self._buffer_bytes = buffer_bytes
        self._partial_reads: dict[str, ByteMarks] = {}
        """By kernel: all that it has read in launches which read only a part of the buffer."""
        self._suspects: dict[tuple[Finding, BufferView], _Suspect] = {}

    def add_read(self, kernel: str, view: BufferView, elements: Bools | None) -> None:
        """Take note of a read of some `elements` of a view, or else all. The host counts as a kernel with no name."""
        read = np.True_ if elements is None else elements
        nbytes = view.nbytes if elements is None else np.count_nonzero(elements) * view.itemsize
        is_partial = nbytes < self._buffer_bytes
        if is_partial and (kernel in self._partial_reads or len(self._partial_reads) < _MOST_READERS):
            if kernel not in self._partial_reads:
                self._partial_reads[kernel] = ByteMarks(self._buffer_bytes)
            self._partial_reads[kernel].set(view, read)
        if self._suspects:
            marks = ByteMarks(self._buffer_bytes)
            marks.set(view, read)
            for suspect in self._suspects.values():
                suspect.take_help(kernel, marks)
            self._suspects = {key: suspect for key, suspect in self._suspects.items() if suspect.left.any()}

    def add_warning(self, warning: Finding, label: LaunchLabel, view: BufferView, read: Bools, left: Bools) -> None:
        """Take note of a launch's own warning, before its reads. `left` is the input that it did not read."""
        if (warning, view) in self._suspects:
            return
        suspect = _Suspect(Reported(warning, label), view, read, left)
        for kernel, marks in self._partial_reads.items():
            suspect.take_help(kernel, marks)
        if len(self._suspects) == _MOST_WARNINGS:
            self._suspects.popitem()
        self._suspects[warning, view] = suspect

    def warnings(self) -> list[Reported]:
        return [suspect.reported for suspect in self._suspects.values() if suspect.stands]
