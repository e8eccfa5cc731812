"""Which arrays of a launch may have a say in which others. It is read from the code, and takes no run."""

from collections import defaultdict
from functools import cached_property

from threadviz.backends.recording import Recording
from threadviz.model import ir

_Holder = tuple[str, str]
"""An array or a variable: the word "array" or "variable", and its name."""


class ArrayFlow:
    """Data, indices and conditions all count, and the order of the statements does not. So it errs towards "may"."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording

    def reaches(self, source: str | None, target: str | None) -> bool:
        """Whether what one array holds may affect what another ends up with. An array affects itself."""
        if source is None or target is None:
            return False
        reached, pending = set(), [("array", source)]
        while pending:
            holder = pending.pop()
            if holder not in reached:
                reached.add(holder)
                pending += self._affected[holder]
        return ("array", target) in reached

    @cached_property
    def _affected(self) -> dict[_Holder, set[_Holder]]:
        """For each holder, those that a single statement sets from it."""
        affected: dict[_Holder, set[_Holder]] = defaultdict(set)
        for statement in ir.statements(self._recording.kernel.body):
            targets = {target for inner in ir.statements((statement,)) for target in self._set_by(inner)}
            for source in self._read_by(statement):
                affected[source] |= targets
        return affected

    def _read_by(self, statement: ir.Stmt) -> set[_Holder]:
        """What a statement reads itself, without the statements inside it."""
        operands = (child for child in ir.children(statement) if not isinstance(child, ir.Stmt))
        read = {("variable", node.name) for node in ir.walk(*operands) if isinstance(node, ir.Local)}
        return read | self._arrays_of(statement.ref) if isinstance(statement, ir.Load | ir.Atomic) else read

    def _set_by(self, statement: ir.Stmt) -> set[_Holder]:
        holders = self._arrays_of(statement.ref) if isinstance(statement, ir.Store | ir.Atomic) else set()
        return holders | {("variable", statement.target.name)} if isinstance(statement, ir.Assignment) else holders

    def _arrays_of(self, ref: ir.MemoryRef) -> set[_Holder]:
        recording, site = self._recording, self._recording.kernel.sites[ref.site]
        views = (view for view in recording.views.values() if site in recording.used_sites(view))
        return {("array", view.array.name) for view in views}
