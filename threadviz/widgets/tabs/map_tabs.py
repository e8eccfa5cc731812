"""The two tabs that are made of maps: Array and Threads."""

from threadviz.widgets.map.launch_map import LaunchMap, OtherArrays
from threadviz.widgets.panel import box
from threadviz.widgets.tabs.tab_stack import Tab

ARRAY = Tab(
    "Array",
    "Which thread touched each element",
    None,
    ("map", "source"),
    lambda state: not state.drawn or state.drawn.arrays,
)
THREADS = Tab(
    "Threads",
    "The launch beside the array: select a thread to see what it touched",
    lambda state: box("tv-both", LaunchMap(state), OtherArrays(state)),
    ("map", "source"),
)
