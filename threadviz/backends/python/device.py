"""The interpreter: the recorder, the scheduler and the kernel run as plain Python, on the caller's own thread."""

import time
import weakref
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from threadviz.backends import progress
from threadviz.backends.code_cache import CodeCache
from threadviz.backends.device import Bytes, Memory, Reduction
from threadviz.backends.host import Host, loop_for, raised_by_kernel
from threadviz.backends.plan import Plan
from threadviz.instrument import layout
from threadviz.instrument.interpreted.thread import PythonWriter
from threadviz.instrument.primitives.memory import add_segment, forget_fixed, on_signal, remove_segment
from threadviz.instrument.program import Program
from threadviz.model.launch import Launch
from threadviz.model.limits import limits

_LOOK_SECONDS = 0.01  # between two looks at how far a run has come

Overseer = Callable[[float, float], None]
"""Given a run's seconds so far, and a share of the launch that is no less than what is done. It may raise."""


def _define(program: Program) -> Callable[[int, int], int]:
    """The loop over a launch's blocks, around one program's thread."""
    loop, settings = loop_for(program.code)
    thread = PythonWriter(program.kernel, Host.wait, program.code.build).function()
    return FunctionType(loop.__code__, {**loop.__globals__, **settings, "thread": thread})


_defined = CodeCache(_define)


class _Watch:
    """Does, whenever the kernel asks whether to stop, what the host would do beside a compiled run."""

    def __init__(self, table: Memory, launch: Launch, batch_threads: int, oversee: Overseer | None) -> None:
        self._words, self._launch, self._oversee = table.array.view(np.int64), launch, oversee
        self._batch_threads = batch_threads
        self._began = self._reported = self._advanced = time.monotonic()
        self._due, self._started = self._began + _LOOK_SECONDS, 0

    def look(self) -> None:
        now = time.monotonic()
        if now < self._due:
            return
        self._due = now + _LOOK_SECONDS
        started = int(self._words[layout.STARTED // layout.WORD])
        if self._oversee:
            self._oversee(now - self._began, min(1, (started + self._batch_threads) / self._launch.threads))
        elif started > self._started:
            self._started, self._advanced = started, now
        elif now - self._advanced > limits.python_seconds:
            self._words[layout.LOOP_STEPS // layout.WORD] = 0  # the next loop to count its trips stops, and is named
            forget_fixed()
        if now - self._reported > progress.INTERVAL:
            self._reported = now
            progress.report(started / self._launch.threads)


class Interpreter(Host):
    """The `Device` that needs no compiler.

    `oversee` hears of each run's progress, and may end it by raising. With none, `limits.python_seconds` holds.
    """

    name = "python"

    def __init__(self, oversee: Overseer | None = None) -> None:
        self._oversee = oversee

    def memory_of(self, array: Bytes) -> Memory:
        return self._addressed(array.data, array)

    def compile(self, program: Program) -> Any:
        return _defined.get(program)

    def run(self, compiled: Any, plan: Plan, table: Memory, slots: Memory, slot_count: int) -> None:
        batch_threads = slot_count * plan.launch.block_threads
        frames = self._addressed([None] * batch_threads, None)
        token = on_signal.set(_Watch(table, plan.launch, batch_threads, self._oversee).look)
        try:
            compiled(table.address, frames.address)
        except (ArithmeticError, ValueError) as error:
            raise raised_by_kernel(error) from None
        finally:
            on_signal.reset(token)
            forget_fixed()

    def reduce(self, reduction: Reduction, job: Memory, size: int) -> None:
        try:
            reduction(job.address, 0, 1)
        finally:
            forget_fixed()

    def _addressed(self, contents: memoryview | list[Any], array: Any) -> Memory:
        memory = Memory(add_segment(contents), array)
        weakref.finalize(memory, remove_segment, memory.address)
        return memory
