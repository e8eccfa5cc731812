"""Answers the page's requests. It keeps only what it can make again from a `Choice`."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from threadviz.api.fixes import Fix
from threadviz.api.problem import Problem
from threadviz.api.problem_spec import launch_for, run_problem
from threadviz.course.grade import Grade, verdict_of
from threadviz.export.subject import ExportedRun, sentences
from threadviz.model.errors import KernelError, LaunchError, ThreadvizError
from threadviz.model.launch import Dim3, Launch, whole_number
from threadviz.model.limits import limits
from threadviz.site.live import bounds, showing
from threadviz.site.live.catalog import Catalog
from threadviz.site.live.choice import Choice, Json
from threadviz.site.live.subjects import ExerciseAnswer, Sizes, Subject, subject_of, with_text
from threadviz.widgets.state.outcome import Outcome, as_size, followed, launched, worded
from threadviz.widgets.state.queries import RunQueries
from threadviz.widgets.state.selection import Element

if TYPE_CHECKING:
    from threadviz.patching.patch import Patch
    from threadviz.widgets.state.fix_search import Found

_KEPT_SUBJECTS = 8


@dataclass
class _Launched:
    """The launch of a choice."""

    choice: Choice
    subject: Subject
    outcome: Outcome
    problem: Problem | None = None
    sizes: Sizes | None = None
    """What was run, unless it did not come to that."""
    queries: RunQueries | None = None


class Session:
    """Each public method answers the request of its name. `bounds.within_bounds` holds them to a page's limits."""

    def __init__(self, catalog: Catalog, backend: str = "python") -> None:
        self._catalog, self._backend = catalog, backend
        self._subject_for = lru_cache(_KEPT_SUBJECTS)(self._new_subject)
        self._last: _Launched | None = None

    def answer(self, action: str, choice: Json, **details: Any) -> Json:
        method: Callable[..., Json] = getattr(self, action)
        return method(Choice(**choice), **details)

    def subject(self, choice: Choice) -> Subject:
        self._catalog.open(choice.entry)  # even a subject that is kept must run in its script's folder
        return self._subject_for(json.dumps(choice.with_own_launch().as_json()))

    def read(self, choice: Choice, text: str, kernel: str | None = None) -> Json:
        """The `choice` with a new text. An exercise's answer gets a `grade`, and the sizes at which it fails."""
        choice = with_text(self.subject(replace(choice, text=None, guess=None)), choice, text, kernel)
        subject = self.subject(choice)
        if not isinstance(subject, ExerciseAnswer):
            return {"choice": choice.as_json(), "grade": None}
        try:
            grade = subject.exercise.check(subject.answer, backend=self._backend)
        except ThreadvizError as error:
            grade = Grade(str(error))
        headline, fault = verdict_of(grade)
        is_told_by_run = grade.trace is None or not grade.trace.ok
        said = {"tone": "ok" if grade.ok else "error", "message": headline, "hint": "" if is_told_by_run else fault}
        return {"choice": replace(choice, sizes={} if grade.ok else grade.sizes or {}).as_json(), "grade": said}

    def run(self, choice: Choice) -> Json:
        """The launch, as soon as it has a map."""
        last = self._launched(choice)
        return showing.shown(last.subject, choice, last.outcome, last.queries)

    def judge(self, choice: Choice) -> Json:
        """The launch with its verdict."""
        self._judged(choice)
        return self.run(choice)

    def explain(self, choice: Choice, array: str, index: list[int], block: int | None, sentence: int | None) -> Json:
        """The arithmetic of an element, which may be the example of the verdict's sentence of this number."""
        from threadviz.site.live.explaining import arithmetic  # a page comes alive without it

        last = self._judged(choice)
        if last.queries is None:
            raise ThreadvizError(last.outcome.error or "")
        said = sentences(ExportedRun(showing.for_a_page(last.subject, last.queries.result)))
        finding = None if sentence is None else said[sentence].finding
        return arithmetic(last.queries, Element(array, tuple(index)), block or 0, finding)

    def follow(self, choice: Choice, array: str, index: list[int]) -> Json:
        """Where an element's value comes from, or where it goes."""
        from threadviz.site.live.explaining import flow

        outcome = self._judged(choice).outcome
        if outcome.result is None:
            raise ThreadvizError(outcome.error or "")
        return flow(outcome.result, Element(array, tuple(index)))

    def fit(self, choice: Choice) -> Json:
        """The `grid` with the fewest blocks that cover the data, and a `remark` if none does."""
        from threadviz.widgets.state.grid_search import fit_grid

        last = self._launched(choice)
        block = last.outcome.block
        if last.problem is None or not isinstance(block, Dim3):
            return {"grid": None, "remark": ""}
        run = partial(run_problem, last.problem, block=block, backend=self._backend, sizes=last.sizes)
        return fit_grid(block, [last.outcome.grid] if last.queries else [], run)._asdict()

    def fix(self, choice: Choice) -> Json:
        """A launch or a patch that was run and came out clean, with a `label`; or else a `remark`."""
        from threadviz.widgets.state.fix_search import FixSearch, Found, label_of, refused_launch_finder, search_after

        last, search = self._judged(choice), None
        outcome, sizes = last.outcome, last.sizes or {}
        if last.problem and outcome.refused:
            finder = refused_launch_finder(last.problem, outcome.grid, outcome.block, sizes, self._backend)
            search = FixSearch([finder], may_run_unasked=True)
        elif outcome.result:
            search = search_after(outcome.result, last.problem if last.subject.takes_patches else None, sizes)
        found = search.run(limits.patch_seconds) if search else Found()
        if found.offer is None:
            return {"remark": _absence(found, last.subject)}
        if isinstance(found.offer, Fix):
            return {"label": label_of(found.offer), "launch": {"grid": found.offer.grid, "block": found.offer.block}}
        return {"label": label_of(found.offer), "patch": _patch(found.offer, last.subject)}

    def _new_subject(self, key: str) -> Subject:
        choice = Choice(**json.loads(key))
        return subject_of(self._catalog.open(choice.entry), choice)

    def _launched(self, choice: Choice) -> _Launched:
        if self._last is None or self._last.choice != choice:
            self._last = None  # its memory is free for the next
            self._last = self._launch(choice)
        return self._last

    def _launch(self, choice: Choice) -> _Launched:
        subject, pinned = self.subject(choice), choice.pinned
        own = showing.sliders_problem(subject)
        on_sliders = showing.sizes_on_sliders(own, choice)
        outcome = _unlaunched(own, on_sliders, pinned)
        try:
            for name, size in on_sliders.items():
                if name in choice.sizes and whole_number(size) is None:
                    raise KernelError(f"`{name}` must be a whole number, not {size}.")
            if self._backend == "python":  # before the arguments are made
                with suppress(LaunchError):
                    bounds.require_small(Launch.checked(outcome.grid, outcome.block))
            problem, sizes = subject.to_run(on_sliders, pinned)
        except ThreadvizError as error:
            return _Launched(choice, subject, outcome.failed(error, on_sliders))
        outcome = launched(problem, self._backend, sizes, pinned, outcome)
        if outcome.error and not outcome.error_hint and not showing.are_few(on_sliders):
            outcome = replace(outcome, error_hint=bounds.IN_WORDS)
        queries = RunQueries(outcome.result) if outcome.result else None
        return _Launched(choice, subject, outcome, problem, sizes, queries)

    def _judged(self, choice: Choice) -> _Launched:
        last = self._launched(choice)
        if last.queries and not last.outcome.trace:
            outcome = worded(last.outcome)
            complete = followed(outcome)
            last.outcome = complete if complete.result else outcome  # whose verdict says that they were not followed
            if last.outcome.result:
                last.queries.result = last.outcome.result  # the second runs that were made for the map still hold
            else:
                last.queries = None
        return last


def _absence(found: "Found", subject: Subject) -> str:
    if found.is_cut_short:
        return "The search for a fix ran out of time."
    return found.absence if subject.starter else "No other launch mends it. Patches for CUDA C need the notebook."


def _unlaunched(problem: Problem, sizes: Sizes, pinned: dict[str, Any]) -> Outcome:
    """What the sliders show if nothing runs."""
    try:
        return Outcome(*map(as_size, launch_for(problem, pinned.get("grid"), pinned.get("block"), sizes)))
    except ThreadvizError:
        return Outcome(pinned.get("grid", Dim3(1)), pinned.get("block", Dim3(1)))


def _patch(patch: "Patch", subject: Subject) -> Json:
    """A patch's card, and the editor's text with the patch in it."""
    from threadviz.export.patch_card import patch_card
    from threadviz.patching.patch import texts_of, words_of
    from threadviz.widgets.state.patched_text import patched_text

    assert subject.draft is not None
    return {"html": patch_card(*words_of(patch), texts_of(patch)), "text": patched_text(subject.draft, texts_of(patch))}
