"""What a run has for a tab to show. This is asked after every run, whether or not that tab has been imported."""

from pathlib import Path

from threadviz.analysis.result import ArrayResult, Result
from threadviz.gallery import examples
from threadviz.gallery.programs import example_programs
from threadviz.model.finding import Severity
from threadviz.render.photo import may_be_image
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.selection import Element

_MOST_IMAGES = 6


def images(result: Result | None) -> list[ArrayResult]:
    """The first few arrays that may be images: inputs, and then outputs."""
    found = [array for array in result.arrays.values() if may_be_image(array, result)] if result else []
    return sorted(found[:_MOST_IMAGES], key=lambda array: array.stored)


def program_of(state: State) -> Path | None:
    """The example program that the problem on show comes from, if there is one."""
    return next((path for slug, path in example_programs.items() if examples[slug].name == state.entry.name), None)


def has_flow(state: State) -> bool:
    """Whether values go from an array into an array, or into one whose values are checked."""
    result = state.drawn
    if result is None:
        return False
    arrays = result.global_arrays
    reads = any(result.recording.used_sites(array.view, "read", "atomic") for array in arrays)
    return any(array.size and (array.wrong is not None or (reads and array.stored)) for array in arrays)


def is_about_flow(state: State) -> bool:
    """Whether the problem on show is the gallery's story that is told on the Flow tab."""
    return state.entry.name == examples["dropped-term"].name


def is_seen_in_flow(state: State) -> bool:
    """Whether the finding on show is about the value of a global array's element, which is selected."""
    result, finding, selected = state.drawn, state.focus, state.selection
    if not (result and finding and finding.kind in ("wrong-value", "lost-value")):
        return False
    return isinstance(selected, Element) and selected.is_inside(result) and result.arrays[selected.array].block is None


def may_vary(state: State) -> bool:
    """Whether the order of threads matters, or the kernel takes care that it does not."""
    result = state.drawn
    return result is not None and (worst_race(result) is not None or has_sites(result, "atomic", "barrier"))


def worst_race(result: Result) -> Severity | None:
    """How grave the run's worst race is, or None if it has none."""
    return next((finding.severity for finding in result.findings if finding.kind == "race"), None)


def has_sites(result: Result, *ops: str) -> bool:
    """Whether the kernel has any of these operations."""
    return any(site.op in ops for site in result.recording.sites)
