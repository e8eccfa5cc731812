"""Guards that keep threads from work that is theirs."""

from threadviz.analysis.causes.accesses import SymbolicAccess
from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.guards import guard_words
from threadviz.analysis.causes.index_terms import IndexTerm
from threadviz.model.cause import Cause


def too_tight(context: HintContext, access: SymbolicAccess, terms: list[IndexTerm]) -> Cause | None:
    """A guard that keeps threads from one end of the array."""
    for term in terms:
        name = context.term_name(access, term)
        if name and term.ceiling and term.stopped_by_ceiling and 0 <= term.high < term.room - 1:
            statement = (
                f"The {guard_words(context, access, term.ceiling)} stops `{name}` at {term.high:,}, "
                f"and the array goes on to {term.room - 1:,}."
            )
            return Cause("tight-guard", (term.ceiling.span,), statement)
        if name and 0 < term.low < term.high:
            statement = f"`{name}` gets here only from {term.low:,} on, and the array starts at 0."
            return Cause("tight-guard", (access.site.span,), statement)
    return None
