"""A site's entries: which problem or exercise each page is about, and how to get it."""

import os
import runpy
import sys
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from threadviz.api.problem import Problem, problem_of
from threadviz.api.trace import Trace
from threadviz.course.exercise import Exercise
from threadviz.frontends.python.files import explained
from threadviz.model.errors import ThreadvizError


@dataclass(frozen=True)
class Entry:
    slug: str
    """The name of its page, without the suffix. With no `script`, it names an example or an exercise."""
    name: str | None = None
    """The name of a variable of the `script`. None is its last."""
    script: str | None = None
    """The path of a Python file."""


class Catalog:
    """Loads each entry when it is first asked for."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._entries = {entry.slug: entry for entry in entries}
        self._variables: dict[str, dict[str, Any]] = {}
        self._home = Path.cwd()
        self._folder: Path | None = None

    def open(self, slug: str) -> Problem | Exercise:
        """What an entry is about. Its functions run later, and may import or read what lies beside its script."""
        entry = self._entries[slug]
        if entry.script is None:
            return _built_in(slug)
        script = Path(entry.script)
        self._enter(script.parent)
        if entry.script not in self._variables:
            self._variables[entry.script] = _run_script(script)
        return _chosen(self._variables[entry.script], entry.name, script)

    def leave(self) -> None:
        """Leave a script's folder. Its modules are forgotten, since the next one's may have the same names."""
        if self._folder:
            sys.path.remove(str(self._folder))
            for name in [name for name in sys.modules if lies_in(self._folder, name)]:
                del sys.modules[name]
            os.chdir(self._home)
        self._folder = None

    def _enter(self, folder: Path) -> None:
        if folder != self._folder:
            self.leave()
            self._folder = folder
            sys.path.insert(0, str(folder))
            os.chdir(folder)


def _built_in(name: str) -> Problem | Exercise:
    """Each of the two lists takes a browser a moment to import."""
    from threadviz.gallery import examples

    if name in examples:
        return examples[name]
    from threadviz.course.builtin import exercises

    return exercises[name]


def lies_in(folder: Path, module: str) -> bool:
    """Whether a module is one of a folder's own."""
    top = module.partition(".")[0]
    return top not in ("threadviz", *sys.stdlib_module_names) and (
        (folder / f"{top}.py").is_file() or any((folder / top).glob("*.py"))
    )


def _run_script(script: Path) -> dict[str, Any]:
    """Run a file as a module, so that what it does only as `__main__` is left out."""
    try:
        return runpy.run_path(str(script), run_name="lesson")
    except SyntaxError as error:
        where = f", line {error.lineno}" if error.lineno else ""
        raise ThreadvizError(f"{script.name}{where}: {explained(error)}") from None
    except (Exception, SystemExit) as error:  # the author's own statements
        frames = traceback.extract_tb(error.__traceback__)
        where = "".join([f", line {frame.lineno}" for frame in frames if frame.filename == str(script)][:1])
        cause = str(error) if isinstance(error, ThreadvizError) else f"{type(error).__name__}: {error}"
        raise ThreadvizError(
            f"{script.name}{where}: {cause}\nThe page runs this file, in the file's own folder. Put what the page does "
            'not need under `if __name__ == "__main__":`.'
        ) from None


def _chosen(variables: dict[str, Any], name: str | None, script: Path) -> Problem | Exercise:
    found = {key: value for key, value in variables.items() if isinstance(value, Problem | Exercise | Trace)}
    if not found:
        raise ThreadvizError(f"{script.name} has no Problem, Exercise or trace in a global variable.")
    if name is not None and name not in found:
        raise ThreadvizError(f"{script.name} has no Problem or Exercise called {name!r}. It has: {', '.join(found)}.")
    chosen = found[name or list(found)[-1]]
    return problem_of(chosen) if isinstance(chosen, Trace) else chosen
