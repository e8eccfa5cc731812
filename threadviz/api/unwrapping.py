"""Opens a `Trace` that a user has handed in. import-linter lists the modules that may import this one."""

from threadviz.analysis.result import Result
from threadviz.api.trace import Trace


def result_of(traced: Trace) -> Result:
    """The run behind a trace."""
    return traced._result  # noqa: SLF001 - an attribute without the underscore would be public


def gives_patches(traced: Trace) -> bool:
    """False for the trace of an exercise."""
    return traced._problem is not None  # noqa: SLF001
