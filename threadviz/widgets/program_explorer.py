"""The explorer of a whole program's launches."""

from collections.abc import Sequence
from typing import Any

from threadviz.widgets.controls.fix_button import FixButton
from threadviz.widgets.controls.save_menu import SaveMenu
from threadviz.widgets.explorer import Explorer
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.program_state import ProgramState
from threadviz.widgets.tabs.registry import PROGRAM, TABS
from threadviz.widgets.tabs.tab_stack import Tab
from threadviz.widgets.text.program_views import LaunchPicker, ProgramSource, ProgramTab, ProgramVerdict, TimelineFold


def _own_program(state: State) -> ProgramTab:
    assert isinstance(state, ProgramState)
    return ProgramTab(state)


_OWN_PROGRAM = Tab("Program", "The whole program: its findings, steps, output and source", _own_program)
_TABS = [_OWN_PROGRAM if tab is PROGRAM else tab for tab in TABS]


class ProgramExplorer(Explorer):
    """The explorer with a whole program's verdict and timeline."""

    _state: ProgramState

    def __init__(self, state: ProgramState) -> None:
        super().__init__(state, _TABS)

    def _top_row(self) -> Sequence[Any]:
        return LaunchPicker(self._state), SaveMenu(self._state, self._open_tab)

    def _verdict_view(self, fix_button: FixButton) -> ProgramVerdict:
        return ProgramVerdict(self._state, fix_button)

    def _beside_source(self) -> Sequence[Any]:
        return TimelineFold(self._state), *super()._beside_source()

    def _source_view(self) -> Any:
        return ProgramSource(self._state)
