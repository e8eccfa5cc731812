"""Not for new code: import `short_copy` from `partial_copy`."""

from threadviz.analysis.checks.partial_copy import short_copy

__all__ = ["short_copy"]
