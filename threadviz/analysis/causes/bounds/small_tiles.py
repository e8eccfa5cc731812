"""Shared arrays that are too small for the way they are used. Each rule gives None where it does not apply."""

from threadviz.analysis.causes.bounds.coordinates import Coordinate
from threadviz.analysis.causes.bounds.lengths import array_code
from threadviz.analysis.causes.bounds.survey import End, Survey
from threadviz.analysis.wording import words
from threadviz.model.cause import Cause
from threadviz.model.kernel import Space
from threadviz.model.remedies.guarding import AddHalo


def _halo_cells(survey: Survey, coordinate: Coordinate) -> int:
    """How many more cells an axis needs, if threads store cells on both sides of their own there. Otherwise 0."""
    along = survey.along(coordinate)
    stores = [each for each in along if each.stores]
    if any(atom.kind == "block" for each in along for atom in each.unit.atoms) or not stores:
        return 0
    cells = {(each.low + each.shift, each.high + each.shift) for each in stores}
    first, last = min(low for low, _ in cells), max(high for _, high in cells)
    last_read = max((each.high + each.shift for each in along if not each.stores), default=-1)
    loads = (each for each in survey.all_coordinates if each.is_global and not each.stores and each.is_fixed)
    blocks_overlap = any(survey.spread(each).repeats for each in loads)  # threads of their own load the halo
    has_halo = len(cells) > 1 or (blocks_overlap and survey.has_neighbours(coordinate))
    return int(last + 1 - coordinate.room) if has_halo and first == 0 and last == last_read >= coordinate.room else 0


def no_halo(survey: Survey, end: End) -> Cause | None:
    """A tile that is filled and read with a halo, and declared without."""
    access = end.coordinate.access
    if access.array.space != Space.SHARED or not (end.above and _halo_cells(survey, end.coordinate)):
        return None
    if access.array.shape is None and len(survey.context.kernel.shared_pointers) > 1:  # regions lie side by side
        return None
    coordinates = survey.coordinates(access)
    extras = {each.axis: _cells_code(survey, each, _halo_cells(survey, each)) for each in coordinates}
    needed = end.coordinate.room + _halo_cells(survey, end.coordinate)
    statement = (
        f"`{access.array.name}` has no room for a halo, the cells around the threads' own: "
        f"the kernel fills {needed:,} cells, and it has {end.coordinate.room:,}."
    )
    by_axis = tuple(extras.get(axis, "") for axis in range(len(access.extents)))
    is_declared = access.array.shape is not None and len(extras) == len(coordinates)
    remedies = (AddHalo(access.site.span, array_code(access), by_axis),) if is_declared else ()
    return Cause("no-halo", (access.site.span,), statement, "Make it larger.", remedies, access.array.name)


def _cells_code(survey: Survey, coordinate: Coordinate, cells: int) -> str:
    """Such as `2 * RADIUS`."""
    constants = (item for each in survey.along(coordinate) for item in each.formula.constants.items())
    radius = next((name for name, value in constants if 2 * value == cells and name.isupper()), None)
    return f"2 * {radius}" if radius else str(cells or "")


def too_many_threads(survey: Survey, end: End) -> Cause | None:
    """An array with a cell for each thread of a block, or for each block, that has fewer than the launch."""
    coordinate = end.coordinate
    if len(coordinate.unit.terms) != 1 or not coordinate.is_fixed or coordinate.shift or end.guard:
        return None
    (atom,) = coordinate.unit.atoms
    array = coordinate.access.array
    if coordinate.unit.terms[atom,] != 1 or (atom.kind == "thread") == coordinate.is_global:
        return None
    owner = "A block" if atom.kind == "thread" else "The grid"
    statement = (
        f"{owner} has {words.counted(int(coordinate.high) + 1, atom.kind)} along {atom.axis}, "
        f"and `{array.name}` has room for {coordinate.room:,}."
    )
    return Cause("too-small-for-launch", (coordinate.access.site.span,), statement, subject=(atom, coordinate.room))
