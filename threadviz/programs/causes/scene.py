"""What the rules know of one faulty launch of a program."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any, ParamSpec

import numpy as np

from threadviz.analysis.causes.context import HintContext, note_failure
from threadviz.analysis.result import Result
from threadviz.model.cause import Cause
from threadviz.model.host_call import HostCall
from threadviz.patching.host_code.calls import Code, code_of
from threadviz.programs.buffers.device_buffers import DeviceBuffer

_Arguments = ParamSpec("_Arguments")


def rule(find: Callable[_Arguments, Cause | None]) -> Callable[_Arguments, Cause | None]:
    """Mark a rule that reads the user's text. It gives None if it raises, for the program must go on without it."""

    @wraps(find)
    def safely(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> Cause | None:
        try:
            return find(*args, **kwargs)
        except Exception:
            note_failure(f"No cause from {find.__name__}")
            return None

    return safely


def capital(call: HostCall) -> str:
    """A call, to start a sentence with."""
    return str(call)[0].upper() + str(call)[1:]


def position_of(result: Result, parameter: str) -> int | None:
    """Which of a launch's arguments has this name. None for what is only a part of one, as a struct's member is."""
    parameters = list(result.request.source.parameters)
    return parameters.index(parameter) if parameter in parameters else None


@dataclass(frozen=True)
class Scene:
    result: Result
    launch: HostCall
    buffers: Mapping[str, DeviceBuffer]
    """By the kernel's names for them. They are still as the launch found them."""
    args: Sequence[Any]
    run_again: Callable[[Sequence[Any]], Result]
    """Gives a brief run with other `args`, which changes nothing."""

    @cached_property
    def context(self) -> HintContext:
        return HintContext(self.result.recording, [scalar.name for scalar in self.result.request.scalars])

    @cached_property
    def code(self) -> Code | None:
        """The launch's text."""
        return code_of(self.launch)

    @cached_property
    def integers(self) -> dict[str, int]:
        """The integer arguments, by their names."""
        scalars = self.result.request.scalars
        return {each.name: int(each.value) for each in scalars if isinstance(each.value, np.integer)}

    def argument(self, parameter: str) -> Code | None:
        """What the launch's text passes for a parameter."""
        position = position_of(self.result, parameter)
        return self.code.argument(position) if self.code and position is not None else None
