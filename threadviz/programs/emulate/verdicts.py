"""What a faulty launch prints."""

import sys
from collections import Counter
from collections.abc import Sequence

from threadviz.api.trace import Trace, result_of
from threadviz.model.finding import Finding
from threadviz.model.launch import Dim3, rank
from threadviz.programs.run import fault_of

REPEATS = 3
"""How often one cell prints the same fault. A time-stepping loop would otherwise bury the notebook."""


class VerdictPrinter:
    """Prints to standard error, which leaves the program's own output as it would be on a GPU."""

    def __init__(self) -> None:
        self._cell: int | None = None
        self._seen: Counter[tuple[object, ...]] = Counter()

    def report(self, trace: Trace, losses: Sequence[Finding]) -> None:
        """`losses` are the faults of the launch's copies, which its trace does not show."""
        if trace.ok and not losses:
            return
        if (cell := _current_cell()) != self._cell:
            self._cell = cell
            self._seen.clear()
        fault, name = (*fault_of(trace), *(lost.array for lost in losses)), result_of(trace).kernel.name
        self._seen[fault] += 1
        if self._seen[fault] <= REPEATS:
            lines = [f"threadviz: {name}[{_written(trace.grid)}, {_written(trace.block)}]"]
            lines += [f"  {finding}" for finding in (*trace.findings, *losses) if finding.severity != "note"]
            print(*lines, sep="\n", file=sys.stderr)
        elif self._seen[fault] == REPEATS + 1:
            print(f"threadviz: more launches of {name} have the same faults, and are not printed.", file=sys.stderr)


def _current_cell() -> int | None:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return getattr(shell, "execution_count", None)


def _written(size: Dim3) -> str:
    return str(size.x if rank(size) == 1 else size[: rank(size)])
