"""Small pieces of English for findings."""

from collections.abc import Iterable, Sequence
from typing import Any

from threadviz.model.kernel import Array, Kernel, Space
from threadviz.model.launch import Dim3, rank


def counted(count: int, noun: str, singular: str = "", plural: str = "") -> str:
    """A number with its noun, and with the verb `singular` or `plural` if those are given.

    >>> counted(3, "store"), counted(1, "store", "lands", "land")
    ('3 stores', '1 store lands')
    """
    nouns = noun + ("es" if noun.endswith(("s", "ch")) else "s")
    return (f"1 {noun} {singular}" if count == 1 else f"{count:,} {nouns} {plural}").rstrip()


def joined(words: Sequence[str]) -> str:
    """One or more words as a list in a sentence: "a, b and c"."""
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def sides(size: Dim3) -> str:
    """A grid or a block, such as "16 x 16"."""
    return " x ".join(map(str, size[: rank(size)]))


def joined_code(names: Iterable[str]) -> str:
    """The same for one or more names, each as code."""
    return joined([f"`{name}`" for name in names])


def elements(count: int, array: Array, singular: str = "", plural: str = "") -> str:
    """Words such as "3 elements of `m`", with a verb if one is given."""
    return f"{counted(count, 'element')} of {named(array)} {singular if count == 1 else plural}".rstrip()


def over_blocks(count: int, array: Array, blocks: int) -> str:
    """Words to follow a `count` that adds up the copies that a launch's `blocks` have of an array, or else ""."""
    return f" over all {blocks:,} blocks" if array.space == Space.SHARED and blocks > 1 and count > 1 else ""


def named(array: Array) -> str:
    """An array's name, with its memory space unless that is global: "shared `tile`"."""
    return f"`{array.name}`" if array.space == Space.GLOBAL else f"{array.space.name.lower()} `{array.name}`"


def element(array: Array, index: Sequence[int]) -> str:
    """One element as code: `m[2, 3]`."""
    return f"`{array.name}[{', '.join(map(str, index)) or '()'}]`"


def number(value: Any) -> str:
    """A value, with no more digits than a `float32` has."""
    return f"{value:.7g}" if isinstance(value, float | complex) else str(value)


def sentence(text: str) -> str:
    """A clause, with a capital and a full stop."""
    return f"{text[:1].upper()}{text[1:]}."


def barrier_call(kernel: Kernel) -> str:
    return "`cuda.syncthreads()`" if kernel.language == "python" else "`__syncthreads()`"


def atomic_call(kernel: Kernel) -> str:
    return "`cuda.atomic.add`" if kernel.language == "python" else "`atomicAdd`"
