"""An input is left out of a sum that its neighbours are in. A whole program can also lose values between launches."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from threadviz.analysis.checks.building import elements_sentence
from threadviz.analysis.checks.check import Check, Evidence
from threadviz.analysis.following.lost_inputs import Loss
from threadviz.analysis.result import ArrayResult
from threadviz.analysis.wording import values, words
from threadviz.backends.flow.slicing import Step
from threadviz.backends.placed_array import Index
from threadviz.model import ir
from threadviz.model.errors import LimitError
from threadviz.model.finding import Example, Finding, Severity
from threadviz.model.kernel import Kernel
from threadviz.model.marks import Mark
from threadviz.model.mask import HostMask

KIND = "lost-value"

_HALVING = {">>": 1, "shift_right": 1, "//": 2, "quotient": 2}
_SHARE_MARGIN = 0.1  # a last block that is not full loses a different share


def find(evidence: Evidence) -> Iterator[Finding]:
    for name, loss in evidence.followed.losses.items():
        yield _finding(evidence, evidence.arrays[name], loss)


def _finding(evidence: Evidence, array: ArrayResult, loss: Loss) -> Finding:
    assert evidence.followed.check is not None
    lost = HostMask(loss.mask)
    index = array.view.unravel(lost.first())
    last, result = _last_step(evidence, array, index), evidence.followed.check.first_result(loss.results[index])
    span = last.site.span if last else evidence.recording.used_sites(array.view)[0].span
    fate = _fate(evidence, last) if last else "is read"
    neighbours = f"unlike its neighbours never reaches {values.element(result)}" if result else "reaches no result"
    message = elements_sentence(evidence, array, lost, "left out of the result", None)
    message += f" {words.element(array.view.array, index)} {fate} ({evidence.kernel.where(span)}), but {neighbours}."
    severity: Severity = "warning" if loss.is_certain else "note"
    hint = _hint(evidence, array, loss) if loss.is_certain else "That may be meant."
    example = Example(span, index, (last.thread,) if last else ())
    return Finding(KIND, severity, array.name, lost.count, span.line, message, hint, example)


def _last_step(evidence: Evidence, array: ArrayResult, index: Index) -> Step | None:
    """The last thing that any thread did with an input, if a second run can tell."""
    with suppress(LimitError):
        if not evidence.brief and (steps := evidence.recording.replay.values.destinations(array.view, index).steps):
            return steps[-1]
    return None


def _fate(evidence: Evidence, last: Step) -> str:
    if last.view and last.kind != "input":
        space = "shared " if last.kind == "shared" else ""
        return f"gets as far as {space}{words.element(last.view.array, last.view.index_at(last.offset))}"
    return f"gets as far as a variable of {evidence.launch.describe(last.thread)}"


def _hint(evidence: Evidence, array: ArrayResult, loss: Loss) -> str:
    """Halving n, and rounding down each time, keeps only as many elements as the power of two below n."""
    threads = evidence.launch.block_threads
    kept = 1 << (threads.bit_length() - 1)
    share = np.count_nonzero(loss.mask) / array.count(Mark.READ | Mark.WRITTEN)
    if kept < threads and abs(share - (1 - kept / threads)) < _SHARE_MARGIN and _halves(evidence.kernel):
        return (
            f"The loop halves its stride, and a block's {threads} threads are not a power of two: at each odd number, "
            f"one partial sum is dropped. Use blocks of {kept} or {2 * kept} threads, or round each half up."
        )
    return "Check where the loop that combines the partial results starts and stops, and which threads take part."


def _halves(kernel: Kernel) -> bool:
    """Whether a loop halves some variable."""
    loops = (statement for statement in ir.statements(kernel.body) if isinstance(statement, ir.Repeat))
    return any(map(_is_halving, ir.walk(*loops)))


def _is_halving(node: ir.Node) -> bool:
    match node:
        case ir.BinaryOp(name, _, by) | ir.Intrinsic(name, (_, by)):
            constants = [each.value for each in ir.walk(by) if isinstance(each, ir.Immediate)]
            return constants == [_HALVING.get(name)]
    return False


CHECK = Check(KIND, find, explained_by=("error", "warning"))
