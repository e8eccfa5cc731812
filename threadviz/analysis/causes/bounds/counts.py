"""An index such as `i * length / count`, which is worked out from a thread's own. Its guard belongs on that."""

from threadviz.analysis.causes.bounds.coordinates import Coordinate
from threadviz.analysis.causes.bounds.formulas import Formula
from threadviz.analysis.causes.bounds.lengths import arguments_equal_to, is_in_kernel
from threadviz.analysis.causes.bounds.survey import End, Survey, remembered
from threadviz.analysis.causes.symbolic.accesses import SymbolicAccess
from threadviz.analysis.causes.symbolic.index_terms import global_index
from threadviz.model.launch import rank


@remembered
def past_the_count(survey: Survey, access: SymbolicAccess) -> End | None:
    """The end of the thread's own index at the argument that the launch is sized for, if only threads past it miss."""
    context, launch = survey.context, survey.context.launch
    is_flat = rank(launch.grid) == rank(launch.block) == 1
    if not (is_flat and access in survey.strays and is_in_kernel(context, access) and _is_derived(survey, access)):
        return None
    if any(guard.excess.follows("block") and not guard.excess.follows("data") for guard in access.guards):
        return None
    own, launched = global_index(launch, 0), launch.blocks * launch.block_threads
    counts = range(launched - launch.block_threads + 1, survey.first_to_miss[access.view, access.site] + 1)
    names = {count: name for count in counts for name in arguments_equal_to(context, count)[:1]}
    if len(names) != 1:
        return None
    ((count, name),) = names.items()
    if any(each.is_global and each.room != count for each in survey.with_unit(own)):
        return None
    formula = Formula(context, access)
    coordinate = Coordinate(access, formula, 0, 1, own, 0, count, name, 0, launched - 1, is_fixed=True)
    return End(coordinate, above=True) if survey.unit_name(coordinate) else None


def _is_derived(survey: Survey, access: SymbolicAccess) -> bool:
    """Whether an index follows from the thread's place in the grid, by more than sums and multiples."""
    counters = survey.context.kernel_accesses.counters
    return not any(index.follows("data") for index in access.subscripts) and any(
        index.follows("block") and any(each.kind not in ("thread", "block") for each in index.atoms - counters.keys())
        for index in access.subscripts
    )
