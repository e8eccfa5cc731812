"""What the cell of a place with several writers is split into: a part for each, in its colour and with its ID."""

from collections.abc import Callable

import numpy as np

from threadviz.analysis.reruns.writers import Writers
from threadviz.model.launch import Launch
from threadviz.render import coloring, palette, phrases
from threadviz.render.cells import Labels, Part, Shading, Splits
from threadviz.render.coloring import Color
from threadviz.render.sheet import Ints

_MOST_PARTS = 3
_FAR_APART = (np.inf, np.inf)  # split cells are large, so their blocks are not coloured in groups


def split_between(
    meetings: dict[int, Writers], color: Color, launch: Launch, shade: Callable[[Ints, tuple[float, float]], Shading]
) -> Splits:
    """The parts of each meeting, on a map that is coloured by `color`. `shade` gives the colours of thread IDs."""
    shown = {at: _with_a_part(writers) for at, writers in meetings.items()}
    ids = np.array(sorted(set().union(*shown.values())))
    labels, fills = coloring.thread_labels(ids, color, launch), shade(ids, _FAR_APART).colors.tolist()
    part_of = {id_: Part(fills[at], _texts(labels, at)) for at, id_ in enumerate(ids.tolist())}
    parts = {at: (*map(part_of.__getitem__, own), *_other_writers(meetings[at], len(own))) for at, own in shown.items()}
    return Splits(parts, phrases.ACCESSES["writes"].thread_meaning.format(what=labels.meaning))


def _with_a_part(writers: Writers) -> tuple[int, ...]:
    """The writers that get a part each. Of many, the lowest and the highest are of different blocks if any two are."""
    if writers.total is None:
        return writers.named[:1]
    return writers.named if writers.total <= _MOST_PARTS else (writers.named[0], writers.named[-1])


def _texts(labels: Labels, at: int) -> tuple[str, ...]:
    """One thread's label with its block, with its prefix, and alone."""
    prefixed = labels.prefix + labels.main[at]
    in_full = phrases.IN_BLOCK.format(block=labels.minor[at], thread=prefixed) if labels.minor else prefixed
    return in_full, prefixed, labels.main[at]


def _other_writers(writers: Writers, shown: int) -> tuple[Part, ...]:
    """The part for the writers beyond the `shown` ones, if there are any."""
    if writers.total is None:
        return (Part(palette.OTHERS, phrases.UNCOUNTED_WRITERS),)
    if writers.total == shown:
        return ()
    count = f"{writers.total - shown:,}"
    return (Part(palette.OTHERS, tuple(text.format(count=count) for text in phrases.MORE_WRITERS)),)
