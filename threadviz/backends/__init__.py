"""Compiles an instrumented kernel, launches it, and answers questions about the run.

The rest of threadviz calls `recording.record`, and then asks the `Recording`, its `ArrayRecords` and its `Replay`. Only
this package and `instrument` know where anything lies in memory: `plan` decides that, `table` tells it to the kernel,
and `runner` runs the kernel on a `Device`.
"""
