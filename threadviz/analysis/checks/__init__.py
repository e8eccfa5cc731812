"""The kinds of finding. Each has a file here, and an entry in `CHECKS`: docs/architecture.md has the steps."""

from collections.abc import Iterator

from threadviz.analysis.checks import (
    assertion,
    barrier_divergence,
    barrier_skipped,
    compiler_warning,
    copy_overrun,
    division_by_zero,
    invalid_pointer,
    invalid_warp_operation,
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
    invalid_warp_operation.CHECK,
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
    Check("lost-value", None),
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
