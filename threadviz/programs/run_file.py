"""`tv.run`: a whole program, from its file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from threadviz.analysis.options import Allowed
from threadviz.analysis.validation import allow_rules
from threadviz.backends.choice import choose
from threadviz.frontends.cuda_c.source import CELL, Source
from threadviz.model.errors import KernelError, LaunchError, ThreadvizError
from threadviz.programs.build import PLAIN, Build, Defines, IncludeFolders, is_script, planned, read_text
from threadviz.programs.emulate.rehearsal import Start, rehearsing, writes_unseen
from threadviz.programs.emulate.script import run_script
from threadviz.programs.program_journal import ProgramJournal, StoppedProgramError
from threadviz.programs.report import FunctionCall, Invocation, NativeStart, ProgramReport
from threadviz.programs.run import FinishedRun, Run, RunOutcome


class ProgramInterrupt(KeyboardInterrupt):
    """Ctrl-C has stopped a program. `run` has what it printed and what was found until then."""

    def __init__(self, run: FinishedRun) -> None:
        super().__init__()
        self.run = run


def _follow(name: str, program: Callable[[ProgramJournal], int], backend: str, allow: Allowed) -> RunOutcome:
    choose(backend)
    return follow_program(name, program, ProgramJournal(name, backend, allow_rules(allow)))


def follow_program(name: str, program: Callable[[ProgramJournal], int], journal: ProgramJournal) -> RunOutcome:
    """Run a program that tells a journal what it does, and gives its exit status."""
    try:
        status = program(journal)
    except StoppedProgramError as stopped_early:  # this and the next have left their findings
        return RunOutcome(journal.finish(stopped_early.status, ended=False))
    except LaunchError:
        return RunOutcome(journal.finish(ended=False))
    except ThreadvizError as error:
        return RunOutcome(journal.finish(error=error, ended=False), error)
    except KeyboardInterrupt as interrupt:
        stopped = ThreadvizError(f"{name} was stopped by Ctrl-C.")
        raise ProgramInterrupt(journal.finish(error=stopped, ended=False)) from interrupt
    return RunOutcome(journal.finish(status))


def _run_main(
    source: Source, argv: Sequence[str], native: NativeStart | None, journal: ProgramJournal, *, again: bool = False
) -> int:
    """Either runner is slow to import."""
    if native:
        from threadviz.programs.native import run_natively

        return run_natively(source, argv, journal, native, is_rehearsal=again)
    from threadviz.programs.contained import run_program

    return run_program(source, argv, journal)


def follow_c(
    path: Path | None,
    source: str,
    argv: Sequence[str] = (),
    backend: str = "auto",
    allow: Allowed = (),
    build: Build = PLAIN,
) -> RunOutcome:
    """Run a C program. A notebook's cell has no `path`."""
    from threadviz.frontends.cuda_c.refusal import UndefinedError
    from threadviz.programs.missing_files import naming_missing_file

    def program(journal: ProgramJournal) -> int:
        whole, native = build.source(source, path), NativeStart(Path.cwd(), build.flags) if build.native else None
        try:
            return _run_main(whole, argv, native, journal)
        except UndefinedError as error:
            raise naming_missing_file(error, whole) from None

    return _with_rerun(_follow(path.name if path else CELL, program, backend, allow))


def follow_built(program: Path, argv: Sequence[str]) -> RunOutcome:
    """Run a program that `threadviz nvcc` has built, which prints to our own output. `argv` starts with its name."""
    from threadviz.programs.native import run_built

    return _follow(Path(argv[0]).name, partial(run_built, program, argv), "auto", ())


def follow_call(source: Source, call: FunctionCall, backend: str = "auto", allow: Allowed = ()) -> RunOutcome:
    """Run one host function of a C source."""
    return _with_rerun(_follow(source.files[0].name, partial(_run_function, source, call), backend, allow))


def _run_function(source: Source, call: FunctionCall, journal: ProgramJournal) -> int:
    from threadviz.programs.contained.calling import run_function  # slow to import

    return run_function(source, call, journal)


def follow_edited(invocation: Invocation, texts: Mapping[int, str]) -> RunOutcome:
    """Run a C program again, with other texts for the files at some positions. It keeps the headers that it had."""
    from threadviz.frontends.cuda_c.headers import edited_source

    def program(journal: ProgramJournal) -> int:
        source = invocation.source
        for position, text in texts.items():
            source = edited_source(source, position, text)
            path = invocation.source.files[position].file  # by which an error tells the files apart
            source = source.with_file(position, replace(source.files[position], file=path))
        if invocation.call:
            return _run_function(source, invocation.call, journal)
        return _run_main(source, invocation.argv, invocation.native, journal, again=True)

    return _with_rerun(_follow(invocation.source.files[0].name, program, invocation.backend, invocation.allow))


def _with_rerun(outcome: RunOutcome) -> RunOutcome:
    """The outcome of a C program, with the means to try patches on it."""
    report = outcome.run.report
    invocation = report.invocation
    if invocation is None or (invocation.native and not invocation.native.can_rehearse):
        return outcome

    def rerun(texts: Sequence[str]) -> ProgramReport:
        changed = {position: text for position, text in enumerate(texts) if text != report.listings[position].text}
        return follow_edited(invocation, changed).run.report

    return outcome._replace(run=FinishedRun(report, rerun))


def follow_for_variables(path: Path, backend: str) -> tuple[RunOutcome, dict[str, Any]]:
    """Run a script once, and give its globals too."""
    variables: dict[str, Any] = {}
    return _follow(path.name, partial(run_script, path, (), variables=variables), backend, ()), variables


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


def follow_fragment(
    path: Path | None, text: str, backend: str = "auto", allow: Allowed = (), build: Build = PLAIN
) -> RunOutcome | None:
    """Run the host lines that stand loose beside a kernel. None if there are none, or if they say too little."""
    from threadviz.programs.no_main import believable_run

    return believable_run(build.source(text, path), allow, partial(follow_c, path, text, (), backend, build=build))


def _follow_without_main(path: Path, text: str, backend: str, allow: Allowed, build: Build) -> RunOutcome | None:
    """None for a program, and for a file with no kernel."""
    from threadviz.frontends.cuda_c.loose_lines import has_main

    if has_main(text) or has_main((source := build.source(text, path)).text) or "__global__" not in source.text:
        return None
    from threadviz.programs.no_main import trace_on_guesses  # slow to import, and a program never needs it

    fragment = follow_fragment(path, text, backend, allow, build)
    return fragment or _follow(path.name, partial(trace_on_guesses, source), backend, allow)


def follow_file(path: Path, argv: Sequence[str], backend: str, allow: Allowed, build: Build = PLAIN) -> RunOutcome:
    """Run a file, whose suffix tells its language."""
    source = read_text(path)
    if is_script(path):
        return _follow_script(path, argv, backend, allow)
    outcome = _follow_without_main(path, source, backend, allow, build)
    return outcome or follow_c(path, source, argv, backend, allow, build)


def run(  # noqa: PLR0913 - one for each option
    path: str | PathLike[str] | Sequence[str | PathLike[str]],
    args: Sequence[str] = (),
    *,
    allow: Allowed = (),
    backend: str = "auto",
    native: bool = False,
    include: IncludeFolders = (),
    define: Defines | None = None,
) -> Run:
    """Run a whole CUDA C program, or a Numba CUDA script, and trace every launch. A script runs with your rights.

    Args:
        path: A `.py` file, or else a C file with a `main`, or a list of the source files of one C program. The
            kernels of a C file with no `main` are traced on guesses.
        args: Its command-line arguments.
        allow: Kinds of finding, or `(kind, array)` pairs, that are intended. They become notes.
        backend: Where the kernels run: `"auto"`, `"cpu"`, `"cuda"` or `"python"`.
        native: Build a C program's host code with the machine's C++ compiler. It then has the whole standard library,
            and runs with your rights.
        include: Folders in which a C program's headers are looked for, as with a compiler's `-I`. Unless it is
            `native`, the program can read only these and its own folder, with what is below them.
        define: Macros for a C program, as with a compiler's `-D`: `{"N": 64, "REAL": "double", "DEBUG": None}`.

    >>> import threadviz as tv
    >>> run = tv.run(tv.example_programs["comma-dim3"])
    >>> [finding.kind for finding in run.findings]
    ['compiler-warning', 'unwritten']
    """
    if isinstance(args, str):
        raise KernelError(f"args is a list of words, such as {args.split()}.")
    paths = [_path(each) for each in (path if isinstance(path, list | tuple) else [path])]
    first, build = planned(paths, include, define, native=native)
    result, error = follow_file(first, [str(word) for word in args], backend, allow, build)
    if error:
        raise error
    return result


def _path(given: object) -> Path:
    if not isinstance(given, str | PathLike):
        raise KernelError(f"run takes the path of a file, or a list of them, not a {type(given).__name__}.")
    if isinstance(given, str) and "\n" in given:
        raise KernelError(
            "run takes the path of a file, not its text. In a notebook, put the text in a %%threadviz cell."
        )
    return Path(given).expanduser()
