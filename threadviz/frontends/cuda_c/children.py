"""Starts the child processes that read C. Most of a child's time goes on its imports, so some can be started ahead."""

import atexit
import os
import subprocess
import sys
from collections import deque
from contextlib import suppress
from pathlib import Path

_SPARES = 2  # a text is read once for its kernels, and again if `constants` sets a macro

_spares: "deque[subprocess.Popen[bytes]]" = deque()


def _start() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-P", "-S", str(Path(__file__).parent / "parsing" / "child.py")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        start_new_session=True,  # or an interrupt of the notebook would end the spare ones
    )


def take() -> "subprocess.Popen[bytes]":
    """A child that waits for its request. The caller must end it."""
    with suppress(IndexError):
        while (child := _spares.popleft()).poll() is not None:
            end(child)
        return child
    return _start()


def end(child: "subprocess.Popen[bytes]") -> None:
    with child:
        child.kill()


def expect_reading() -> None:
    """Have children ready, because somebody is typing C."""
    while len(_spares) < _SPARES:
        _spares.append(_start())


@atexit.register
def end_spares() -> None:
    with suppress(IndexError):
        while True:
            end(_spares.popleft())
