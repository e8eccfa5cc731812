"""The copy back to the host is longer than its array."""

from collections.abc import Iterator

from threadviz.analysis.checks.check import Check, Evidence
from threadviz.model.finding import Finding

KIND = "copy-overrun"


def find(evidence: Evidence) -> Iterator[Finding]:
    for name, copied_bytes in evidence.options.copied_bytes.items():
        view = evidence.arrays[name].view
        nbytes = view.size * view.itemsize
        if copied_bytes > nbytes:
            message = f"The copy back takes {copied_bytes:,} bytes, and `{name}` has only {nbytes:,}."
            yield Finding(KIND, "error", name, copied_bytes - nbytes, None, message, "Check the copy's size.")


CHECK = Check(KIND, find)
