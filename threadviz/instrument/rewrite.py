"""Writes the function that one thread runs: a kernel's statements, as calls of the recorder and the scheduler.

In that function `t` is the running `layout.Thread`, and `steps` counts the loop trips that it has made.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from threadviz.instrument import layout, printer, scheduler
from threadviz.instrument.accessors import Accessor, accessor_for
from threadviz.instrument.atomics import atomic_dtypes
from threadviz.instrument.printer import call, cast, exact, tuple_of
from threadviz.instrument.writer import FunctionWriter
from threadviz.model import ir
from threadviz.model.errors import KernelError
from threadviz.model.kernel import Kernel, Site
from threadviz.model.source import Span

Build = Literal["plain", "noted", "interleaved", "profiled"]
"""A noted build also logs the probed threads' arithmetic. In an interleaved one, threads pause before every access.
A profiled one gathers each warp's lanes into requests."""

_ORDERING = (ir.Barrier, ir.VotingBarrier, ir.SyncWarp)
_WAITING = (*_ORDERING, ir.Shuffle, ir.Vote, ir.ActiveMask)

# A loop with an atomic may be waiting for a thread that has not had its turn. So it lets the block's other threads run
# at every 16th of its first 65,536 trips: those whose count has none of these bits.
_TRIPS_WITHOUT_PAUSE = ~(2**16 - 16)

# The most accesses of one kernel at which the recorder is inlined. Each runs several times as fast as a call, but takes
# LLVM about 50 ms, and more the more there are.
_INLINED_ACCESSES = 32

_HALF_BITS = np.dtype(np.uint16)  # Numba's CPU target has no float16, so its bits are moved as this
_LANE = "t.rank & 31"
_BARRIER_VOTES = {
    "count": "barrier_vote(t, True)",
    "and": "barrier_vote(t, False) == 0",
    "or": "barrier_vote(t, True) != 0",
}
# A warp operation's result holds the lanes that voted yes in its low half, and all that took part in its high half.
_AYES, _VOTERS = cast("warp_result(t)", ir.UINT32), cast("warp_result(t) >> 32", ir.UINT32)
_WARP_VOTES = {
    "ballot": _AYES,
    "any": f"{_AYES} != 0",
    "all": f"{_AYES} == {_VOTERS}",
    "eq": f"({_AYES} == 0) | ({_AYES} == {_VOTERS})",
}


def _may_spin(statement: ir.Stmt) -> bool:
    if not isinstance(statement, ir.Forever):
        return False
    return any(isinstance(inner, ir.Atomic) for inner in ir.statements(statement.body))


def _inlining_depth(body: ir.Body) -> int:
    """How many loops an access must be in for the recorder to be inlined there. The deepest are likely to run most."""
    accesses: Counter[int] = Counter()
    pending = [(statement, 0) for statement in body]
    while pending:
        statement, depth = pending.pop()
        if isinstance(statement, ir.Load | ir.Store | ir.Atomic):
            accesses[depth] += 1
        inner_depth = depth + 1 if isinstance(statement, ir.Repeat) else depth
        pending += [(inner, inner_depth) for block in ir.blocks_of(statement) for inner in block]
    least = 0
    while accesses.total() > _INLINED_ACCESSES:
        del accesses[least]
        least += 1
    return least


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
    return printer.table_word(first + register.axis * layout.WORD)


class ThreadWriter(FunctionWriter):
    """The source of a thread's function, with its sites and accessors.

    It writes the function as it is made. `wait` is the backend's line for a thread to wait until its round ends.
    """

    def __init__(self, kernel: Kernel, wait: str, build: Build) -> None:
        super().__init__("thread", "t", "tx", "ty", "tz", "bx", "by", "bz")
        self._kernel, self._wait, self._build = kernel, wait, build
        statements = list(ir.statements(kernel.body))
        self.ordered = any(isinstance(each, _ORDERING) for each in statements)
        """Whether barriers or syncwarps can order accesses."""
        self.waits = build == "interleaved" or any(isinstance(each, _WAITING) or _may_spin(each) for each in statements)
        """Whether a thread ever stops for the others of its block."""
        self.sites: list[Site] = []
        """By the numbers that the function uses: the kernel's sites that it has, its loops, and its counted lines."""
        self.accessors: dict[Accessor, str] = {}
        """Those that the function calls, with its names for them."""
        self._inlining_depth = _inlining_depth(kernel.body)
        self._numbers: dict[int | Span, int] = {}
        self._open_loops: list[int] = []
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
            ir.Fence: lambda _: self.call("fence"),
            ir.CheckDivisor: self._check_divisor,
            ir.Fail: self._fail,
            ir.Print: self._print,
            ir.Note: self._note,
        }
        self._prologue()
        self.block(kernel.body)

    def _prologue(self) -> None:
        self.assign("steps", 0)
        self.assign("checkpoint", 1)
        for register in self._kernel.registers:
            self.assign(printer.register_name(register), cast(_register_source(register), ir.INT32))
        if self.waits:  # Numba drops a `yield` that nothing reaches, and would then not make a generator
            with self.indented("if t.rank < 0"):
                self.line(self._wait)

    def _number(self, meaning: int | Span) -> int:
        """The function's number for one of the kernel's sites, or for a line."""
        if meaning not in self._numbers:
            self._numbers[meaning] = len(self.sites)
            self.sites.append(Site("line", meaning, "") if isinstance(meaning, Span) else self._kernel.sites[meaning])
        return self._numbers[meaning]

    # Control flow

    def condition(self, node: ir.Expr) -> str:
        # Numba prunes a branch on a constant, and then cannot type a generator that had a variable in it.
        return call("truth", exact(node))

    def loop(self, node: ir.Repeat) -> None:
        site = len(self.sites)
        self.sites.append(Site("loop", node.span, ""))
        if self._open_loops or _may_spin(node):
            self.assign(f"entered{site}", "steps")
        if self._build == "profiled":
            self.assign(f"trips{site}", 0)
        self._open_loops.append(site)
        super().loop(node)
        self._open_loops.pop()

    def start_trip(self, loop: ir.Repeat) -> None:
        """Count the trip. At a checkpoint, the thread stops if it is over its budget, and names the loop at fault."""
        outermost, *inner_loops = self._open_loops
        culprit = str(outermost)
        for inner in inner_loops:
            culprit = call("blame", "steps", f"entered{inner}", inner, culprit)
        self.line("steps += 1")
        with self.indented("if rarely(steps >= checkpoint)"):
            self.assign("checkpoint", call("next_checkpoint", "t", "steps", culprit))
            self.line("if checkpoint == 0: return")
        site = self._open_loops[-1]
        if self._build == "profiled":
            self.line(f"trips{site} += 1")
        if _may_spin(loop):
            with self.indented(f"if (steps - entered{site}) & {_TRIPS_WITHOUT_PAUSE} == 0"):
                self._wait_for_round(site, scheduler.PAUSED)

    # Counting lanes, in a profiled build

    def block(self, body: ir.Body) -> None:
        """Write one block. Lanes may part at its start, which therefore counts as a visit even on the same line."""
        outer_line = self._counted_line
        opening = next((statement for statement in body if not isinstance(statement, ir.Note)), None)
        self._openings[id(opening)] = outer_line
        super().block(body)
        self._counted_line = outer_line

    def before(self, statement: ir.Stmt) -> None:
        """Count the thread in on reaching another of the user's lines, or a branch of one."""
        if self._build != "profiled":
            return
        if self._openings.pop(id(statement), None) == self._counted_line:
            self._counted_line = None
        if statement.span != self._counted_line and id(statement) not in self._set_up:
            self._counted_line = statement.span
            self._join(self._number(statement.span), 0, 0, 0, 0)

    def _join(self, site: int, *access: object) -> None:
        """Join the lanes that come to this place of the function on the same trips of the loops around it."""
        self._places += 1
        place = str(self._places)
        for loop in self._open_loops:
            place = call("mix", call("mix", place, 0), f"trips{loop}")
        self.call("join", "t", call("mix", place, 0), site, *access)

    # Memory

    def _access(self, operation: str, ref: ir.MemoryRef, *operands: object) -> str:
        """Write what this build does before an access, and give the text of the access itself."""
        site = self._number(ref.site)
        if self._build == "interleaved":
            self._wait_for_round(site, scheduler.PAUSED)
        elif self._build == "profiled":
            self._join(site, exact(ref.handle), exact(ref.offset), exact(ref.status), ref.dtype.itemsize)
        if ref.dtype == ir.FLOAT16:
            ref = replace(ref, dtype=_HALF_BITS)
        inline = len(self._open_loops) >= self._inlining_depth
        accessor, arguments = accessor_for(operation, ref, ordered=self.ordered, inline=inline)
        return call(self._accessor_name(accessor), "t", "steps", site, *map(exact, arguments), *operands)

    def _accessor_name(self, accessor: Accessor) -> str:
        """The function's name for an accessor. Above its first call, a comment says what a shared one works out."""
        if accessor not in self.accessors:
            element, operation = accessor.element, accessor.operation
            if operation not in ("load", "store"):
                operation = f"atomic_{operation}"
            name = self.accessors[accessor] = f"{operation}_{printer.type_name(element.dtype)}_{len(self.accessors)}"
            if not accessor.inline:
                self.line(
                    f"# {name} takes {tuple_of(*map(exact, accessor.parameters))} for array {exact(element.handle)}, "
                    f"offset {exact(element.offset)}, status {exact(element.status)}, "
                    f"subscripts {tuple_of(*map(exact, element.subscripts))}"
                )
        return self.accessors[accessor]

    def _load(self, node: ir.Load) -> None:
        value = self._access("load", node.ref)
        if node.ref.dtype == ir.FLOAT16:
            value = cast(call("from_half", value), ir.FLOAT32)
        self.assign(node.target.name, value)

    def _store(self, node: ir.Store) -> None:
        is_half = node.ref.dtype == ir.FLOAT16
        value = call("to_half", printer.converted(node.value, ir.FLOAT64)) if is_half else exact(node.value)
        self.line(self._access("store", node.ref, value))

    def _atomic(self, node: ir.Atomic) -> None:
        self._require_atomic_type(node)
        expected = exact(node.expected) if node.expected else 0
        self.assign(node.target.name, self._access(node.op, node.ref, exact(node.value), expected))

    def _require_atomic_type(self, node: ir.Atomic) -> None:
        if node.ref.dtype not in atomic_dtypes(node.op):
            span, allowed = self._kernel.sites[node.ref.site].span, ", ".join(map(str, atomic_dtypes(node.op)))
            raise KernelError(
                f"The atomic `{node.op}` on {self._kernel.where(span)} takes an array of {allowed}, "
                f"not {printer.type_name(node.ref.dtype)}.\n{span.quote()}",
                line=span.line,
            )

    # Barriers and warp operations

    def _wait_for_round(self, site: int, state: int, mask: str = "0", value: str = "0", source: str = "0") -> None:
        """Post what the thread waits for in its mailbox, and wait until the scheduler has settled the round."""
        self.call("post", "t", site, state, call("as_index", mask), value, source)
        self.line(self._wait)

    def _barrier(self, node: ir.Barrier | ir.VotingBarrier, vote: str = "0") -> None:
        self._wait_for_round(self._number(node.site), scheduler.BARRIER, value=vote)
        self.assign("t", "past_barrier(t)")

    def _voting_barrier(self, node: ir.VotingBarrier) -> None:
        self._barrier(node, f"{exact(node.predicate)} != 0")
        self.assign(node.target.name, cast(_BARRIER_VOTES[node.op], ir.INT32))

    def _syncwarp(self, node: ir.SyncWarp) -> None:
        self._wait_for_round(self._number(node.site), scheduler.SYNC_WARP, exact(node.mask))
        self.assign("t", "past_syncwarp(t)")

    def _active_mask(self, node: ir.ActiveMask) -> None:
        self._wait_for_round(self._number(node.site), scheduler.ACTIVE_MASK)
        self.assign(node.target.name, _VOTERS)

    def _shuffle(self, node: ir.Shuffle) -> None:
        site, state = self._number(node.site), scheduler.SHUFFLES[node.op]
        argument, width = (call("as_index", exact(each)) for each in (node.argument, node.width))
        source, sent = call("source_lane", _LANE, state, argument, width), f"sent{site}"
        self.assign(sent, exact(node.value))
        self._wait_for_round(site, state, exact(node.mask), call("to_word", sent), source)
        self.assign(node.target.name, call("from_word", "warp_result(t)", sent))

    def _vote(self, node: ir.Vote) -> None:
        self._wait_for_round(self._number(node.site), scheduler.VOTE, exact(node.mask), f"{exact(node.predicate)} != 0")
        self.assign(node.target.name, _WARP_VOTES[node.op])

    # Reports

    def _check_divisor(self, node: ir.CheckDivisor) -> None:
        if all(operand.type.kind in "biu" for operand in (node.dividend, node.divisor)):
            self.call("check_divisor", "t", self._number(node.site), exact(node.divisor))

    def _fail(self, node: ir.Fail) -> None:
        self.call("report", "t.table", "t.id", self._number(node.site), 0, layout.FAULT, 0, "NO_INDEX")
        self.line("return")

    def _print(self, node: ir.Print) -> None:
        self._log(layout.PRINTS, layout.PRINTS_WANTED, node.site, node.values)

    def _note(self, node: ir.Note) -> None:
        if self._build == "noted":
            with self.indented("if is_probed(t)"):
                self._log(layout.LOG, layout.LOG_WANTED, node.site, (node.result, *node.operands))

    def _log(self, log: int, wanted: int, site: int, values: Sequence[ir.Expr]) -> None:
        """Write an entry for each value, with its place among them and their number. An empty print takes one."""
        texts = [exact(value) for value in values] or ["0"]
        self.assign("entry", call("reserve", "t.table", log, wanted, len(texts)))
        for position, text in enumerate(texts):
            entry = f"entry + (entry != 0) * {position * layout.ENTRY_BYTES}"  # a full log reserves address 0
            contents = position, len(values), call("type_code", text), call("to_bits", text)
            self.call("write_entry", "t", entry, self._number(site), *contents, "steps", "NO_INDEX")
