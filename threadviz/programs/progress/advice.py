"""The sentences that say how long a program will take, and what to lower."""

import math
from collections.abc import Sequence

from threadviz.analysis.wording.words import counted
from threadviz.backends.progress import Running
from threadviz.model.launch import rank
from threadviz.programs.progress.names import Size
from threadviz.programs.progress.sizes import SMALLEST_SIZE, Repetition

_MOST_NAMED = 3


def duration(seconds: float) -> str:
    """A time, no more exactly than an estimate deserves.

    >>> duration(42.3), duration(200), duration(9000)
    ('42 seconds', '3 minutes', '2.5 hours')
    """
    if seconds < 100:
        return counted(max(1, round(seconds)), "second")
    if seconds < 100 * 60:
        return counted(round(seconds / 60), "minute")
    return f"{seconds / 3600:,.1f} hours"


def on_long_launch(running: Running, elapsed: float, total: float | None, sizes: Sequence[Size]) -> str:
    launch = f"This launch of `{running.kernel.name}`"
    if total is None:
        time = f"{launch} has run for {duration(elapsed)}, with no sign yet of how long it will take."
    else:
        time = f"{launch} will take about {duration(total)}, since every access is recorded."
    return f"{time} {_lower(sizes) if sizes else _evidence(running)}"


def on_many_launches(running: Running, count: int, seconds_each: float, repetition: Repetition) -> str:
    pace = f"about {round(1 / seconds_each):,} a second" if seconds_each < 0.5 else f"one in {duration(seconds_each)}"
    text = f"`{running.kernel.name}` has been launched {count:,} times so far, {pace}."
    if repetition.launches:
        total = duration(repetition.launches * seconds_each)
        text += f" The loop at {repetition.place} makes up to {repetition.launches:,}, which takes about {total}."
    if repetition.sizes:
        return f"{text} {_lower(repetition.sizes)}"
    loop = f"the loop at {repetition.place}" if repetition.place else "the loop that launches it"
    return f"{text} To finish sooner, give {loop} fewer rounds."


def _lower(sizes: Sequence[Size]) -> str:
    return f"To finish sooner, press Ctrl-C and lower {' or '.join(map(str, sizes[:_MOST_NAMED]))}."


def _evidence(running: Running) -> str:
    """What the launch itself shows, for where the text names no size for sure."""
    launch = running.launch
    grid, block = (" x ".join(map(str, size[: rank(size)])) for size in (launch.grid, launch.block))
    facts = [f"grid {grid}", f"block {block}"]
    large = [f"`{name}` = {value:,}" for name, value in running.integers.items() if value >= SMALLEST_SIZE]
    facts += large[:_MOST_NAMED]
    if running.shapes:
        name, shape = max(running.shapes.items(), key=lambda item: math.prod(item[1]))
        facts.append(f"{' x '.join(f'{length:,}' for length in shape) or 1} elements in `{name}`")
    return f"It has {', '.join(facts)}. To finish sooner, press Ctrl-C and lower the size behind these, or its loops."
