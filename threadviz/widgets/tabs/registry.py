"""The explorer's tabs, from left to right. A new tab is a `StateView` in this folder, and an entry here."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.tabs.map_tabs import ARRAY, THREADS
from threadviz.widgets.tabs.offers import has_flow, images, is_about_flow, is_seen_in_flow, may_vary, program_of
from threadviz.widgets.tabs.tab_stack import Tab


def _view(module: str, name: str) -> Callable[[State], Any]:
    """A function that makes a view of this folder. Its module is imported when the tab is first opened."""
    return lambda state: getattr(import_module(f"{__package__}.{module}"), name)(state)


PROGRAM = Tab(
    "Program", "The whole program that this story comes from", _view("program_view", "ProgramView"), offered=program_of
)
TABS = (
    ARRAY,
    THREADS,
    Tab(
        "Flow",
        "Where did this number come from?",
        _view("flow_view", "FlowView"),
        offered=has_flow,
        opens_first=is_about_flow,
        shows_focus=is_seen_in_flow,
    ),
    Tab(
        "Picture",
        "The arrays as images",
        _view("picture_view", "PictureView"),
        offered=lambda state: images(state.drawn),
    ),
    Tab(
        "Time",
        "Step or play through barriers, loop trips and blocks",
        _view("time_view", "TimeView"),
        offered=ARRAY.offered,
    ),
    Tab("Schedules", "Why does it change from run to run?", _view("schedule_view", "ScheduleView"), offered=may_vary),
    Tab("Warps", "What does this mapping cost?", _view("warp_view", "WarpView")),
    PROGRAM,
    Tab("Edit", "Change the kernel and run it", _view("edit_view", "EditView")),
    Tab("Sweep", "Does it work for every size?", _view("sweep_view", "SweepTab")),
)
