"""Marks the functions that every engine runs: Python as they stand, and Numba through `compiled/forms.py`.

Such a function takes numbers and tuples by position, and calls only its like and those of `primitives/`. Python's
integers do not wrap round, so one that may pass 64 bits goes through `as_word` before it is compared.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


class Calling(Enum):
    """How compiled code calls a jitable function."""

    INLINE = auto()
    OUT_OF_LINE = auto()
    GENERIC = auto()


JITABLE: dict[Callable[..., Any], Calling] = {}


def jitable(function: F) -> F:
    """A jitable function that is inlined where it is called."""
    JITABLE[function] = Calling.INLINE
    return function


def rare_jitable(function: F) -> F:
    """A jitable function that is kept out of line, so that the usual path stays short and quick to compile."""
    JITABLE[function] = Calling.OUT_OF_LINE
    return function


def generic_jitable(function: F) -> F:
    """A jitable function whose arguments' types are each kernel's own. It is compiled anew with every caller."""
    JITABLE[function] = Calling.GENERIC
    return function
