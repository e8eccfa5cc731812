"""The sizes at which a patch is tried, besides those that showed the fault."""

import inspect
from collections.abc import Iterator
from typing import Any

from threadviz.api.problem_spec import ProblemSpec
from threadviz.patching.trial import OtherSize

_MOST_VARIED = 3  # of a problem's sizes


def other_sizes(problem: ProblemSpec) -> Iterator[OtherSize]:
    """Awkward values of one size at a time: one less, one more, and odd ones near a third and near double."""
    varied = [name for name in problem.sizes or {} if _is_free(problem, name)]
    for name in varied[:_MOST_VARIED]:
        size = (problem.sizes or {})[name]
        wanted = [size - 1, size // 3 | 1]
        if name in _named_by(problem.grid) | _named_by(problem.block):  # or else the launch would fall short
            wanted += [size + 1, 2 * size + 3]
        offered = (problem.ranges or {}).get(name)
        values = (min(offered, key=lambda each: abs(each - value)) if offered else value for value in wanted)
        yield from (OtherSize(name, value) for value in sorted(set(values)) if 0 < value != size)


def _is_free(problem: ProblemSpec, name: str) -> bool:
    """Whether a kernel should take any value of a size. That of a tile or a block is a matter of its design."""
    if name in _named_by(problem.constants) or not isinstance((problem.sizes or {})[name], int):
        return False
    return name not in _named_by(problem.block) or name in (problem.ranges or {})


def _named_by(rule: Any) -> set[str]:
    """The parameters of a problem's field, if it is a function."""
    return set(inspect.signature(rule).parameters) if callable(rule) else set()
