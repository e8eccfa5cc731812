"""The map of a sweep: which cases pass, and the smallest that fails."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from threadviz.analysis.wording.words import counted
from threadviz.api.sweep import SweepVerdicts
from threadviz.export.parts import Part, Verdict
from threadviz.export.subject import Sentence
from threadviz.model.finding import Severity
from threadviz.render.case_cells import CaseCells, spelled
from threadviz.widgets import markup
from threadviz.widgets.map.map_view import MapView
from threadviz.widgets.panel import Panel, box, button, html, show, style_sheet

SweptCase = Mapping[str, Any]
"""One case of a sweep: the value of each size, and of the grid and the block, by name."""


class CaseMap(Panel):
    """Which cases of a sweep pass. A click on one gives it to `on_case`."""

    _stands_alone = True

    def __init__(
        self,
        verdicts: SweepVerdicts | None,
        on_case: Callable[[SweptCase], None],
        beside: Sequence[Any],
        below: Sequence[Any] = (),
    ) -> None:
        self._on_case = on_case
        self._spot: tuple[int, int] | None = None
        self._said = Sentence("note", "")
        self._summary = html("tv-sentence")
        self._smallest = button("Open the smallest failing case", "", self._open_smallest, "tv-button tv-smallest")
        self._map = MapView(440, on_click=self._clicked, on_arrow=self._moved)
        super().__init__(
            "tv-sweep-map",
            style_sheet("rerun_views.css"),
            box("tv-row", self._summary, self._smallest),
            box("tv-pair", self._map, *beside),
            *below,
        )
        self.display_sweep(verdicts)

    def display_sweep(self, verdicts: SweepVerdicts | None) -> None:
        self._verdicts, self._spot = verdicts, None
        show(self, when=verdicts is not None)
        if verdicts is None:
            self._map.display_cells(None)
            return
        self._map.display_cells(CaseCells(verdicts.axes, verdicts.findings))
        self.mark_out_of_date("")

    def mark_out_of_date(self, reason: str) -> None:
        """Put a reason in the place of the sweep's result, and dim its map. With "", the result holds again."""
        if self._verdicts is not None:
            self._said = Sentence("note", reason) if reason else sweep_summary(self._verdicts)
            self._summary.value = markup.sentence_message(self._said)
            show(self._smallest, when=not reason and any(self._verdicts.findings))
            self._map.mark_stale("Out of date" if reason else "")

    def saved(self) -> list[Part]:
        """The result and the map for a picture, or nothing before a sweep."""
        return [] if self._verdicts is None else [Verdict([self._said]), *self._map.saved()]

    def clear_ring(self) -> None:
        self._spot = None
        self._map.display_cells(self._map.cells)

    def _open_smallest(self) -> None:
        if isinstance(self._map.cells, CaseCells) and self._verdicts and (failures := self._verdicts.failures()):
            self._clicked(*self._map.cells.cell_of(failures[0]))

    def _clicked(self, x: int, y: int) -> None:
        cells = self._map.cells
        if isinstance(cells, CaseCells) and (case := cells.case(x, y)) is not None:
            self._spot = x, y
            self._map.display_cells(cells, spot=self._spot)
            self._on_case(case)

    def _moved(self, right: int, down: int) -> None:
        cells = self._map.cells
        if isinstance(cells, CaseCells):
            ahead = cells.sheet.ahead(*self._spot, right, down) if self._spot else [(0, 0)]
            if cell := next((cell for cell in ahead if cells.case(*cell) is not None), None):
                self._clicked(*cell)


def sweep_summary(verdicts: SweepVerdicts) -> Sentence:
    """How a sweep went."""
    failures, cases = verdicts.failures(), counted(len(verdicts.findings), "case")
    if not failures:
        return Sentence("ok", verdicts.summary())
    worst: Severity = "error" if any(failure.finding.severity == "error" for failure in failures) else "warning"
    varied = {name: value for name, value in failures[0].items() if len(verdicts.axes[name]) > 1}
    text = f"{len(failures):,} of {cases} failed. The smallest is `{spelled(varied or failures[0])}`:"
    return Sentence(worst, text, failures[0].finding.message)
