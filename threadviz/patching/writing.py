"""The edits that put statements into a text, take them out or enclose them. Each keeps the meaning of what is around.

New statements are given as lines with no indent of their own, as `style.compound` makes them.
"""

from collections.abc import Sequence

from threadviz.patching.document import Document
from threadviz.patching.edits import Edit
from threadviz.patching.style import (
    ends_its_line,
    has_braces_on_own_lines,
    if_statement,
    indent_of,
    indent_unit,
    line_end,
    line_start,
    starts_its_line,
)
from threadviz.patching.syntax.node import Node


def replace(node: Node, text: str) -> Edit:
    return Edit(node.start, node.end, text)


def operand(node: Node) -> str:
    """A node's text, in parentheses if an operator beside it could split it."""
    is_loose = node.kind in ("arithmetic", "comparison", "logic", "conditional", "assignment")
    return f"({node.text})" if is_loose else node.text


def lines_of(first: Node, last: Node | None = None) -> list[str]:
    """The lines from one statement to another, without the first one's indent and with the last one's comment."""
    last = last or first
    text = first.source[first.start : line_end(last) if ends_its_line(last) else last.end]
    return [line.removeprefix(indent_of(first)) for line in text.rstrip().split("\n")]


def rewrite(document: Document, first: Node, last: Node, lines: Sequence[str]) -> Edit:
    """Put `lines` in place of the statements from `first` to `last` of one block, and of the comment that ends them."""
    end = line_end(last) if ends_its_line(last) else last.end
    owner = _owner_without_room(document, first)
    if owner is None:
        return Edit(first.start, end, _joined(lines, indent_of(first)))
    outer = indent_of(owner)
    inner = outer + indent_unit(document)
    start = len(document.text[: first.start].rstrip(" \t\n"))
    body = f"\n{inner}{_joined(lines, inner)}"
    if document.python:
        return Edit(start, end, body)
    after_comment = "//" in document.text[document.text.rfind("\n", 0, start) + 1 : start]
    opening = f"\n{outer}{{" if has_braces_on_own_lines(document) or after_comment else " {"
    return Edit(start, end, f"{opening}{body}\n{outer}}}")


def _owner_without_room(document: Document, statement: Node) -> Node | None:
    """The branch or loop whose body is this statement, with no braces around it or, in Python, on the same line."""
    parent = statement.parent
    if document.python:
        is_inline = parent and parent.kind == "block" and parent.start == statement.start
        return parent.parent if parent and is_inline and not starts_its_line(statement) else None
    return parent if parent and parent.kind in ("if", "loop") else None


def _joined(lines: Sequence[str], indent: str) -> str:
    """Lines as text whose first line has its indent already."""
    return "\n".join([lines[0], *(indent + line if line else line for line in lines[1:])])


def insert_before(document: Document, statement: Node, lines: Sequence[str]) -> Edit:
    if _owner_without_room(document, statement):
        return rewrite(document, statement, statement, [*lines, *lines_of(statement)])
    pragmas = _pragmas_before(statement)
    first, indent = pragmas[0] if pragmas else statement, indent_of(statement)
    if starts_its_line(first):
        return Edit(line_start(first), line_start(first), f"{indent}{_joined(lines, indent)}\n")
    return Edit(first.start, first.start, f"{_joined(lines, indent)}\n{indent}")


def _pragmas_before(statement: Node) -> list[Node]:
    """The lines such as `#pragma unroll` that must stay just before a statement."""
    earlier = statement.parent.children[: statement.parent.children.index(statement)] if statement.parent else []
    count = next((at for at, node in enumerate(reversed(earlier)) if not node.text.startswith("#pragma")), len(earlier))
    return earlier[len(earlier) - count :]


def insert_after(document: Document, statement: Node, lines: Sequence[str]) -> Edit:
    if _owner_without_room(document, statement):
        return rewrite(document, statement, statement, [*lines_of(statement), *lines])
    indent = indent_of(statement)
    if statement.parent and statement.parent.kind == "block" and not starts_its_line(statement.parent.children[0]):
        indent += indent_unit(document)  # the block begins on its header's line
    position = line_end(statement) if ends_its_line(statement) else statement.end
    return Edit(position, position, f"\n{indent}{_joined(lines, indent)}")


def delete(document: Document, statement: Node) -> Edit:
    """Take a statement out, with its lines if it has them to itself."""
    parent = statement.parent
    is_only = parent and parent.kind == "block" and len(parent.children) == 1
    if _owner_without_room(document, statement) or (document.python and is_only):
        return replace(statement, "pass" if document.python else "{}")
    if starts_its_line(statement) and ends_its_line(statement):
        return Edit(line_start(statement), min(line_end(statement) + 1, len(document.text)), "")
    start = statement.start if starts_its_line(statement) else len(document.text[: statement.start].rstrip(" "))
    return Edit(start, statement.end, "")


def enclose(document: Document, first: Node, last: Node, condition: str) -> Edit:
    """Put the statements from `first` to `last` of one block under an `if`."""
    first = next(iter(_pragmas_before(first)), first)
    return rewrite(document, first, last, if_statement(document, condition, lines_of(first, last)))
