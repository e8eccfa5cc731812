"""The kinds of finding. Each has a file here, and an entry in `CHECKS`: docs/architecture.md has the steps."""

from collections.abc import Iterator

from threadviz.analysis.checks import (
    assertion,
    barrier_divergence,
    barrier_skipped,
    compiler_warning,
    copy_overrun,
    counted_twice,
    division_by_zero,
    invalid_pointer,
    invalid_warp_operation,
    lost_value,
    negative_index,
    not_a_number,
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
    Check("invalid-launch", None),  # a launch that CUDA refuses leaves no recording: see causes/launch/refusals.py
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
    lost_value.CHECK,
    counted_twice.CHECK,
    not_a_number.CHECK,
    partial_copy.CHECK,
    unused_array.CHECK,
    barrier_skipped.CHECK,
    unread.CHECK,
)
KINDS = tuple(check.kind for check in CHECKS)

_EXPLAINED_BY = {check.kind: check.explained_by for check in CHECKS if check.explained_by}


def run_checks(evidence: Evidence) -> Iterator[Finding]:
    """Every finding that a run shows."""
    for check in CHECKS:
        if check.find and (evidence.recording.complete or check.on_stopped_runs):
            yield from check.find(evidence)


def without_symptoms(findings: list[Finding]) -> list[Finding]:
    """The findings, less those that another is likely to have caused. A wrong value causes nothing."""
    causes = {each.severity for each in findings if each.kind not in (*_EXPLAINED_BY, wrong_value.KIND)}
    return [each for each in findings if causes.isdisjoint(_EXPLAINED_BY.get(each.kind, ()))]


def worst_first(finding: Finding) -> tuple[int, int, int]:
    """The key that sorts findings. Of one kind, a fault further up may be what causes one further down."""
    return SEVERITIES.index(finding.severity), KINDS.index(finding.kind), finding.line or 0
