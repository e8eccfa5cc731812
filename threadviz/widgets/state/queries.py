"""What the views ask of a run beyond its records. Each answer takes a second run, so the latest are kept."""

from collections.abc import Callable, Hashable
from functools import cached_property, lru_cache
from typing import TypeVar, cast
from weakref import ref

import numpy as np

from threadviz.analysis.reruns.activity import thread_activity
from threadviz.analysis.reruns.arithmetic import ThreadSteps, thread_steps
from threadviz.analysis.reruns.footprint import Footprint, footprint
from threadviz.analysis.reruns.touches import TouchesByArray, touches
from threadviz.analysis.result import ArrayResult, Result
from threadviz.analysis.selected_threads import Threads
from threadviz.backends.logs import Printed
from threadviz.backends.replay import Activity
from threadviz.model.errors import LimitError, ThreadvizError
from threadviz.model.kernel import Space
from threadviz.model.marks import Strays
from threadviz.widgets.state.selection import Element, Selection

T = TypeVar("T")

_KEPT_ANSWERS = 16
_MOST_MAPPED_THREADS = 2**24  # for the activity, which has an entry for each thread
_MOST_SEARCHED_THREADS = 2**14  # for reads out of bounds, which are looked for at every move of a slider


class RunQueries:
    """Questions about one run. One that cannot be answered raises `ThreadvizError`, with a sentence to show."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self._answer = lru_cache(_KEPT_ANSWERS)(lambda question, *arguments: question(result, *arguments))
        self._failures: dict[Hashable, str] = {}

    def array(self, name: str, block: int) -> ArrayResult:
        """A global array, or that block's copy of a shared one."""
        array = self.result.arrays[name]
        if array.space != Space.SHARED or array.block == block:
            return array
        return self._ask(Result.array_in_block, name, block)

    def activity(self) -> Activity:
        """Which threads are idle, and which are at fault."""
        if self.result.launch.threads > _MOST_MAPPED_THREADS:
            raise LimitError(f"That is looked up for at most {_MOST_MAPPED_THREADS:,} threads.")
        return self._rerun(thread_activity)

    def touches(self, selection: Selection, block: int = 0) -> TouchesByArray:
        """The accesses of the selected threads, or to the selected element (in `block`, if it is shared)."""
        recording = self.result.recording
        if not isinstance(selection, Element):
            return self._touches_by(selection.ids(recording.launch))
        shared = self.result.arrays[selection.array].space == Space.SHARED
        threads = recording.threads_of(block) if shared else range(recording.launch.threads)
        return self._rerun(_touches, threads, (selection.array, selection.index))

    def footprint(self, selected: Threads) -> Footprint:
        """The elements that the selected threads touch."""
        return self._rerun(_footprint, ref(self), selected)

    def steps(self, thread: int) -> ThreadSteps:
        """All that one thread did, with its numbers."""
        return self._rerun(_steps, thread)

    def stray_reads(self, array: ArrayResult, selection: Selection | None) -> Strays | None:
        """Where reads outside the array went: all of them in a small launch, else those at the selected place."""
        recording = self.result.recording
        if not (array.oob_reads and self.result.complete):
            return None
        everyone = range(recording.launch.threads)
        if array.block is not None:
            touched = self._touches_by(recording.threads_of(array.block))
        elif recording.launch.threads <= _MOST_SEARCHED_THREADS and self._touches_by(everyone).complete:
            touched = self._touches_by(everyone)
        elif isinstance(selection, Element) and selection.array == array.name:
            touched = self.touches(selection)
        else:
            return None
        found = touched.by_name[array.name]
        outside = ((found.index < 0) | (found.index >= array.shape)).any(axis=1) & (found.op == "read")
        order = np.argsort(found.thread[outside], kind="stable")
        index, first, counts = np.unique(found.index[outside][order], axis=0, return_index=True, return_counts=True)
        return Strays(index, found.thread[outside][order][first], counts)

    @cached_property
    def prints(self) -> list[Printed]:
        """Each print's thread ID and text."""
        return list(self.result.recording.prints()) if self.result.output else []

    def forget_failures(self) -> None:
        """Let the questions that failed or were stopped be tried again."""
        self._failures.clear()

    def _touches_by(self, threads: range) -> TouchesByArray:
        return self._rerun(_touches, threads, None)

    def _rerun(self, question: Callable[..., T], *arguments: Hashable) -> T:
        if not self.result.complete:
            raise ThreadvizError("That takes a second run, and this kernel does not end.")
        return self._ask(question, *arguments)

    def _ask(self, question: Callable[..., T], *arguments: Hashable) -> T:
        """The value of `question(result, *arguments)`, from the cache if it is there.

        A failure is kept too: after Stop, the next view must not start the same run again.
        """
        key = question, arguments
        if key not in self._failures:
            try:
                return cast("T", self._answer(question, *arguments))
            except ThreadvizError as error:
                self._failures[key] = str(error)
        raise ThreadvizError(self._failures[key])


def _touches(result: Result, threads: range, element: tuple[str, tuple[int, ...]] | None) -> TouchesByArray:
    return touches(result.recording, threads, element)


def _footprint(result: Result, asker: "ref[RunQueries]", selected: Threads) -> Footprint:
    """The `asker` has the log. A strong reference, in its own cache, would keep the run's memory until a collection."""
    queries = asker()
    return footprint(result, selected, queries.touches(selected) if queries else None)


def _steps(result: Result, thread: int) -> ThreadSteps:
    return thread_steps(result.recording, thread)
