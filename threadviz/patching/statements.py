"""Small questions about statements and conditions, which the writers for barriers and starting values share."""

import re

import numpy as np

from threadviz.model.remedies.starting_values import Neutral
from threadviz.patching.document import Document
from threadviz.patching.style import all_of
from threadviz.patching.syntax.node import Node

_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_C_ENDS = {"i4": "INT", "i8": "LLONG", "u4": "UINT", "u8": "ULLONG"}


def statements_of(owner: Node, role: str) -> list[Node]:
    """Those of a loop's "body", or of a branch's "then" or "else", whether or not they have braces."""
    body = owner.child(role)
    if body is None:
        return []
    return list(body.children) if body.kind == "block" else [body]


def holder_in(owner: Node, node: Node) -> Node:
    """The outermost statement within `owner` that holds a node."""
    around = [each for each in (node, *node.ancestors()) if owner.contains(each) and each is not owner]
    return next(each for each in reversed(around) if each.is_statement and each.kind != "block")


def variables_of(statement: Node) -> list[Node]:
    return statement.all("variable") if statement.kind == "declaration" else []


def root_name(node: Node) -> str:
    """The first name in a node: the `a` of `a[i][j]`, of `a.x` and of `*a`."""
    return next((name.text for name in node.walk("name")), "")


def targets_in(node: Node) -> list[Node]:
    """What is assigned to or declared within a node."""
    targets = [
        each for owner in node.walk("assignment", "variable") for each in owner.all("target") + owner.all("name")
    ]
    return [item for target in targets for item in (target.all("item") or [target])]


def assigned_names(node: Node) -> set[str]:
    """The variables and arrays that are assigned to or declared within a node."""
    return set(map(root_name, targets_in(node)))


def conjuncts(document: Document, test: Node, *, negated: bool = False) -> list[tuple[Node, str]] | None:
    """The comparisons that all hold where a test does, or where it fails, each with the code for what holds."""
    test = test.ungrouped
    operands = test.all("operand")
    if test.kind == "unary" and test.operator in ("!", "not"):
        return conjuncts(document, operands[0], negated=not negated)
    if test.kind == "logic" and (test.operator in ("||", "or")) == negated:
        parts = [conjuncts(document, each, negated=negated) for each in operands]
        return None if None in parts else [each for part in parts for each in part or ()]
    if test.kind != "comparison" or len(operands) != 2 or test.operator not in _OPPOSITES:
        return None
    return [(test, f"{operands[0].text} {_OPPOSITES[test.operator]} {operands[1].text}" if negated else test.text)]


def negation(document: Document, test: Node) -> str:
    """The code for the opposite of a test on integers."""
    if parts := conjuncts(document, test, negated=True):
        return all_of(document, [code for _, code in parts])
    return f"not ({test.text})" if document.python else f"!({test.text})"


def choice(document: Document, condition: str, value: Node, otherwise: str) -> str:
    """The code for `value` where a condition holds, and for `otherwise` where it does not."""
    code = f"({value.text})" if value.kind == "conditional" else value.text
    return f"{code} if {condition} else {otherwise}" if document.python else f"{condition} ? {code} : {otherwise}"


def statement(document: Document, code: str) -> str:
    """An expression or an assignment, as a statement."""
    return code if document.python else f"{code};"


def neutral_code(document: Document, neutral: Neutral) -> str:
    """The code for a neutral value, which needs nothing that the text has not imported."""
    dtype = neutral.dtype
    if neutral.of in ("sum", "product"):
        digit = "0" if neutral.of == "sum" else "1"
        if dtype.kind != "f":
            return digit
        return f"{digit}.0f" if dtype.itemsize == 4 and not document.python else f"{digit}.0"
    is_lowest = neutral.of == "maximum"
    if dtype.kind == "f":
        module = re.search(r"\b(math|np|numpy)\.", document.text)
        endless = "INFINITY" if not document.python else f"{module[1]}.inf" if module else "3.4e38"
        return f"-{endless}" if is_lowest else endless
    end = int(np.iinfo(dtype).min if is_lowest else np.iinfo(dtype).max)
    prefix = _C_ENDS.get(f"{dtype.kind}{dtype.itemsize}")
    return f"{prefix}_{'MIN' if is_lowest else 'MAX'}" if prefix and end and not document.python else str(end)
