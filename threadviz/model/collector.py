"""Keeps Python's garbage collector from slowing down large imports."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_FROZEN_BY_PYTHON = 1000  # at most: Python 3.12 freezes some hundreds of its own objects


@contextmanager
def making_lasting_objects() -> Iterator[None]:
    """Pause the collector, and then count all objects as old, so that only a full collection looks at them.

    Importing Numba and pandas makes hundreds of thousands of objects that stay alive. The collector would scan each
    of them several times in vain, which takes a quarter of the time.
    """
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        if gc.get_freeze_count() <= _FROZEN_BY_PYTHON:  # what a program has frozen must stay so
            gc.freeze()
            gc.unfreeze()  # into the oldest generation
        gc.enable()
