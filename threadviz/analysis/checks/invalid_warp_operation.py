"""A lane calls a warp operation with a mask that leaves itself out, or with a width that is no power of two."""

from collections.abc import Iterator
from itertools import groupby

from threadviz.analysis.checks.building import about_events
from threadviz.analysis.checks.check import Check, Evidence
from threadviz.backends.recording import WarpMisuse
from threadviz.model.finding import Finding
from threadviz.model.launch import WARP_SIZE

KIND = "invalid-warp-operation"

_HINTS = {
    "mask": (
        "The mask has a bit for each lane that makes the call, so `0xffffffff` is the whole warp. "
        "Name every caller in it, or keep the other lanes from the call."
    ),
    "width": "The width splits the warp into equal groups of lanes. It must be 1, 2, 4, 8, 16 or 32.",
}


def find(evidence: Evidence) -> Iterator[Finding]:
    for _, on_line in groupby(evidence.recording.misused_warp_operations(), key=lambda each: each.event.site.span):
        misuses = list(on_line)
        events, first = [misuse.event for misuse in misuses], misuses[0]
        yield about_events(KIND, "error", events, _message(evidence, first), _HINTS[first.operand])


def _message(evidence: Evidence, misuse: WarpMisuse) -> str:
    thread = misuse.event.thread
    who, where = evidence.launch.describe(thread), evidence.kernel.where(misuse.event.site.span)
    if misuse.operand == "width":
        return (
            f"The shuffle on {where} has a width of {misuse.value} in {who}, which is no power of two from 1 to "
            f"{WARP_SIZE}. Its result is undefined."
        )
    lane = thread % evidence.launch.block_threads % WARP_SIZE
    return (
        f"The warp operation on {where} is called by a lane outside its mask: {who} is lane {lane}, and the mask "
        f"`{misuse.value:#x}` leaves that out. What a GPU does then is undefined."
    )


CHECK = Check(KIND, find, on_stopped_runs=True)
