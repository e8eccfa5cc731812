"""`tv.run`: a whole program, from its file."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from threadviz.analysis.options import Allowed
from threadviz.analysis.validation import allow_rules
from threadviz.backends.choice import choose
from threadviz.frontends.cuda_c.source import CELL
from threadviz.model.errors import KernelError, LaunchError, ThreadvizError
from threadviz.model.limits import require_within
from threadviz.programs.emulate.rehearsal import Start, rehearsing, writes_unseen
from threadviz.programs.emulate.script import run_script
from threadviz.programs.program_journal import ProgramJournal, StoppedProgramError
from threadviz.programs.report import Invocation, ProgramReport
from threadviz.programs.run import FinishedRun, Run

IncludeFolders = Iterable[str | PathLike[str]]


class ProgramInterrupt(KeyboardInterrupt):
    """Ctrl-C has stopped a program. `run` has what it printed and what was found until then."""

    def __init__(self, run: FinishedRun) -> None:
        super().__init__()
        self.run = run


class RunOutcome(NamedTuple):
    run: FinishedRun
    """As far as the program got."""
    error: ThreadvizError | None = None
    """What stopped it."""


def _read(path: Path) -> str:
    if not path.is_file():
        raise KernelError(f"{path} is not a file." if path.exists() else f"There is no file {path}.")
    if path.suffix == ".ipynb":
        raise KernelError(f"{path} is a notebook. Put `run = tv.emulate()` in its first cell instead.")
    try:
        require_within("source_bytes", path.stat().st_size, "The file has {} bytes")
        text = path.read_text(encoding="utf-8-sig", errors="replace")  # comments are often in another encoding
    except OSError as error:
        raise KernelError(f"{path} cannot be read: {error.strerror}.") from None
    if "\0" in text:
        raise KernelError(f"{path} is a binary file, or text saved as UTF-16. Give the source, saved as UTF-8.")
    return text


def _follow(name: str, program: Callable[[ProgramJournal], int], backend: str, allow: Allowed) -> RunOutcome:
    choose(backend)
    journal = ProgramJournal(name, backend, allow_rules(allow))
    try:
        status = program(journal)
    except (StoppedProgramError, LaunchError):  # each has left its finding
        return RunOutcome(journal.finish(ended=False))
    except ThreadvizError as error:
        return RunOutcome(journal.finish(error=error, ended=False), error)
    except KeyboardInterrupt as interrupt:
        stopped = ThreadvizError(f"{name} was stopped by Ctrl-C.")
        raise ProgramInterrupt(journal.finish(error=stopped, ended=False)) from interrupt
    return RunOutcome(journal.finish(status))


def _folders(include: IncludeFolders) -> list[Path]:
    if isinstance(include, str | PathLike):
        raise KernelError(f"include is a list of folders, such as {[str(include)]}.")
    if not isinstance(include, Iterable):
        raise KernelError(f"include is a list of folders, not a {type(include).__name__}.")
    folders = []
    for folder in include:
        if not isinstance(folder, str | PathLike):
            raise KernelError(f"include takes the paths of folders, not a {type(folder).__name__}.")
        folders.append(Path(folder).expanduser())
        if not folders[-1].is_dir():
            raise KernelError(f"Headers cannot be looked for in {str(folder)!r}: there is no such folder.")
    return folders


def follow_c(
    path: Path | None,
    source: str,
    argv: Sequence[str] = (),
    backend: str = "auto",
    allow: Allowed = (),
    include: Sequence[Path] = (),
) -> RunOutcome:
    """Run a C program. A notebook's cell has no `path`."""
    from threadviz.frontends.cuda_c.headers import program_source
    from threadviz.programs.contained import run_program

    def program(journal: ProgramJournal) -> int:
        return run_program(program_source(source, path, include), argv, journal)

    return _with_rerun(_follow(path.name if path else CELL, program, backend, allow))


def follow_edited(invocation: Invocation, texts: Mapping[int, str]) -> RunOutcome:
    """Run a C program again, with other texts for the files at some positions. It keeps the headers that it had."""
    from threadviz.frontends.cuda_c.headers import edited_source
    from threadviz.programs.contained import run_program

    def program(journal: ProgramJournal) -> int:
        source = invocation.source
        for position, text in texts.items():
            source = edited_source(source, position, text)
            path = invocation.source.files[position].file  # by which an error tells the files apart
            source = source.with_file(position, replace(source.files[position], file=path))
        return run_program(source, invocation.argv, journal)

    return _with_rerun(_follow(invocation.source.files[0].name, program, invocation.backend, invocation.allow))


def _with_rerun(outcome: RunOutcome) -> RunOutcome:
    """The outcome of a C program, with the means to try patches on it."""
    report = outcome.run.report
    if not (invocation := report.invocation):
        return outcome

    def rerun(texts: Sequence[str]) -> ProgramReport:
        changed = {position: text for position, text in enumerate(texts) if text != report.listings[position].text}
        return follow_edited(invocation, changed).run.report

    return outcome._replace(run=FinishedRun(report, rerun))


def _follow_script(path: Path, argv: Sequence[str], backend: str, allow: Allowed) -> RunOutcome:
    def follow(texts: Mapping[str, str] | None) -> RunOutcome:
        return _follow(path.name, lambda journal: run_script(path, argv, journal, texts), backend, allow)

    start, script = Start.now(), str(path.absolute())
    outcome = follow(None)
    report = outcome.run.report
    files = [script, *(module.file or "" for module in report.modules)]

    def rerun(texts: Sequence[str]) -> ProgramReport:
        with rehearsing(start, files):
            return follow(dict(zip(files, texts, strict=True))).run.report

    is_safe = not any(writes_unseen(each.text) for each in (*report.listings, *report.modules))
    return outcome._replace(run=FinishedRun(report, rerun if is_safe else None))


def follow_file(
    path: Path, argv: Sequence[str], backend: str, allow: Allowed, include: IncludeFolders = ()
) -> RunOutcome:
    """Run a file, whose suffix tells its language."""
    source, folders = _read(path), _folders(include)
    if path.suffix.lower() == ".py":
        return _follow_script(path, argv, backend, allow)
    return follow_c(path, source, argv, backend, allow, folders)


def run(
    path: str | PathLike[str],
    args: Sequence[str] = (),
    *,
    allow: Allowed = (),
    backend: str = "auto",
    include: IncludeFolders = (),
) -> Run:
    """Run a whole CUDA C program, or a Numba CUDA script, and trace every launch. A script runs with your rights.

    Args:
        path: A `.py` file, or else a C file with a `main`.
        args: Its command-line arguments.
        allow: Kinds of finding, or `(kind, array)` pairs, that are intended. They become notes.
        backend: Where the kernels run: `"auto"`, `"cpu"`, `"cuda"` or `"python"`.
        include: Folders in which a C program's headers are looked for, as with a compiler's `-I`. The program can read
            only these and its own folder, with what is below them.

    >>> import threadviz as tv
    >>> run = tv.run(tv.example_programs["comma-dim3"])
    >>> [finding.kind for finding in run.findings]
    ['compiler-warning', 'unwritten']
    """
    if not isinstance(path, str | PathLike):
        raise KernelError(f"run takes the path of a file, not a {type(path).__name__}.")
    if isinstance(path, str) and "\n" in path:
        raise KernelError(
            "run takes the path of a file, not its text. In a notebook, put the text in a %%threadviz cell."
        )
    if isinstance(args, str):
        raise KernelError(f"args is a list of words, such as {args.split()}.")
    result, error = follow_file(Path(path).expanduser(), [str(word) for word in args], backend, allow, include)
    if error:
        raise error
    return result
