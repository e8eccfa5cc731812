"""Kernels that meet the edge by moving an index back inside. A guard there would give other values than are meant."""

from typing import Literal

from threadviz.analysis.causes.bounds.coordinates import Coordinate
from threadviz.analysis.causes.bounds.survey import End, Survey
from threadviz.analysis.causes.symbolic.polynomials import Polynomial
from threadviz.model.cause import Cause
from threadviz.model.remedies.substitution import Substitute

_Way = Literal["clamps", "wraps", "adjusts"]


def _way(survey: Survey, coordinate: Coordinate) -> _Way | None:
    """How a coordinate is kept inside, if that is by its own formula or by branches that set it."""
    kernel = survey.context.kernel_accesses
    if len(coordinate.unit.terms) != 1 or coordinate.access.subscripts[coordinate.axis].follows("data"):
        return None
    (atom,) = coordinate.unit.atoms
    if operation := kernel.operations.get(atom):
        if operation.op in ("lesser", "greater"):
            return "clamps"
        is_shifted = operation.left.constant or operation.left.atoms & kernel.counters.keys()
        is_modulo_room = operation.op in ("%", "remainder_of") and operation.right == Polynomial(coordinate.room)
        return "wraps" if is_modulo_room and is_shifted else None
    return "adjusts" if atom.kind == "unknown" and atom not in kernel.counters else None


def missing_clamp(survey: Survey, end: End) -> Cause | None:
    """A neighbour's index that is left as it is, where the kernel moves the others of that array back inside."""
    coordinate, access = end.coordinate, end.coordinate.access
    is_neighbour = end.leans or survey.by_thread(end) != end or _way(survey, coordinate) == "clamps"
    if coordinate.stores or not (coordinate.is_global and is_neighbour):
        return None
    alike = (each for each in survey.all_coordinates if each.access.view is access.view and not each.stores)
    way = next(filter(None, (_way(survey, each) for each in alike)), None)
    code, room = coordinate.formula.code(coordinate.value), survey.room_name(coordinate)
    if not (way and code and survey.is_sound(coordinate)):
        return None
    statement = (
        f"`{code}` on {survey.context.kernel.where(access.site.span)} goes over the edge of `{access.array.name}`. "
        f"The kernel {way} its other indices there, but has no bound for this one."
    )
    if way == "adjusts" or not room:
        return Cause("missing-clamp", (access.site.span,), statement, subject=coordinate.value)
    raised = f"{code} + {room}" if End(coordinate, above=False).is_passed else code
    new = f"({raised}) % {room}" if way == "wraps" else _clamped(coordinate, code, room)
    remedy = Substitute(access.site.span, code, new)
    return Cause("missing-clamp", (access.site.span,), statement, f"Use `{new}`.", (remedy,), coordinate.value)


def _clamped(coordinate: Coordinate, code: str, room: str) -> str:
    if End(coordinate, above=False).is_passed:
        code = f"max({code}, 0)"
    return f"min({code}, {room} - 1)" if End(coordinate, above=True).is_passed else code
