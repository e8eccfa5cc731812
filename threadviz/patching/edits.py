"""Changes to a text, and the proposal that holds those of one remedy."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from threadviz.patching.document import Document
from threadviz.patching.syntax.node import Node

Effect = Literal["changes", "narrows", "trims", "orders", "redirects"]
"""What a proposal does to the work, which decides how it is checked.

- "changes": the code does something else, such as using another index.
- "narrows": it only leaves accesses out, as a guard does. That may hide a slip, so it is held to more.
- "trims": it narrows, and may leave an equal border of an output unwritten, as a stencil's guard does.
- "orders": it only waits, so it can do no harm.
- "redirects": a store goes to another array, so only the number of all stores must stay.
"""


class Edit(NamedTuple):
    """Put `text` in place of the characters from `start` to `end`."""

    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Proposal:
    """Edits of one document that belong together. They have not been tried."""

    title: str
    """A few words for a button, with no code: "Add the guard"."""
    description: str
    """A sentence in the imperative, with the line: "Guard line 9 with `i < n`."."""
    document: Document
    edits: tuple[Edit, ...]
    effect: Effect = "changes"


def edited(text: str, edits: Iterable[Edit]) -> str:
    """The text with edits that do not overlap. Insertions at one place keep their order.

    >>> edited("a[i]", [Edit(0, 0, "if (i < n) "), Edit(0, 1, "b")])
    'if (i < n) b[i]'
    """
    pieces, done = [], 0
    for edit in sorted(dict.fromkeys(edits), key=lambda edit: (edit.start, edit.end)):
        if edit.start < done:
            raise ValueError(f"{edit} overlaps another.")
        pieces += [text[done : edit.start], edit.text]
        done = edit.end
    return "".join([*pieces, text[done:]])


def edited_node(node: Node, edit: Edit) -> str:
    """A node's text, with an edit that lies within it."""
    return f"{node.source[node.start : edit.start]}{edit.text}{node.source[edit.end : node.end]}"


def described(document: Document, edits: Iterable[Edit]) -> str:
    """Some short edits in words: "write `n` for `m` on line 4, and `16` for `33` on line 9"."""
    clauses = []
    for edit in sorted(edits):
        old, line = document.text[edit.start : edit.end].strip(), Node("other", document.text, edit.start, edit.end)
        clauses.append(f"`{edit.text}` for `{' '.join(old.split())}` on {document.where(line)}")
    return f"write {', and '.join(clauses)}"
