"""Code that does not do what it seems to. The front ends notice it while they read the kernel."""

from collections.abc import Iterator

from threadviz.analysis.checks.check import Check, Evidence
from threadviz.model.finding import Finding

KIND = "compiler-warning"


def find(evidence: Evidence) -> Iterator[Finding]:
    yield from evidence.kernel.warnings


CHECK = Check(KIND, find, on_stopped_runs=True)
