"""A run's counts as plain data. The saved JSON and the report of `check` both hold them, so keys may only be added."""

from typing import Any

from threadviz.analysis.result import ArrayResult, Result
from threadviz.model.marks import Mark


def launch_summary(result: Result) -> dict[str, Any]:
    """A launch with its counts, and nothing per element."""
    return {
        "kernel": result.kernel.name,
        "grid": list(result.launch.grid),
        "block": list(result.launch.block),
        "threads": result.threads,
        "arrays": {name: array_counts(array) for name, array in result.arrays.items() if array.block is None},
    }


def array_counts(array: ArrayResult) -> dict[str, int]:
    """How many faults of each sort an array has."""
    return {
        "unwritten": array.size - array.count(Mark.WRITTEN),
        "duplicated": array.count(Mark.SEVERAL_WRITERS),
        "oob_writes": array.oob_writes,
        "oob_reads": array.oob_reads,
    }
