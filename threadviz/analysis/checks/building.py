"""What several checks share: ways to build a finding from some events, or from some elements of an array."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from threadviz.analysis.causes.coverage.holes import row_width
from threadviz.analysis.checks.check import Evidence
from threadviz.analysis.result import ArrayResult
from threadviz.analysis.wording import regions, words
from threadviz.backends.placed_array import PlacedArray
from threadviz.backends.recording import Recording, SiteEvent
from threadviz.model.finding import Example, Finding, Severity
from threadviz.model.kernel import Operation, Site
from threadviz.model.mask import Mask


def total(events: Sequence[SiteEvent]) -> int:
    """How often these events happened, over all their sites."""
    return sum(event.count for event in events)


def by_line(events: Sequence[SiteEvent]) -> Iterator[list[SiteEvent]]:
    """The events that a `Recording` gave, in a group for each line."""
    return (list(group) for _, group in groupby(events, key=lambda event: event.site.span))


def about_events(kind: str, severity: Severity, events: Sequence[SiteEvent], message: str, hint: str = "") -> Finding:
    """A finding that concerns no array. The first event is its example."""
    span = events[0].site.span
    example = Example(span, None, (events[0].thread,))
    return Finding(kind, severity, None, total(events), span.line, message, hint, example)


def about_elements(  # noqa: PLR0913 - all but `mask` are fields of the finding
    kind: str, severity: Severity, array: ArrayResult, mask: Mask, *, site: Site | None, message: str, hint: str = ""
) -> Finding:
    """A finding about the elements of `array` in `mask`, at the line of `site`. The first element is its example."""
    flat = mask.first()
    writer = int(array.sample(np.array([flat])).writer[0])
    span = site.span if site else None
    example = Example(span, array.view.unravel(flat), () if writer < 0 else (writer,))
    return Finding(kind, severity, array.name, mask.count, span.line if span else None, message, hint, example)


def elements_sentence(evidence: Evidence, array: ArrayResult, mask: Mask, state: str, site: Site | None) -> str:
    """Say that the elements in `mask` are in some `state`, and where they lie.

    For the state "never written": "3 of the 10 elements of `a` are never written (line 4): the last 3 elements."
    """
    view, count = array.view, mask.count
    where = f" ({evidence.kernel.where(site.span)})" if site else ""
    if count == view.size:
        return f"{'The' if count == 1 else 'All'} {words.elements(count, view.array, 'is', 'are')} {state}{where}."
    first = words.element(view.array, view.unravel(mask.first()))
    if count == 1:
        return f"1 of the {words.elements(view.size, view.array)} is {state}{where}: {first}."
    width = array.width or row_width(evidence.context, view) or None
    region = regions.describe(regions.as_drawn(mask, width)) or f"the first is {first}"
    return f"{count:,} of the {words.elements(view.size, view.array)} are {state}{where}: {region}."


def sites_of_memory(recording: Recording, view: PlacedArray, *ops: Operation) -> list[Site]:
    """The sites at which some thread accessed the memory of `view`, under any of its names."""
    return [site for alias in recording.aliases(view) for site in recording.used_sites(alias, *ops)]


def shared_memories(evidence: Evidence) -> list[PlacedArray]:
    """One array for each piece of shared memory. Of those in dynamic shared memory, the one with the narrowest type."""
    groups = (evidence.recording.aliases(array.view) for array in evidence.shared_arrays)
    return list(dict.fromkeys(min(group, key=lambda view: view.itemsize) for group in groups))
