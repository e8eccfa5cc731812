"""Collects the lines, sites and arrays of a `Kernel` as a front end lowers it."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.model.errors import LimitError
from threadviz.model.finding import Finding
from threadviz.model.kernel import RNG_STATE, Array, Kernel, Operation, Site, Space, make_handle
from threadviz.model.source import Language, Listing, Span

# Device functions are inlined, so a short source can grow without bound, and Numba's compile time with it.
MAX_LINES = 10_000


def type_name(dtype: np.dtype[Any]) -> str:
    """How a body spells a type."""
    return "rng_state" if dtype == RNG_STATE else "bool_" if dtype.kind == "b" else dtype.name


@dataclass(frozen=True)
class Line:
    depth: int
    text: str
    origin: Span


class Builder:
    """Set `span` to the place being lowered; whatever is emitted is attributed to it.

    A front end that counts lines through several files gives `span_of`, which finds the place of such a line.
    """

    def __init__(self, span: Span, span_of: Callable[[int], Span] | None = None) -> None:
        self.span = span
        self.span_of = span_of or partial(Span, span.listing)
        self.sites: list[Site] = []
        self.arrays: list[Array] = []
        self.scalars: list[np.dtype[Any]] = []
        self._lines: list[Line] = []
        self._depth = 0
        self._emitted = 0
        self._numbers = itertools.count()

    def variable(self) -> str:
        """A name that nothing else in the body has."""
        return f"v{next(self._numbers)}"

    def emit(self, text: str) -> None:
        self._emitted += 1
        if self._emitted > MAX_LINES:
            raise LimitError(
                f"With its device functions inlined, the kernel has over {MAX_LINES:,} operations: too many to trace.",
                line=self.span.line,
            )
        self._lines.append(Line(self._depth, text, self.span))

    def assign(self, expression: str) -> str:
        """Evaluate `expression` here and now, into a new variable."""
        name = self.variable()
        self.emit(f"{name} = {expression}")
        return name

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        """Emit `header`, such as `if v3`, with what follows indented under it."""
        self.emit(f"{header}:")
        self._depth += 1
        before = len(self._lines)
        yield
        if len(self._lines) == before:
            self.emit("pass")
        self._depth -= 1

    @contextmanager
    def aside(self) -> Iterator[list[Line]]:
        """Collect what is emitted, to `place` it later: code that runs on one branch, or in two places."""
        outer, depth = self._lines, self._depth
        self._lines, self._depth = [], 0
        try:
            yield self._lines
        finally:
            self._lines, self._depth = outer, depth

    def place(self, lines: list[Line]) -> None:
        self._lines += [replace(line, depth=line.depth + self._depth) for line in lines]

    def site(self, op: Operation, text: str, **details: Any) -> int:
        self.sites.append(Site(op, self.span, text, **details))
        return len(self.sites) - 1

    def scalar(self, dtype: np.dtype[Any]) -> str:
        """Declare the next scalar argument, and give the expression that reads it."""
        self.scalars.append(dtype)
        return f"scalar({len(self.scalars) - 1}, {type_name(dtype)})"

    def array(
        self,
        name: str,
        space: Space,
        dtype: np.dtype[Any],
        shape: tuple[int, ...] | None = None,
        data: NDArray[Any] | None = None,
    ) -> Array:
        """Declare an array. A name that is taken gets a number: `tile`, `tile#2`."""
        taken = {array.name for array in self.arrays}
        names = itertools.chain([name], (f"{name}#{n}" for n in itertools.count(2)))
        free = next(candidate for candidate in names if candidate not in taken)
        self.arrays.append(Array(free, make_handle(len(self.arrays) + 1, space), space, dtype, shape, data))
        return self.arrays[-1]

    def finish(
        self, name: str, language: Language, listings: tuple[Listing, ...], warnings: tuple[Finding, ...] = ()
    ) -> Kernel:
        """The listings of any other code that was lowered follow those that are given."""
        lines = self._lines or [Line(0, "pass", self.span)]
        listings = tuple(dict.fromkeys([*listings, *(line.origin.listing for line in lines)]))
        return Kernel(
            name,
            language,
            listings,
            body="\n".join("    " * line.depth + line.text for line in lines),
            origins=tuple(line.origin for line in lines),
            sites=tuple(self.sites),
            arrays=tuple(self.arrays),
            scalars=tuple(self.scalars),
            warnings=warnings,
        )
