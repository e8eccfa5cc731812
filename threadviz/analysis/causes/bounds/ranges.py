"""The least and the greatest value that a number can have, given the launch and some guards."""

import math
from collections.abc import Iterable
from fractions import Fraction

from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.symbolic.conditions import Guard
from threadviz.analysis.causes.symbolic.polynomials import AXES, Atom, Polynomial

_MOST_COMBINED = 3  # guards on several atoms, for one bound
_ANYTHING = -math.inf, math.inf

Range = tuple[float, float]
"""Both ends belong to it."""


class Ranges:
    """Bounds that always hold. Where a guard is not understood, no thread may reach them."""

    def __init__(self, context: HintContext, guards: Iterable[Guard]) -> None:
        self._launch, self._kernel = context.launch, context.kernel_accesses
        self._known: dict[Atom, Range] = {}
        guards = tuple(guards)
        self._excesses = [guard.excess for guard in guards if guard.understood and guard.excess.terms]
        for guard in guards:
            if guard.unequal:
                self._exclude(guard.unequal.left - guard.unequal.right)

    def _exclude(self, difference: Polynomial) -> None:
        """Take in `difference != 0`, which narrows a range only where 0 is one of its ends."""
        for value in (difference, -difference):
            if self.highest(value) == 0:
                self._excesses.append(value + Polynomial(1))
                self._known.clear()

    def lowest(self, value: Polynomial) -> float:
        return -self.highest(-value)

    def highest(self, value: Polynomial) -> float:
        relations = [excess for excess in self._excesses if len(excess.terms) > 1]
        best = self._highest(value, relations, _MOST_COMBINED)
        return best if math.isinf(best) else math.floor(best)

    def _highest(self, value: Polynomial, relations: list[Polynomial], depth: int) -> float:
        """A guard's excess is at most 0, so a value is at most what is left when some multiple of one is taken off."""
        best = self._ends(value)[1]
        for excess in relations if depth else ():
            shared = (Fraction(value.terms[each], excess.terms[each]) for each in value.terms if each in excess.terms)
            for factor in {factor for factor in shared if factor > 0}:
                others = [each for each in relations if each is not excess]
                best = min(best, self._highest(value - excess.times(factor), others, depth - 1))
        return best

    def _ends(self, value: Polynomial) -> Range:
        """The range of a value whose atoms are taken to vary freely."""
        ends = [sorted(factor * end for end in self.of_atom(atom)) for (atom,), factor in value.terms.items()]
        return value.constant + sum(low for low, _ in ends), value.constant + sum(high for _, high in ends)

    def of_atom(self, atom: Atom) -> Range:
        if atom not in self._known:
            self._known[atom] = self._guarded(atom, self._unguarded(atom))
        return self._known[atom]

    def _guarded(self, atom: Atom, ends: Range) -> Range:
        low, high = ends
        for excess in self._excesses:
            factor = excess.multiple_of(Polynomial.of(atom))
            if factor > 0:
                high = min(high, -excess.constant // factor)
            elif factor < 0:
                low = max(low, -(excess.constant // factor))
        counter = self._kernel.counters.get(atom)
        if counter and not counter.start.terms and not math.isinf(high):
            high -= (high - counter.start.constant) % counter.step.constant
        return low, high

    def _unguarded(self, atom: Atom) -> Range:
        if atom.kind in ("thread", "block"):
            sizes = self._launch.block if atom.kind == "thread" else self._launch.grid
            return 0, sizes[AXES.index(atom.axis)] - 1
        if counter := self._kernel.counters.get(atom):
            return self._ends(counter.start)[0], math.inf
        if operation := self._kernel.operations.get(atom):
            return _of_operation(operation.op, self._as_operand(operation.left), self._ends(operation.right))
        return _ANYTHING

    def _as_operand(self, value: Polynomial) -> Range:
        """The range of a value, narrowed by the guards on just that value, as `i < n` narrows `i / width`."""
        low, high = self._ends(value)
        for excess in self._excesses:
            if excess.terms == value.terms:
                high = min(high, int(value.constant - excess.constant))
        return low, high


def _of_operation(op: str, left: Range, right: Range) -> Range:
    if op in ("lesser", "greater"):
        pick = min if op == "lesser" else max
        return pick(left[0], right[0]), pick(left[1], right[1])
    (low, high), by = left, right[0]
    if by != right[1] or by <= 0 or low < 0:
        return _ANYTHING
    if op in ("%", "remainder_of", "&"):
        return 0, min(high, by if op == "&" else by - 1)
    if op in ("//", "quotient", ">>", "shift_right"):
        divisor = by if op in ("//", "quotient") else 2**by
        return low // divisor, high if math.isinf(high) else high // divisor
    return _ANYTHING
