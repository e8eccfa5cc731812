"""No thread touches an array that the kernel was given."""

from collections.abc import Iterator

from threadviz.analysis.checks.check import Check, Evidence
from threadviz.model.finding import Finding
from threadviz.model.marks import Mark

KIND = "unused-array"


def find(evidence: Evidence) -> Iterator[Finding]:
    stores_anything = any(array.stored for array in evidence.global_arrays)
    for array in evidence.global_arrays:
        is_argument = array.view.array.data is None
        if not is_argument or evidence.recording.used_sites(array.view) or array.count(Mark.READ | Mark.WRITTEN):
            continue
        if stores_anything:
            yield Finding(KIND, "note", array.name, array.size, None, f"No thread touches `{array.name}`.")
        else:
            message = f"No thread touches `{array.name}`, and the launch stores nothing at all."
            hint = "Check the guard, and that the result is assigned to an element and not to a variable."
            yield Finding(KIND, "warning", array.name, array.size, None, message, hint)


CHECK = Check(KIND, find)
