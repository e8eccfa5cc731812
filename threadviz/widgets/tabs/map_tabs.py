"""The two tabs that are made of maps: Array and Threads."""

from threadviz.widgets.map.launch_map import LaunchMap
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
    "The launch beside the arrays: select a thread, a warp or a block to see what it touched",
    LaunchMap,
    ("map", "source"),
)
