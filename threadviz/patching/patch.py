"""A change to the user's text that was run and held, as users get it."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from threadviz.analysis.wording.words import joined
from threadviz.model.source import Listing
from threadviz.patching.search import Mend
from threadviz.patching.trial import OtherSize, Trial


class PatchWords(NamedTuple):
    """The parts of a patch's description, for a view that sets them apart."""

    title: str
    """A few words for a button."""
    change: str
    checked: str


@dataclass(frozen=True)
class Patch:
    """A small edit of the user's own text. The edited text was run, and had no error or warning.

    Attributes:
        description: What it changes, and then what was checked.
        diff: The change as a unified diff.
        source: The whole new text: of the file, or of a Python kernel with any device function that was edited.
        file: The path of the file that is edited, or None for a cell or a string.
        problem: For a trace's patch, the `Problem` with the new kernel. A program's patch has None.

    >>> import threadviz as tv
    >>> patch = tv.examples["missing-guard"].trace().patches()[0]
    >>> patch.problem.trace().ok
    True
    """

    description: str
    diff: str
    source: str = field(repr=False)
    file: str | None = None
    problem: Any = field(default=None, repr=False, compare=False)
    _words: PatchWords = field(default=PatchWords("", "", ""), repr=False, compare=False)
    _texts: Mapping[Listing, str] = field(default_factory=dict, repr=False, compare=False)

    def __str__(self) -> str:
        return f"{self.description}\n{self.diff}"

    def _repr_html_(self) -> str:
        from threadviz.export.patch_card import patch_card  # a search needs none of the libraries that draw

        return patch_card(*self._words, self._texts)


class Patches(list[Patch]):
    """What a search has found, best first. It is a list that a notebook shows as diffs."""

    def __init__(self, patches: Iterable[Patch] = (), *, ran_out_of_time: bool = False) -> None:
        super().__init__(patches)
        self.ran_out_of_time = ran_out_of_time

    def _repr_html_(self) -> str:
        if not self:
            return f"<p>{'Time ran out before a' if self.ran_out_of_time else 'No'} patch was found.</p>"
        return "<p><i>Or else:</i></p>".join(patch._repr_html_() for patch in self)


def words_of(patch: Patch) -> PatchWords:
    return patch._words  # noqa: SLF001 - users have the `description`


def texts_of(patch: Patch) -> Mapping[Listing, str]:
    """Each listing that was run, the kernel's or the program's own first, with its text after the patch."""
    return patch._texts  # noqa: SLF001 - users have the `source`


def patch_of(original: Trial, mend: Mend, *, source: str | None = None, problem: Any = None) -> Patch:
    """The patch for a mend. Its `source` is by default the new text of the listing that was edited."""
    changes = [pair for pair in zip(original.listings, mend.trial.texts, strict=True) if pair[0].text != pair[1]]
    titles = list(dict.fromkeys(step.title for step in mend.steps))
    words = PatchWords(
        titles[0] if len(titles) == 1 else f"Make {len(mend.steps)} changes",
        " ".join(step.description for step in mend.steps),
        _checked(mend),
    )
    listing, text = changes[0]
    diff = "".join(_unified_diff(*change) for change in changes)
    texts = dict(zip(original.listings, mend.trial.texts, strict=True))
    return Patch(f"{words.change} {words.checked}", diff, source or text, listing.file, problem, words, texts)


def _checked(mend: Mend) -> str:
    sizes = f", also with {_spelled(mend.other_sizes)}" if mend.other_sizes else ""
    values = [f"`{name}`" for name in dict.fromkeys(mend.trial.expected)]
    return (
        f"Checked: it runs with no error or warning, and leaves no work undone{sizes}. "
        f"{f'The values of {joined(values)} are right.' if values else 'Values were not checked.'}"
    )


def _spelled(sizes: Sequence[OtherSize]) -> str:
    """Such as "`n` = 3 and 5, and `m` = 7"."""
    by_name = groupby(sizes, key=lambda size: size.name)
    return ", and ".join(f"`{name}` = {joined([f'{size.value:,}' for size in group])}" for name, group in by_name)


def _unified_diff(old: Listing, text: str) -> str:
    """Its hunks count lines as the listing's file or cell does."""
    name = Path(old.file).name if old.file else old.name
    before, after = (each.removesuffix("\n").split("\n") for each in (old.text, text))
    lines = difflib.unified_diff(before, after, name, name, lineterm="")
    return "".join(f"{_moved_down(line, old.first_line - 1)}\n" for line in lines)


def _moved_down(line: str, by: int) -> str:
    """A line of a diff, with larger line numbers if it heads a hunk."""
    if not line.startswith("@@"):
        return line
    return re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + by), line)
