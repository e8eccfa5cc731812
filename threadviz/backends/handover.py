"""Chooses, for each run on the CPU, between interpreting it now and compiling it first.

Compiling takes seconds, and then makes a run hundreds of times as fast. So a program is interpreted until that
has cost `limits.interpret_seconds`, over all its runs, and is compiled from then on. A run that will not end within
that time is given up, and made again by compiled code. The two engines agree, so nobody can tell which answered.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import TypeVar

from threadviz.backends.code_cache import KEPT_PROGRAMS
from threadviz.backends.cpu import background
from threadviz.backends.cpu.device import CPU
from threadviz.backends.plan import Plan
from threadviz.backends.python.device import Interpreter
from threadviz.backends.runner import Runner, program_for
from threadviz.instrument import layout
from threadviz.instrument.compiled.thread import ThreadCode
from threadviz.instrument.rewrite import Build
from threadviz.model.kernel import Kernel
from threadviz.model.limits import limits

T = TypeVar("T")

# About the least that the interpreter takes for a thread, to clear a word of a block's slot, and to mark an element.
_THREAD_SECONDS, _WORD_SECONDS, _ELEMENT_SECONDS = 3e-6, 1e-7, 2e-6
_SLOWDOWN = 300  # about how many times as long as compiled code it takes
_MOST_ELEMENTS = 2**16  # the interpreter also reads their records for each picture of the run
_LOADING_SECONDS = 0.1  # after so long, code that is in the disk cache is worth loading
_SAMPLE_SECONDS = 0.15  # a run's pace is not judged sooner, since one garbage collection can take most of that


class _TooLongError(Exception):
    """An interpreted run will not end in the time that it was given."""


@dataclass
class _Account:
    """The time that has gone into interpreting one program."""

    code: ThreadCode
    seconds: float = 0.0

    @property
    def seconds_left(self) -> float:
        return 0 if self.seconds > _LOADING_SECONDS and self._is_on_disk else limits.interpret_seconds - self.seconds

    @cached_property
    def _is_on_disk(self) -> bool:
        from threadviz.backends.cpu.kernels import is_on_disk  # it imports Numba

        return is_on_disk(self.code)


_account = lru_cache(maxsize=KEPT_PROGRAMS)(_Account)


def ask(runner: Runner, question: Callable[[Runner], T]) -> T:
    """What `question` gives for the launch, on the engine that answers soonest. It may be asked twice."""
    answer = interpreted(runner, question)
    return question(runner) if answer is None else answer


def on_host(runner: Runner, build: Build, kernel: Kernel | None = None) -> Runner:
    """The same launch in a build that a GPU does not run, so that a GPU's launch moves to the CPU."""
    return runner.rebuilt(CPU if runner.device.name == "cuda" else runner.device, build, kernel)


def interpreted(runner: Runner, question: Callable[[Runner], T]) -> T | None:
    """What `question` gives on the interpreter; or None, if the runner's own device should answer it."""
    program, patron = runner.plan.program, background.current_patron.get()
    if runner.device is not CPU or program in CPU.compiled:
        return None
    account = (_Account if patron else _account)(program.code)  # a patron has it compiled meanwhile
    began = time.monotonic()
    answer = interpreted_within(account.seconds_left, runner, question)
    account.seconds += time.monotonic() - began + _elements(runner.plan) * _ELEMENT_SECONDS
    if answer is None:
        background.wait_for(program)
    elif patron:
        patron.compile_meanwhile(program)
    return answer


def interpreted_within(seconds: float, runner: Runner, question: Callable[[Runner], T]) -> T | None:
    """What `question` gives on the interpreter, if none of its runs takes longer than this."""
    plan = runner.plan
    if not _is_small(plan, seconds):
        return None
    interpreter = Interpreter(partial(_give_up_after, seconds))
    inputs = {
        buffer: interpreter.memory_of(runner.device.download(memory, 0, buffer.nbytes))
        for buffer, memory in runner.inputs.items()
    }
    try:
        return question(Runner(interpreter, plan, inputs))
    except _TooLongError:
        return None


def prepare_for_clicks(runner: Runner, seconds: float) -> None:
    """After a compiled run of so many seconds: if it is too large to interpret, have the build for clicks compiled."""
    is_small = _is_small(runner.plan, limits.interpret_seconds) and seconds * _SLOWDOWN < limits.interpret_seconds
    if (patron := background.current_patron.get()) and runner.device is CPU and not is_small:
        patron.compile_meanwhile(program_for(runner.plan.program.kernel, CPU.wait, "noted"))


def _elements(plan: Plan) -> int:
    return sum(view.size for view in plan.views.values())


def _is_small(plan: Plan, seconds: float) -> bool:
    """Whether the launch's sizes leave a chance of interpreting it in this time."""
    words = plan.launch.blocks * plan.slot_bytes / layout.WORD
    return _elements(plan) <= _MOST_ELEMENTS and plan.launch.threads * _THREAD_SECONDS + words * _WORD_SECONDS < seconds


def _give_up_after(allowed: float, seconds: float, share_done: float) -> None:
    if seconds > allowed or (seconds > _SAMPLE_SECONDS and seconds > allowed * share_done):
        raise _TooLongError
