"""Keeps what an engine has made of the latest programs."""

import threading
from collections.abc import Callable
from typing import Any

from threadviz.instrument.program import Program
from threadviz.model.recent import Recent

KEPT_PROGRAMS = 256
"""Enough for every kernel of the gallery in each build, while a long session of edits does not keep them all."""


class CodeCache:
    """The code that `make` gave for the `KEPT_PROGRAMS` which were used last. Any thread may use it."""

    def __init__(self, make: Callable[[Program], Any]) -> None:
        self._make, self._kept = make, Recent[Any](KEPT_PROGRAMS)
        self._looking, self._making = threading.Lock(), threading.Lock()

    def __contains__(self, program: Program) -> bool:
        return program.code in self._kept

    def get(self, program: Program) -> Any:
        """The program's code. Only one that has to be made waits for another that is being made."""
        if (code := self._look_up(program)) is not None:
            return code
        with self._making:
            code = self._look_up(program) or self._make(program)
            with self._looking:
                return self._kept.get(program.code, lambda: code)

    def _look_up(self, program: Program) -> Any:
        with self._looking:
            return self._kept.get(program.code, lambda: None) if program in self else None
