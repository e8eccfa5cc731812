"""Keeps each waiting thread of a block, which is a suspended generator, at an address."""

from collections.abc import Iterator

from threadviz.instrument.primitives.memory import get_object, put_object


def frame_bytes(_generator: Iterator[int]) -> int:
    """How much room a generator of this type takes."""
    return 1


def park(address: int, generator: Iterator[int]) -> None:
    """Move a new generator to an address."""
    put_object(address, generator)


def resume(address: int, _like: Iterator[int]) -> bool:
    """Run the generator at an address, of the same type as `_like`, to its next wait. False if it ended instead."""
    return next(get_object(address), None) is not None
