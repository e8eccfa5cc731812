"""Compiles a lowered `main` and runs it, calling Python whenever it asks."""

import ctypes
import hashlib
import struct
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numba import types

from threadviz.instrument.compiled import library, values
from threadviz.instrument.compiled.cache import compile_cached
from threadviz.instrument.compiled.forms import jitable_form
from threadviz.instrument.halves import HALF_FUNCTIONS
from threadviz.instrument.writer import define
from threadviz.programs.contained import instructions

_FUEL = 1 << 20  # loop trips between two looks at the clock, and at Ctrl-C
_PROGRAMS_KEPT = 16  # compiled; the disk cache has the others
_NAMES: dict[str, Any] = {
    **library.NAMES,
    **{name: getattr(types, name) for name in ("bool_", "float32", "float64")},
    **{f"{sign}int{bits}": getattr(types, f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{"cast": values.cast, "bitcast": values.bitcast, "__name__": __name__},
    **{name: jitable_form(function) for name, function in HALF_FUNCTIONS.items()},
    **instructions.NAMES,
}


@lru_cache(maxsize=_PROGRAMS_KEPT)
def _compiled(source: str) -> Callable[[int], None]:
    main = define(source, "<threadviz main>", dict(_NAMES))
    key = hashlib.sha256(
        Path(instructions.__file__).read_bytes() + f"{instructions.TABLE} {source}".encode()
    ).hexdigest()
    compiled: Callable[[int], None] = compile_cached(main, types.none(types.int64), key, nogil=True)
    return compiled


def _as_word(result: int | float | None) -> int:
    """A call's result, as the bits of a signed 64-bit word."""
    if isinstance(result, float):
        return int(struct.unpack("q", struct.pack("d", result))[0])
    return ((result or 0) + 2**63) % 2**64 - 2**63


class Machine:
    """The state that compiled code and Python share. The system gives it memory only where it is used."""

    def __init__(self) -> None:
        self._state = np.zeros(instructions.STATE_WORDS, np.int64)
        self._words = self._state.data
        self.seed(1)

    def expose(self, handle: int, address: int, size: int) -> None:
        """Let compiled code touch `size` bytes at `address` through a handle."""
        self._state[instructions.TABLE + 2 * handle : instructions.TABLE + 2 * handle + 2] = address, size

    def count_launch(self) -> None:
        self._words[instructions.LAUNCHES] += 1

    def note_use(self, handle: int, *, is_store: bool) -> None:
        """Take note of an access that the runtime makes for host code. Compiled code notes its own."""
        self._words[instructions.LAST_USES + 2 * handle + is_store] = self._words[instructions.LAUNCHES]

    def last_uses(self, handle: int) -> tuple[int, int]:
        """How many launches had run at the host's last load through a handle, and at its last store."""
        return self._words[instructions.LAST_USES + 2 * handle], self._words[instructions.LAST_USES + 2 * handle + 1]

    def given(self, letters: str) -> tuple[Any, ...]:
        """The words that came with the call being served. `letters` are their types, as `struct` writes them."""
        return struct.unpack_from(letters, self._words, 8 * instructions.WORDS)

    def faults(self, site: int) -> int:
        """How often an access or a division has gone wrong."""
        return self._words[instructions.FAULTS + site]

    def forget_faults(self, site: int) -> None:
        self._words[instructions.FAULTS + site] = 0

    def seed(self, seed: int) -> None:
        """Seed `rand` as glibc does: 31 words of a simpler generator, three repeated, and 310 results thrown away."""
        words = [((seed or 1) + 2**31) % 2**32 - 2**31]
        while len(words) < 31:
            words.append(16807 * words[-1] % (2**31 - 1))
        words += words[:3]
        while len(words) < 344:
            words.append((words[-3] + words[-31]) % 2**32)
        self._state[instructions.RANDOM : instructions.WORDS] = words[-instructions.RANDOM_WORDS :]
        self._state[instructions.RANDOM_COUNT] = 0

    def run(self, source: str, serve: Callable[[int, int], int | float | None]) -> None:
        """Run `main`. `serve(reason, number)` answers its calls; what that raises ends the run, and is raised here."""
        main, errors, words = _compiled(source), list[BaseException](), self._words

        # A generator resumes inside its `try`. A function would meet a pending Ctrl-C before it, and lose it.
        def answers() -> Iterator[None]:
            try:
                while True:
                    yield
                    result = serve(words[instructions.REASON], words[instructions.NUMBER])
                    words[instructions.RESULT] = _as_word(result)
                    words[instructions.FUEL], words[instructions.STOP] = _FUEL, 0
            except BaseException as error:
                errors.append(error)
                words[instructions.FUEL], words[instructions.STOP] = 0, 1

        server = answers()
        next(server)
        callback = ctypes.CFUNCTYPE(None)(partial(next, server, None))
        words[instructions.CALLBACK] = ctypes.cast(callback, ctypes.c_void_p).value or 0
        words[instructions.STOP] = 0  # an earlier run may have been stopped
        main(self._state.ctypes.data)
        if errors:
            raise errors[0]
