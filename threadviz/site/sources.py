"""Reads the sources that `threadviz site` is given, and names their pages."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from threadviz.course.builtin import exercises
from threadviz.gallery import examples
from threadviz.model.errors import ThreadvizError
from threadviz.site.live.catalog import Entry

INDEX = "index"
_SCRIPT = re.compile(r"(.+\.py)(?::(\w+))?", re.IGNORECASE)


def entries_for(sources: Sequence[str]) -> list[Entry]:
    """An entry for each source; or with none, for each example and each exercise."""
    entries = list(dict.fromkeys(map(_entry, sources or [*examples, *exercises])))
    taken = _taken(entries)
    entries = [_after_its_file(entry) if taken[entry.slug.casefold()] > 1 else entry for entry in entries]
    for slug, count in _taken(entries).items():
        if count > 1:
            raise ThreadvizError(f"Two pages would be called {slug}.html. Rename a file, or name it as FILE.py:NAME.")
    return entries


def looks_like_a_source(name: str) -> bool:
    return name in examples or name in exercises or bool(_SCRIPT.fullmatch(name))


def _entry(source: str) -> Entry:
    if source in examples or source in exercises:
        return Entry(source)
    named = _SCRIPT.fullmatch(source)
    if not named:
        raise ThreadvizError(
            f"{source!r} is neither a .py file, an example nor an exercise.\nThe examples: {', '.join(examples)}.\n"
            f"The exercises: {', '.join(exercises)}."
        )
    path, name = Path(named[1]).expanduser(), named[2]
    if not path.is_file():
        raise ThreadvizError(f"There is no file {str(path)!r}.")
    return Entry(name or _slug(path), name, str(path.resolve()))


def _slug(script: Path) -> str:
    return re.sub(r"[^\w-]+", "-", script.stem)


def _taken(entries: Sequence[Entry]) -> Counter[str]:
    """How often each page's name is wanted. Some file systems ignore case."""
    return Counter([INDEX, *(entry.slug.casefold() for entry in entries)])


def _after_its_file(entry: Entry) -> Entry:
    return replace(entry, slug=f"{_slug(Path(entry.script))}-{entry.name}") if entry.script and entry.name else entry
