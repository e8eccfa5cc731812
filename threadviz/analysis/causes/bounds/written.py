"""The guards as they stand in the source."""

import ast
import re

from threadviz.analysis.causes.bounds.formulas import parsed
from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.quoting import code_at
from threadviz.analysis.causes.symbolic.accesses import SymbolicAccess
from threadviz.analysis.causes.symbolic.conditions import Guard
from threadviz.analysis.causes.symbolic.polynomials import Polynomial
from threadviz.model.remedies.guarding import Comparison, Test


def is_of_loop(access: SymbolicAccess, guard: Guard) -> bool:
    return guard.of_loop or guard.span in access.loops


def guard_words(context: HintContext, access: SymbolicAccess, guard: Guard) -> str:
    """How a sentence refers to a guard: "guard on line 4", or "loop on line 4"."""
    return f"{'loop' if is_of_loop(access, guard) else 'guard'} on {context.kernel.where(guard.span)}"


def quoted(context: HintContext, guard: Guard) -> Test | None:
    """The comparison that a guard comes from, unless it has no text of its own, as within a macro."""
    if not (written := guard.written or guard.unequal):
        return None
    left, right = (code_at(context.kernel, side) for side in written.sides)
    if not (left and right) or left == right:
        return None
    is_left_less = guard.excess.terms == (written.left - written.right).terms
    holds = written.operator == "!=" if guard.unequal else is_left_less == written.operator.startswith("<")
    return Test(written.sides[0], Comparison(left, written.operator, right), holds)


def tested(guard: Guard) -> Polynomial | None:
    """The side of a guard's comparison that varies, if the other does not."""
    sides = [side for side in (guard.written.left, guard.written.right) if side.terms] if guard.written else []
    return sides[0] if len(sides) == 1 else None


def as_it_holds(test: Test, guard: Guard) -> Comparison:
    """A guard's comparison the way round that is true, with what varies on the left."""
    assert guard.written is not None
    comparison = test.comparison if test.holds else test.comparison.negated
    return comparison if guard.written.left.terms else comparison.mirrored


def as_written(test: Test, guard: Guard, comparison: Comparison) -> Comparison:
    """The reverse of `as_it_holds`, for a comparison that takes the place of the guard's."""
    assert guard.written is not None
    comparison = comparison if test.holds else comparison.negated
    return comparison if guard.written.left.terms else comparison.mirrored


def limit_code(context: HintContext, guard: Guard) -> str | None:
    """The code that a guard compares with, or the stop of a Python loop's `range`."""
    if test := quoted(context, guard):
        return as_it_holds(test, guard).right
    header = re.search(r"\bin (range\(.*\)):", guard.span.listing.line_text(guard.span.line))
    call = parsed(header[1]) if header and guard.of_loop else None
    return ast.unparse(call.args[:2][-1]) if isinstance(call, ast.Call) else None


def can_test(context: HintContext, access: SymbolicAccess, guard: Guard, unit: Polynomial) -> bool:
    """Whether a guard stands within every loop whose counter a unit holds."""
    counters, later = unit.atoms & context.kernel_accesses.counters.keys(), access.guards[access.guards.index(guard) :]
    return not any(each.of_loop and each.excess.atoms & counters for each in later)
