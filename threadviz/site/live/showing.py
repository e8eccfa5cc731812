"""A launch as the page shows it: the saved page's payload, and what the sliders and the editor need."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from threadviz.analysis.checks import runaway_loop
from threadviz.analysis.result import Result
from threadviz.api.problem import Problem
from threadviz.api.problem_spec import block_for
from threadviz.export.payload import Payload, highlighted
from threadviz.export.subject import ExportedRun, Look, exported_run, sentences
from threadviz.model.errors import ThreadvizError
from threadviz.model.launch import Dim3, as_dim3
from threadviz.model.marks import Strays
from threadviz.site.live import bounds
from threadviz.site.live.choice import Choice, Json
from threadviz.site.live.subjects import Sizes, Subject
from threadviz.widgets.state.fitting import launch_reach, sides_in, size_values, typeable
from threadviz.widgets.state.outcome import Outcome
from threadviz.widgets.state.patched_text import lies_within
from threadviz.widgets.state.queries import RunQueries

_MOST_VALUE_BYTES = 16 * bounds.MOST_ELEMENTS  # so only a saved launch that is too large to run can lack its values
_LOOP_HINT = (
    f"Check that the loop's condition can become false. A page's limit is {bounds.BLOCK_SECONDS} s for a block, so a "
    "loop that is just long needs the notebook."
)


def shown(subject: Subject, choice: Choice, outcome: Outcome, queries: RunQueries | None) -> Json:
    """All that the page needs to draw a launch. Until the outcome has a trace or an error, it has no verdict."""
    problem = sliders_problem(subject)
    sizes = sizes_on_sliders(problem, choice)
    run = _exported(subject, outcome, queries)
    payload = Payload(Look(run.compared), _MOST_VALUE_BYTES)
    payload.add(run)
    (launch,) = payload.launches
    is_judged = bool(outcome.trace or outcome.error)
    if run.result is None:
        launch["sentences"][0]["hint"] = outcome.error_hint
    elif is_judged:
        for said, sentence in zip(launch["sentences"], sentences(run), strict=True):
            tone, message, hint, *_ = subject.reworded(sentence, run.result, choice)
            said |= {"tone": tone, "message": message, "hint": hint}
    else:
        launch["sentences"] = None
    editor = _editor(subject, outcome, payload)
    given = []
    with suppress(ThreadvizError):  # the run says why
        given = [payload.add_values(cells) for cells in subject.given_maps(sizes)] if are_few(sizes) else []
    return {
        "data": payload.data(None, []),
        "planes": payload.planes.texts,
        "sliders": _sliders(problem, sizes, outcome),
        "editor": editor,
        "given": given,
        "guesses": subject.guess_controls(),
        "mayBeFixed": subject.takes_fixes and (outcome.refused or bool(outcome.trace and not outcome.trace.ok)),
    }


def sliders_problem(subject: Subject) -> Problem:
    """The subject's problem, or the original if its text cannot be read."""
    try:
        return subject.problem
    except ThreadvizError:
        return subject.original


def sizes_on_sliders(problem: Problem, choice: Choice) -> dict[str, Any]:
    return {name: choice.sizes.get(name, default) for name, default in (problem.sizes or {}).items()}


def are_few(sizes: Sizes) -> bool:
    """Whether no size is, by itself, more than a page's arrays may hold."""
    return all(abs(size) <= bounds.MOST_ELEMENTS for size in sizes.values())


def _exported(subject: Subject, outcome: Outcome, queries: RunQueries | None) -> ExportedRun:
    if outcome.result is None or queries is None:
        return ExportedRun(None, outcome.error or "", subject.story)
    run = exported_run(for_a_page(subject, outcome.result), story=subject.story)
    assert run.result is not None
    stray_reads: dict[str, Strays | None] = {}
    with suppress(ThreadvizError):  # the legend counts what is not drawn
        for name, array in run.result.arrays.items():
            stray_reads[name] = queries.stray_reads(array, None)
    return replace(run, stray_reads=stray_reads, compared=subject.compared(run.result))


def for_a_page(subject: Subject, result: Result) -> Result:
    """A result in the words that suit a page, whose limits a reader cannot raise."""
    findings = [
        replace(finding, hint=_LOOP_HINT) if finding.kind == runaway_loop.KIND else finding
        for finding in result.findings
    ]
    return subject.judged(replace(result, findings=tuple(findings)))


def _editor(subject: Subject, outcome: Outcome, payload: Payload) -> Json:
    """The editor's text. The launch is left with the listings that lie outside it."""
    (launch,), draft, starter = payload.launches, subject.draft, subject.starter
    kernel = outcome.result.kernel if outcome.result else None
    languages = dict.fromkeys(kernel.listings, kernel.language) if kernel else {}
    languages |= dict.fromkeys(subject.other_listings, subject.kernel.language)
    numbers = {listing: payload.add_listing(listing, language) for listing, language in languages.items()}
    within = [number for listing, number in numbers.items() if draft and lies_within(listing, draft)]
    launch["listings"] = [number for number in numbers.values() if number not in within]
    if draft is None or starter is None:
        return {"remark": subject.remark}
    return {
        "remark": subject.remark,
        "original": starter.text,
        "first": draft.first_line,
        "lines": highlighted(draft.text, "python"),
        "listings": within,
        "errorLine": outcome.error_line if outcome.error_file in (None, draft.file) else None,
    }


def _sliders(problem: Problem, sizes: Sizes, outcome: Outcome) -> Json:
    reach = launch_reach(problem, sizes, outcome.block, outcome.result)
    read = [register.axis + 1 for register in outcome.result.kernel.registers] if outcome.result else []
    return {
        "sizes": [_size_slider(problem, sizes, name) for name in sizes],
        "grid": _axis_sliders(outcome.grid, reach["grid"]),
        "block": _axis_sliders(outcome.block, reach["block"]),
        "axes": max(read, default=1),
    }


def _size_slider(problem: Problem, sizes: Sizes, name: str) -> Json:
    """A size such as a tile's width `setsBlock`, and so must take the block along."""
    offered, blocks = size_values(problem, name), set()
    for value in offered[0], offered[-1]:
        with suppress(ThreadvizError):
            blocks.add(as_dim3(block_for(problem, None, {**sizes, name: value}), "block"))
    return _slider(name, typeable(sizes[name]), offered) | {"setsBlock": len(blocks) > 1}


def _axis_sliders(size: Any, reach: Dim3) -> list[Json]:
    return [
        _slider(axis, side, range(1, most + 1)) for axis, side, most in zip("xyz", sides_in(size), reach, strict=True)
    ]


def _slider(name: str, value: float, offered: Sequence[int]) -> Json:
    steps = None if isinstance(offered, range) else offered
    return {"name": name, "value": value, "low": offered[0], "high": offered[-1], "steps": steps}
