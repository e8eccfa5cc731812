"""A submission's mark, and the table of them all."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from threadviz.analysis.wording.report import printable

_LONGEST_REASON = 1000
# A spreadsheet that is set for another language starts a new cell at each semicolon.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[=+\-@])""")


class Mark(NamedTuple):
    submission: str
    """The file's name."""
    ok: bool
    passed: int
    cases: int
    reason: str = ""
    has_run: bool = True
    """False for a file that was refused or stopped, whose kernel may yet be right."""


def write_marks(path: Path, marks: Iterable[Mark]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["submission", "ok", "passed", "cases", "reason"])
        for mark in marks:
            reason = " ".join(mark.reason.split())[:_LONGEST_REASON]
            table.writerow(
                [as_cell(mark.submission), "yes" if mark.ok else "no", mark.passed, mark.cases, as_cell(reason)]
            )


def as_cell(text: str) -> str:
    """A text on one line, with an apostrophe wherever a spreadsheet would see a formula begin.

    >>> as_cell("=1+1.cu"), as_cell("a;@b"), as_cell("x - 1")
    ("'=1+1.cu", "a;'@b", 'x - 1')
    """
    return _FORMULA.sub(r"\1'", printable(text).replace("\n", r"\n").replace("\t", r"\t"))
