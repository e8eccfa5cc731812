"""Runs a planned launch, as often as is needed, on a snapshot of its inputs."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.backends.arguments import Arguments, NumberArgument, host_array
from threadviz.backends.code_cache import KEPT_PROGRAMS
from threadviz.backends.device import Device, Memory
from threadviz.backends.plan import Buffer, Plan, make_plan
from threadviz.backends.table import KeptMemory, Probe, Words, WorkingMemory, initial_table
from threadviz.instrument import layout
from threadviz.instrument.program import instrument
from threadviz.instrument.rewrite import Build
from threadviz.model.errors import KernelError, LimitError
from threadviz.model.kernel import Kernel, Space
from threadviz.model.launch import Launch
from threadviz.model.limits import limits, require_within

NO_BLOCK = -1
"""As `shown_block`: no block's shared arrays are kept."""

program_for = lru_cache(maxsize=KEPT_PROGRAMS)(instrument)


class RawLog(NamedTuple):
    """The entries that a run logged, a row of words for each, in the order in which threads happened to run."""

    entries: Words
    truncated: bool
    """Whether there were more than `limits.log_length`."""


@dataclass(frozen=True, eq=False)
class RawRun:
    """What one run left on the backend, with its table and logs brought to the host."""

    device: Device
    plan: Plan
    memory: KeptMemory
    shown_block: int
    table: Words
    log: RawLog
    """The accesses that a probe asked for. With no probe, the stores that were out of bounds."""
    prints: RawLog

    def word(self, offset: int) -> int:
        """The word of the table at an offset in bytes."""
        return _word(self.table, offset)

    @property
    def complete(self) -> bool:
        return not self.word(layout.STOP)

    @property
    def partial_syncwarp(self) -> bool:
        return bool(self.word(layout.PARTIAL_SYNCWARP))


@dataclass(frozen=True, eq=False)
class Runner:
    """One launch, ready to run any number of times. Every run starts from the same `inputs`."""

    device: Device
    plan: Plan
    inputs: Mapping[Buffer, Memory]

    @classmethod
    def prepare(
        cls, device: Device, kernel: Kernel, launch: Launch, arguments: Arguments, build: Build = "plain"
    ) -> "Runner":
        """Check the limits, and take the snapshot."""
        require_within("threads", launch.threads, "The launch has {} threads")
        if launch.threads > layout.ID_CEILING:
            raise LimitError(f"The launch has {launch.threads:,} threads, and no more than 2**31 can be recorded.")
        plan = make_plan(program_for(kernel, device.wait, build), launch, arguments)
        device.require_room(plan.nbytes + plan.slot_bytes * (1 + device.slots(plan)))
        inputs = {}
        for buffer in plan.buffers:
            if buffer.source:
                inputs[buffer] = device.snapshot(buffer.source, buffer.start, buffer.start + buffer.nbytes)
                buffer.source = None  # the trace must not keep the caller's arrays alive
        return cls(device, plan, inputs)

    def compile(self) -> Any:
        """The device's code for the launch, which is made now if it is new."""
        return self.device.compile(self.plan.program)

    def run(self, *, shown_block: int = 0, probe: Probe | None = None) -> RawRun:
        """Run the launch, keeping the shared arrays of `shown_block`. With a `probe`, it keeps no records."""
        device, plan = self.device, self.plan
        compiled = self.compile()
        kept = self._allocate_kept(with_records=probe is None)
        working = self._allocate_working()

        device.upload(working.table, initial_table(plan, kept, working, shown_block, probe))
        device.run(compiled, plan, working.table, working.slots, working.slot_count)
        table = device.download(working.table, 0, plan.table_bytes).view(np.int64)
        _raise_if_failed(table)

        log = RawLog(
            self._download_entries(working.log, _word(table, layout.LOG_FILLED)),
            truncated=_word(table, layout.LOG_WANTED) > working.log_length,
        )
        prints = RawLog(
            self._download_entries(working.prints, _word(table, layout.PRINTS_FILLED)),
            truncated=_word(table, layout.PRINTS_WANTED) > working.log_length,
        )
        return RawRun(device, plan, kept, shown_block, table, log, prints)

    def rebuilt(self, device: Device, build: Build, kernel: Kernel | None = None) -> "Runner":
        """The same launch on the same inputs, for another device, another build, or a rewritten `kernel`."""
        kernel = kernel or self.plan.program.kernel
        global_arrays = (array for array in kernel.arrays if array.space == Space.GLOBAL)
        arrays = tuple(
            host_array(array.name, values)
            for array, values in zip(global_arrays, self.input_arrays(), strict=True)
            if array.data is None
        )
        scalars = tuple(NumberArgument("", value) for value in self.plan.scalars)
        return Runner.prepare(device, kernel, self.plan.launch, Arguments((), arrays, scalars), build)

    def input_arrays(self) -> list[NDArray[Any]]:
        """The global arrays as they were before the run, on the host. Those that shared memory still do."""
        data = {buffer: self.device.download(memory, 0, buffer.nbytes).copy() for buffer, memory in self.inputs.items()}
        global_views = (view for view in self.plan.views.values() if view.array.space == Space.GLOBAL)
        return [view.within(data[self.plan.buffer_of[view]]) for view in global_views]

    def _allocate_kept(self, *, with_records: bool) -> KeptMemory:
        device, plan = self.device, self.plan
        return KeptMemory(
            data={buffer: device.copy(memory) if buffer.stored else memory for buffer, memory in self.inputs.items()},
            records=device.allocate(plan.record_bytes if with_records else 0),
            repeats=device.reserve(plan.repeat_bytes if with_records else 0),
            shown_slot=device.allocate(plan.slot_bytes),
        )

    def _allocate_working(self) -> WorkingMemory:
        device, plan = self.device, self.plan
        slot_count = device.slots(plan)
        log_length = int(limits.log_length)
        log_bytes = log_length * layout.ENTRY_BYTES
        printing = any(site.op == "print" for site in plan.program.sites)
        return WorkingMemory(
            slots=device.allocate(slot_count * plan.slot_bytes),
            slot_count=slot_count,
            log=device.allocate(log_bytes, zeroed=False),
            prints=device.allocate(log_bytes if printing else 0, zeroed=False),
            log_length=log_length,
            table=device.allocate(plan.table_bytes, zeroed=False),
        )

    def _download_entries(self, log: Memory, count: int) -> Words:
        words = self.device.download(log, 0, count * layout.ENTRY_BYTES).view(np.int64)
        return words.reshape(count, layout.ENTRY_BYTES // layout.WORD).copy()  # a view would keep the whole log alive


def _word(table: Words, offset: int) -> int:
    return int(table[offset // layout.WORD])


def _raise_if_failed(table: Words) -> None:
    if _word(table, layout.RAISED):
        raise KernelError('The kernel raised an exception on the GPU. Run it with backend="cpu" to see which.')
    if _word(table, layout.OVERFLOW):
        raise LimitError("One element was accessed more than 2**32 times, which is more than can be counted.")
