"""Runs a planned launch, as often as is needed, on a snapshot of its inputs."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.backends.arguments import Arguments, host_array
from threadviz.backends.cpu.device import Cpu
from threadviz.backends.device import Device, Memory
from threadviz.backends.plan import Buffer, PlacedArray, Plan, make_plan
from threadviz.instrument import layout
from threadviz.instrument.program import Program, instrument
from threadviz.instrument.rewrite import Build
from threadviz.model.errors import KernelError, LimitError
from threadviz.model.kernel import Kernel, Space
from threadviz.model.launch import Launch
from threadviz.model.limits import limits, require_within

Words = NDArray[np.int64]

_PROBE_QUOTA = 256

_compiled: dict[tuple[str, Build, str, bool], Any] = {}
_compiling = threading.Lock()
_instrument = lru_cache(maxsize=128)(instrument)


@dataclass(frozen=True)
class Probe:
    """Which accesses a run should log, in place of recording."""

    ranges: Mapping[int, tuple[int, int]]
    """By handle: the byte offsets to log, as (start, end)."""
    threads: range
    rank: int | None = None
    """Only the thread with this linear index in each block."""
    activity: Memory | None = None
    """Room for what each thread did."""
    raced: Mapping[Buffer, Memory] = field(default_factory=dict)
    """For `activity`: the `Deed` bits that writing each element earns."""
    profile: Memory | None = None
    """For a profiled build: what instrument/requests.py works in."""
    extremes_of: Words | None = None
    """The table that the same probe left. Only each site's lowest and highest thread in it are then logged."""


@dataclass(frozen=True, eq=False)
class RawRun:
    """What one run left on the backend, with its table and logs brought to the host."""

    table: Words
    log: Words
    prints: Words
    log_is_whole: bool
    prints_are_whole: bool
    in_time: bool
    shown_block: int
    data: Mapping[Buffer, Memory]
    records: Memory
    repeats: Memory
    shown_slot: Memory

    def word(self, offset: int) -> int:
        return int(self.table[offset // layout.WORD])


def _compile(device: Device, program: Program) -> Any:
    key = device.name, program.build, program.source, program.scratch
    with _compiling:
        if key not in _compiled:
            _compiled[key] = device.compile(program)
    return _compiled[key]


@dataclass(eq=False)
class Runner:
    device: Device
    plan: Plan
    _compiled: Any
    _inputs: dict[Buffer, Memory] = field(default_factory=dict)

    @classmethod
    def prepare(
        cls, device: Device, kernel: Kernel, launch: Launch, arguments: Arguments, build: Build = "plain"
    ) -> "Runner":
        """Check the limits, compile, and take the snapshot."""
        require_within("threads", launch.threads, "The launch has {} threads")
        if launch.threads > layout.ID_CEILING:
            raise LimitError(f"The launch has {launch.threads:,} threads, and no more than 2**31 can be recorded.")
        plan = make_plan(_instrument(kernel, device.wait, build), launch, arguments)
        device.require_room(plan.nbytes + plan.slot_bytes * (1 + device.slots(launch, plan.slot_bytes)))
        runner = cls(device, plan, _compile(device, plan.program))
        for buffer in plan.buffers:
            if buffer.source:
                runner._inputs[buffer] = device.snapshot(buffer.source, buffer.start, buffer.start + buffer.nbytes)
                buffer.source = None  # the trace must not keep the caller's arrays alive
        return runner

    def run(self, *, shown_block: int = 0, probe: Probe | None = None) -> RawRun:
        device, plan, launch = self.device, self.plan, self.plan.launch
        data = {buffer: device.copy(memory) if buffer.stored else memory for buffer, memory in self._inputs.items()}
        records = device.allocate(0 if probe else plan.record_bytes)
        repeats = device.reserve(0 if probe else plan.repeat_bytes)
        slot_count = device.slots(launch, plan.slot_bytes)
        slots, shown_slot = device.allocate(slot_count * plan.slot_bytes), device.allocate(plan.slot_bytes)
        log_length = int(limits.log_length)
        log_bytes = log_length * layout.ENTRY_BYTES
        printing = any(site.op == "print" for site in plan.program.sites)
        log, prints = device.allocate(log_bytes, zeroed=False), device.allocate(printing * log_bytes, zeroed=False)
        table = device.allocate(plan.table_bytes, zeroed=False)

        words = np.zeros(plan.table_bytes // layout.WORD, np.int64)
        if probe and probe.extremes_of is not None:
            words[plan.cells_at // layout.WORD :] = probe.extremes_of[plan.cells_at // layout.WORD :]
        fields = {
            **dict(zip((layout.GRID_X, layout.GRID_Y, layout.GRID_Z), launch.grid, strict=True)),
            **dict(zip((layout.BLOCK_X, layout.BLOCK_Y, layout.BLOCK_Z), launch.block, strict=True)),
            layout.BLOCK_THREADS: launch.block_threads,
            layout.SCALARS: table.address + plan.scalars_at,
            layout.ARRAYS: len(plan.views),
            layout.SLOTS: slots.address,
            layout.SLOT_BYTES: plan.slot_bytes,
            layout.SHOWN_BLOCK: shown_block,
            layout.SHOWN_SLOT: shown_slot.address,
            layout.LOOP_STEPS: min(int(limits.loop_steps), 2**62),
            layout.BARRIER_WAITS: min(int(limits.barrier_waits), 2**62),
            layout.LOG: log.address,
            layout.PRINTS: prints.address,
            layout.LOG_LENGTH: log_length,
            layout.ROWS + layout.CELLS: table.address + plan.cells_at,
        }
        if probe:
            fields[layout.PROBE] = layout.PROBE_ALL if probe.extremes_of is None else layout.PROBE_EXTREMES
            fields |= {layout.FIRST_PROBED: probe.threads.start, layout.END_PROBED: probe.threads.stop}
            fields |= {layout.PROBED_RANK: -1 if probe.rank is None else probe.rank, layout.PROBE_QUOTA: _PROBE_QUOTA}
            fields[layout.PROFILE] = probe.profile.address if probe.profile else 0
            fields[layout.ACTIVITY] = probe.activity.address if probe.activity else 0
        for handle, view in plan.views.items():
            row = self._row(view, data.get(view.buffer), records.address, repeats.address, table.address)
            if probe:
                row[layout.PROBE_START], row[layout.PROBE_END] = probe.ranges.get(handle, (2**63 - 1, -(2**63)))
                if raced := probe.raced.get(view.buffer):
                    row[layout.RACED] = raced.address + view.offset // view.buffer.unit
            fields |= {layout.ROWS + (handle >> 2) * layout.ROW_BYTES + offset: value for offset, value in row.items()}
        words[np.fromiter(fields, np.int64) // layout.WORD] = list(fields.values())
        for number, scalar in enumerate(plan.scalars):
            start = plan.scalars_at + 2 * layout.WORD * number
            words.view(np.uint8)[start : start + scalar.nbytes] = np.frombuffer(scalar.tobytes(), np.uint8)

        device.upload(table, words)
        in_time = device.run(self._compiled, plan, table, slots, slot_count)
        words = device.download(table, 0, plan.table_bytes).view(np.int64)
        if words[layout.RAISED // layout.WORD]:
            raise KernelError('The kernel raised an exception on the GPU. Run it with backend="cpu" to see which.')
        if words[layout.OVERFLOW // layout.WORD]:
            raise LimitError("One element was accessed more than 2**32 times, which is more than can be counted.")

        def entries(memory: Memory, filled: int) -> Words:
            count = int(words[filled // layout.WORD])
            logged = device.download(memory, 0, count * layout.ENTRY_BYTES).view(np.int64)
            return logged.reshape(count, layout.ENTRY_BYTES // layout.WORD).copy()

        logs = entries(log, layout.LOG_FILLED), entries(prints, layout.PRINTS_FILLED)
        log_whole, prints_whole = (
            bool(words[n // layout.WORD] <= log_length) for n in (layout.LOG_WANTED, layout.PRINTS_WANTED)
        )
        return RawRun(words, *logs, log_whole, prints_whole, in_time, shown_block, data, records, repeats, shown_slot)

    def rebuilt(self, device: Device, build: Build) -> "Runner":
        """The same launch on the same inputs, for another build of the kernel."""
        kernel = self.plan.program.kernel
        arrays = zip(
            (array for array in kernel.arrays if array.space == Space.GLOBAL), self.input_arrays(), strict=True
        )
        given = tuple(host_array(array.name, values) for array, values in arrays if array.data is None)
        arguments = Arguments((), given, tuple(("", scalar) for scalar in self.plan.scalars))
        return Runner.prepare(device, kernel, self.plan.launch, arguments, build)

    @cached_property
    def noted(self) -> "Runner":
        return self.rebuilt(self.device, "noted")

    @cached_property
    def profiled(self) -> "Runner":
        return self.rebuilt(Cpu(), "profiled")

    def input_arrays(self) -> list[NDArray[Any]]:
        """The global arrays as they were before the run, on the host. Those that shared memory still do."""
        data = {
            buffer: self.device.download(memory, 0, buffer.nbytes).copy() for buffer, memory in self._inputs.items()
        }
        return [view.within(data[view.buffer]) for view in self.plan.views.values() if view.array.space == Space.GLOBAL]

    def _row(self, view: PlacedArray, data: Memory | None, records: int, repeats: int, table: int) -> dict[int, int]:
        plan, buffer, number = self.plan, view.buffer, view.array.handle >> 2
        row = {
            layout.DATA: (data.address if data else buffer.start) + view.offset,
            layout.ORIGIN: view.offset,
            layout.UNIT_SHIFT: buffer.unit.bit_length() - 1,
            layout.NBYTES: view.size * view.itemsize if data else buffer.nbytes,
            layout.THREAD_STRIDE: plan.local_bytes,
            layout.CELLS: table + plan.cells_at + number * len(plan.program.sites) * layout.CELL_BYTES,
            **{layout.SHAPE + axis * layout.WORD: length for axis, length in enumerate(view.shape)},
            **{layout.STRIDES + axis * layout.WORD: stride for axis, stride in enumerate(view.strides)},
        }
        first, state = view.offset // buffer.unit, 0 if buffer.space == Space.SHARED else records
        for place, base, offset, size in (
            (layout.WRITES, records, buffer.writes, layout.WRITE_BYTES),
            (layout.READS, records, buffer.reads, layout.READ_BYTES),
            (layout.REWRITES, repeats, buffer.rewrites, layout.REPEAT_BYTES),
            (layout.REREADS, repeats, buffer.rereads, layout.REPEAT_BYTES),
            (layout.FLAGS, state, buffer.flags, 1),
            (layout.ORDER, state, buffer.order, layout.WORD),
        ):
            if offset is not None:
                row[place] = base + offset + first * size
        if buffer.tallies is not None and view is next(v for v in plan.views.values() if v.buffer is buffer):
            row |= {layout.FOLD_UNITS: buffer.units, layout.TALLIES: table + buffer.tallies}
        return row
