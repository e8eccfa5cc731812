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
from threadviz.api.trace import array_of, result_of
from threadviz.export.document import VERSION, finding_entry
from threadviz.gallery.programs import example_programs
from threadviz.model.errors import ThreadvizError
from threadviz.model.finding import example_of
from threadviz.model.kernel import Space
from threadviz.model.source import short_name
from threadviz.programs.progress.display import showing_progress
from threadviz.programs.report import ProgramReport, Reported
from threadviz.programs.run import Run, report_of
from threadviz.programs.run_file import ProgramInterrupt, follow_file
from threadviz.render.characters import CharacterMap, character_map

_STYLES = {"error": "bold red", "warning": "bold dark_orange", "note": "bold"}
_OK, _FAULTY, _CANNOT_RUN, _INTERRUPTED = 0, 1, 2, 130


def check_file(
    file: str, args: Sequence[str], allow: Sequence[str], backend: str, *, include: Sequence[Path] = (), as_json: bool
) -> int:
    """Gives the exit status."""
    path = Path(file).expanduser()
    path = path if path.exists() else example_programs.get(file, path)
    rules = [tuple(rule.split(":", 1)) if ":" in rule else rule for given in allow for rule in given.split(",")]
    unfinished = _CANNOT_RUN
    try:
        with showing_progress(path, args, include=include), _output_to_stderr():
            run, _ = follow_file(path, args, backend, rules, include)  # type: ignore[arg-type]  # `allow_rules` checks the pairs
    except ProgramInterrupt as interrupt:
        run, unfinished = interrupt.run, _INTERRUPTED
    except ThreadvizError as error:
        print(printable(str(error)), file=sys.stderr)
        return _CANNOT_RUN
    account = report_of(run)
    assert account is not None
    if as_json:
        print(json.dumps(_document(run, account)))
    else:
        _print_report(run, account, path)
    if account.error:
        print(printable(account.error), file=sys.stderr)
    return unfinished if account.error else _FAULTY if account.faults else _OK


@contextmanager
def _output_to_stderr() -> Iterator[None]:
    """A script's child processes and C libraries write past `sys.stdout`, and would spoil the report."""
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)


def _document(run: Run, account: ProgramReport) -> dict[str, object]:
    return {
        "version": VERSION,
        "output": run.output,
        "launches": account.summaries,
        "launch_count": run.launches,
        "findings": [{**finding_entry(each.finding, each.launch), "times": each.times} for each in account.reported],
        "status": account.status,
        "error": account.error or None,
    }


def _map(account: ProgramReport, reported: Reported) -> CharacterMap | None:
    finding, traced = reported.finding, account.traces.get(-1 if reported.launch is None else reported.launch)
    if traced is None or finding.severity == "note" or finding.array not in result_of(traced).arrays:
        return None
    result, threads = result_of(traced), example_of(finding).threads
    array = result.arrays[finding.array or ""]
    if array.space == Space.SHARED and threads:
        array = array_of(traced.shared(array.name, threads[0] // result.launch.block_threads))
    return character_map(result.launch, array, finding)


def _print_report(run: Run, account: ProgramReport, program: Path) -> None:
    console = Console(highlight=False, markup=False, emoji=False)

    def say(*parts: str | tuple[str, str], indent: int = 0) -> None:
        pairs = [(part, "") if isinstance(part, str) else part for part in parts]
        text = Text.assemble(*((printable(words), style) for words, style in pairs))
        if console.is_terminal:
            console.print(Padding(text, (0, 0, 0, indent), expand=False))
        else:  # whole lines, for grep and for editors
            console.print(Text(" " * indent) + text, soft_wrap=True)

    if run.output:
        output = printable(run.output.replace("\r\n", "\n")).removesuffix("\n")
        console.file.write(f"{output}\n\n".encode(console.encoding, "backslashreplace").decode(console.encoding))
    for reported in account.reported:
        finding = reported.finding
        file = short_name(finding.file, str(program)) if finding.file else account.name
        place = f"{file}:{finding.line}" if finding.line else account.name
        say(f"{place}: ", (finding.severity, _STYLES[finding.severity]), f" ({finding.kind}): {finding.message}")
        if span := example_of(finding).span:
            say((span.quote(), "cyan"))
        if remark := reported.remark(run.launches):
            say((remark, "dim"), indent=2)
        if finding.hint:
            say(finding.hint, indent=2)
        if picture := _map(account, reported):
            for row in picture.rows:
                say(*((character, color or "") for character, color in row), indent=4)
            say((picture.legend, "dim"), indent=4)
        say()
    if not account.error:
        say(
            (
                f"{account.name}: {counted(run.launches, 'launch')}. {account.verdict}",
                "bold" if account.faults else "green",
            )
        )
