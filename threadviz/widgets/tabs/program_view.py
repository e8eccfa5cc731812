"""A gallery story as the whole program that it comes from."""

from functools import cache
from pathlib import Path

from threadviz.export.parts import View
from threadviz.model.errors import ThreadvizError
from threadviz.programs.run import Run, report_of
from threadviz.widgets.markup import message, prose
from threadviz.widgets.panel import box, html, replace_child
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.launcher import StateChange
from threadviz.widgets.state_view import StateView
from threadviz.widgets.tabs.offers import program_of
from threadviz.widgets.text.program_timeline import ProgramPanel, program_view


@cache
def _run_of(path: Path) -> Run:
    from threadviz.programs.run_file import run  # with the front end for C, which the first picture need not wait for

    return run(path, backend="cpu")


class ProgramView(StateView):
    """The explorer's Program tab: the program's source, its output and its timeline."""

    def __init__(self, state: State) -> None:
        self._path: Path | None = None
        self._holder, self._remark = box("tv-holder"), html("tv-remarks")
        super().__init__(state, "tv-program", self._remark, self._holder)

    def saved_view(self) -> View:
        report = report_of(_run_of(self._path)) if self._path and self._path == program_of(self._state) else None
        if report is None:
            raise ThreadvizError("The program did not run.")
        return program_view(report)

    def _refresh(self, event: StateChange) -> None:
        path = program_of(self._state)
        if event != "ran" or path is None or path == self._path:
            return
        self._remark.value = prose(
            f"It runs as it is written, whatever the sliders say: `threadviz check {path.stem}`."
        )
        replace_child(self._holder, html("tv-remarks", "Running the program\N{HORIZONTAL ELLIPSIS}"))
        try:
            ran = _run_of(path)
        except ThreadvizError as error:
            replace_child(self._holder, html("tv-headline", message("error", str(error))))
            return
        report = report_of(ran)
        assert report is not None
        replace_child(self._holder, ProgramPanel(report))
        self._path = path
