"""Small pieces of English for findings."""

from collections.abc import Sequence
from typing import Any

from threadviz.model.kernel import Array, Kernel, Space


def counted(count: int, noun: str, singular: str = "", plural: str = "") -> str:
    """`3 stores`, or with a verb `1 store lands` and `3 stores land`."""
    nouns = noun + ("es" if noun.endswith(("s", "ch")) else "s")
    return (f"1 {noun} {singular}" if count == 1 else f"{count:,} {nouns} {plural}").rstrip()


def elements(count: int, array: Array, singular: str = "", plural: str = "") -> str:
    """ "3 elements of `m`", with a verb if one is given."""
    return f"{counted(count, 'element')} of {named(array)} {singular if count == 1 else plural}".rstrip()


def named(array: Array) -> str:
    return f"`{array.name}`" if array.space == Space.GLOBAL else f"{array.space.name.lower()} `{array.name}`"


def element(array: Array, index: Sequence[int]) -> str:
    return f"`{array.name}[{', '.join(map(str, index)) or '()'}]`"


def number(value: Any) -> str:
    return f"{value:.7g}" if isinstance(value, float | complex) else str(value)


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def barrier_call(kernel: Kernel) -> str:
    return "`cuda.syncthreads()`" if kernel.language == "python" else "`__syncthreads()`"


def atomic_call(kernel: Kernel) -> str:
    return "`cuda.atomic.add`" if kernel.language == "python" else "`atomicAdd`"
