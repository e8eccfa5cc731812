"""Which of an exercise's arguments goes to which of a student's parameters."""

import re
from collections.abc import Sequence
from typing import Any

from threadviz.course.case import Case
from threadviz.course.submissions.submission import Parameter

Matching = dict[str, str]
"""For each of the student's parameters, in order, the exercise's name for its value."""

_AFFIXES = re.compile(r"^(?:d|h|dev|device|host|gpu)_|_(?:d|h|dev|device|host|gpu)$|^[dh](?=[A-Z])")


def matchings(parameters: Sequence[Parameter], case: Case) -> list[Matching]:
    """The one by name and the one by position, as far as they exist and differ.

    Both can be right. `(M, N, K)` for the exercise's `(M, K, N)` may be another order, or other names for the sizes.
    """
    found = [each for each in (_by_name(parameters, case), _by_position(parameters, case)) if each]
    kinds = {each.name: each.kind for each in parameters}
    fitting = [each for each in found if all(_fits(kinds[own], case.values[name]) for own, name in each.items())]
    return [each for position, each in enumerate(fitting) if each not in fitting[:position]]


def exercise_name(parameter: str, case: Case) -> str | None:
    """The exercise's name that a parameter's stands for, as `d_A` does for `A`."""
    plain = _AFFIXES.sub("", parameter)
    for spelling in parameter, plain:
        if spelling in case.values:
            return spelling
    alike = [name for name in case.values if name.lower() == plain.lower()]
    return alike[0] if len(alike) == 1 else None


def _by_name(parameters: Sequence[Parameter], case: Case) -> Matching | None:
    names = {each.name: exercise_name(each.name, case) for each in parameters}
    matching = {own: name for own, name in names.items() if name}
    is_whole = all(each.name in matching or each.is_optional for each in parameters)
    return matching if is_whole and len(set(matching.values())) == len(matching) else None


def _by_position(parameters: Sequence[Parameter], case: Case) -> Matching | None:
    """Parameters past the kernel's own are named after sizes. An optional one keeps its default unless it is too."""
    matching = {}
    for position, each in enumerate(parameters):
        name = exercise_name(each.name, case)
        if position < len(case.parameters) and not each.is_optional:
            if name in case.sizes and case.parameters[position] in case.array_names:
                return None
            matching[each.name] = case.parameters[position]
        elif name and name not in matching.values():
            matching[each.name] = name
        elif not each.is_optional:
            return None
    return matching


def _fits(kind: str, value: Any) -> bool:
    return kind == "unknown" or (kind == "array") == bool(getattr(value, "ndim", 0))
