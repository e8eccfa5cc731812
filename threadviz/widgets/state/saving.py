"""What an explorer shows, as a file: the launch on the sliders, in the open view, or with the launches around it."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from threadviz.api.launch_set import LaunchSet, version_names
from threadviz.api.problem import ExerciseProblem, Problem
from threadviz.api.saving import exported_set
from threadviz.export.notebook import Bundle, bundle
from threadviz.export.parts import View
from threadviz.export.picture import figure
from threadviz.export.saving import PICTURE_SUFFIXES, exported, figure_file
from threadviz.export.subject import ExportedRun, Look, exported_run
from threadviz.model.errors import ThreadvizError
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.launcher import kernel_name

_LONGEST_NAME = 60  # characters of a problem's name that go into a file's
_EDITED = "This kernel was edited."
# By the menu's kinds of file: the suffix, and the last word of the name.
_KINDS = {
    "png": (".png", ""),
    "svg": (".svg", ""),
    "slide-png": (".png", "slide"),
    "slide-svg": (".svg", "slide"),
    "html": (".html", ""),
    "sliders": (".html", "sliders"),
    "json": (".json", ""),
}


class OpenTab(NamedTuple):
    """What is on the stage."""

    label: str
    """The tab's, or "" for the map of the arrays, which is the one view that a page has too."""
    view: Callable[[], View | None]
    """None stands for the whole map of the chosen array. A `ThreadvizError` says why there is nothing to save."""


class Download(NamedTuple):
    name: str
    content: bytes
    notice: str = ""
    """What is on the screen, and not in the file."""


def download(state: State, kind: str, tab: OpenTab) -> Download:
    """A file of one of the menu's kinds."""
    with state.lock:
        if state.complete_trace() is None:
            raise ThreadvizError("This launch did not run.")
        (suffix, form), run, look = _KINDS[kind], _run_on_show(state), _look(state)
        if suffix in PICTURE_SUFFIXES:
            content = figure_file(figure(run, look, state.title, tab.view()), suffix, slide=form == "slide")
            return Download(_file_name(state, run, tab.label, form) + suffix, content)
        if form == "sliders":
            launches = LaunchSet.around(*_with_edits(state))
            content = exported_set(launches, suffix, look, state.backend, state.framed)
        else:
            content = exported(run, suffix, look, state.title)
        return Download(_file_name(state, run, form) + suffix, content, _left_out(state, tab))


def notebook_output(state: State, tab: OpenTab) -> Bundle:
    """The picture that a notebook keeps. Where the tab has nothing yet, it says so above the map of an array."""
    run, view = _run_on_show(state), None
    try:
        view = tab.view() if state.current else None
    except ThreadvizError as error:
        run = replace(run, caveat=f"{run.caveat} The {tab.label or 'Array'} view is not shown. {error}".strip())
    return bundle(run, _look(state), state.title, view, has_page=view is None or not _left_out(state, tab))


def _left_out(state: State, tab: OpenTab) -> str:
    """A notice of what a page or JSON lacks of the screen, or "" if it is all there."""
    if tab.label:
        lacking = f"the {tab.label} tab"
    elif state.shows_all_arrays:
        lacking = "all arrays side by side"
    elif state.selection:
        lacking = "the selection"
    else:
        return ""
    return f"Saved, with each array but without {lacking}. A picture has that."


def _file_name(state: State, run: ExportedRun, *last: str) -> str:
    """A name that tells apart the variants, the languages, an edit, the tabs and the forms."""
    name = (state.title or kernel_name(state.problem))[:_LONGEST_NAME]
    is_twin = run.result and run.result.kernel.language == "c" and not run.program
    words = name, run.version[:_LONGEST_NAME], "c" if is_twin else "", "edited" if run.is_edited else "", *last
    return re.sub(r"\W+", "-", " ".join(words)).strip("-").lower() or "threadviz"


def _told_truly(problem: Problem) -> Problem:
    """An edited problem without its story, which was of another kernel. An exercise's task still holds."""
    return problem if isinstance(problem, ExerciseProblem) else replace(problem, story=_EDITED)


def _with_edits(state: State) -> tuple[Problem, dict[str, Any], str | None]:
    """The entry as its switch now shows it, what the user has set on the sliders, and the variant on show.

    What was left alone goes on following the problem's rule.
    """
    given: list[tuple[str | None, Problem]] = [(None, state.entry), *(state.entry.variants or {}).items()]
    versions = {
        name: _told_truly(state.as_run(own)) if state.is_edited(own) else state.as_run(own) for name, own in given
    }
    sizes = {name: size for name, size in state.sizes.items() if size != (state.problem.sizes or {})[name]}
    if any((each.sizes or {}).keys() != state.sizes.keys() for each in versions.values()):  # no sliders suit them all
        return replace(versions[state.variant], variants=None), sizes | state.pinned, None
    variants = {name: each for name, each in versions.items() if name is not None}
    return replace(versions[None], variants=variants), sizes | state.pinned, state.variant


def _run_on_show(state: State) -> ExportedRun:
    is_edited = state.is_edited(state.original)
    facts: dict[str, Any] = {
        "story": (_told_truly(state.problem) if is_edited else state.problem).story,
        "variant": state.variant,
        "version": (state.variant or version_names(state.entry)[0]) if state.entry.variants else "",
        "is_edited": is_edited,
        "sizes": state.sizes,
    }
    if state.current is None:
        return state.framed(ExportedRun(None, state.error or "", **facts))
    return state.framed(exported_run(state.current, _look(state).shared_blocks, **facts), is_on_show=True)


def _look(state: State) -> Look:
    footprint, names = state.footprint(), state.current.arrays if state.current else ()
    block = footprint.block if footprint and state.shows_all_arrays else state.shared_block
    blocks = dict.fromkeys(names, block)
    return Look(state.array, state.color, state.show, state.width, footprint, state.shows_all_arrays, blocks)
