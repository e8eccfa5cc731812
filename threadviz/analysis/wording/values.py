"""Phrases for where a followed value arrives."""

from threadviz.analysis.wording import words
from threadviz.backends.flow.checking import Element, Use, ValueFault

_ARRIVALS = {
    Use.RESULT: "is stored",
    Use.INDEX: "is used as an index",
    Use.BRANCH: "decides a branch",
    Use.PRINT: "is printed",
}


def element(place: Element) -> str:
    return words.element(place.view.array, place.index)


def arrival(fault: ValueFault) -> str:
    """What happens to a faulty value, such as "reaches `out[3]`"."""
    return f"reaches {element(fault.result)}" if fault.result else _ARRIVALS[fault.use]
