"""A lane calls a warp operation with a mask that leaves itself out, or with a width that is no power of two."""

from threadviz.analysis.checks.check import Check

KIND = "invalid-warp-operation"

CHECK = Check(KIND, None, on_stopped_runs=True)
