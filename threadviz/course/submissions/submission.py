"""What a student's text has in it, in either language."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray

from threadviz.guessing.host.values import HostLaunch
from threadviz.instrument.control_flow import reachable
from threadviz.model.finding import Finding
from threadviz.model.kernel import KernelSource
from threadviz.model.source import Span
from threadviz.programs.launching import Launched
from threadviz.programs.program_journal import ProgramJournal

ParameterKind = Literal["array", "number", "unknown"]


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: ParameterKind = "unknown"
    is_optional: bool = False
    """Whether a call can do without a value from the exercise."""
    default: int | None = None
    """In C, what it is then given. None is a null pointer, such as the default stream."""


@dataclass(frozen=True)
class Launcher:
    """A host function that launches a kernel, by itself or through others."""

    name: str
    parameters: tuple[Parameter, ...]
    mentions: frozenset[str]
    """The names in its body, and in the bodies of all that it names."""
    may_return_arrays: bool = False

    def __str__(self) -> str:
        return f"`{self.name}({', '.join(each.name for each in self.parameters)})`"


@dataclass(frozen=True)
class Call:
    """The arguments for a launcher, by the names of its parameters."""

    launcher: Launcher
    values: Mapping[str, Any]
    unset: Collection[str]
    on_host: bool


class CallJournal(ProgramJournal):
    """Keeps what a launcher's call has come to."""

    def __init__(self, call: Call, backend: str) -> None:
        super().__init__(call.launcher.name, backend)
        self.results: list[Launched] = []
        self.arrays: list[NDArray[Any]] = []
        """The memory of the array arguments after the call, in the order of the parameters."""
        self.returned: Sequence[NDArray[Any]] = ()

    def launched(self, launched: Launched, span: Span | None) -> list[Finding]:
        self.results.append(launched)
        return super().launched(launched, span)

    def taken_by_caller(self, device: NDArray[Any]) -> None:
        self.arrays.append(device)
        super().taken_by_caller(device)


class Submission(ABC):
    code: str
    kernels: Mapping[str, tuple[str, ...]]
    """The parameters of each kernel, by its name."""
    launchers: Sequence[Launcher]
    has_launch: bool
    """Whether a kernel is launched anywhere in it."""

    @abstractmethod
    def kernel(self, name: str, launch: HostLaunch | None) -> KernelSource:
        """A template has the arguments that the launch gives it."""

    def written_launches(self) -> list[HostLaunch]:
        """Its launches as formulas, as far as they can be read without a run.

        A call such as `test(1024)` leaves only numbers in them. So they are also read with such arguments left out.
        """
        bare = self.code
        for launcher in self.launchers:
            bare = re.sub(rf"\b({re.escape(launcher.name)})\([\d ,*<]+\)", r"\1()", bare)
        return [launch for code in dict.fromkeys([self.code, bare]) for launch in self._launches_in(code)]

    @abstractmethod
    def _launches_in(self, code: str) -> list[HostLaunch]: ...

    @abstractmethod
    def memories(self, launcher: Launcher) -> Sequence[bool]:
        """The values of `Call.on_host` that may suit a launcher, the likelier first."""

    @abstractmethod
    def run(self, call: Call, journal: CallJournal) -> int:
        """Make a call on copies of its arrays. Gives the status with which it has ended the program, or 0."""


def reached(name: str, mentions: Mapping[str, Collection[str]]) -> frozenset[str]:
    """The names that a function mentions, and those that they mention, and so on.

    >>> sorted(reached("a", {"a": ["b"], "b": ["c", "a"]}))
    ['a', 'b', 'c']
    """
    return frozenset(reachable([name], lambda each: mentions.get(each, ())))
