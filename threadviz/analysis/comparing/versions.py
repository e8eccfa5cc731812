"""The runs that are compared, each with its label, and their arrays before and after."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from threadviz.analysis.result import ArrayResult, Result
from threadviz.analysis.wording.report import printable
from threadviz.analysis.wording.words import sides
from threadviz.model.halves import as_numbers

# What may tell two runs of kernels with one name apart, the most telling first.
_TRAITS: tuple[Callable[[Result], str], ...] = (
    lambda result: "Python" if result.kernel.language == "python" else "C",
    lambda result: result.kernel.name.partition("<")[2].removesuffix(">"),  # a template's arguments
    lambda result: f"block {sides(result.launch.block)}",
    lambda result: f"grid {sides(result.launch.grid)}",
)


@dataclass(frozen=True, eq=False)
class Operand:
    """A global array of one version."""

    array: ArrayResult
    start: NDArray[Any]
    """What it held before the run, flat."""
    is_read: bool
    """Whether some thread read it, or updated it atomically, so that its `start` may matter."""

    @property
    def name(self) -> str:
        return self.array.name

    @property
    def is_written(self) -> bool:
        return self.array.stored

    @cached_property
    def end(self) -> NDArray[Any]:
        """What it held after the run, flat."""
        return self.array.records.values().ravel()


@dataclass(frozen=True, eq=False)
class Version:
    """One of the runs that are compared."""

    label: str
    result: Result

    def __str__(self) -> str:
        """The label as it stands in a sentence."""
        return f"`{self.label}`"

    @property
    def written(self) -> list[str]:
        """The names of the global arrays that it writes."""
        return [array.name for array in self.result.global_arrays if array.stored]

    @cached_property
    def operands(self) -> list[Operand]:
        """Its global arrays, in the order of the parameters."""
        recording = self.result.recording
        return [
            Operand(array, as_numbers(start).ravel(), is_read=bool(recording.used_sites(array.view, "read", "atomic")))
            for array, start in zip(self.result.global_arrays, recording.input_arrays(), strict=True)
        ]


def labelled(runs: Sequence[tuple[str | None, Result]]) -> list[Version]:
    """The runs with labels that all differ. One that was given no name gets its kernel's."""
    names = [_on_one_line(name or result.kernel.name.partition("<")[0]) for name, result in runs]
    labels = list(names)
    for name in {name for name in names if names.count(name) > 1}:
        places = [at for at, each in enumerate(names) if each == name]
        for at, mark in zip(places, _told_apart([runs[at][1] for at in places]), strict=True):
            labels[at] = f"{name} ({mark})"
    if len(set(labels)) < len(labels):  # a given name is like one that was made
        labels = [f"{name} ({number})" for number, name in enumerate(names, 1)]
    return [Version(label, result) for label, (_, result) in zip(labels, runs, strict=True)]


def _on_one_line(name: str) -> str:
    return printable(" ".join(name.replace("`", "'").split()))


def _told_apart(results: Sequence[Result]) -> list[str]:
    """For each run, a few words that fit no other; or else its number."""
    for trait in _TRAITS:
        marks = [trait(result) for result in results]
        if all(marks) and len(set(marks)) == len(marks):
            return marks
    return [str(number) for number in range(1, len(results) + 1)]
