"""A script's standard streams: real text streams, with `buffer`, `reconfigure` and `fileno`, that end in a function."""

import codecs
import io
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any


class _Terminal(io.BufferedIOBase):
    """The bytes behind `text`. They go to `show` as they come, in the encoding that `text` has then."""

    mode = "wb"

    def __init__(self, name: str, show: Callable[[str], object]) -> None:
        self.name, self._show = name, show
        self._decoders: dict[str, codecs.IncrementalDecoder] = {}
        self._spool: IO[bytes] | None = None
        self._descriptor = self._spooled = 0
        self.text = io.TextIOWrapper(self, "utf-8", "backslashreplace", newline="\n", write_through=True)
        self.text.mode = "w"  # type: ignore[misc]  # `open` sets it in the same way

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.collect()
        self._decode(bytes(memoryview(data)))
        return memoryview(data).nbytes

    def fileno(self) -> int:
        """The descriptor of a temporary file. It is the script's to close, as `os.fdopen` will."""
        if self._spool is None:
            self._spool = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115 - `finish` closes it
            self._descriptor = os.dup(self._spool.fileno())
        return self._descriptor

    def collect(self) -> None:
        """Show what has been written to the descriptor."""
        if self._spool is not None:
            self._spool.seek(self._spooled)
            data = self._spool.read()
            self._spooled += len(data)
            self._decode(data)

    def finish(self) -> None:
        if self._spool is not None:
            with self._spool:
                self.collect()
            self._spool = None

    def _decode(self, data: bytes) -> None:
        encoding = self.text.encoding
        if encoding not in self._decoders:
            self._decoders[encoding] = codecs.getincrementaldecoder(encoding)("replace")
        if text := self._decoders[encoding].decode(data):
            self._show(text)


@contextmanager
def _replaced(name: str, stream: object) -> Iterator[None]:
    """Replace a stream of `sys`, and its `__name__` form, which scripts go back to after a redirection of their own."""
    saved = {each: getattr(sys, each) for each in (name, f"__{name}__")}
    vars(sys).update(dict.fromkeys(saved, stream))
    try:
        yield
    finally:
        vars(sys).update(saved)


def _flush(name: str) -> None:
    with suppress(AttributeError, ValueError):  # the script has closed it, or put something else there
        getattr(sys, name).flush()


@contextmanager
def redirected(name: str, show: Callable[[str], object]) -> Iterator[Callable[[], None]]:
    """Send `sys.stdout` or `sys.stderr` to `show`. Gives a function that shows all that is still on its way."""
    terminal = _Terminal(f"<{name}>", show)

    def catch_up() -> None:
        _flush(name)
        terminal.collect()

    with _replaced(name, terminal.text), ExitStack() as ending:
        ending.callback(terminal.finish)
        ending.callback(_flush, name)
        yield catch_up


@contextmanager
def as_in_a_terminal() -> Iterator[None]:
    """Standard input is empty. Standard error stays the caller's, but a notebook's is given a real stream's methods."""
    with ExitStack() as stack:
        stack.enter_context(_replaced("stdin", stack.enter_context(Path(os.devnull).open(encoding="utf-8"))))
        if sys.stderr is None or isinstance(sys.stderr, io.TextIOWrapper):
            stack.callback(setattr, sys, "stderr", sys.stderr)
        else:
            stack.enter_context(redirected("stderr", sys.stderr.write))
        yield
