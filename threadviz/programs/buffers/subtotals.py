"""Finds the subtotals that one launch leaves, and that never become part of a total.

Most sums are results in their own right, and a program may look at as few of those as it likes. So the rules here ask
for signs of a reduction in several passes: a launch that leaves far fewer sums than it read, and then a second pass, or
a host, that evidently meant to take them all.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.result import ArrayResult, Result
from threadviz.analysis.wording.words import counted
from threadviz.model.cause import Cause
from threadviz.model.finding import Finding, with_cause
from threadviz.model.host_call import HostCall
from threadviz.model.launch import WARP_SIZE
from threadviz.model.marks import Mark, ValueMark, has
from threadviz.model.mask import Bools
from threadviz.model.remedies.host_calls import PassResults
from threadviz.model.source import Span
from threadviz.programs.buffers.byte_marks import BufferView, ByteMarks
from threadviz.programs.report import LaunchLabel, Reported, at_span

KIND = "lost-value"


def _sums(array: ArrayResult) -> Bools | None:
    """The elements in which the launch left a sum of several inputs. None if there is none."""
    if array.value_marks is None:
        return None
    sums = np.asarray(array.value_marks & np.uint8(ValueMark.SUM) != 0)
    return sums if sums.any() else None


@dataclass(frozen=True)
class Pass:
    """A launch, as one pass of a reduction."""

    label: LaunchLabel
    call: HostCall
    parameters: tuple[str, ...]
    reads: dict[str, int]
    """How many elements it read, of each array that it did read."""
    stores: int
    """How many elements it stored, in the array that got the most."""
    adds: bool
    is_faulty: bool

    @classmethod
    def of(cls, result: Result, label: LaunchLabel, call: HostCall) -> "Pass":
        arrays = result.global_arrays
        return cls(
            label,
            call,
            tuple(result.request.source.parameters),
            {array.name: count for array in arrays if (count := array.count(Mark.READ))},
            max((array.count(Mark.WRITTEN) for array in arrays), default=0),
            any(_sums(array) is not None for array in arrays),
            any(
                found.severity == "error" or (found.kind == KIND and found.severity == "warning")
                for found in result.findings
            ),
        )

    @property
    def span(self) -> Span | None:
        return self.call.span

    def position_of(self, array: str) -> int | None:
        """Which of the launch's arguments an array is. None for one that is only a part of an argument."""
        return self.parameters.index(array) if array in self.parameters else None

    def reduces(self, inputs: int) -> bool:
        """Whether it stores no more than a result for every two of so many inputs."""
        return 0 < self.stores <= (inputs + 1) // 2

    def __str__(self) -> str:
        line = f" on line {self.span.place}" if self.span else ""
        return f"launch of `{self.label.kernel}`{line}"


class Subtotals:
    """The sums that one launch left in one array, and what has become of each."""

    def __init__(self, first: Pass, result: Result, array: ArrayResult, view: BufferView, elements: Bools) -> None:
        self._first, self._name, self._shape = first, array.name, array.shape
        self._flat = np.flatnonzero(elements)
        subscripts = np.unravel_index(self._flat, array.shape)
        self._offsets: NDArray[np.int64] = view.offset + np.dot(view.strides, subscripts)
        self.count = self._flat.size
        self._used = np.zeros(self.count, np.bool_)
        self._overwritten = np.zeros(self.count, np.bool_)
        self._are_in_place = bool(has(array.marks, Mark.READ)[elements].all())
        """Whether they replace inputs, as in `a[i] += a[i + half]`. The launch may also have used them itself."""
        warps = result.launch.blocks * -(-result.launch.block_threads // WARP_SIZE)
        self._are_of_groups = self.count <= warps and not self._are_in_place
        """Whether there is one for each block or warp, and not for each thread."""
        self._are_of_one_total = self._are_of_groups and not _may_be_rows(result, self.count)
        self.is_repeat = False
        """Whether the same launch came before, and left subtotals that nothing used. It is then being timed."""
        self._short_pass: Pass | None = None
        """The last pass that took some of them on towards a total."""
        self._misled_pass: Pass | None = None
        """A pass that added up just as many numbers, from another array."""
        self._host_reads: list[Span | None] = []
        self._has_other_use = self._has_come_to_one = False

    @classmethod
    def left_by(cls, first: Pass, result: Result, array: ArrayResult, view: BufferView) -> "Subtotals | None":
        """The subtotals that a launch left in an array. What atomics add to is a total already."""
        if first.is_faulty or not first.reduces(max(first.reads.values(), default=0)):
            return None
        if (sums := _sums(array)) is None or array.count(Mark.ATOMIC):
            return None
        # The last block may have had a single input, or none.
        elements = (sums | (array.records.values() != 0)) & has(array.marks, Mark.WRITTEN)
        count = np.count_nonzero(elements)
        if count < 2 or 2 * np.count_nonzero(sums) < count:
            return None
        read = np.count_nonzero(elements & has(array.marks, Mark.READ))
        return cls(first, result, array, view, elements) if read in (0, count) else None

    @property
    def is_open(self) -> bool:
        """Whether some of them can still be used."""
        return not (self._used | self._overwritten).all()

    def is_repeated_by(self, later: Pass) -> bool:
        label = self._first.label
        return (label.kernel, label.launch) == (later.label.kernel, later.label.launch) and not self._used.any()

    def add_pass(self, later: Pass, read: ByteMarks | None) -> None:
        """Take note of a later launch, and of the bytes of this buffer that it read."""
        self._has_come_to_one |= later.stores == 1
        taken = 0 if read is None else self._use(read)
        if taken and self._goes_on_with(later, taken) and not later.is_faulty:
            self._short_pass = later
        elif taken:
            self._has_other_use = True
        elif self._is_meant_for_them(later) and not later.is_faulty:
            self._misled_pass = later

    def add_host_read(self, read: ByteMarks, span: Span | None) -> None:
        # Where the total has replaced a subtotal, a copy of the whole buffer is made for the total's sake.
        is_for_total = self._short_pass and self._overwritten.any() and read.bytes[self._offsets].all()
        if not (is_for_total and self._has_come_to_one) and self._use(read):
            self._host_reads[1:] = [span]

    def add_device_copy(self, read: ByteMarks) -> None:
        self._has_other_use |= bool(self._use(read))

    def add_store(self, stored: ByteMarks) -> None:
        self._overwritten |= stored.bytes[self._offsets] != 0

    def lost_by_launches(self) -> Reported | None:
        """The warning for a second pass that does not take them all."""
        if self._has_other_use or self._used.all() or (self._are_in_place and not self._has_come_to_one):
            return None
        if (short := self._short_pass) and not self._host_reads:
            message = (
                f"The {short} uses only {np.count_nonzero(self._used):,} of the {self._described()}. {self._the_rest()}"
            )
            statement = f"The {short} does not take all the subtotals in `{self._name}`."
            advice = f"A total needs all {self.count:,}. Check the count that this pass is given, and its threads."
            return self._reported(message, Cause("short-pass", short.call.places, statement, advice), short.span)
        if (misled := self._misled_pass) and not self._used.any():
            other = next(name for name, count in misled.reads.items() if count == self.count)
            overwritten = np.count_nonzero(self._overwritten)
            fate = f", and overwrites {overwritten:,} of the subtotals" if overwritten else ""
            message = (
                f"The {self._described()} are never used. The next, the {misled}, adds up "
                f"{counted(self.count, 'element')} of another buffer, which it gets as `{other}`{fate}."
            )
            return self._reported(message, self._wrong_input(misled, other), misled.span)
        return None

    def _wrong_input(self, misled: Pass, given: str) -> Cause:
        statement = f"The {misled} is given the wrong buffer as `{given}`: it should add up the first pass's subtotals."
        at, earlier = misled.position_of(given), self._first.position_of(self._name)
        remedies = () if at is None or earlier is None else (PassResults(misled.call, at, self._first.call, earlier),)
        advice = "Give the second pass the subtotals as its input."
        return Cause(
            "wrong-buffer", misled.call.places, statement, advice, remedies, (misled.span, misled.label.kernel)
        )

    def lost_by_host(self) -> Reported | None:
        """The warning for a host that takes the first of them for the total, or that miscounts them."""
        taken = int(np.count_nonzero(self._used))
        if self._has_other_use or self._short_pass or self.is_repeat or not self._are_of_one_total:
            return None
        if not self._host_reads or self._overwritten.any() or taken == self.count:
            return None
        if taken not in (1, self.count - 1, self._first.label.launch.block_threads) or not self._used[:taken].all():
            return None
        span = self._host_reads[-1]
        place = f" (line {span.place})" if span else ""
        message = f"The host takes only {taken:,} of the {self._described()}{place}. {self._the_rest()}"
        statement = f"The {self._first} leaves subtotals in `{self._name}`, and not their total."
        advice = f"Add up all {self.count:,} on the host, or in a second launch."
        span = span or self._first.span
        return self._reported(message, Cause("unsummed-subtotals", (span,) if span else (), statement, advice), span)

    def _goes_on_with(self, later: Pass, taken: int) -> bool:
        """Whether a launch that read some of them adds those up, or takes the first for the total."""
        # A scan needs no last subtotal, and so of two it takes only the first.
        if taken == 1 and self._used[0] and self._are_of_one_total and self.count > 2:
            return True
        is_same_kernel = later.label.kernel == self._first.label.kernel
        is_next_pass = is_same_kernel or (not self._are_in_place and (self._are_of_groups or later.stores == 1))
        return is_next_pass and later.reduces(taken) and (later.adds or taken == 1)

    def _is_meant_for_them(self, later: Pass) -> bool:
        """Whether a launch comes next, and adds up as many numbers as there are subtotals."""
        is_next = later.label.number == self._first.label.number + 1
        adds_as_many = later.adds and later.reduces(self.count) and self.count in later.reads.values()
        return is_next and adds_as_many and not self._are_in_place and (self._are_of_groups or later.stores == 1)

    def _use(self, read: ByteMarks) -> int:
        """Strike off those that were read, and give their number."""
        taken = (read.bytes[self._offsets] != 0) & ~self._overwritten
        self._used |= taken
        return int(np.count_nonzero(taken))

    def _described(self) -> str:
        return f"{self.count:,} subtotals that the {self._first} leaves in `{self._name}`"

    def _the_rest(self) -> str:
        lost = int(np.count_nonzero(~self._used))
        return "The other one is never used." if lost == 1 else f"The other {lost:,} are never used."

    def _reported(self, message: str, cause: Cause, span: Span | None) -> Reported:
        lost = self._flat[~self._used]
        finding = with_cause(Finding(KIND, "warning", self._name, lost.size, None, message), cause)
        index = tuple(map(int, np.unravel_index(lost[0], self._shape)))
        return Reported(at_span(finding, span, index), self._first.label, in_host_code=True)


def _may_be_rows(result: Result, count: int) -> bool:
    """Whether so many sums may be one for each row or column of an input, and so results in their own right."""
    sizes = {int(value) for value in result.recording.scalars if isinstance(value, np.integer)}
    for array in result.global_arrays:
        read = array.count(Mark.READ)
        if read and (len(array.shape) > 1 or count in sizes or any(size * count == read for size in sizes)):
            return True
    return False
