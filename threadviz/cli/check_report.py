"""What `threadviz check` does: runs a whole program, and prints its output and its findings."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from threadviz.analysis.wording.report import printable
from threadviz.analysis.wording.words import counted
from threadviz.export.document import VERSION, finding_entry
from threadviz.gallery.programs import example_programs
from threadviz.model.errors import ThreadvizError
from threadviz.model.finding import example_of
from threadviz.model.source import short_name
from threadviz.programs.progress.display import showing_progress
from threadviz.programs.report import ProgramReport, Reported
from threadviz.programs.run import report_of
from threadviz.programs.run_file import ProgramInterrupt, follow_file
from threadviz.render.characters import CharacterMap, character_map

_STYLES = {"error": "bold red", "warning": "bold dark_orange", "note": "bold"}
_OK, _FAULTY, _CANNOT_RUN, _INTERRUPTED = 0, 1, 2, 130


def check_file(  # noqa: PLR0913 - one for each option
    file: str,
    args: Sequence[str],
    allow: Sequence[str],
    backend: str,
    *,
    include: Sequence[Path] = (),
    as_json: bool,
    fix: bool = False,
) -> int:
    """Run a file or an example, print its report, and give the exit status."""
    path = Path(file).expanduser()
    path = path if path.exists() else example_programs.get(file, path)
    rules = [_allow_rule(rule) for given in allow for rule in given.split(",")]
    unfinished = _CANNOT_RUN
    try:
        with showing_progress(path, args, include=include), _output_to_stderr():
            run = follow_file(path, args, backend, rules, include).run
    except ProgramInterrupt as interrupt:
        run, unfinished = interrupt.run, _INTERRUPTED
    except ThreadvizError as error:
        print(printable(str(error)), file=sys.stderr)
        return _CANNOT_RUN
    program = report_of(run)
    assert program is not None
    if as_json:
        document = _document(program)
        if fix:
            with _output_to_stderr():
                keys = ("description", "diff", "file", "source")
                document["patches"] = [{key: getattr(patch, key) for key in keys} for patch in run.patches()]
        print(json.dumps(document))
    else:
        _print_report(program, path)
    if program.error:
        print(printable(program.error), file=sys.stderr)
        return unfinished
    return _FAULTY if program.faults else _OK


def _allow_rule(text: str) -> str | tuple[str, str]:
    """The rule for `KIND` or `KIND:ARRAY`."""
    kind, colon, array = text.partition(":")
    return (kind, array) if colon else kind


@contextmanager
def _output_to_stderr() -> Iterator[None]:
    """Redirect the descriptor: a script's child processes and C libraries write to it, and would spoil the report."""
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)


def _document(program: ProgramReport) -> dict[str, object]:
    return {
        "version": VERSION,
        "output": program.output,
        "launches": program.summaries,
        "launch_count": program.launches,
        "findings": [{**finding_entry(each.finding, each.launch), "times": each.times} for each in program.reported],
        "status": program.status,
        "error": program.error or None,
    }


def _map(program: ProgramReport, reported: Reported) -> CharacterMap | None:
    """The small map under an error or a warning, if it is about an array of a launch whose trace was kept."""
    finding = reported.finding
    result = None if reported.launch is None else program.results.get(reported.launch)
    if result is None or finding.severity == "note" or finding.array is None or finding.array not in result.arrays:
        return None
    threads = example_of(finding).threads
    array = result.array_in_block(finding.array, threads[0] // result.launch.block_threads if threads else 0)
    return character_map(result.launch, array, finding)


def _print_report(program: ProgramReport, path: Path) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    if program.output:
        output = printable(program.output.replace("\r\n", "\n")).removesuffix("\n")
        console.file.write(f"{output}\n\n".encode(console.encoding, "backslashreplace").decode(console.encoding))
    for reported in program.reported:
        _print_finding(console, program, reported, path)
    if not program.error:
        closing = f"{program.name}: {counted(program.launches, 'launch')}. {program.verdict}"
        _say(console, (closing, "bold" if program.faults else "green"))


def _print_finding(console: Console, program: ProgramReport, reported: Reported, path: Path) -> None:
    finding = reported.finding
    file = short_name(finding.file, str(path)) if finding.file else program.name
    place = f"{file}:{finding.line}" if finding.line else program.name
    _say(console, f"{place}: ", (finding.severity, _STYLES[finding.severity]), f" ({finding.kind}): {finding.message}")
    if span := example_of(finding).span:
        _say(console, (span.quote(), "cyan"))
    if remark := reported.remark(program.launches):
        _say(console, (remark, "dim"), indent=2)
    if finding.hint:
        _say(console, finding.hint, indent=2)
    if picture := _map(program, reported):
        for row in picture.rows:
            _say(console, *((character, color or "") for character, color in row), indent=4)
        _say(console, (picture.legend, "dim"), indent=4)
    _say(console)


def _say(console: Console, *pieces: str | tuple[str, str], indent: int = 0) -> None:
    """Print one paragraph. Each piece is text, or text and its style."""
    styled = [(piece, "") if isinstance(piece, str) else piece for piece in pieces]
    text = Text.assemble(*((printable(words), style) for words, style in styled))
    if console.is_terminal:
        console.print(Padding(text, (0, 0, 0, indent), expand=False))
    else:  # whole lines, for grep and for editors
        console.print(Text(" " * indent) + text, soft_wrap=True)
