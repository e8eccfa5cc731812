"""A kernel's integers as polynomials, such as `blockIdx.x * blockDim.x + threadIdx.x`.

The causes and the guesser both compute with these. The guesser knows no launch yet, so parameters and block sizes are
atoms to it. The causes explain one launch: they fold all that it fixes into numbers, and their polynomials are linear.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache, cached_property
from typing import Literal, NamedTuple

AXES = "xyz"

AtomKind = Literal[
    "thread",  # threadIdx
    "block",  # blockIdx
    "launch",  # blockDim and gridDim
    "parameter",  # a scalar argument, or the length of an array
    "array",  # where an array lies in memory
    "loop",  # a loop's counter
    "data",  # a value from memory, or from another thread
    "operation",  # arithmetic that gives no polynomial, such as `i % n`
    "unknown",  # any other value that is not followed
]
_SAME_FOR_ALL_THREADS = ("launch", "parameter", "operation")  # an operation varies only through its operands
_BUILT_IN_KINDS: dict[str, AtomKind] = {
    "threadIdx": "thread",
    "blockIdx": "block",
    "blockDim": "launch",
    "gridDim": "launch",
}
BUILT_INS = tuple(_BUILT_IN_KINDS)


class Atom(NamedTuple):
    """A value that is not taken apart."""

    kind: AtomKind
    text: str
    array: str = ""
    """The array that `data` was loaded from, where that is known."""
    operator: str = ""
    operands: tuple["Polynomial", ...] = ()
    """What an `operation` applies its `operator` to."""

    @property
    def axis(self) -> str:
        """The `x` of `threadIdx.x`. Only CUDA's built-in variables have an axis."""
        return self.text[-1]

    @property
    def leaves(self) -> frozenset["Atom"]:
        """This atom, and all the atoms inside its operands."""
        return frozenset([self]).union(*(operand.leaves for operand in self.operands))

    @property
    def varies(self) -> bool:
        """Whether the value may differ between threads, or between trips of a loop."""
        if self.kind not in _SAME_FOR_ALL_THREADS:
            return True
        return any(leaf.kind not in _SAME_FOR_ALL_THREADS for operand in self.operands for leaf in operand.leaves)


Product = tuple[Atom, ...]
"""Atoms that are multiplied together, sorted by their text."""
Coefficient = int | Fraction
Uses = frozenset[Atom]

DATA = Atom("data", "?")
"""Some value from memory, or from another thread."""


@dataclass(frozen=True)
class Polynomial:
    """`constant + sum(factor * product)`. It is false only where it is 0.

    >>> x, width = Polynomial.of(Atom("thread", "x")), Polynomial.of(Atom("parameter", "width"))
    >>> index = (x + Polynomial(1)) * width
    >>> print(index, "|", index.varying, "|", index.over(width))
    width + width * x | width * x | x + 1
    """

    constant: Coefficient = 0
    terms: Mapping[Product, Coefficient] = field(default_factory=dict)
    """The factor of each product of atoms, in the order in which they were added. No factor is 0."""
    uses: Uses = field(default=frozenset(), compare=False)
    """All that the value may depend on, even what has been folded into a number or hidden in an `unknown`."""

    @staticmethod
    def of(atom: Atom) -> "Polynomial":
        return Polynomial(0, {(atom,): 1}, frozenset([atom]))

    @staticmethod
    def total(terms: Iterable[tuple[Product, Coefficient]], uses: Uses = frozenset()) -> "Polynomial":
        """The sum of these terms, whose products may repeat, be unsorted or be empty."""
        gathered: dict[Product, Coefficient] = {}
        for product, factor in terms:
            key = tuple(sorted(product, key=lambda atom: atom.text))
            gathered[key] = gathered.get(key, 0) + factor
        constant = gathered.pop((), 0)
        return Polynomial(constant, {product: factor for product, factor in gathered.items() if factor}, uses)

    @property
    def all_terms(self) -> list[tuple[Product, Coefficient]]:
        """The terms and then the constant, unless that is 0, as the factor of an empty product."""
        return [*self.terms.items(), ((), self.constant)] if self.constant else [*self.terms.items()]

    @property
    def number(self) -> Fraction | None:
        """The polynomial's value, or None if it has an atom."""
        return None if self.terms else Fraction(self.constant)

    @property
    def atoms(self) -> set[Atom]:
        return {atom for product in self.terms for atom in product}

    @cached_property
    def leaves(self) -> frozenset[Atom]:
        """The polynomial's atoms, and all the atoms inside those."""
        return frozenset().union(*(atom.leaves for atom in self.atoms))

    def names(self, kind: AtomKind) -> list[str]:
        """The texts of the leaves of one kind, sorted."""
        return sorted(leaf.text for leaf in self.leaves if leaf.kind == kind)

    def follows(self, *kinds: AtomKind) -> bool:
        """Whether the value may depend on an atom of one of these kinds."""
        return any(atom.kind in kinds for atom in self.uses)

    def where(self, keep: Callable[[Product, Coefficient], bool]) -> "Polynomial":
        """The sum of the terms that `keep` accepts, without the constant."""
        return Polynomial(0, {product: each for product, each in self.terms.items() if keep(product, each)}, self.uses)

    @property
    def varying(self) -> "Polynomial":
        """The sum of the terms that may differ between threads, or between trips of a loop."""
        return self.where(lambda product, _: any(atom.varies for atom in product))

    @property
    def added(self) -> "Polynomial":
        """The sum of the terms with a positive factor: `n` for `n - radius - 1`."""
        return self.where(lambda _, factor: factor > 0)

    @property
    def subtracted(self) -> "Polynomial":
        """The sum of the terms with a negative factor: `-radius` for `n - radius - 1`."""
        return self.where(lambda _, factor: factor < 0)

    def over(self, divisor: "Polynomial") -> "Polynomial":
        """The terms that `divisor` divides, divided by it. The others are left out. `divisor` must have one term.

        A number divides the terms whose factor is a multiple of it. A product divides those that hold its atoms.
        """
        ((divisor_atoms, divisor_factor),) = divisor.all_terms
        quotients = []
        for product, factor in self.all_terms:
            remaining = _without(product, divisor_atoms)
            quotient, remainder = divmod(factor, divisor_factor)
            if remaining is not None and (divisor_atoms or not remainder):
                quotients.append((remaining, Fraction(factor, divisor_factor) if remainder else quotient))
        return Polynomial.total(quotients, self.uses | divisor.uses)

    def multiple_of(self, unit: "Polynomial") -> int:
        """The whole number by which `unit`'s terms must be multiplied to give these terms, or 0 if there is none."""
        if not unit.terms or self.terms.keys() != unit.terms.keys():
            return 0
        first = next(iter(unit.terms))
        factor = self.terms[first] // unit.terms[first]
        return factor if self.terms == unit.times(factor).terms else 0

    def times(self, factor: Coefficient, uses: Uses = frozenset()) -> "Polynomial":
        """The product with a number. `uses` is what that number came from."""
        terms = {product: each * factor for product, each in self.terms.items()} if factor else {}
        return Polynomial(self.constant * factor, terms, self.uses | uses)

    def __add__(self, other: "Polynomial") -> "Polynomial":
        terms = dict(self.terms)
        for product, factor in other.terms.items():
            terms[product] = terms.get(product, 0) + factor
            if not terms[product]:
                del terms[product]
        return Polynomial(self.constant + other.constant, terms, self.uses | other.uses)

    def __neg__(self) -> "Polynomial":
        return self.times(-1)

    def __sub__(self, other: "Polynomial") -> "Polynomial":
        return self + -other

    def __mul__(self, other: "Polynomial") -> "Polynomial":
        if not other.terms:
            return self.times(other.constant, other.uses)
        if not self.terms:
            return other.times(self.constant, self.uses)
        products = ((mine + its, a * b) for mine, a in self.all_terms for its, b in other.all_terms)
        return Polynomial.total(products, self.uses | other.uses)

    def __bool__(self) -> bool:
        return bool(self.constant or self.terms)

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """The hash is kept, because atoms nest: without that, hashing would take time exponential in the depth."""
        return hash((self.constant, frozenset(self.terms.items())))

    def __str__(self) -> str:
        """The polynomial as a Python expression, with the constant last."""
        products = sorted(self.terms, key=lambda product: [atom.text for atom in product])
        texts = [_term_text(product, self.terms[product]) for product in products]
        if self.constant or not texts:
            texts.append(_term_text((), self.constant))
        return " + ".join(texts).replace("+ -", "- ")


def _without(product: Product, atoms: Product) -> Product | None:
    """The product with each of these atoms taken out once, or None if it lacks one."""
    remaining = list(product)
    for atom in atoms:
        if atom not in remaining:
            return None
        remaining.remove(atom)
    return tuple(remaining)


def _term_text(product: Product, factor: Coefficient) -> str:
    texts = [atom.text for atom in product]
    if factor.numerator != 1 or not product:
        texts.insert(0, str(factor.numerator))
    text = " * ".join(texts)
    return f"{text} // {factor.denominator}" if factor.denominator > 1 else text


@cache
def built_in_atom(name: str, axis: str) -> Atom:
    """The atom for one of CUDA's `BUILT_INS` along an axis, such as `threadIdx.x`."""
    return Atom(_BUILT_IN_KINDS[name], f"{name}.{axis}")


@cache
def built_in(name: str, axis: str) -> Polynomial:
    """The polynomial that is just `built_in_atom(name, axis)`."""
    return Polynomial.of(built_in_atom(name, axis))


def parameter(name: str) -> Polynomial:
    return Polynomial.of(Atom("parameter", name))
