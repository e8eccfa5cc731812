"""Picks, of the rewrites after which everything fits, the one that the author meant."""

import math
import re
from collections.abc import Callable, Hashable, Sequence
from itertools import combinations, permutations

from threadviz.analysis.causes.symbolic.flow import flow_of
from threadviz.analysis.causes.what_if.formulas import (
    Applied,
    Formula,
    Given,
    Mention,
    all_in,
    bare,
    is_constant,
    operands_of,
    register_of,
    registers_in,
    sources_of,
)
from threadviz.analysis.causes.what_if.layouts import likelier
from threadviz.analysis.causes.what_if.rewrites import Form, global_axis, has_launch_size, is_compound, text_of
from threadviz.analysis.causes.what_if.search import Model, Outcome
from threadviz.model import ir
from threadviz.model.kernel import Space

COMPARISONS = ("<", "<=", ">", ">=", "in range")
_MOST_RIVALS = 6


def rivals(model: Model) -> list[list[Outcome]]:
    """The likeliest mends, grouped by what they make the kernel do. The best of a group comes first."""
    mends = _best(model, model.mends, _grades)
    mends = [
        each for each in mends if each.rewrite.form != Form.DROP
    ] or mends  # its author wrote the term for a reason
    exchanges = [each for each in mends if each.rewrite.form >= Form.DEFINITIONS]
    if exchanges and not any(map(_is_another_size, mends)):
        # The kernel agrees with itself, and only not with its launch. Which thread does what matters only if they meet.
        exchanges.sort(key=lambda outcome: outcome.rewrite.form)
        return _grouped(model, exchanges if flow_of(model.recording.kernel).cooperates else exchanges[:1])
    mends = [each for each in mends if each not in exchanges]
    groups = _grouped(model, sorted(mends, key=lambda outcome: awkwardness(model, outcome)))
    if any(_is_another_size(group[0]) for group in groups):  # of all the terms that are tried, one may fit by chance
        groups = [
            group for group in groups if group[0].rewrite.form != Form.TERM or is_compound(group[0].rewrite.use.mention)
        ]
    for merit in (_moves_with_loops, _steps_by_rows, _keeps_variables_in_use, _keeps_to_one_axis, _repeats_a_product):
        best = _best(model, [outcome for group in groups for outcome in group], merit)
        groups = [group for group in groups if any(outcome in best for outcome in group)]
    if len(groups) > _MOST_RIVALS:
        return groups
    pairs = list(combinations((group[0] for group in groups), 2))
    beaten = [each for pair in pairs if (won := likelier(model, *pair)) for each in pair if each is not won]
    return [group for group in groups if group[0] not in beaten]


def plausible(model: Model) -> list[Outcome]:
    """One outcome for each other thing that a rewrite can make the kernel do without harm, the likeliest first."""
    merits = (_grades, _moves_with_loops, _keeps_variables_in_use)
    outcomes = sorted(model.outcomes(list(model.footprints)), key=lambda outcome: awkwardness(model, outcome))
    outcomes.sort(key=lambda outcome: [-merit(model, outcome) for merit in merits])
    unchanged = tuple(each.signature for each in model.footprints.values())
    return [group[0] for group in _grouped(model, outcomes) if model.signature(group[0]) != unchanged]


def _grouped(model: Model, outcomes: Sequence[Outcome]) -> list[list[Outcome]]:
    groups: dict[Hashable, list[Outcome]] = {}
    for outcome in outcomes:
        groups.setdefault(model.signature(outcome), []).append(outcome)
    return list(groups.values())


def _is_another_size(outcome: Outcome) -> bool:
    return outcome.rewrite.form == Form.SIBLING and not outcome.rewrite.meant.varies


def _best(model: Model, outcomes: Sequence[Outcome], merit: Callable[[Model, Outcome], int]) -> list[Outcome]:
    merits = [merit(model, outcome) for outcome in outcomes]
    return [outcome for outcome, its in zip(outcomes, merits, strict=True) if its == max(merits)]


# What sets apart rewrites that do different things. More is better.


def _grades(_: Model, outcome: Outcome) -> int:
    return sum(fit.grade for fit in outcome.fits.values())


def _moves_with_loops(model: Model, outcome: Outcome) -> int:
    """An access that goes to one element in every trip would more likely stand before its loop."""
    return -sum(len(each.ignored_loops) for each in model.footprints_in(outcome))


def _steps_by_rows(model: Model, outcome: Outcome) -> int:
    """How many flat indices move by the row length that their array is known to have."""
    shaped = (each for each in model.footprints_in(outcome) if len(each.view.shape) > 1)
    return sum(
        each.view.array.space == Space.GLOBAL and math.prod(each.view.shape[1:]) in each.strides for each in shaped
    )


def _keeps_variables_in_use(model: Model, outcome: Outcome) -> bool:
    """Whether the variable that is replaced still goes into some index or guard. Its author worked it out for that."""
    rewrite, written = outcome.rewrite, outcome.rewrite.use.mention
    if rewrite.form != Form.SIBLING or not (written.varies and written.token.text.isidentifier()):
        return True
    mentions = (each for each in all_in(model.formulas.accesses) if isinstance(each, Mention))
    return any(each.token.text == written.token.text and each.token not in rewrite.changes for each in mentions)


def _keeps_to_one_axis(_: Model, outcome: Outcome) -> int:
    """A thread's place in the grid is best as the books have it, and worst with another axis's block."""
    meant = outcome.rewrite.meant
    if outcome.rewrite.form != Form.TERM or not (threads := registers_in(meant, "thread")):
        return 0
    is_whole = is_compound(outcome.rewrite.use.mention)
    return (is_whole and global_axis(meant) is not None) - (not registers_in(meant, "block") <= threads)


def _repeats_a_product(_: Model, outcome: Outcome) -> bool:
    """Whether a variable gets the tile's size by which the kernel multiplies it elsewhere, as in `row * TM`."""
    rewrite, token = outcome.rewrite, outcome.rewrite.use.mention.token
    if rewrite.form != Form.TERM or len(rewrite.new) > 1 or not token.text.isidentifier():
        return False
    orders = (r" *\* *".join(map(re.escape, factors)) for factors in permutations(rewrite.new[0]))
    is_written = re.search(rf"\b({'|'.join(orders)})\b", token.span.listing.text) is not None
    return is_written and any(map(is_constant, _factors(rewrite.meant)))


# What sets apart rewrites that do the same in this launch, because two sizes happen to be equal


def awkwardness(model: Model, outcome: Outcome) -> tuple[int, ...]:
    """The key that sorts rewrites, the most natural first."""
    rewrite = outcome.rewrite
    mention, meant, text = rewrite.use.mention, rewrite.meant, text_of(rewrite.new)
    mended = [view.array.name for view in model.fits if model.is_mended(view, outcome)]
    size = next((each for each in _factors(meant) if not each.varies), meant) if rewrite.form == Form.TERM else meant
    return (
        rewrite.use.role == "limit" and mention.varies,
        not mention.varies and _family(meant) != _family(mention),
        rewrite.form,
        len(rewrite.changes),
        rewrite.use.role == "limit",
        not _repeats_a_product(model, outcome),
        -_affinity(model, outcome, size),
        any(product[-1].lstrip("-").isdigit() for product in rewrite.new),
        sum(
            text_of(code).isidentifier() != (mention.varies or token.text.isidentifier())
            for token, code in rewrite.changes.items()
        ),
        text.partition(".")[0] != mention.token.text.partition(".")[0],
        text.partition(".")[0] not in mended,
        mention.token.span.line,
        len(text),
    )


def _family(size: Formula) -> str:
    return "constant" if is_constant(size) else "launch" if has_launch_size(size) else "argument"


def _factors(code: Formula) -> list[Formula]:
    """Those of the first term of new code."""
    return operands_of(code.operands[0] if isinstance(code, Applied) and code.name == "+" else code, "*")


def _affinity(model: Model, outcome: Outcome, size: Formula) -> int:
    """How far the rest of the kernel bears out a size, as the stride of an index or as the limit of a test."""
    use, meant, parts = outcome.rewrite.use, outcome.rewrite.meant, list(all_in(model.formulas.accesses))
    if size.varies:
        return 0
    tests = [each for each in parts if isinstance(each, Applied) and each.name in COMPARISONS]
    sides = (pair for test in tests for pair in (test.operands[:2], test.operands[1::-1]))
    tested = [sources_of(one) for one, other in sides if _is_same(other, size)]
    row = next((each for each in (*_factors(meant), *use.factors) if each.varies), None)
    if row is None:
        here = [sources_of(test) for test in tests if use.mention.token in test.inputs]
        return any(mine & its for mine in here for its in tested) - any(
            not mine & its for mine in here for its in tested
        )
    products = [operands_of(each, "*") for each in parts]
    is_usual = any(
        any(_is_like(each, row) for each in product) and any(_is_same(each, size) for each in product)
        for product in products
    )
    registers = register_of(row), register_of(size)
    is_own_block = bool(
        registers[0] and registers[1] and registers[1].name == "block_dim" and registers[0].axis == registers[1].axis
    )
    bounds_column = any(each.isdisjoint(sources_of(row)) for each in tested) - (sources_of(row) in tested)
    return (
        2 * (is_own_block or (is_usual and not has_launch_size(size)))
        + (is_usual and is_constant(size))
        + bounds_column
    )


def _is_like(one: Formula, other: Formula) -> bool:
    """Whether two formulas are the same, or are two axes of one built-in variable."""
    first, second = register_of(one), register_of(other)
    return first.name == second.name if first and second else _is_same(one, other)


def _is_same(one: Formula, other: Formula) -> bool:
    """Whether two formulas are one value under two names, or are the same number."""
    first, second = bare(one), bare(other)
    numbers = [
        each.node.value for each in (first, second) if isinstance(each, Given) and isinstance(each.node, ir.Immediate)
    ]
    return first is second or (len(numbers) == 2 and numbers[0] == numbers[1])
