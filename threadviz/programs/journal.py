"""Follows a whole program, in C or in Python: its launches, copies and output, and their findings."""

from collections import deque
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from numpy.typing import NDArray

from threadviz.analysis.causes.refusals import invalid_launch
from threadviz.analysis.options import Allowed, Options
from threadviz.analysis.widths import revealed_widths
from threadviz.analysis.wording import words
from threadviz.api.trace import Trace, judged_again, read_kernel, result_of, trace
from threadviz.backends.arguments import read_arguments
from threadviz.export.document import launch_summary
from threadviz.export.subject import launch_code, launch_sum
from threadviz.model.errors import LaunchError, LimitError
from threadviz.model.finding import Example, Finding, example_of, worst_first
from threadviz.model.limits import require_within
from threadviz.model.source import Span
from threadviz.programs.history import Histories, History
from threadviz.programs.report import ProgramReport, ProgramStep, Reported
from threadviz.programs.run import MOST_FINDINGS, MOST_OUTPUT, Run

Direction = Literal["to device", "to host", "on device", "set"]

MOST_STEPS = 100
"""From each end of the timeline."""
MOST_SUMMARIES = 10_000

_TITLES = {"to device": "Copy to the device", "to host": "Copy to the host", "on device": "Copy on the device"}


class Journal:
    """Arrays given to it are NumPy views of the program's own buffers."""

    def __init__(self, name: str, backend: str = "auto", allow: Allowed = ()) -> None:
        self.backend = backend
        self._options = Options(allow=allow)
        self._run, self._account, self._histories = Run(), ProgramReport(name), Histories()
        self._output: list[str] = []
        self._printed = self._step_count = 0
        self._last_steps: deque[ProgramStep] = deque(maxlen=MOST_STEPS)
        self._reported: dict[Hashable, Reported] = {}
        self._copied_bytes: dict[int, dict[str, int]] = {}
        self._holes: set[tuple[str, str | None]] = set()
        """The kernels and arrays whose own holes were still there at the end."""
        self._kernels: list[str] = []

    def launch(
        self,
        kernel: Any,
        grid: Any,
        block: Any,
        args: Sequence[Any],
        *,
        shared_bytes: int = 0,
        constants: Mapping[str, Any] | None = None,
        variables: Mapping[str, NDArray[Any]] | None = None,
        span: Span | None = None,
        quiet: bool = False,
    ) -> Trace:
        """Trace a launch, and leave its results in `args` and in the `__device__` variables.

        With `quiet`, the caller writes what the kernel printed.
        """
        source = read_kernel(kernel)
        try:
            traced = trace(
                source, grid, block, args, shared_bytes=shared_bytes, constants=constants, backend=self.backend
            )
        except LaunchError as error:
            self.refused(source.name, error, grid, block, span)
            raise
        given = {array.name: array.owner for array in read_arguments(source.name, source.parameters, args).arrays}
        arrays, results = {**(variables or {}), **given}, result_of(traced).arrays
        arrays = {name: array.reshape(results[name].shape) for name, array in arrays.items() if name in results}
        for name, array in arrays.items():
            if results[name].stored:
                array[...] = results[name].records.values()
        self.launched(traced, arrays, span, quiet)
        return traced

    def launched(
        self, traced: Trace, arrays: Mapping[str, NDArray[Any]], span: Span | None, quiet: bool = False
    ) -> None:
        """Take note of a launch on `arrays`, by parameter name."""
        result, number = result_of(traced), self._run.launches
        require_within("launches", number + 1, "The program has come to launch {}")
        self._run._keep(traced)
        self._kernels.append(result.kernel.name)
        if number < MOST_SUMMARIES:
            self._account.summaries.append(launch_summary(result))
        code = launch_code(result.kernel.name, result.kernel.language, result.launch)
        self._add_step(ProgramStep(f"`{code}`", launch_sum(result.launch), span, number, is_launch=True))
        self._judge(self._histories.take())
        widths = revealed_widths(result) if any(found.kind == "unwritten" for found in result.findings) else {}
        for name, array in arrays.items():
            self._histories.of(array).add_launch(number, result, result.arrays[name], array, widths.get(name))
        for finding in result.findings:
            if finding.kind != "unwritten" or finding.array not in arrays:
                self._report(Reported(finding, number))
        if not (quiet and traced.complete):
            self.write(traced.output)
        if not traced.complete:
            raise StoppedProgramError

    def refused(self, kernel: str, error: LaunchError, grid: Any, block: Any, span: Span | None) -> None:
        finding = invalid_launch(error, grid, block)
        message = f"The launch of `{kernel}`{f' on line {span.place}' if span else ''} fails. {finding.message}"
        self.found(replace(finding, message=message, line=span.line if span else None, _example=Example(span)))
        self._add_step(ProgramStep(f"`{kernel}` is not launched", str(error), span, failed=True))

    def copy(
        self,
        direction: Direction,
        device: NDArray[Any],
        *,
        source: NDArray[Any] | None = None,
        span: Span | None = None,
    ) -> None:
        """`device` is the part of a device buffer that was copied or set; `source`, what a copy on the device read."""
        detail, launch = words.counted(device.nbytes, "byte"), None
        if direction == "to host":
            history = self._histories.of(device)
            history.add_copy_back(device, span)
            if history.name:
                launch, name = history.latest
                detail += f" of `{name}`" + f", which has {history.bytes.size:,}" * (device.nbytes < history.bytes.size)
        if source is not None:
            self._histories.of(source).add_read(source)
        self._add_step(ProgramStep(_TITLES.get(direction, "Set device memory"), detail, span, launch))

    def padding(self, part: NDArray[Any]) -> None:
        """These bytes of a pitched allocation are no holes."""
        self._histories.of(part).add_padding(part)

    def write(self, text: str) -> None:
        self._output.append(text[: max(0, MOST_OUTPUT - self._printed)])
        self._printed += len(text)
        if self._printed > MOST_OUTPUT:
            raise LimitError(f"The program has printed over {MOST_OUTPUT:,} characters, and was stopped.")

    def found(self, finding: Finding) -> None:
        """A finding about host code."""
        self._report(Reported(finding, None))

    def finish(self, status: int = 0, error: str = "", *, ended: bool = True) -> Run:
        """If the program has not `ended`, later launches might have filled its holes, so they are not judged."""
        if ended:
            self._judge(self._histories.take(everything=True))
        account, run = self._account, self._run
        if skipped := self._step_count - len(account.steps) - len(self._last_steps):
            account.steps.append(ProgramStep(f"{skipped:,} more launches and copies"))
        account.steps += self._last_steps
        # What one launch leaves unread another may read, so with several that note would mislead.
        reported = [each for each in self._reported.values() if each.finding.kind != "unread" or run.launches == 1]
        account.reported = sorted(reported, key=lambda each: worst_first(each.finding))
        account.status, account.error = status, error
        account.traces = {number: self._in_hindsight(number, kept) for number, kept in run._numbered().items()}
        run._conclude(account, "".join(self._output))
        return run

    def _add_step(self, step: ProgramStep) -> None:
        (self._account.steps if self._step_count < MOST_STEPS else self._last_steps).append(step)
        self._step_count += 1

    def _report(self, new: Reported) -> None:
        finding = new.finding = self._options.judged(new.finding)
        place = example_of(finding).span or (finding.message if new.launch is None else self._kernels[new.launch])
        key = finding.kind, finding.severity, finding.array, place
        if key in self._reported:
            self._reported[key].times += 1
        elif finding.severity != "note" or len(self._reported) < MOST_FINDINGS:
            self._reported[key] = new

    def _judge(self, histories: list[History]) -> None:
        for history in histories:
            for reported in history.judge():
                self._report(reported)
                finding, launch = reported.finding, reported.launch
                if launch is None:
                    continue
                if finding.kind == "unwritten" and finding.severity != "note":
                    self._holes.add((self._kernels[launch], finding.array))
                elif finding.kind == "partial-copy" and (nbytes := history.copied_bytes) is not None:
                    self._copied_bytes.setdefault(launch, {})[finding.array or ""] = nbytes

    def _in_hindsight(self, number: int, traced: Trace) -> Trace:
        """A launch's trace, with what the rest of the program showed: row widths, short copies, holes filled later."""
        result = result_of(traced)
        holes = {found.array for found in result.findings if found.kind == "unwritten" and found.array}
        filled = [("unwritten", name) for name in holes if (result.kernel.name, name) not in self._holes]
        if self._run.launches > 1:
            filled += [("unread", found.array) for found in result.findings if found.kind == "unread" and found.array]
        allowed = [(f.kind, f.array) if f.array else f.kind for f in result.findings if self._options.allows(f)]
        widths, copied = revealed_widths(result), self._copied_bytes.get(number, {})
        if not (filled or allowed or widths or copied):
            return traced
        return judged_again(traced, Options(allow=(*filled, *allowed), widths=widths, copied_bytes=copied))


class StoppedProgramError(BaseException):
    """A kernel ran away, so the program has no results to go on with. A script's own `except` must not catch it."""
