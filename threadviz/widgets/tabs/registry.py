"""The explorer's tabs, from left to right. A new tab is a `StateView` in this folder, and an entry here."""

from threadviz.widgets.tabs.edit_view import EditView
from threadviz.widgets.tabs.map_tabs import ARRAY, THREADS
from threadviz.widgets.tabs.picture_view import PictureView, images
from threadviz.widgets.tabs.program_view import ProgramView, program_of
from threadviz.widgets.tabs.schedule_view import ScheduleView, may_vary
from threadviz.widgets.tabs.sweep_view import SweepTab
from threadviz.widgets.tabs.tab_stack import Tab
from threadviz.widgets.tabs.time_view import TimeView
from threadviz.widgets.tabs.warp_view import WarpView

TABS = (
    ARRAY,
    THREADS,
    Tab("Picture", "The arrays as images", PictureView, offered=lambda state: images(state.drawn)),
    Tab("Time", "Step or play through barriers, loop trips and blocks", TimeView, offered=ARRAY.offered),
    Tab("Schedules", "Why does it change from run to run?", ScheduleView, offered=may_vary),
    Tab("Warps", "What does this mapping cost?", WarpView),
    Tab("Program", "The whole program that this story comes from", ProgramView, offered=program_of),
    Tab("Edit", "Change the kernel and run it", EditView),
    Tab("Sweep", "Does it work for every size?", SweepTab),
)  # fmt: skip
