"""Reads and writes the many ways to divide a length into pieces, such as `n / 256` and `(n + t - 1) // t`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from threadviz.patching import writing
from threadviz.patching.counts.origins import called_name, function_named, origin, parameter_names, result_of, trail
from threadviz.patching.counts.values import converted, is_real, value_of
from threadviz.patching.document import Document
from threadviz.patching.edits import Edit
from threadviz.patching.syntax.node import Node

_CEILINGS, _OTHER_ROUNDINGS = ("ceil", "ceilf"), ("floor", "floorf", "round", "roundf")


@dataclass(frozen=True)
class Division:
    """A count of pieces, as the text has it."""

    node: Node
    """All of it, with whatever rounds it."""
    size: Node
    divisor: Node
    rounds_up: bool
    quotient: Node | None = None
    """The `/` or `//` itself. None for a call of a helper."""
    in_helper: "Division | None" = None
    """For a call: the division that the helper makes, if the text has that."""

    @property
    def written(self) -> "Division":
        """The division that decides how it is rounded."""
        return self.in_helper or self

    @property
    def has_idle_ceiling(self) -> bool:
        """Whether `ceil` is applied to a quotient that is a whole number already."""
        return not self.rounds_up and any(called_name(call) in _CEILINGS for call in self.node.walk("call"))

    @property
    def is_float(self) -> bool:
        """Whether Python makes a float of it, as it does of `n / t` and of `np.ceil(n / t)`."""
        outer = self.written.node
        return outer.operator == "/" or (called_name(outer) == "ceil" and outer.text.startswith(("np.", "numpy.")))


class _Term(NamedTuple):
    sign: int
    node: Node


def division_in(document: Document, count: Node) -> Division | None:
    """The division that a count comes from."""
    node = origin(document, count)
    if node.kind == "call" and called_name(node) in ("min", "max"):
        return next(filter(None, (_division(document, origin(document, each)) for each in node.all("argument"))), None)
    return _division(document, node)


def _division(document: Document, node: Node) -> Division | None:
    conversion, arguments = converted(node), node.all("argument")
    if conversion or (len(arguments) == 1 and called_name(node) in (*_CEILINGS, *_OTHER_ROUNDINGS)):
        return _rounded(document, node, conversion[1] if conversion else arguments[0])
    if node.kind == "call":
        return _by_helper(document, node)
    if node.kind == "unary" and node.operator == "-":  # as in `-(-n // t)`
        inner = _division(document, node.children[-1].ungrouped)
        is_negated = inner and inner.size.kind == "unary" and document.python
        return replace(inner, node=node, size=inner.size.children[-1], rounds_up=True) if inner and is_negated else None
    if node.kind != "arithmetic":
        return None
    if node.operator in ("/", "//"):
        return _quotient(document, node)
    inners = (_division(document, operand.ungrouped) for operand in node.all("operand") if node.operator == "+")
    return next((replace(inner, node=node, rounds_up=True) for inner in inners if inner), None)


def _rounded(document: Document, node: Node, argument: Node) -> Division | None:
    """The division within a conversion, or within a call such as `ceil`."""
    inner = _division(document, origin(document, argument))
    if inner is None:
        return None
    if called_name(node) in _CEILINGS and inner.quotient and _is_exact(document, inner.quotient):
        inner = replace(inner, rounds_up=True)
    return replace(inner, node=node) if node.contains(inner.node) else inner


def _is_exact(document: Document, quotient: Node) -> bool:
    """Whether a quotient keeps its fraction."""
    if document.python:
        return quotient.operator == "/"
    return any(is_real(document, operand) for operand in quotient.all("operand"))


def _quotient(document: Document, node: Node) -> Division:
    """Tell the size from what is added to it in order to round up."""
    numerator, divisor = (_unconverted(operand) for operand in node.all("operand"))
    terms, piece = list(_terms(numerator)), value_of(document, divisor)
    pieces = sum(term.sign for term in terms[1:] if term.node.code == divisor.code)
    others = [term for term in terms[1:] if term.node.code != divisor.code]
    if any(term.node.kind != "number" for term in others):
        return Division(node, numerator, divisor, rounds_up=False, quotient=node)
    added = sum(term.sign * (value_of(document, term.node) or 0) for term in others)
    rounds_up = pieces > 0 or (piece is not None and added >= piece - 1)
    return Division(node, terms[0].node, divisor, rounds_up, node)


def _unconverted(node: Node) -> Node:
    conversion = converted(node.ungrouped)
    return _unconverted(conversion[1]) if conversion else node.ungrouped


def _terms(node: Node, sign: int = 1) -> Iterator[_Term]:
    node = node.ungrouped
    if node.kind == "arithmetic" and node.operator in ("+", "-"):
        left, right = node.all("operand")
        yield from _terms(left, sign)
        yield from _terms(right, sign if node.operator == "+" else -sign)
    else:
        yield _Term(sign, node)


def _by_helper(document: Document, call: Node) -> Division | None:
    """The division that a function or a macro makes. One of two arguments that cannot be read is taken to round up."""
    helper, arguments = function_named(document, called_name(call)), call.all("argument")
    result = result_of(helper) if helper and not helper.contains(call) else None
    inner = division_in(document, result) if result else None
    if not (helper and inner):
        return Division(call, arguments[0], arguments[1], rounds_up=True) if len(arguments) == 2 else None
    given = dict(zip(parameter_names(helper), arguments, strict=False))

    def outside(node: Node) -> Node:
        return next((given[each.text] for each in trail(document, node) if each.text in given), node)

    return Division(call, outside(inner.size), outside(inner.divisor), inner.rounds_up, in_helper=inner.written)


def rounded_up(document: Document, size: str, divisor: str) -> str:
    """The code that divides and rounds up. `divisor` is safe to put beside an operator."""
    padding = str(int(divisor) - 1) if divisor.isdigit() else f"{divisor} - 1"
    return size if divisor == "1" else f"({size} + {padding}) {'//' if document.python else '/'} {divisor}"


def as_term(node: Node) -> str:
    """A node's text, in parentheses if a `+` after it could split it. A macro's argument keeps those that it has."""
    if node.enclosing("macro") and node.parent and node.parent.kind == "group":
        return node.parent.text
    return node.text if node.operator in ("+", "-", "*", "/", "//") else writing.operand(node)


def as_divisor(document: Document, node: Node) -> str:
    """A node's text, safe to divide by, and with no `.0` that made the division exact."""
    if node.kind == "number":
        return str(int(value_of(document, node) or 1))
    return node.parent.text if node.parent and node.parent.kind == "group" else writing.operand(node)


def round_up(document: Document, division: Division) -> Edit:
    """The edit that makes a division round up."""
    written = division.written
    sign = written.quotient.child("operator") if written.quotient else None
    if document.python and written.has_idle_ceiling and sign and not _has_conversion_within(written):
        return writing.replace(sign, "/")
    code = rounded_up(document, as_term(written.size), as_divisor(document, written.divisor))
    return writing.replace(written.node, code)


def _has_conversion_within(division: Division) -> bool:
    """Whether something other than `ceil` is the first to get the quotient, as in `ceil(int(n / t))`."""
    outer = division.quotient.parent if division.quotient else None
    return not (outer and called_name(outer) in _CEILINGS)
