"""The kinds of finding. Each has a file here, and an entry in `CHECKS`.

To add a kind:

1. Write a file, named after the kind, with a function that takes an `Evidence` (see `check.py`) and yields findings.
   End it with `CHECK = Check("your-kind", find)`. `division_by_zero.py` is a short example about a line of the kernel,
   and `unread.py` one about some elements of an array. `building.py` has the helpers that they use.
2. Import the file below, and put its `CHECK` in `CHECKS`.

Nothing else lists the kinds: `allow=`, the order of findings, the reports and the explorer all follow `CHECKS`, and
each finding brings its own severity. A test then asks for an example of the new kind in docs/findings.md.
"""

from collections.abc import Iterator

from threadviz.analysis.checks import (
    assertion,
    barrier_divergence,
    barrier_skipped,
    compiler_warning,
    copy_overrun,
    division_by_zero,
    invalid_pointer,
    negative_index,
    out_of_bounds,
    partial_copy,
    race,
    runaway_loop,
    uninitialized_read,
    unread,
    unused_array,
    unwritten,
    wrong_value,
)
from threadviz.analysis.checks.check import Check, Evidence
from threadviz.model.finding import SEVERITIES, Finding

# Causes come before their symptoms: of two findings with one severity, that of the earlier kind is shown first.
CHECKS: tuple[Check, ...] = (
    Check("invalid-launch", None),  # a launch that CUDA refuses leaves no recording: see causes/refusals.py
    runaway_loop.CHECK,
    assertion.CHECK,
    barrier_divergence.CHECK,
    invalid_pointer.CHECK,
    out_of_bounds.CHECK,
    division_by_zero.CHECK,
    race.CHECK,
    uninitialized_read.CHECK,
    copy_overrun.CHECK,
    wrong_value.CHECK,
    Check("unsynchronized", None),  # only a whole program's host code can show it: see threadviz/programs/
    compiler_warning.CHECK,
    negative_index.CHECK,
    unwritten.CHECK,
    partial_copy.CHECK,
    unused_array.CHECK,
    barrier_skipped.CHECK,
    unread.CHECK,
)
KINDS = tuple(check.kind for check in CHECKS)


def run_checks(evidence: Evidence) -> Iterator[Finding]:
    """Every finding that a run shows."""
    for check in CHECKS:
        if check.find and (evidence.recording.complete or check.on_stopped_runs):
            yield from check.find(evidence)


def worst_first(finding: Finding) -> tuple[int, int, int]:
    """The key that sorts findings. Of one kind, a fault further up may be what causes one further down."""
    return SEVERITIES.index(finding.severity), KINDS.index(finding.kind), finding.line or 0
