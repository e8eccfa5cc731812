"""A finished run with its findings: all that pictures and reports are made from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.costs.profile import Profile, profile
from threadviz.analysis.costs.totals import Cost, total_cost
from threadviz.analysis.following.followed_values import NOT_FOLLOWED, FollowedValues
from threadviz.analysis.options import TraceRequest
from threadviz.analysis.tolerance import within
from threadviz.backends.placed_array import PlacedArray
from threadviz.backends.recording import Recording
from threadviz.backends.records import ArrayRecords, Sample
from threadviz.model.finding import Finding
from threadviz.model.kernel import Kernel, Space
from threadviz.model.launch import Launch
from threadviz.model.marks import Mark, Strays, has
from threadviz.model.mask import Mask


@dataclass(frozen=True, eq=False)
class ArrayResult:
    """One global array, or one block's copy of a shared array."""

    records: ArrayRecords
    stored: bool
    """Whether some thread tried to store to it. If none did, an unwritten element is no hole."""
    oob_writes: int
    oob_reads: int
    """`oob_writes` and `oob_reads` count the accesses that missed it. For a shared array, those of all blocks."""
    width: int | None
    """The row width at which its author wraps a flat array."""
    copied_elements: int | None
    """How many elements, from the first, a copy brings back to the host."""
    expected: NDArray[Any] | None
    tolerance: float | None
    """How far, relatively, its floats may be from `expected`. None where no floats are compared."""
    wrong: NDArray[np.bool_] | None
    """Where it differs from `expected`. None where nothing was compared."""
    value_marks: NDArray[np.uint8] | None = None
    """A byte of `ValueMark` bits per element. None where values were not followed, or that could set no bit."""

    @property
    def view(self) -> PlacedArray:
        """The array as the `Recording` knows it."""
        return self.records.view

    @property
    def name(self) -> str:
        return self.view.array.name

    @property
    def space(self) -> Space:
        return self.view.array.space

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.view.array.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self.view.shape

    @property
    def size(self) -> int:
        return self.view.size

    @property
    def block(self) -> int | None:
        """For a shared array: the linear index of the block whose copy this is."""
        return self.records.block

    @cached_property
    def marks(self) -> NDArray[np.uint8]:
        """A byte of `Mark` bits per element, in the array's shape. From a GPU, this brings them all to the host."""
        marks = self.records.marks.on_host
        return marks if self.wrong is None else np.asarray(marks | self.wrong * np.uint8(Mark.WRONG))

    @cached_property
    def strays(self) -> Strays:
        """Where the stores that missed the array went, as far as the run's log held them."""
        log = self.records.stray_stores()
        log = log.where(np.argsort(log.thread, kind="stable"))
        indices = log.landed_indices(self.view)
        outside = ~self.view.contains_each(indices)
        index, first, writes = np.unique(indices[outside], axis=0, return_index=True, return_counts=True)
        return Strays(index, log.thread[outside][first], writes)

    def count(self, wanted: Mark) -> int:
        """How many elements have any of the `wanted` marks, without a look at the elements."""
        if wanted & Mark.WRONG:
            return int(np.count_nonzero(self.marks & np.uint8(wanted)))
        return self.records.count(wanted)

    def where(self, wanted: Mark) -> Mask:
        """The elements that have any of the `wanted` marks, which do not include WRONG."""
        return self.records.marks.where(lambda marks: has(marks, wanted))

    def has(self, flat: int, wanted: Mark) -> bool:
        """Whether the element at a C-order index has any of the `wanted` marks, which do not include WRONG."""
        return bool(self.records.count(wanted) and has(self.sample(np.array([flat])).marks, wanted)[0])

    def sample(self, flat: NDArray[np.int64]) -> Sample:
        """The records at these C-order indices. Only they leave the backend."""
        return self.records.sample(flat)


@dataclass(frozen=True, eq=False)
class Result:
    """A judged run. threadviz's own code passes this around, and a user sees it through a `Trace`."""

    request: TraceRequest
    recording: Recording
    arrays: Mapping[str, ArrayResult]
    """The global arrays in the order of the parameters, then block 0's copy of each shared one."""
    findings: tuple[Finding, ...]
    """The findings, worst first."""
    output: str
    """What the threads printed."""
    backend_note: str
    """The GPU's name, or why the run was not on a GPU."""
    followed: FollowedValues = NOT_FOLLOWED

    def array_in_block(self, name: str, block: int) -> ArrayResult:
        """An array as one block has it. For a shared array and another block than 0, this runs the kernel again."""
        array = self.arrays[name]
        if array.block in (None, block):
            return array
        return replace(array, records=self.recording.replay.shared_records(array.view, block))

    @cached_property
    def profile(self) -> Profile:
        """What each access and each line costs. This runs the kernel again, on the CPU."""
        return profile(self.recording)

    @cached_property
    def cost(self) -> Cost:
        """The totals of `profile`."""
        return total_cost(self.recording, self.profile)

    @property
    def kernel(self) -> Kernel:
        return self.recording.kernel

    @property
    def launch(self) -> Launch:
        return self.recording.launch

    @property
    def backend(self) -> str:
        return self.recording.backend

    @property
    def threads(self) -> int:
        return self.recording.threads

    @property
    def complete(self) -> bool:
        """False where a runaway loop stopped the run, so that a hole may only be work not yet done."""
        return self.recording.complete

    @property
    def global_arrays(self) -> list[ArrayResult]:
        return [array for array in self.arrays.values() if array.space == Space.GLOBAL]

    @property
    def ok(self) -> bool:
        """Whether there is no error and no warning."""
        return all(finding.severity == "note" for finding in self.findings)

    @property
    def tolerances(self) -> list[float | None]:
        """One for each array whose values were compared with `expect`: None for an array of integers."""
        return [array.tolerance for array in self.arrays.values() if array.expected is not None]

    @property
    def unfollowed(self) -> str:
        """A sentence if the values were not followed, or only in part; and else nothing."""
        return self.followed.unfollowed

    @property
    def verdict(self) -> str:
        """The worst finding, or what a clean run does and does not show."""
        return f"{self._clean_verdict()} {self.unfollowed}".rstrip() if self.ok else self.findings[0].message

    def _clean_verdict(self) -> str:
        checked = [f"`{array.name}`" for array in self.arrays.values() if array.expected is not None]
        if any(finding.kind == "wrong-value" for finding in self.findings):
            return "No faults found, apart from those that were allowed."
        if not checked:
            return "No faults found. Values were not checked."
        return f"No faults found. The values of {', '.join(checked)} are right{within(self.tolerances)}."
