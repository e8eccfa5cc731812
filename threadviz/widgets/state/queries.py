"""What the views ask of a run beyond its records. Each answer takes a second run, so the latest are kept."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np

from threadviz.analysis.reruns.activity import thread_activity
from threadviz.analysis.reruns.arithmetic import ArithmeticStep, thread_steps
from threadviz.analysis.reruns.touches import Touches, touches
from threadviz.analysis.result import ArrayResult, Result
from threadviz.backends.logs import Printed
from threadviz.backends.replay import Activity
from threadviz.model.errors import LimitError, ThreadvizError
from threadviz.model.kernel import Space
from threadviz.model.marks import Strays
from threadviz.widgets.state.selection import Element, Selection

T = TypeVar("T")

_KEPT = 16
_MOST_MAPPED_THREADS = 2**24
_MOST_SEARCHED_THREADS = 2**14  # for reads out of bounds, which are looked for at every move of a slider


class RunQueries:
    """A question that cannot be answered raises `ThreadvizError`, with a sentence to show."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self._answers: dict[Hashable, Any] = {}

    def array(self, name: str, block: int) -> ArrayResult:
        """A global array, or that block's copy of a shared one."""
        array = self.result.arrays[name]
        if array.space != Space.SHARED or array.block == block:
            return array
        return self._kept(("shared", name, block), lambda: self.result.array_in_block(name, block))

    def activity(self) -> Activity:
        if self.result.launch.threads > _MOST_MAPPED_THREADS:
            raise LimitError(f"That is looked up for at most {_MOST_MAPPED_THREADS:,} threads.")
        return self._rerun("activity", lambda: thread_activity(self.result))

    def touches(self, selection: Selection, block: int) -> tuple[dict[str, Touches], bool]:
        """The accesses of the selected threads, or to the selected element (in `block`, if it is shared)."""
        recording = self.result.recording
        if not isinstance(selection, Element):
            return self._touches(selection.ids(recording.launch), None)
        shared = self.result.arrays[selection.array].space == Space.SHARED
        threads = recording.threads_of(block) if shared else range(recording.launch.threads)
        return self._touches(threads, (selection.array, selection.index))

    def steps(self, thread: int) -> tuple[list[ArithmeticStep], bool]:
        return self._rerun(("steps", thread), lambda: thread_steps(self.result.recording, thread))

    def stray_reads(self, array: ArrayResult, selection: Selection | None) -> Strays | None:
        """Where reads outside the array went: all of them in a small launch, else those at the selected place."""
        recording = self.result.recording
        if not (array.oob_reads and self.result.complete):
            return None
        if array.block is not None:
            found = self._touches(recording.threads_of(array.block), None)[0][array.name]
        elif recording.launch.threads <= _MOST_SEARCHED_THREADS and self._accesses_are_few():
            found = self._touches(range(recording.launch.threads), None)[0][array.name]
        elif isinstance(selection, Element) and selection.array == array.name:
            found = self.touches(selection, 0)[0][array.name]
        else:
            return None
        outside = ((found.index < 0) | (found.index >= array.shape)).any(axis=1) & (found.op == "read")
        order = np.argsort(found.thread[outside], kind="stable")
        index, first, counts = np.unique(found.index[outside][order], axis=0, return_index=True, return_counts=True)
        return Strays(index, found.thread[outside][order][first], counts)

    @cached_property
    def prints(self) -> list[Printed]:
        """Each print's thread ID and text."""
        return list(self.result.recording.prints()) if self.result.output else []

    def _accesses_are_few(self) -> bool:
        return self._touches(range(self.result.launch.threads), None)[1]

    def _touches(self, threads: range, element: tuple[str, tuple[int, ...]] | None) -> tuple[dict[str, Touches], bool]:
        return self._rerun((threads, element), lambda: touches(self.result.recording, threads, element))

    def _rerun(self, question: Hashable, answer: Callable[[], T]) -> T:
        if not self.result.complete:
            raise ThreadvizError("That takes a second run, and this kernel does not end.")
        return self._kept(question, answer)

    def _kept(self, question: Hashable, answer: Callable[[], T]) -> T:
        """A failure is kept too: after Stop, the next view must not start the same run again."""
        if question not in self._answers:
            try:
                self._answers[question] = answer()
            except ThreadvizError as error:
                self._answers[question] = ThreadvizError(str(error))
        found = self._answers[question] = self._answers.pop(question)
        if len(self._answers) > _KEPT:
            del self._answers[next(iter(self._answers))]
        if isinstance(found, ThreadvizError):
            raise ThreadvizError(str(found))
        return cast("T", found)

    def forget_failures(self) -> None:
        self._answers = {key: found for key, found in self._answers.items() if not isinstance(found, ThreadvizError)}
