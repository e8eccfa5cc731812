"""A clicked element: who touched it, their arithmetic, and where its value came from."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.flow.questions import destinations_of, origins_of
from threadviz.analysis.result import Result
from threadviz.analysis.wording.words import counted
from threadviz.model.errors import ThreadvizError
from threadviz.model.finding import Finding
from threadviz.site.live.choice import Json
from threadviz.widgets.state.explanation import explain_element
from threadviz.widgets.state.flow_question import directions_for
from threadviz.widgets.state.queries import RunQueries
from threadviz.widgets.state.selection import Element
from threadviz.widgets.text.arithmetic_table import worked_out


def arithmetic(queries: RunQueries, element: Element, block: int, finding: Finding | None) -> Json:
    """`block` owns the copy of a shared element. If the element is a finding's example, its threads are shown."""
    try:
        explanation = explain_element(queries, element, block, finding)
    except ThreadvizError as error:
        return {"summary": f"Its arithmetic cannot be shown. {error}", "html": ""}
    return {"summary": explanation.summary, "html": worked_out(explanation.threads, named=True)}


def flow(result: Result, element: Element) -> Json:
    """The origins of an output's element, or the destinations of an input's, as sets of elements to outline."""
    directions, name = directions_for(result, element), element.name
    try:
        if "origins" in directions:
            found = origins_of(result, element.array, element.index)
            sets = _sets(found.counts, f"goes into `{name}`")
            sets += _sets(found.missing, f"never arrives at `{name}`", "lost from ")
            none = "Its value comes from no element of an array."
            return {"summary": "Its value comes from" if sets else none, "formula": found.formula, "sets": sets}
        if directions:
            sets = _sets(destinations_of(result, element.array, element.index).counts, f"is made from `{name}`")
            return {"summary": "Its value goes into" if sets else "Its value reaches no result.", "sets": sets}
    except ThreadvizError as error:
        return {"summary": f"Its value cannot be followed. {error}", "sets": []}
    return {"summary": "", "sets": []}


def _sets(masks: Mapping[str, NDArray[Any]], meaning: str, link: str = "of ") -> list[Json]:
    flats = {name: np.flatnonzero(mask).tolist() for name, mask in masks.items()}
    return [
        {"array": name, "flats": each, "label": f"{counted(len(each), 'element')} {link}{name}", "meaning": meaning}
        for name, each in flats.items()
    ]
