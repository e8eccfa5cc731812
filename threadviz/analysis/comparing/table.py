"""All that a comparison says, in words and numbers: what its picture and its plain text are both made from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

from threadviz.analysis.comparing.agreement import Agreement
from threadviz.analysis.comparing.versions import Version
from threadviz.analysis.costs.measures import MEASURES, NOT_TIMES
from threadviz.analysis.costs.occupancy import card
from threadviz.analysis.costs.profile import span_of
from threadviz.analysis.costs.totals import Cost
from threadviz.analysis.result import Result
from threadviz.analysis.stories import stories
from threadviz.analysis.wording import words
from threadviz.analysis.wording.report import printable
from threadviz.analysis.wording.stories import told
from threadviz.model.errors import LimitError, UnsupportedError
from threadviz.model.finding import Severity

WORST = "Worst access"
BETTER = "better"
_NO_NUMBER = "-"

T = TypeVar("T")
Tone = Severity | Literal["ok"]
Counted = Cost | str
"""A version's totals, or a sentence on why it has none."""


class Statement(NamedTuple):
    """Some words, with the tone of their symbol. `details` follow them in a paler ink."""

    tone: Tone
    text: str
    details: str = ""


class WorstAccess(NamedTuple):
    """An access with its line, and the remark on it."""

    place: str
    remark: str


class Column(NamedTuple):
    """What is said of one version, apart from its totals."""

    label: str
    launch: str
    status: Statement
    worst: WorstAccess


class Row(NamedTuple):
    """One total, for each version."""

    label: str
    better: str
    texts: list[str]
    shares: list[float]
    """The length of each bar, from 0 to 1."""


@dataclass(frozen=True)
class Table:
    """The versions' agreement and faults, a column for each, a row for each total, and remarks for the foot."""

    statements: list[Statement]
    columns: list[Column]
    rows: list[Row]
    remarks: list[str]


def counted(result: Result) -> Counted:
    """A run's totals, or why it has none. This runs the kernel again, on the CPU."""
    try:
        return result.cost
    except (LimitError, UnsupportedError) as error:
        return str(error)


def table(agreed: Agreement, costs: Mapping[Version, Counted]) -> Table:
    """The table of the versions that `costs` has, in its order."""
    faulty = not all(version.result.ok for version in costs)
    tone: Tone = "warning" if agreed.agree is False else "ok" if agreed.agree and not faulty else "note"
    statements = [
        Statement(tone, agreed.headline, f"{agreed.details} {'No faults found.' if tone == 'ok' else ''}".strip())
    ]
    for said, whose in _by_answer({version: verdict(version.result) for version in costs}):
        if said.tone != "ok":
            statements.append(said._replace(text=f"{whose}: {said.text}"))
    caveats = {version: cost if isinstance(cost, str) else cost.too_small for version, cost in costs.items()}
    statements += [Statement("note", f"{whose}: {said}") for said, whose in _by_answer(caveats) if said]
    columns = [
        Column(version.label, _launch(version.result), _status(version, agreed), _worst(cost))
        for version, cost in costs.items()
    ]
    occupancy = f"Occupancy is what {card()} allows. Registers are unknown."
    return Table(statements, columns, list(_rows(list(costs.values()))), [NOT_TIMES, occupancy])


def plain_text(shown: Table) -> str:
    """The table for a terminal."""
    cells = [
        ["", *(column.label for column in shown.columns), ""],
        ["Launch", *(column.launch for column in shown.columns), ""],
        ["Verdict", *(column.status.text for column in shown.columns), ""],
        *([row.label, *row.texts, row.better and f"{row.better} is {BETTER}"] for row in shown.rows),
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    grid = [
        "  ".join([label.ljust(widths[0]), *map(str.rjust, texts, widths[1:]), better]).rstrip()
        for label, *texts, better in cells
    ]
    said = [f"{statement.text} {statement.details}".rstrip() for statement in shown.statements]
    worst = [f"  {column.label}: {'. '.join(filter(None, column.worst))}" for column in shown.columns]
    return printable("\n".join([*said, "", *grid, "", f"{WORST}:", *worst, "", *shown.remarks]))


def verdict(result: Result) -> Statement:
    """A run's verdict in one line: the cause of its worst fault, and how many more it has."""
    if result.ok:
        return Statement("ok", result.verdict)
    first, *others = (story for story in stories(result.findings) if story.severity != "note")
    return Statement(first.severity, told(first).headline, f"And {len(others)} more." if others else "")


def _by_answer(answers: Mapping[Version, T]) -> list[tuple[T, str]]:
    """Each distinct answer, with the versions that give it, in words."""
    whose: dict[T, list[str]] = {}
    for version, answer in answers.items():
        whose.setdefault(answer, []).append(str(version))
    return [
        (answer, "Each version" if len(labels) == len(answers) else words.joined(labels))
        for answer, labels in whose.items()
    ]


def _launch(result: Result) -> str:
    return f"{words.counted(result.launch.blocks, 'block')} of {words.sides(result.launch.block)}"


def _status(version: Version, agreed: Agreement) -> Statement:
    result = version.result
    if not result.ok:
        return Statement(result.findings[0].severity, result.findings[0].kind)
    return Statement("warning", "another result") if version in agreed.differing else Statement("ok", "no faults found")


def _worst(cost: Counted) -> WorstAccess:
    if isinstance(cost, str):
        return WorstAccess("not counted", "")
    if cost.worst is None:
        return WorstAccess("none", "")
    worst = cost.worst
    remark = "Too small to judge." if cost.too_small else worst.note or "No access is poor."
    return WorstAccess(f"line {span_of(worst).place}, {worst.op} `{worst.text}`", remark)


def _rows(costs: Sequence[Counted]) -> Iterator[Row]:
    values = {each: [0 if isinstance(cost, str) else each.value(cost) or 0 for cost in costs] for each in MEASURES}
    for measure in MEASURES:
        alike = [each for each in MEASURES if each is measure or (each.unit and each.unit == measure.unit)]
        longest = 1 if measure.unit == "share" else max(value for each in alike for value in values[each]) or 1
        texts = [_NO_NUMBER if isinstance(cost, str) else measure.text(cost) for cost in costs]
        yield Row(measure.label, measure.better, texts, [value / longest for value in values[measure]])
