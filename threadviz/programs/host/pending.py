"""What launches have done that the host has not yet waited for.

Here a launch runs at once, and on a GPU it does not. So a missing `cudaDeviceSynchronize` would otherwise go unseen.
"""

from threadviz.model.finding import Example, Finding
from threadviz.model.source import Span
from threadviz.programs.host.heap import Heap
from threadviz.programs.journal import Journal
from threadviz.programs.run import MOST_OUTPUT

_HINT = "A launch returns before its kernel has run. Call `cudaDeviceSynchronize()` after it."


class Pending:
    def __init__(self, heap: Heap, journal: Journal) -> None:
        self._heap, self._journal = heap, journal
        self._output = ""
        self._printer: Span | None = None
        self._writers: dict[int, Span] = {}

    def printed(self, text: str, launch: Span) -> None:
        if text:
            self._output, self._printer = self._output + text, launch
        if len(self._output) > MOST_OUTPUT:
            self.wait()

    def stored(self, handle: int, launch: Span) -> None:
        """A kernel stored to memory that the host can reach too."""
        self._writers[handle] = launch
        self._heap.watch(handle, on=True)

    def wait(self) -> None:
        while self._writers:
            self._heap.watch(self._writers.popitem()[0], on=False)
        output, self._output, self._printer = self._output, "", None
        self._journal.write(output)

    def touched(self, handle: int, text: str, span: Span) -> None:
        self._heap.watch(handle, on=False)
        launch = self._writers.pop(handle)
        use = f"Host code uses `{text}` (line {span.line})"
        self._warn(f"{use} while the launch on line {launch.line} may still be writing that memory.", span)

    def exited(self) -> None:
        if launch := self._printer:
            end = f"The program ends without waiting for the launch on line {launch.line}"
            self._warn(f"{end}, so on a GPU what that prints may be lost.", launch)

    def _warn(self, message: str, span: Span) -> None:
        self._journal.found(Finding("unsynchronized", "warning", None, 1, span.line, message, _HINT, Example(span)))
