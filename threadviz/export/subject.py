"""What an export shows: the runs, how their map is first drawn, and the words above it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from threadviz.analysis.reruns.footprint import Footprint
from threadviz.analysis.result import Result
from threadviz.analysis.stories import Story, stories
from threadviz.analysis.wording.stories import told
from threadviz.model.errors import ThreadvizError
from threadviz.model.finding import Finding, Severity, example_of
from threadviz.model.limits import require_within
from threadviz.model.marks import Mark, Strays
from threadviz.render.array_cells import ArrayCells
from threadviz.render.coloring import COLORS, Color
from threadviz.render.footprint_cells import FootprintCells, outlines
from threadviz.render.phrases import Show
from threadviz.render.side_by_side import arrays_to_draw


@dataclass(frozen=True)
class Look:
    """How a map is drawn. What is None is chosen as the explorer would."""

    array: str | None = None
    color: Color = "block"
    show: Show | None = None
    width: int | None = None
    footprint: Footprint | None = None
    """That of the selected threads. Only a picture shows it."""
    all_arrays: bool = False
    """Whether a picture has all arrays side by side."""
    shared_blocks: Mapping[str, int] = field(default_factory=dict)
    """By a shared array's name, the block whose copy every launch of a set is to show."""

    def __post_init__(self) -> None:
        if self.color not in tuple(COLORS):
            raise ThreadvizError(f"color is one of {', '.join(map(repr, COLORS))}, not {self.color!r}.")
        if self.show not in (None, "writes", "reads"):
            raise ThreadvizError(f"show is 'writes' or 'reads', not {self.show!r}.")

    def array_in(self, result: Result) -> str | None:
        """The array asked for, else the one with the worst fault, else one that was stored to."""
        if self.array is not None:
            if self.array not in tuple(result.arrays):
                known = ", ".join(f"`{name}`" for name in result.arrays) or "none"
                raise ThreadvizError(f"There is no array called `{self.array}`. This run has: {known}.")
            return self.array
        faulty = (found.array for found in result.findings if found.severity != "note" and found.array in result.arrays)
        by_interest = sorted(result.arrays.values(), key=lambda array: (not array.stored, not array.count(Mark.READ)))
        return next(faulty, by_interest[0].name if by_interest else None)

    def cells(self, result: Result) -> ArrayCells | None:
        """The map of a run in this look, or None if its kernel has no arrays."""
        name = self.array_in(result)
        if name is None:
            return None
        cells = ArrayCells(result, result.arrays[name], self.color, self.show, self.width)
        cells.highlights = outlines(cells, self.footprint) if self.footprint else ()
        return cells

    def maps(self, result: Result) -> list[ArrayCells]:
        """The maps of a run's arrays, to stand side by side."""
        widths = {self.array: self.width}
        arrays = [result.arrays[name] for name in arrays_to_draw(result, self.footprint)]
        if self.footprint:
            return [FootprintCells(result, array, self.footprint, widths.get(array.name)) for array in arrays]
        return [ArrayCells(result, array, self.color, width=widths.get(array.name)) for array in arrays]


class Sentence(NamedTuple):
    """A story or a verdict, to be shown in the colour of its `tone`. Its `hint` follows in a paler ink."""

    tone: Severity | Literal["ok"]
    message: str
    hint: str = ""
    finding: Finding | None = None
    """The one whose example shows it."""
    continues: bool = False
    """Whether it is further evidence for the story above it, and so gets no box of its own."""


class ExportedStep(NamedTuple):
    """A launch or a copy in a program's timeline."""

    place: str
    title: str
    detail: str
    severity: Severity | None


class ExportedProgram(NamedTuple):
    """The whole program that a launch is a part of."""

    summary: str
    """Its launches and its verdict."""
    sentences: Sequence[Sentence]
    findings: Sequence[tuple[Finding, int | None]]
    """Each with the number of its launch, if it has one."""
    steps: Sequence[ExportedStep]
    output: str


@dataclass(frozen=True)
class ExportedRun:
    """One launch of a set. It has a `result`, or the `error` that kept it from running."""

    result: Result | None
    error: str = ""
    story: str = ""
    variant: str | None = None
    sizes: dict[str, Any] = field(default_factory=dict)
    chosen: dict[str, Any] = field(default_factory=dict)
    """The value of each slider, by name."""
    stray_reads: Mapping[str, Strays | None] = field(default_factory=dict)
    """Where the reads outside each array went, as far as that has been looked up."""
    compared: str | None = None
    """The array that is drawn beside its target, in the target's colours."""
    version: str = ""
    """What the switch between variants calls it, if there is one: "faulty", say, where `variant` is None."""
    is_edited: bool = False
    caveat: str = ""
    """What a reader must know to take the verdict rightly. Unlike the story, it is never left out."""
    program: ExportedProgram | None = None
    is_as_launched: bool = False
    """Whether this is just what the `program` does, so that the program's verdict stands for it."""

    def titled(self, name: str) -> str:
        """A problem's name, with which version of it this is."""
        version = ", ".join(filter(None, [self.version, "edited" if self.is_edited else ""]))
        return f"{name} ({version})" if version else name


def exported_run(result: Result, shared_blocks: Mapping[str, int] | None = None, **facts: Any) -> ExportedRun:
    """A run to export. Each shared array is the copy of the block asked for, else of one that shows its fault.

    `facts` are the other fields of the `ExportedRun`.
    """
    blocks = {
        finding.array: threads[0] // result.launch.block_threads
        for finding in reversed(result.findings)
        if finding.severity != "note" and (threads := example_of(finding).threads)
    } | {name: min(block, result.launch.blocks - 1) for name, block in (shared_blocks or {}).items()}
    arrays = {name: result.array_in_block(name, blocks.get(name, 0)) for name in result.arrays}
    return ExportedRun(replace(result, arrays=arrays), **facts)


class Slider(NamedTuple):
    """One thing that varies in a set. The launches are all combinations, the last slider varying fastest."""

    name: str
    group: Literal["variant", "sizes", "grid", "block"]
    values: tuple[Any, ...]
    start: int
    """The position in `values` at which it opens. The value None follows the problem's own rule."""


def sentences(run: ExportedRun) -> list[Sentence]:
    """What to say of a run: the verdict first, then the stories of its findings."""
    result = run.result
    if run.program and run.is_as_launched:
        return list(run.program.sentences)
    if result is None:
        return [Sentence("error", run.error)]
    found = [sentence for story in stories(result.findings) for sentence in story_sentences(story)]
    return [Sentence("ok", result.verdict), *found] if result.ok else found


def story_sentences(story: Story) -> list[Sentence]:
    """A story's opening, and then its further evidence."""
    telling = told(story)
    further = (Sentence(finding.severity, text, finding=finding, continues=True) for finding, text in telling.further)
    return [Sentence(story.severity, telling.opening, telling.rest, story.lead), *further]


def element_count(result: Result) -> int:
    """The elements of all of a run's arrays."""
    return sum(array.size for array in result.arrays.values())


def require_room(suffix: str, elements: int, what: str) -> None:
    """Refuse more elements than a ".html" or ".json" file may hold. `what` counts them, with {} for the number."""
    require_within("json_elements" if suffix == ".json" else "exported_elements", elements, what)
