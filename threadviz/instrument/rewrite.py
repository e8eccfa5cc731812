"""Writes the function that one thread runs: a kernel's statements, as calls of the recorder and the scheduler.

In that function `t` is the running `layout.Thread`, and `steps` counts the loop trips that it has made.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from threadviz.instrument import access, events, layout, scheduler
from threadviz.instrument.atomics import atomic_dtypes
from threadviz.instrument.control_flow import ControlFlow
from threadviz.instrument.counting import requests
from threadviz.instrument.counting.statements import CountFlops, CountRequest, with_counting
from threadviz.instrument.flow.calls import FLOW_NAMES, FlowCall
from threadviz.instrument.half_bits import with_halves_as_bits
from threadviz.instrument.halves import HALF_FUNCTIONS
from threadviz.instrument.handoffs import fence_number, handoffs_by_site, mark_handoff
from threadviz.instrument.primitives import integers, memory
from threadviz.instrument.returns import early_returns
from threadviz.instrument.seeds import seed_sites
from threadviz.instrument.text import call, register_name, table_word, tuple_of, type_name
from threadviz.instrument.writer import FunctionWriter
from threadviz.model import ir
from threadviz.model.errors import KernelError
from threadviz.model.kernel import INDEX_AXES, Kernel, Site
from threadviz.model.launch import WARP_SIZE
from threadviz.model.source import Span

Build = Literal["plain", "noted", "interleaved", "profiled", "followed"]
"""A noted build also logs the probed threads' arithmetic. In an interleaved one, threads pause before every access.
A profiled one gathers each warp's lanes into requests. A followed one records nothing, and follows values instead."""

RECORDER_NAMES: dict[str, object] = {
    **{name: value for module in (memory, integers, events, access, scheduler) for name, value in vars(module).items()},
    **FLOW_NAMES,
    **HALF_FUNCTIONS,
    "join": requests.join,
    "count_flops": requests.count_flops,
    "mark_handoff": mark_handoff,
}
"""What the function may call of the recorder and the scheduler."""

_ORDERING = (ir.Barrier, ir.VotingBarrier, ir.SyncWarp)
_WAITING = (*_ORDERING, ir.Shuffle, ir.Vote, ir.ActiveMask)

# A loop with an atomic may be waiting for a thread that has not had its turn. So it lets the block's other threads run
# at every 16th of its first 65,536 trips: those whose count has none of these bits.
_TRIPS_WITHOUT_PAUSE = ~(2**16 - 16)

_LANE = "(t.rank & 31)"
_BARRIER_VOTES = {
    "count": "barrier_vote(t, True)",
    "and": "(barrier_vote(t, False) == 0)",
    "or": "(barrier_vote(t, True) != 0)",
}
# A warp operation's result holds the lanes that voted yes in its low half, and all that took part in its high half.
_AYES, _VOTERS = f"(warp_result(t) & {2**32 - 1})", f"(warp_result(t) >> 32 & {2**32 - 1})"
_WARP_VOTES = {
    **dict.fromkeys(("ballot", "match"), _AYES),
    "any": f"({_AYES} != 0)",
    "all": f"({_AYES} == {_VOTERS})",
    "eq": f"(({_AYES} == 0) | ({_AYES} == {_VOTERS}))",
}


def _word(text: str) -> ir.Expr:
    """A node that prints as `text`, which gives an `int64` or a truth value."""
    return ir.Local(text, type=ir.INT64)


def _with_trips(place: int, loops: Sequence[int]) -> str:
    """The text of a hash of a place in the function, and of the trips that these loops around it have made."""
    text = str(place)
    for loop in loops:
        text = call("mix", call("mix", text, 0), f"trips{loop}")
    return call("mix", text, 0)


def _may_spin(statement: ir.Stmt) -> bool:
    if not isinstance(statement, ir.Forever):
        return False
    return any(isinstance(inner, ir.Atomic) for inner in ir.statements(statement.body))


def _reads_argument(statement: ir.Stmt) -> bool:
    value = statement.value if isinstance(statement, ir.Let) else None
    while isinstance(value, ir.Cast):
        value = value.value
    return isinstance(value, ir.ScalarArgument | ir.ArrayProperty)


def _register_source(register: ir.SpecialRegister) -> str:
    """Where a special register's value comes from: the function's parameters, or the launch's table."""
    if register.name == "lane":
        return _LANE
    if register.name in ("thread", "block"):
        return register.name[0] + "xyz"[register.axis]
    first = layout.BLOCK_X if register.name == "block_dim" else layout.GRID_X
    return table_word(first + register.axis * layout.WORD)


class ThreadWriter(FunctionWriter):
    """The source of a thread's function, with its sites. A subclass says how its target spells numbers and accesses.

    It writes the function as it is made. `wait` is the backend's line for a thread to wait until its round ends.
    """

    def __init__(self, kernel: Kernel, wait: str, build: Build) -> None:
        super().__init__("thread", "t", "tx", "ty", "tz", "bx", "by", "bz")
        self._seeds = seed_sites(kernel) if build == "plain" else frozenset()  # no other build's records are read
        self._handoffs = handoffs_by_site(kernel) if build == "plain" else {}
        self._fences = 0
        kernel = with_counting(kernel) if build == "profiled" else kernel
        if (body := with_halves_as_bits(kernel.body)) is not kernel.body:
            kernel = replace(kernel, body=body)
        kernel = self.adapted(kernel)
        self.kernel, self._wait, self._build = kernel, wait, build
        flow = ControlFlow(kernel)
        statements = flow.statements
        self.ordered = any(isinstance(each, _ORDERING) for each in statements)
        """Whether barriers or syncwarps can order accesses."""
        self.waits = build == "interleaved" or any(isinstance(each, _WAITING) or _may_spin(each) for each in statements)
        """Whether a thread ever stops for the others of its block."""
        self.sites: list[Site] = []
        """By the numbers that the function uses: the kernel's sites that it has, its loops, and its counted lines."""
        self._numbers: dict[int | Span, int] = {}
        self.open_loops: list[int] = []
        """The sites of the loops around the statement that is being written."""
        self._sites_before: list[int] = []
        """For each statement that has been begun, by its position: how many sites there were until then."""
        self._returns = early_returns(flow) if self.waits else {}
        self._places = 0
        self._counted_line: Span | None = None
        self._openings: dict[int, Span | None] = {}
        """For the first statement of each block, by its `id`: the line that was last counted outside the block."""
        self._set_up = {id(each) for each in kernel.body if _reads_argument(each)}
        """The statements that only read the arguments, which are no line of the user's."""
        self.handlers |= {
            ir.Load: self._load,
            ir.Store: self._store,
            ir.Atomic: self._atomic,
            ir.Barrier: self._barrier,
            ir.VotingBarrier: self._voting_barrier,
            ir.SyncWarp: self._syncwarp,
            ir.ActiveMask: self._active_mask,
            ir.Shuffle: self._shuffle,
            ir.Vote: self._vote,
            ir.Fence: self._fence,
            ir.CheckDivisor: self._check_divisor,
            ir.Fail: self._fail,
            ir.Print: self._print,
            ir.Note: self._note,
            FlowCall: self._flow_call,
            CountRequest: self._count_request,
            CountFlops: lambda node: self.call("count_flops", "t", self.exact(node.count)),
        }
        self.prologue()
        self.block(kernel.body)

    @abstractmethod
    def bits(self, node: ir.Expr) -> str:
        """The text of the two words that hold `node` in memory."""

    @abstractmethod
    def to_bits(self, node: ir.Expr, dtype: ir.Type) -> str:
        """The text of the two words that hold `node` in memory, as an element of `dtype`."""

    @abstractmethod
    def from_bits(self, words: str, dtype: ir.Type) -> str:
        """The text of the value of an element of `dtype`, given that of its two words."""

    @abstractmethod
    def access(self, operation: str, site: int, ref: ir.MemoryRef, *operands: ir.Expr) -> str:
        """The text that records and makes a `load`, a `store` or an atomic operation, and gives the old value."""

    def adapted(self, kernel: Kernel) -> Kernel:
        """The kernel to write. A subclass may respell its expressions."""
        return kernel

    def recorder_arguments(self, site: int, ref: ir.MemoryRef) -> tuple[object, ...]:
        """The arguments with which each function of access.py that records an access begins."""
        subscripts = [*map(self.exact, ref.subscripts), *["0"] * INDEX_AXES][:INDEX_AXES]
        element = *map(self.exact, (ref.handle, ref.offset, ref.status)), ref.dtype.itemsize, tuple_of(*subscripts)
        return "t", site, *element, "steps", self.ordered

    def prologue(self) -> None:
        self.assign("steps", 0)
        self.assign("checkpoint", 1)
        for register in self.kernel.registers:
            self._assign_word(register_name(register), _register_source(register), ir.INT32)
        if self.waits:  # Numba drops a `yield` that nothing reaches, and would then not make a generator
            with self.indented("if t.rank < 0"):
                self.line(self._wait)

    def _assign_word(self, name: str, text: str, dtype: ir.Type) -> None:
        self.assign(name, self.exact(ir.Cast(_word(text), type=dtype)))

    def _number(self, meaning: int | Span) -> int:
        """The function's number for one of the kernel's sites, or for a line."""
        if meaning not in self._numbers:
            self._numbers[meaning] = len(self.sites)
            self.sites.append(Site("line", meaning, "") if isinstance(meaning, Span) else self.kernel.sites[meaning])
        return self._numbers[meaning]

    # Control flow

    def loop(self, node: ir.Repeat) -> None:
        site = len(self.sites)
        self.sites.append(Site("loop", node.span, ""))
        if self.open_loops or _may_spin(node):
            self.assign(f"entered{site}", "steps")
        if self._build == "profiled":
            self.assign(f"trips{site}", 0)
        self.open_loops.append(site)
        super().loop(node)
        self.open_loops.pop()

    def start_trip(self, loop: ir.Repeat) -> None:
        """Count the trip. At a checkpoint, the thread stops if it is over its budget, and names the loop at fault."""
        outermost, *inner_loops = self.open_loops
        culprit = str(outermost)
        for inner in inner_loops:
            culprit = call("blame", "steps", f"entered{inner}", inner, culprit)
        self.line("steps += 1")
        with self.indented("if rarely(steps >= checkpoint)"):
            self.assign("checkpoint", call("next_checkpoint", "t", "steps", culprit))
            self.line("if checkpoint == 0: return")
        site = self.open_loops[-1]
        if self._build == "profiled":
            self.line(f"trips{site} += 1")
        if _may_spin(loop):
            with self.indented(f"if (steps - entered{site}) & {_TRIPS_WITHOUT_PAUSE} == 0"):
                self._wait_for_round(site, scheduler.PAUSED)

    def before(self, statement: ir.Stmt) -> None:
        position = len(self._sites_before)
        self._sites_before.append(len(self.sites))
        if self._build == "profiled" and not isinstance(statement, ir.Lifetime):
            self._count_visit(statement)
        if position in self._returns:
            self.call("leave", "t", self._sites_before[self._returns[position]])

    # Counting lanes, in a profiled build

    def block(self, body: ir.Body) -> None:
        """Write one block. Lanes may part at its start, which therefore counts as a visit even on the same line."""
        outer_line = self._counted_line
        opening = next((statement for statement in body if not isinstance(statement, ir.Note | ir.Lifetime)), None)
        self._openings[id(opening)] = outer_line
        super().block(body)
        self._counted_line = outer_line

    def _count_visit(self, statement: ir.Stmt) -> None:
        """Count the thread in on reaching another of the user's lines, or a branch of one."""
        if self._openings.pop(id(statement), None) == self._counted_line:
            self._counted_line = None
        if statement.span != self._counted_line and id(statement) not in self._set_up:
            self._counted_line = statement.span
            self._join(self._number(statement.span), 0, 0, 0, tuple_of(*[0] * 5))

    def _count_request(self, node: CountRequest) -> None:
        is_load = self.kernel.sites[node.site].op == "read"
        address = map(self.exact, (node.handle, node.offset, node.status))
        stretch = _with_trips(node.stretch, self.open_loops[: node.rolled_loops])
        traits = tuple_of(node.size, int(is_load), node.padding, node.unit, stretch)
        self._join(self._number(node.site), *address, traits)

    def _join(self, site: int, *access: object) -> None:
        """Join the lanes that come to this place of the function on the same trips of the loops around it."""
        self._places += 1
        self.call("join", "t", _with_trips(self._places, self.open_loops), site, *access)

    # Memory

    def _access(self, operation: str, ref: ir.MemoryRef, *operands: ir.Expr) -> str:
        """Write what this build does before an access, and give the text of the access itself."""
        site = self._number(ref.site)
        if self._build == "followed" and operation in ("load", "store"):
            return self._unrecorded_access(ref, *operands)
        if self._build == "interleaved":
            self._wait_for_round(site, scheduler.PAUSED)
        if handoffs := self._handoffs.get(self.sites[site]):
            element = *map(self.exact, (ref.handle, ref.offset, ref.status)), ref.dtype.itemsize
            self.call("mark_handoff", "t", *element, handoffs)
        if operation == "load" and self.sites[site] in self._seeds:
            return self.from_bits(call("load_seed", *self.recorder_arguments(site, ref)), ref.dtype)
        return self.access(operation, site, ref, *operands)

    def _unrecorded_access(self, ref: ir.MemoryRef, value: ir.Expr | None = None) -> str:
        element = "t", *map(self.exact, (ref.handle, ref.offset, ref.status)), ref.dtype.itemsize
        if value is None:
            return self.from_bits(call("peek", *element), ref.dtype)
        return call("poke", *element, self.to_bits(value, ref.dtype))

    def _flow_call(self, node: FlowCall) -> None:
        self.assign(node.target.name, call(node.function, "t", *map(self.exact, node.arguments)))

    def _load(self, node: ir.Load) -> None:
        self.assign(node.target.name, self._access("load", node.ref))

    def _store(self, node: ir.Store) -> None:
        self.line(self._access("store", node.ref, node.value))

    def _atomic(self, node: ir.Atomic) -> None:
        self._require_atomic_type(node)
        self.assign(node.target.name, self._access(node.op, node.ref, node.value, node.expected or ir.integer(0)))

    def _fence(self, _node: ir.Fence) -> None:
        if self._handoffs:
            self.call("raise_flags", f"t.table + {layout.FENCES_RUN + fence_number(self._fences)}", 1)
        self._fences += 1
        self.call("fence")

    def _require_atomic_type(self, node: ir.Atomic) -> None:
        if node.ref.dtype not in atomic_dtypes(node.op):
            span, allowed = self.kernel.sites[node.ref.site].span, ", ".join(map(str, atomic_dtypes(node.op)))
            raise KernelError(
                f"The atomic `{node.op}` on {self.kernel.where(span)} takes an array of {allowed}, "
                f"not {type_name(node.ref.dtype)}.\n{span.quote()}",
                line=span.line,
            )

    # Barriers and warp operations

    def _wait_for_round(self, site: int, state: int, mask: str = "0", value: str = "0", source: str = "0") -> None:
        """Post what the thread waits for in its mailbox, and wait until the scheduler has settled the round."""
        self.call("post", "t", site, state, mask, value, source)
        self.line(self._wait)

    def _barrier(self, node: ir.Barrier | ir.VotingBarrier, vote: str = "0") -> None:
        self._wait_for_round(self._number(node.site), scheduler.BARRIER, value=vote)
        self.assign("t", "past_barrier(t)")

    def _voting_barrier(self, node: ir.VotingBarrier) -> None:
        self._barrier(node, f"{self.exact(node.predicate)} != 0")
        self._assign_word(node.target.name, _BARRIER_VOTES[node.op], ir.INT32)

    def _syncwarp(self, node: ir.SyncWarp) -> None:
        self._wait_for_round(self._number(node.site), scheduler.SYNC_WARP, self.exact(node.mask))
        self.assign("t", "past_syncwarp(t)")

    def _active_mask(self, node: ir.ActiveMask) -> None:
        self._wait_for_round(self._number(node.site), scheduler.ACTIVE_MASK)
        self._assign_word(node.target.name, _VOTERS, ir.UINT32)

    def _shuffle(self, node: ir.Shuffle) -> None:
        site, state = self._number(node.site), scheduler.SHUFFLES[node.op]
        if not (isinstance(node.width, ir.Immediate) and node.width.value == WARP_SIZE):
            self.call("check_width", "t", site, self.exact(node.width))
        source = call("source_lane", _LANE, state, self.exact(node.argument), self.exact(node.width))
        self._wait_for_round(site, state, self.exact(node.mask), f"{self.bits(node.value)}[0]", source)
        self.assign(node.target.name, self.exact(ir.Bitcast(_word("warp_result(t)"), type=node.value.type)))

    def _vote(self, node: ir.Vote) -> None:
        state, value = scheduler.VOTE, f"{self.exact(node.predicate)} != 0"
        if node.op == "match":
            state, value = scheduler.MATCH, f"{self.bits(node.predicate)}[0]"
        self._wait_for_round(self._number(node.site), state, self.exact(node.mask), value)
        self._assign_word(node.target.name, _WARP_VOTES[node.op], node.target.type)

    # Reports

    def _check_divisor(self, node: ir.CheckDivisor) -> None:
        if all(operand.type.kind in "biu" for operand in (node.dividend, node.divisor)):
            self.call("check_divisor", "t", self._number(node.site), self.exact(node.divisor))

    def _fail(self, node: ir.Fail) -> None:
        self.call("report", "t.table", "t.id", self._number(node.site), 0, layout.FAULT, 0, "NO_INDEX")
        if self.waits:
            self.call("leave", "t", scheduler.FAILED)
        self.line("return")

    def _print(self, node: ir.Print) -> None:
        self._log(layout.PRINTS, layout.PRINTS_WANTED, node.site, node.values)

    def _note(self, node: ir.Note) -> None:
        if self._build == "noted":
            with self.indented("if is_probed(t)"):
                self._log(layout.LOG, layout.LOG_WANTED, node.site, (node.result, *node.operands))

    def _log(self, log: int, wanted: int, site: int, values: Sequence[ir.Expr]) -> None:
        """Write an entry for each value, with its place among them and their number. An empty print takes one."""
        logged = values or [ir.integer(0)]
        self.assign("entry", call("reserve", "t.table", log, wanted, len(logged)))
        for position, value in enumerate(logged):
            entry = f"entry + (entry != 0) * {position * layout.ENTRY_BYTES}"  # a full log reserves address 0
            contents = position, len(values), ord(value.type.char), self.bits(value)
            self.call("write_entry", "t", entry, self._number(site), *contents, "steps", "NO_INDEX")
