"""What a check is, and what it is given to look at."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.following.followed_values import FollowedValues
from threadviz.analysis.options import Options
from threadviz.analysis.result import ArrayResult
from threadviz.backends.recording import Recording
from threadviz.model.finding import Finding, Severity
from threadviz.model.kernel import Kernel, Space
from threadviz.model.launch import Launch


@dataclass(frozen=True)
class Evidence:
    """One run of one launch."""

    recording: Recording
    """What happened at each line of the kernel. Its `replay` runs the launch again, for single accesses."""
    arrays: Mapping[str, ArrayResult]
    """What happened to each element, by the array's name. A shared array is block 0's copy."""
    options: Options
    """What the caller expects. A check need not look at `allow`, which is applied to its findings afterwards."""
    context: HintContext
    """What the rules in `analysis.causes` take, to work out a hint."""
    followed: FollowedValues
    """What following the values showed. It is empty where they were not followed."""

    @property
    def brief(self) -> bool:
        """Whether only a map is wanted. No finding's words are then shown, so a check need not run anything again."""
        return not self.context.advises

    @property
    def kernel(self) -> Kernel:
        return self.recording.kernel

    @property
    def launch(self) -> Launch:
        return self.recording.launch

    @property
    def global_arrays(self) -> list[ArrayResult]:
        return [array for array in self.arrays.values() if array.space == Space.GLOBAL]

    @property
    def shared_arrays(self) -> list[ArrayResult]:
        return [array for array in self.arrays.values() if array.space == Space.SHARED]


@dataclass(frozen=True)
class Check:
    """One kind of finding, and how to look for it."""

    kind: str
    """The `Finding.kind` of what it finds, which is also the name that `allow=` takes."""
    find: Callable[[Evidence], Iterable[Finding]] | None
    """It runs after every launch, so it must be quick on a right kernel. None for a kind that no recording shows."""
    on_stopped_runs: bool = False
    """Whether `find` also looks at a run that a runaway loop cut short, where a gap may be work not yet done."""
    explained_by: tuple[Severity, ...] = ()
    """Its findings are left out beside a fault of another kind that has one of these severities."""
