"""Lays out a still picture of a run: its launch, its verdict, a map with axes, and the legend."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from threadviz.analysis.result import Result
from threadviz.analysis.wording.launches import launch_code, launch_sum
from threadviz.analysis.wording.report import printable
from threadviz.export.drawing import Drawing, length
from threadviz.export.map_parts import AllArrays, Map
from threadviz.export.parts import Heading, Paragraph, Part, Verdict, View
from threadviz.export.placing import HEADING, MARGIN, TITLE, add_legend, add_paragraph, inner_width
from threadviz.export.program_parts import timeline_parts
from threadviz.export.slide import on_slide
from threadviz.export.spans import MUTED, TextSpan, prose
from threadviz.export.subject import ExportedRun, Look, Sentence, sentences
from threadviz.render.cells import Cells
from threadviz.render.legend import Legend
from threadviz.render.side_by_side import title_of

_WIDTH, _TAB_WIDTH = 720, 960  # the latter for a tab that needs a notebook's whole width
_PART_HEIGHT = 548  # at most
_EDGE = MARGIN - 4  # above and below the page, where a line's own leading makes up the margin


class Figure(NamedTuple):
    """All that a picture shows. The two texts are for those who cannot see it."""

    parts: Sequence[Part]
    title: str
    description: str
    width: int = _WIDTH

    def on_page(self, ratio: int) -> Drawing:
        """The parts one under another, with `ratio` pixels to a point."""
        page = Drawing(self.width, ratio, self.title, self.description, height=_EDGE)
        for part in self.parts:
            add_legend(page, part.add_to(page, _PART_HEIGHT))
        page.height += _EDGE
        return page

    def on_slide(self) -> Drawing:
        return on_slide(self.parts, self.title, self.description)


@dataclass(frozen=True)
class _Title(Part):
    text: str

    def add_to(self, page: Drawing, height: int) -> Legend:
        add_paragraph(page, prose(self.text, bold=True), TITLE, most_lines=2)
        page.height += 3
        return ()


@dataclass(frozen=True)
class _Launch(Part):
    """The launch as code, with its threads and sizes beside it, or under it where they do not fit."""

    code: TextSpan
    summary: str

    def add_to(self, page: Drawing, height: int) -> Legend:
        one_line = self.code, *prose(f"    {self.summary}", MUTED)
        fits = length(one_line, HEADING) <= inner_width(page)
        for spans in [one_line] if fits else [(self.code,), prose(self.summary, MUTED)]:
            add_paragraph(page, spans, HEADING, most_lines=3)
        page.height += 7
        return ()


def figure(run: ExportedRun, look: Look, name: str | None, view: View | None = None) -> Figure:
    """The picture of one run, under the title `name`. A `view` takes the place of the map that `look` asks for."""
    result, said = run.result, sentences(run)
    is_of_launch = view is None or view.is_of_launch
    title = run.titled(name) if name and (is_of_launch or not run.program) else name
    parts: list[Part] = [_Title(title)] if title else []
    code = launch_code(result.kernel.name, result.kernel.language, result.launch) if result else ""
    if is_of_launch:
        parts.append(Paragraph(run.story, is_detail=True))
        if result:
            sizes = ", ".join(f"{size} = {value}" for size, value in run.sizes.items())
            summary = "; ".join(filter(None, [launch_sum(result.launch), sizes]))
            parts.append(_Launch(TextSpan(printable(code), "code" if name else "bold-code"), summary))
        # On a slide, a tab's own answer takes the place of the verdict.
        has_own_answer = view is not None and any(isinstance(part, Verdict | Heading) for part in view.parts)
        parts += Verdict(said, is_detail=has_own_answer), Paragraph(run.caveat, is_remark=True)
    parts += view.parts if view else _maps(result, look) if result else ()
    if run.program and is_of_launch:
        parts += timeline_parts(run.program, is_detail=result is not None)
    width = _WIDTH if view is None or not any(part.is_wide for part in view.parts) else _TAB_WIDTH
    return Figure(parts, title or code, _description(parts, said[0]), width)


def map_picture(cells: Cells, width: int, ratio: int) -> Drawing:
    """Any map on its own, with its title and legend."""
    return Figure([Map(cells)], cells.title.replace("`", ""), "", width).on_page(ratio)


def _maps(result: Result, look: Look) -> list[Part]:
    if look.all_arrays:
        return [AllArrays(title_of(result, look.footprint), look.maps(result))]
    cells = look.cells(result)
    return [Map(cells)] if cells else []


def _description(parts: Sequence[Part], otherwise: Sentence) -> str:
    first = next((part.sentences[0] for part in parts if isinstance(part, Verdict)), otherwise)
    return f"{first.message} {first.hint}".rstrip()
