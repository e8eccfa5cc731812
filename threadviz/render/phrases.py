"""What an array's map says, in the notebook and in an exported page alike.

Python fills a `{field}` with `str.format`. The exported viewer is given every constant of this module, and fills the
fields by name, so a field takes no format specification. Code is in backticks.
"""

from typing import Literal, NamedTuple

Show = Literal["writes", "reads"]


class AccessPhrases(NamedTuple):
    """The phrases that differ between a map of writes and a map of reads."""

    noun: str
    untouched: str
    count_coloring: str
    count_scale: str
    count_meaning: str
    thread_meaning: str
    stray_once: str
    stray_often: str
    far_strays: str


ACCESSES: dict[Show, AccessPhrases] = {
    "writes": AccessPhrases(
        noun="store",
        untouched="not written",
        count_coloring="write count",
        count_scale="writes per element:",
        count_meaning="number of writes",
        thread_meaning="the writer's {what}",
        stray_once="Stored to once by {thread}",
        stray_often="Stored to {times} in all; the lowest writer is {thread}",
        far_strays="Far stores are drawn closer.",
    ),
    "reads": AccessPhrases(
        noun="read",
        untouched="not read",
        count_coloring="read count",
        count_scale="reads per element:",
        count_meaning="number of reads",
        thread_meaning="the reader's {what}",
        stray_once="Read once by {thread}",
        stray_often="Read {times} in all; the lowest reader is {thread}",
        far_strays="Far reads are drawn closer.",
    ),
}

# Around the map.
RAN_ON = {"cuda": "Ran on the GPU", "cpu": "Ran on the CPU", "python": "Ran on the CPU"}
DID_NOT_RUN = "This launch did not run."
NOTHING_RAN = "Nothing ran, so there is no map."
NO_ARRAYS = "This kernel has no arrays to draw."
SHARED_ARRAY = "{name} (shared)"

# In the cells.
THREAD_PREFIX = "thread "
WARP_PREFIX = "warp "
AMONG_OTHERS = "{thread}\N{HORIZONTAL ELLIPSIS}"
UNSURE = "{value}?"
READ_COUNT = "{count} reads"
IN_BLOCK = "{block}, {thread}"
# The texts of the part that stands for the other writers, the longest first.
MORE_WRITERS = ("and {count} more threads", "{count} more", "+{count}")
UNCOUNTED_WRITERS = ("and other threads", "others", "\N{HORIZONTAL ELLIPSIS}")

# What the colours mean.
BLOCK = "block {block}"
BLOCKS = "blocks"
BLOCK_RANGE = "blocks {first} to {last}"
EACH_BLOCK = "{count} blocks (colours repeat)"
GROUPS_OF_BLOCKS = "groups of {group} blocks"
ONLY_THREAD = "thread {first} of its block"
THREAD_RANGE = "thread {first} to {last} of its block"
WARP = "warp {warp}"
WARPS = "warps"
WARP_RANGE = "warps 0 to {last}"
REPEATING_WARPS = WARP_RANGE + " (colours repeat)"
OTHER_WRITERS = "other writers"
GLOBAL_ID = "global ID"
VALUE = "value"
ONLY_NUMBER = "{what} {number}"
NUMBER_RANGE = "{what} {low} to {high}"
NOT_FINITE = "NaN or infinite"

# The lines between tiles, the heaviest first.
TILE_LINES = ("block edge", "warp edge", "thread edge")

# What the texts in the cells mean.
IN_EACH_CELL = "In each cell: {meaning}."
THREAD_INDEX_MEANING = "`threadIdx`"
WARP_MEANING = "warp"
VALUE_MEANING = "the value"
UNSURE_VALUE_MEANING = "the value; with ?, it may depend on the schedule"
SEVERAL_READS_MEANING = "{meaning} (with \N{HORIZONTAL ELLIPSIS}, the lowest of several reads)"

# Other remarks under the legend.
NO_ELEMENTS = "`{name}` has no elements."
OTHER_TYPE = "The bits of {regions} are shown as {dtype}, which is not their type."
BLOCK_LINES = "Dark lines separate blocks."
ZOOM_IN = "Zoom in for numbers."
ZOOMED_OUT = "A spot is marked if any of its cells is."
RINGS = "Rings point out small faults."

# About the cell under the pointer.
THREAD = "thread {thread} of block {block}: warp {warp}, global ID {id}"
IN_REGION = "It lies at {element}"
ONCE = "once"
TWICE = "twice"
TIMES = "{count} times"
RACED_VALUE = "The value may depend on the schedule: this is one run's."
WRITTEN_BY_ONE = "Written {times} by {thread}"
WRITTEN_BY_SEVERAL = "Written {times} by different threads, among them {thread}"
WRITTEN_BY_THESE = "Written {times} in all, by {count} threads:"
AND_MORE = "and {count} more"
NEVER_WRITTEN = "Never written"
NOT_YET_WRITTEN = "Not written when the run was stopped"
READ_ONCE = "Read once by {thread}"
READ_OFTEN = "Read {times} in all; the lowest reader is {thread}"
NEVER_READ = "Never read"
EXPECTED = "Wrong value: expected {value}"
OUTSIDE = "{element} is outside the array"
FAR_OUTSIDE = "It lies further out than it is drawn."
