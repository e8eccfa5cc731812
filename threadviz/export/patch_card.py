"""An edit of the user's text, as HTML that needs no script and no style sheet."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from threadviz.export import templates
from threadviz.export.spans import prose
from threadviz.model.source import Listing

_CONTEXT_LINES = 2
_TOKEN = re.compile(r"\w+|\s+|.")
_ALIKE = 0.5  # two lines that share less of their tokens are not marked word by word

Texts = Mapping[Listing, str]
"""A new text for each of some listings."""


class Piece(NamedTuple):
    text: str
    is_changed: bool = False


class Row(NamedTuple):
    """One line of a diff."""

    sign: str
    """A minus for a line that goes, a plus for one that comes, and a space for one that stays."""
    number: int
    """In the old text for a line that goes, and otherwise in the new."""
    pieces: Sequence[Piece]


class Hunk(NamedTuple):
    title: str
    """The name of its listing, where that is to be said."""
    rows: Sequence[Row]


def patch_card(title: str, change: str, checked: str, texts: Texts) -> str:
    """What an edit does, its diff, and what was checked. In the three texts, code is in backticks."""
    changed = {old: new for old, new in texts.items() if old.text != new}
    is_titled = set(changed) != {next(iter(texts))}
    hunks = [
        Hunk(old.title if is_titled and not position else "", rows)
        for old, new in changed.items()
        for position, rows in enumerate(_hunks(old, new))
    ]
    return templates.render("patch.html", prose=prose, title=title, change=change, checked=checked, hunks=hunks)


def _hunks(old: Listing, new: str) -> Iterator[list[Row]]:
    before, after = (text.replace("\r\n", "\n").removesuffix("\n").split("\n") for text in (old.text, new))
    for group in SequenceMatcher(None, before, after, autojunk=False).get_grouped_opcodes(_CONTEXT_LINES):
        rows: list[Row] = []
        for tag, start, end, new_start, new_end in group:
            gone, come = before[start:end], after[new_start:new_end]
            if tag != "equal":
                rows += _rows("-", old.first_line + start, gone, come)
            rows += _rows(" " if tag == "equal" else "+", old.first_line + new_start, come, gone)
        yield rows


def _rows(sign: str, first_number: int, lines: Sequence[str], others: Sequence[str]) -> list[Row]:
    """`others` are the lines on the other side of the change. If they are as many, each is a line's counterpart."""
    pieces = map(_pieces, lines, others if len(others) == len(lines) else lines)
    return [Row(sign, number, each) for number, each in enumerate(pieces, first_number)]


def _pieces(line: str, other: str) -> list[Piece]:
    """A line, with marks on what tells it from another, if they are alike."""
    tokens = _TOKEN.findall(line)
    matcher = SequenceMatcher(None, tokens, _TOKEN.findall(other), autojunk=False)
    if matcher.ratio() < _ALIKE:
        return [Piece(line)]
    stretches = (("".join(tokens[start:end]), tag) for tag, start, end, _, _ in matcher.get_opcodes())
    return [Piece(text, tag != "equal" and not text.isspace()) for text, tag in stretches if text]
