"""How much a page runs. The interpreter makes some 100,000 accesses a second there, and has one thread for all."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from threadviz.backends import progress
from threadviz.backends.progress import Running, Stage, watching, watching_launches
from threadviz.model.errors import LimitError
from threadviz.model.launch import Launch
from threadviz.model.limits import limits

MOST_THREADS = MOST_ELEMENTS = 2**16
MOST_SECONDS = 20
"""For one launch, or for one question about it."""
BLOCK_SECONDS = 5
"""After which a block is taken to be in an endless loop."""
HEED_SECONDS = 0.02
"""Between two reports of a run. Only then can a slider be heard."""
IN_WORDS = f"A page runs at most {MOST_THREADS:,} threads on {MOST_ELEMENTS:,} elements."

_WAY_OUT = "Use a smaller launch, or run threadviz in a notebook."

Heed = Callable[[float], None]
"""Is told, many times a second, how much of a run is done. It may raise, to end the work."""


def lower_limits() -> None:
    """Fit `threadviz.limits` to a browser, where memory that is reserved is taken at once, and never given back."""
    limits.python_seconds = BLOCK_SECONDS
    limits.patch_seconds = MOST_SECONDS
    limits.recorded_bytes = 256 << 20
    limits.flow_nodes = 2**19
    progress.INTERVAL = HEED_SECONDS


def require_small(launch: Launch, elements: int = 0) -> None:
    for count, most, what in (launch.threads, MOST_THREADS, "threads"), (elements, MOST_ELEMENTS, "elements"):
        if count > most:
            raise LimitError(
                f"This launch is too large for a page: it has {count:,} {what}, and the limit is {most:,}. {_WAY_OUT}"
            )


@contextmanager
def within_bounds(heed: Heed) -> Iterator[None]:
    """Refuse every launch that is too large, and stop one that takes too long."""
    began = time.monotonic()

    def on_stage(stage: Stage, running: Running) -> None:
        nonlocal began
        if stage == Stage.PREPARING:
            require_small(running.launch, sum(map(math.prod, running.shapes.values())))
            began = time.monotonic()
        if stage != Stage.DONE:
            heed(0.0)

    def on_progress(fraction: float) -> None:
        heed(fraction)
        if time.monotonic() - began > MOST_SECONDS:
            raise LimitError(f"This launch is too large for a page: the limit is {MOST_SECONDS} s. {_WAY_OUT}")

    with watching(on_progress), watching_launches(on_stage):
        yield
