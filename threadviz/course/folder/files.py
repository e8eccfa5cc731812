"""The submissions in a folder, and the names of their pages."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from threadviz.model.errors import ThreadvizError
from threadviz.programs.build import HEADER_SUFFIXES

_SUFFIXES = (".cu", ".py")
_LONGEST_NAME = 200  # bytes, which leaves room for a number and a suffix


class Contents(NamedTuple):
    submissions: list[Path]
    others: list[Path]
    """What is not marked, and may yet be a student's work."""


def contents_of(folder: Path, ours: Sequence[Path]) -> Contents:
    """Hidden files, headers, and the task and the output folder, which are `ours`, are no student's work."""
    try:
        entries = sorted(each for each in folder.iterdir() if not each.name.startswith((".", "__pycache__")))
    except OSError as error:
        raise ThreadvizError(f"The folder {str(folder)!r} cannot be read: {error.strerror}.") from None
    entries = [each for each in entries if each.resolve() not in ours and each.suffix.lower() not in HEADER_SUFFIXES]
    submissions = [each for each in entries if each.suffix.lower() in _SUFFIXES and each.is_file()]
    if not submissions:
        raise ThreadvizError(f"The folder {str(folder)!r} has no .cu or .py file. Folders within it are not searched.")
    return Contents(submissions, [each for each in entries if each not in submissions])


def page_names(files: Sequence[Path]) -> dict[Path, str]:
    """A name for each file's page, which any file system can hold beside the others.

    >>> list(page_names([Path("ann lee.cu"), Path("a?.py"), Path("A*.py")]).values())
    ['ann lee.cu.html', 'a_.py.html', 'A_.py-2.html']
    """
    names, taken = {}, set[str]()
    for file in files:
        plain = re.sub(r'[\x00-\x1f\x7f-\x9f\ud800-\udfff<>:"\\|?*]', "_", file.name)
        plain = name = plain.encode()[:_LONGEST_NAME].decode(errors="ignore")
        number = 1
        while name.casefold() in taken:
            name = f"{plain}-{(number := number + 1)}"
        taken.add(name.casefold())
        names[file] = f"{name}.html"
    return names
