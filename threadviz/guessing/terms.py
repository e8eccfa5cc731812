"""Subscripts as polynomials in the thread's indices, the loop counters and the kernel's parameters."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Literal

Kind = Literal["parameter", "launch", "thread", "block", "loop", "array", "data", "operation"]

_MOST_TERMS = 64  # no subscript is longer, and repeated squaring must not fill the memory
_LONGEST_TEXT = 400


@dataclass(frozen=True)
class Atom:
    """A value that is not taken apart. `data` was loaded from the array called `op`, if that is known."""

    kind: Kind
    text: str
    op: str = ""
    operands: tuple["Sum", ...] = ()

    def __hash__(self) -> int:
        return hash(self.text)

    @cached_property
    def leaves(self) -> frozenset["Atom"]:
        return frozenset([self]).union(*(operand.leaves for operand in self.operands))

    @cached_property
    def varies(self) -> bool:
        """Whether it may differ between threads, or between trips of a loop."""
        return any(leaf.kind not in ("parameter", "launch", "operation") for leaf in self.leaves)


Product = tuple[Atom, ...]
UNKNOWN = Atom("data", "?")


@dataclass(frozen=True)
class Sum:
    terms: frozenset[tuple[Product, Fraction]] = frozenset()

    @cached_property
    def leaves(self) -> frozenset[Atom]:
        """Its atoms, and those inside them."""
        return frozenset().union(*(atom.leaves for atom in self.atoms))

    @property
    def atoms(self) -> set[Atom]:
        return {atom for product, _ in self.terms for atom in product}

    @property
    def number(self) -> Fraction | None:
        """Its value, if it is a constant."""
        return None if self.atoms else sum((factor for _, factor in self.terms), Fraction())

    @property
    def varying(self) -> "Sum":
        return self.where(lambda product, _: any(atom.varies for atom in product))

    def names(self, kind: Kind) -> list[str]:
        return sorted(leaf.text for leaf in self.leaves if leaf.kind == kind)

    def where(self, test: Callable[[Product, Fraction], object]) -> "Sum":
        return Sum(frozenset(term for term in self.terms if test(*term)))

    def over(self, divisor: "Sum") -> "Sum":
        """The terms that hold the one term of `divisor`, divided by it."""
        ((wanted, by),) = divisor.terms
        found = []
        for product, factor in self.terms:
            if all(product.count(atom) >= wanted.count(atom) for atom in wanted) and (wanted or not factor % by):
                rest = list(product)
                for atom in wanted:
                    rest.remove(atom)
                found.append((tuple(rest), factor / by))
        return total(found)

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __add__(self, other: "Sum") -> "Sum":
        return total([*self.terms, *other.terms])

    def __sub__(self, other: "Sum") -> "Sum":
        return self + other * constant(-1)

    def __mul__(self, other: "Sum") -> "Sum":
        return total((mine + its, a * b) for mine, a in self.terms for its, b in other.terms)

    def __str__(self) -> str:
        """As a formula."""
        parts = []
        for product, factor in sorted(self.terms, key=lambda term: (not term[0], [atom.text for atom in term[0]])):
            words = [str(factor.numerator)] * (factor.numerator != 1 or not product) + [atom.text for atom in product]
            parts.append(" * ".join(words) + f" // {factor.denominator}" * (factor.denominator > 1))
        return " + ".join(parts).replace("+ -", "- ") or "0"


def total(terms: Iterable[tuple[Product, Fraction]]) -> Sum:
    gathered: dict[Product, Fraction] = {}
    for product, factor in terms:
        key = tuple(sorted(product, key=lambda atom: atom.text))
        gathered[key] = gathered.get(key, Fraction()) + factor
    if len(gathered) > _MOST_TERMS or any(len(key) > 8 or abs(factor) > 2**64 for key, factor in gathered.items()):
        return of(UNKNOWN)
    return Sum(frozenset(term for term in gathered.items() if term[1]))


def constant(number: float | Fraction) -> Sum:
    return total([((), Fraction(number))]) if -(2**64) <= number <= 2**64 else of(UNKNOWN)


def of(atom: Atom) -> Sum:
    return Sum(frozenset([((atom,), Fraction(1))]))


def parameter(name: str) -> Sum:
    return of(Atom("parameter", name))


def built_in(name: str, axis: str) -> Sum:
    """`threadIdx.x` and its like."""
    kinds: dict[str, Kind] = {"threadIdx": "thread", "blockIdx": "block"}
    return of(Atom(kinds.get(name, "launch"), f"{name}.{axis}"))


def operate(op: str, left: Sum, right: Sum) -> Sum:
    """`op` is as in Python, or `min` or `max`. What is no polynomial becomes an atom."""
    a, b = left.number, right.number
    if op in ("+", "-", "*"):
        return left + right if op == "+" else left - right if op == "-" else left * right
    if op in ("<<", ">>") and b is not None and 0 <= b < 64:
        return operate("*" if op == "<<" else "//", left, constant(2 ** int(b)))
    if op in ("//", "%") and a is not None and b:
        return constant(a // b if op == "//" else a % b)
    first, second = (f"({side})" if " " in str(side) else str(side) for side in (left, right))
    text = f"{op}({left}, {right})" if op in ("min", "max") else f"({first} {op} {second})"
    return of(Atom("operation", text, op, (left, right)) if len(text) < _LONGEST_TEXT else UNKNOWN)
