"""Opens each entry as a page will, in a process that has no Numba and imports no more than a page can.

So what a page could not load fails here, with a message. The rehearsal also gathers what the pages need: the first
result to show, the files that an author's script reads, and libclang's reading of every kernel in CUDA C.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from importlib.util import source_from_cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from threadviz.api.launch_set import PlannedLaunch
from threadviz.api.problem import Problem
from threadviz.api.problem_spec import block_for, evaluate_field, launch_for
from threadviz.api.running import read_kernel
from threadviz.course.case import Case
from threadviz.course.exercise import Exercise, parts_of
from threadviz.frontends.cuda_c.process import read_kernels_with
from threadviz.frontends.cuda_c.unit import KernelRequest, Unit
from threadviz.gallery.twins import has_c_twin
from threadviz.model.errors import ThreadvizError
from threadviz.model.launch import as_dim3
from threadviz.model.limits import require_within
from threadviz.site.live import bounds
from threadviz.site.live.catalog import Catalog, Entry, lies_in
from threadviz.site.live.choice import Choice, Json
from threadviz.site.live.session import Session
from threadviz.site.runtime import PACKAGE_FOLDER, PACKAGES
from threadviz.widgets.state.fitting import size_values

_DEEPEST_CALLS = 5000  # as in the child that otherwise reads C
_CHILD = """
import sys
from threadviz.site.live.start import do_without_numba
do_without_numba()
from threadviz.site.rehearsal import answer_in
answer_in(sys.argv[1])
"""
_MOST_REHEARSED_VALUES = 128  # of one slider
_QUICK_WEIGHT = 10_000  # threads, or elements, of a launch that is offered in place of one that is too large


@dataclass
class Rehearsed:
    """What is known of one entry."""

    about: Json
    """What its page's heading shows."""
    saved: list[Json] = field(default_factory=list)
    """Launches to show without running them, each a `choice` and its `answer`."""
    too_large: list[tuple[Choice, Json | None]] = field(default_factory=list)
    """The choices whose own launch is more than a page runs, each with the changes that make a small one."""
    files: set[Path] = field(default_factory=set)
    """Those of its script's folder that it reads."""


Readings = dict[KernelRequest, bytes]
"""libclang's answer to each request, pickled."""


class _Surroundings:
    """Watches what an author's script imports and opens."""

    def __init__(self) -> None:
        self.folder: Path | None = None
        self.files: set[Path] = set()
        places: tuple[str | Path, ...] = (
            sys.prefix,
            sys.base_prefix,
            *np.__path__,
            PACKAGE_FOLDER,
            "/dev",
            "/proc",
            "/sys",
        )
        self._installed = [Path(place).resolve() for place in places]

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        is_known = path or name in (*sys.stdlib_module_names, *PACKAGES, "clang") or name.startswith("_sysconfigdata")
        if self.folder and not (is_known or lies_in(self.folder, name)):
            raise ModuleNotFoundError(f"A page has NumPy and the standard library, but no `{name}`.", name=name)

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not self.folder or not isinstance(arguments[0], str | Path) or "w" in str(arguments[1]):
            return
        path = Path(arguments[0]).absolute()
        if path.parent.name == "__pycache__":  # whether or not that is there, the page needs the module's source
            path = Path(source_from_cache(str(path)))
        resolved = path.resolve()
        if not path.is_file() or any(map(resolved.is_relative_to, self._installed)):
            return
        if resolved.is_relative_to(self.folder):
            self.files.add(resolved)
        elif not any(package in path.parts for package in (*PACKAGES, "clang")):
            raise PermissionError(f"A page has only the files in the script's own folder, and {path} is elsewhere.")


def _read_here(readings: Readings, request: KernelRequest) -> Unit:
    """This process is as easily replaced as a child, and reads five times as fast."""
    from threadviz.frontends.cuda_c.parsing.kernels import read_unit

    try:
        unit = read_unit(request)
    except ThreadvizError as error:
        readings[request] = pickle.dumps(error)
        raise
    readings[request] = pickle.dumps(unit)
    return unit


def _fits(problem: Problem, sizes: dict[str, Any]) -> bool:
    elements, threads = PlannedLaunch(problem, None, sizes, None, None, {}).weight()
    return elements <= bounds.MOST_ELEMENTS and threads <= bounds.MOST_THREADS


def _smaller_launch(problem: Problem) -> Json | None:
    """Sizes, and if those do not help a grid, that are halved until the launch is quick."""
    sizes, grid = dict(problem.sizes or {}), None
    while max(PlannedLaunch(problem, None, sizes, grid, None, {}).weight()) > _QUICK_WEIGHT:
        if max(sizes.values(), default=1) > 1:
            largest = max(sizes.values())
            sizes = {name: size // 2 if 2 * size > largest else size for name, size in sizes.items()}
        elif max(sides := as_dim3(launch_for(problem, grid, None, sizes)[0], "grid")) > 1:
            grid = [(side + 1) // 2 for side in sides]
        else:
            return None
    return {"sizes": sizes, "grid": grid}


def _macros(problem: Problem, sizes: dict[str, Any]) -> dict[str, Any]:
    """The constants that may be macros, for these sizes."""
    with suppress(ThreadvizError):
        block = as_dim3(block_for(problem, None, sizes), "block")
        constants = evaluate_field(problem, "constants", {**sizes, "block": block}) or {}
        return {name: value for name, value in constants.items() if np.isscalar(value)}
    return {}


def _macro_sizes(problem: Problem) -> Iterator[dict[str, Any]]:
    """The problem's own sizes, and every combination on the sliders of those that set a macro."""
    own = dict(problem.sizes or {})
    yield own
    macros = _macros(problem, own)
    offered = {name: size_values(problem, name) for name in own if macros}
    varied = {
        name: values
        for name, values in offered.items()
        if any(_macros(problem, own | {name: value}) != macros for value in (values[0], values[-1]))
    }
    what = f"The sizes that set macros ({', '.join(varied)}) have {{}} combinations in their `ranges`"
    require_within("exported_launches", int(np.prod([len(values) for values in varied.values()])), what)
    for combination in product(*varied.values()):
        yield own | dict(zip(varied, combination, strict=True))


def _read_c(problem: Problem) -> None:
    """Have a kernel in CUDA C read for all that its sliders can ask."""
    if read_kernel(problem.kernel).language == "c":
        for sizes in _macro_sizes(problem):
            with suppress(ThreadvizError):  # the page says so, for these sizes
                Case.unchecked(problem, sizes).lowered_arrays()


def _make_arguments(problem: Problem) -> None:
    """Have an author's functions open their files, for each value of each slider that a page can run."""
    own = dict(problem.sizes or {})
    for name in own:
        values = size_values(problem, name)
        for value in values[:_MOST_REHEARSED_VALUES]:
            if not _fits(problem, own | {name: value}):
                break
            with suppress(ThreadvizError):  # the page says so, for this value
                Case.unchecked(problem, own | {name: value})


def _rehearse(entry: Entry) -> Rehearsed:
    catalog = Catalog([entry])
    opened, session = catalog.open(entry.slug), Session(catalog)
    problem = opened.problem if isinstance(opened, Exercise) else opened
    variants = list(problem.variants or ())
    has_twin = entry.script is None and has_c_twin(problem)
    about = {
        "slug": entry.slug,
        "name": problem.name or entry.slug,
        "variants": variants,
        "hasTwin": has_twin,
        "hints": parts_of(opened).hints if isinstance(opened, Exercise) else None,
    }
    if isinstance(opened, Exercise) and parts_of(opened).answer.launcher_rule == "required":
        raise ThreadvizError("It requires a launcher, and a page runs no host code.")
    for sizes in parts_of(opened).cases if isinstance(opened, Exercise) else ():
        if not _fits(problem, sizes):
            raise ThreadvizError(f"Its case {sizes} is too large to check. {bounds.IN_WORDS}")
    rehearsed, opening = Rehearsed(about), Choice(entry.slug)
    for variant, twin in product([None, *variants], {False, has_twin}):
        choice = Choice(entry.slug, variant, twin)
        own = session.subject(choice).original
        _read_c(own)
        if entry.script:
            _make_arguments(own)
        if not _fits(own, dict(own.sizes or {})):
            rehearsed.too_large.append((choice, _smaller_launch(own)))
    if _fits(problem, dict(problem.sizes or {})):
        with bounds.within_bounds(lambda _: None):
            rehearsed.saved.append({"choice": opening.as_json(), "answer": session.judge(opening)})
    catalog.leave()
    return rehearsed


def _rehearse_all(entries: Sequence[Entry]) -> tuple[list[Rehearsed], Readings]:
    sys.setrecursionlimit(_DEEPEST_CALLS)
    sys.dont_write_bytecode = True
    readings: Readings = {}
    read_kernels_with(partial(_read_here, readings))
    surroundings, found = _Surroundings(), []
    sys.meta_path.insert(0, surroundings)
    sys.addaudithook(surroundings.audit)
    for entry in entries:
        surroundings.folder, surroundings.files = Path(entry.script).parent if entry.script else None, set()
        try:
            found.append(_rehearse(entry))
        except ThreadvizError as error:
            raise ThreadvizError(f"No page can be made of {entry.slug}. {error}") from None
        found[-1].files = surroundings.files
    surroundings.folder = None
    return found, readings


def answer_in(file: str) -> None:
    """What the child does: replaces the entries in a file by their rehearsal, or by an error."""
    try:
        answer: object = _rehearse_all(pickle.loads(Path(file).read_bytes()))
    except ThreadvizError as error:
        answer = error
    Path(file).write_bytes(pickle.dumps(answer))


def rehearse(entries: Sequence[Entry]) -> tuple[list[Rehearsed], Readings]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "exchange")
        file.write_bytes(pickle.dumps(entries))
        child = subprocess.run(
            [sys.executable, "-P", "-c", _CHILD, file],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
        answer = pickle.loads(file.read_bytes())
    if isinstance(answer, ThreadvizError):
        raise answer
    if not isinstance(answer, tuple):
        last_words = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ThreadvizError(f"The process that was loading the sources ended. {last_words}".rstrip())
    return answer
