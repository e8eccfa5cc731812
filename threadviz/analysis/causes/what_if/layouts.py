"""Decides between two mends that lay an array out differently.

`r * rows + c` fills its array both as `r * cols + c` and as `c * rows + r`. No run tells which was meant, so this goes
by how the kernel indexes its other arrays, and failing that by custom.
"""

import re
from collections.abc import Sequence

from threadviz.analysis.causes.what_if.footprints import Footprint
from threadviz.analysis.causes.what_if.formulas import Trip
from threadviz.analysis.causes.what_if.rewrites import Form, has_launch_size
from threadviz.analysis.causes.what_if.search import Model, Outcome
from threadviz.analysis.causes.what_if.values import THREAD_AXES

_WIDTH = re.compile(r"(.*(width|cols|columns)|w|nx)", re.IGNORECASE)
_HEIGHT = re.compile(r"(.*(height|rows)|h|ny)", re.IGNORECASE)


def likelier(model: Model, one: Outcome, other: Outcome) -> Outcome | None:
    """The one of two outcomes that was meant, if that is clear. `other` is no simpler than `one`."""
    if _only_copies(model, one) != _only_copies(model, other):  # a kernel would more likely transpose
        return None if _only_copies(model, one) else one
    by_launch, by_loops = (_agreement(model, one, kind) - _agreement(model, other, kind) for kind in (int, Trip))
    is_simpler = one.rewrite.form < other.rewrite.form
    if by_launch > 0 and is_simpler:
        return one
    if one.rewrite.form == other.rewrite.form == Form.TERM and by_launch:  # in `row + col`, the row is written first
        first = min(one, other, key=lambda each: each.rewrite.use.mention.token.column)
        if (first is one) == (by_launch > 0):
            return first
    if by_launch * by_loops < 0:
        return None
    if by_launch or by_loops:
        return one if by_launch + by_loops > 0 else other
    return _by_custom(model, one, other)


def _only_copies(model: Model, outcome: Outcome) -> bool:
    """Whether the kernel would do no more than copy one array to another."""
    footprints = model.footprints_in(outcome)
    is_one_move = len(model.formulas.accesses) == len(footprints) == 2 and footprints[1].access.copies
    return is_one_move and footprints[0].signature == footprints[1].signature


def _agreement(model: Model, outcome: Outcome, kind: type) -> int:
    """How often a coordinate of this kind comes first, or last, both in a changed index and in one that stands."""
    standing = [
        each for access, each in model.footprints.items() if not _is_moved(each, outcome.footprints.get(access))
    ]
    votes = 0
    for changed in (each for access, each in outcome.footprints.items() if _is_moved(model.footprints[access], each)):
        for other in (each for each in standing if each.view.array.space == changed.view.array.space):
            mine, its = changed.coordinates, other.coordinates
            shared = (each for each in mine if each in its and isinstance(each, kind) and min(len(mine), len(its)) > 1)
            votes += sum(1 if (each == mine[end]) == (each == its[end]) else -1 for each in shared for end in (0, -1))
    return votes


def _is_moved(before: Footprint, after: Footprint | None) -> bool:
    return after is not None and before.strides != after.strides


def _by_custom(model: Model, one: Outcome, other: Outcome) -> Outcome | None:
    """Rows are as long as the width. Neighbours in x are neighbours in memory, though less surely so in Python."""
    if (one.rewrite.form, other.rewrite.form) == (Form.SIBLING, Form.SWAP):
        stride = one.rewrite.use.mention.token.text
        if (
            has_launch_size(one.rewrite.meant)
            or _HEIGHT.fullmatch(stride)
            or _is_along_x(list(one.footprints.values()))
        ):
            return one
        return other if _WIDTH.fullmatch(stride) else None
    along_x = [each for each in (one, other) if _is_along_x(list(each.footprints.values()))]
    return along_x[0] if len(along_x) == 1 and model.recording.kernel.language == "c" else None


def _is_along_x(footprints: Sequence[Footprint]) -> bool:
    return any(len(each.coordinates) > 1 and each.coordinates[0] == THREAD_AXES[0] for each in footprints)
