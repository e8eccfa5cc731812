"""`tv.emulate()`: begins and ends sessions."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any, Self

from threadviz.api.jit import JitOptions
from threadviz.frontends.python.launch_bounds import launch_bound
from threadviz.frontends.python.signatures import declared_signatures
from threadviz.model.finding import Finding
from threadviz.programs.emulate import adapters, launches, sessions, stand_ins
from threadviz.programs.emulate.callers import users_variables
from threadviz.programs.emulate.configuration import Configuration
from threadviz.programs.emulate.kernels import Dispatcher
from threadviz.programs.emulate.notebook import NotebookSession
from threadviz.programs.emulate.sessions import Session
from threadviz.programs.report import ProgramReport
from threadviz.programs.run import Run


class Emulation(Run):
    """The `Run` that `emulate` gives. It grows with each launch until it is undone."""

    def __init__(self, session: NotebookSession) -> None:
        self._session = session

    @property
    def launches(self) -> int:
        """How many launches ran, whether or not their traces were kept."""
        return self._session.journal.launches

    @property
    def findings(self) -> list[Finding]:
        """The findings of all launches so far, worst first. Faults that were waiting to be printed are printed now."""
        self._session.print_waiting()
        return super().findings

    @property
    def output(self) -> str:
        """What the kernels printed, up to a million characters."""
        return self._session.journal.output

    def undo(self) -> None:
        """Give the libraries their own functions back. The traces stay, and a second call does nothing."""
        end(self._session)

    def __enter__(self) -> Self:
        self._session.nests = True
        return self

    def __exit__(self, *_: object) -> None:
        self.undo()

    def _report(self) -> ProgramReport:
        return self._session.report()


def emulate() -> Emulation:
    """Make ordinary CUDA code in Python run on the CPU, traced, until `.undo()` or the end of a `with` block.

    Call it before the kernels are defined, and before CuPy, PyCUDA or PyTorch's `load_inline` is imported.
    Each fault is printed, and the program goes on.

    >>> import numpy as np
    >>> import threadviz as tv
    >>> from numba import cuda
    >>> with tv.emulate():
    ...     numbers = cuda.to_device(np.arange(4))
    ...     numbers[2:].copy_to_host()
    array([2, 3])
    """
    adapters.warn_of_real_modules(users_variables())
    session = NotebookSession(launches.new_printer())
    begin(session)
    return Emulation(session)


def begin(session: Session) -> None:
    with launches.lock:
        if not sessions.active:
            adapters.install()
            stand_ins.install(_launch)
        _end_replaced()
        sessions.active.append(session)
        session.start()


def end(session: Session) -> None:
    """End a session, if it is still active. That of a script takes along those that the script left open."""
    with launches.lock:
        _end_replaced()
        if session in sessions.active:
            ending = sessions.active[sessions.active.index(session) :] if session.follows_script else [session]
            for each in reversed(ending):
                _retire(each)


def _end_replaced() -> None:
    """Running the cell `run = tv.emulate()` again replaces the emulation. Only `with` blocks nest.

    A new session is not yet known to be a `with` block's, so it replaces the earlier one only at the next change.
    """
    for earlier, later in list(pairwise(sessions.active)):
        if not earlier.nests and not later.nests:
            _retire(earlier)


def _retire(session: Session) -> None:
    sessions.active.remove(session)
    if not sessions.active:
        stand_ins.restore()
        adapters.restore()
    session.finish()


def emulated_twin(kernel: Any) -> Dispatcher:
    """What the emulated `cuda.jit` would have made of a kernel that Numba's has made."""
    signatures = tuple(each.parameters for each in declared_signatures(kernel))
    return Dispatcher(kernel, JitOptions(signatures, launch_bounds=launch_bound(kernel)), _launch)


def _launch(kernel: Dispatcher, configuration: Configuration, args: Sequence[Any]) -> None:
    launches.launch(kernel.py_func.__name__, configuration, partial(kernel.run_in_place, configuration, args))
