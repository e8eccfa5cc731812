"""The search for something that mends the run on the sliders: a patch, or another launch."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextvars import Context
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from threadviz.analysis.result import Result
from threadviz.analysis.stories import stories
from threadviz.api.fixes import Fix, find_fixes, fixes_for_refused, hides_a_fault
from threadviz.api.problem import Problem
from threadviz.api.problem_spec import as_launched
from threadviz.backends.progress import watching, watching_launches
from threadviz.export.subject import element_count
from threadviz.model.errors import ThreadvizError
from threadviz.widgets.state.widget_thread import print_failure
from threadviz.widgets.state.worker import StoppedError, Worker

if TYPE_CHECKING:
    from threadviz.patching.patch import Patch, Patches
    from threadviz.programs.report import ProgramReport, Rerun

_MOST_UNASKED = 2**21  # threads and elements; a larger launch is searched only on a click

LOOKING = "Looking for a fix\N{HORIZONTAL ELLIPSIS}"


class Found(NamedTuple):
    """How a search has ended."""

    offer: "Fix | Patch | None" = None
    is_cut_short: bool = False
    """Whether a longer search might find something."""
    error: str = ""

    @property
    def is_unfinished(self) -> bool:
        """Whether it has nothing to offer, but may have on another try."""
        return not self.offer and (self.is_cut_short or bool(self.error))

    @property
    def absence(self) -> str:
        """A sentence for when it has no offer."""
        return self.error or ("Time ran out." if self.is_cut_short else "No fix was found.")


def label_of(offer: "Fix | Patch") -> str:
    """A few words for the button that offers a fix."""
    if isinstance(offer, Fix):
        return offer.description.rstrip(".")
    from threadviz.patching.patch import words_of  # an explorer opens without the search for patches

    return words_of(offer).title.replace("`", "")


Finder = Callable[[float], Found]
"""Searches for at most so many seconds."""


@dataclass(frozen=True, eq=False)
class FixSearch:
    """Where to look for the fix of one run."""

    finders: Sequence[Finder]
    """In the order in which they are tried."""
    may_run_unasked: bool

    def run(self, seconds: float) -> Found:
        end, is_cut_short = time.monotonic() + seconds, False
        for finder in self.finders:
            found = finder(end - time.monotonic())
            if found.offer:
                return found
            is_cut_short |= found.is_cut_short
        return Found(is_cut_short=is_cut_short)


def are_small(*results: Result, times: int = 1) -> bool:
    """Whether each of some launches can be run that many `times` more, again and again, with nobody asking for it."""
    return all(times * (result.launch.threads + element_count(result)) <= _MOST_UNASKED for result in results)


def launch_finder(find: Callable[[], Sequence[Fix]]) -> Finder:
    """Offers the best of the launches that `find` gives, but none that would only hide a fault in the kernel."""

    def finder(seconds: float) -> Found:
        from threadviz.patching.budget import Budget, OutOfTimeError  # an explorer opens without it

        try:
            fixes = Budget(seconds).spend(find)
        except OutOfTimeError:
            return Found(is_cut_short=True)
        return Found(next((fix for fix in fixes if not hides_a_fault(fix)), None))

    return finder


def patch_finder(find: "Callable[[float], Patches]") -> Finder:
    """Offers the best of the patches that `find` gives in the time that it is given."""

    def finder(seconds: float) -> Found:
        patches = find(seconds)
        return Found(patches[0] if patches else None, patches.ran_out_of_time)

    return finder


def refused_launch_finder(problem: Problem, grid: Any, block: Any, sizes: Mapping[str, int], backend: str) -> Finder:
    """Offers a launch in place of one that CUDA refuses."""
    return launch_finder(partial(fixes_for_refused, problem, grid, block, sizes, backend))


def search_after(result: Result, problem: Problem | None, sizes: Mapping[str, int]) -> FixSearch | None:
    """Where to look for the fix of a run, if it needs one. Its kernel is patched only if its `problem` is given."""
    if result.ok:
        return None
    finders = [launch_finder(partial(find_fixes, result))] if result.complete else []
    if problem:
        cause = stories(result.findings)[0].cause
        patches = partial(_find_patches, result, problem, sizes)
        finders.insert(0 if cause and cause.places else len(finders), patch_finder(patches))
    return FixSearch(finders, result.complete and are_small(result)) if finders else None


def _find_patches(result: Result, problem: Problem, sizes: Mapping[str, int], seconds: float) -> "Patches":
    from threadviz.api.patches import find_patches  # slow to import, so that is left to the search's own thread

    return find_patches(result, as_launched(problem, result.launch, sizes), seconds)


def program_finder(report: "ProgramReport", rerun: "Rerun") -> Finder:
    """Offers the best patch of a whole program."""

    def find(seconds: float) -> "Patches":
        from threadviz.programs.patches import find_program_patches  # slow, so it is left to the search's thread

        return find_program_patches(report, rerun, seconds)

    return patch_finder(find)


class BackgroundSearch:
    """Runs searches without the state's lock, so that a slider never waits for one.

    Only one is under way at a time, since it may wait for a compiler, which nothing can stop. All methods are for the
    widget thread, on which `deliver` is called too.
    """

    def __init__(self, worker: Worker, deliver: Callable[[Found], None]) -> None:
        self._worker, self._deliver = worker, deliver
        self._wanted: Callable[[], Found] | None = None
        self._under_way: Future[Found] | None = None

    def start(self, search: FixSearch, seconds: float) -> None:
        """Begin a search, as soon as an earlier one has given way."""
        self._wanted = partial(search.run, seconds)
        self._begin()

    def stop(self) -> None:
        """Give up the search. Nothing is delivered for it."""
        self._wanted = None

    def finish(self) -> None:
        """Return when the search has been delivered."""
        self._worker.thread.wait_until(lambda: self._wanted is None)

    def _begin(self) -> None:
        wanted, thread = self._wanted, self._worker.thread
        if wanted and not self._under_way:
            # In a context of its own, its runs show no progress bar, and its kernels are not compiled for later.
            self._under_way = self._worker.begin(partial(Context().run, self._search, wanted))
            self._under_way.add_done_callback(lambda done: thread.post(partial(self._end, wanted, done)))

    def _search(self, search: Callable[[], Found]) -> Found:
        def give_way(*_: object) -> None:
            if self._wanted is not search:
                raise StoppedError("The search was given up.")

        try:
            with watching(give_way), watching_launches(give_way):
                return search()
        except ThreadvizError as error:
            return Found(error=str(error))

    def _end(self, search: Callable[[], Found], done: Future[Found]) -> None:
        self._under_way = None
        if self._wanted is not search:
            self._begin()
            return
        self._wanted = None
        print_failure(done)
        self._deliver(Found() if done.exception() else done.result())
