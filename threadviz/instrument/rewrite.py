"""Turns the statements of a lowered kernel into calls of the recorder and the scheduler."""

import ast
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from threadviz.instrument import layout, races, scheduler
from threadviz.instrument.atomics import atomic_dtypes
from threadviz.model.errors import KernelError
from threadviz.model.kernel import INDEX_AXES, RNG_STATE, Kernel
from threadviz.model.source import Span

Build = Literal["plain", "noted", "interleaved", "profiled"]
"""A noted build also logs the probed threads' arithmetic. In an interleaved one, threads pause before every access.
A profiled one gathers each warp's lanes into requests."""

_ACCESSES = ("load", "store", "atomic")
_WAITING = {"barrier", "syncwarp", "shuffle", "vote", "activemask"}
_PATIENCE = 2**16  # trips of a spin loop in which it lets the block's other threads run


def dtype_of(name: str) -> np.dtype[Any]:
    return RNG_STATE if name == "rng_state" else np.dtype(name)


def calls(node: ast.AST) -> list[tuple[str, list[ast.expr]]]:
    """The name and arguments of each call under `node`."""
    return [(n.func.id, n.args) for n in ast.walk(node) if isinstance(n, ast.Call) and isinstance(n.func, ast.Name)]


def _is_block(node: ast.AST) -> bool:
    return isinstance(node, ast.While) and isinstance(node.test, ast.Name) and node.test.id == "once"


def _reads_argument(node: ast.stmt) -> bool:
    match node:
        case ast.Assign(value=ast.Call(ast.Name("scalar" | "extent" | "stride" | "nbytes"))):
            return True
    return False


def _is_note(node: ast.stmt) -> bool:
    match node:
        case ast.Expr(ast.Call(ast.Name("note"))):
            return True
    return False


def _may_spin(node: ast.AST) -> bool:
    return isinstance(node, ast.While) and not _is_block(node) and any(name == "atomic" for name, _ in calls(node))


def has_waits(body: ast.AST) -> bool:
    """Whether a thread ever stops for the others of its block."""
    return any(name in _WAITING for name, _ in calls(body)) or any(map(_may_spin, ast.walk(body)))


def _encode(value: str, kind: str) -> str:
    if kind == "float16":
        return f"(to_half(cast({value}, float64)), 0)"
    return f"to_bits({value})" if kind == "rng_state" else f"to_bits(cast({value}, {kind}))"


def _decode(bits: str, kind: str) -> str:
    return f"cast(from_half({bits}[0]), float32)" if kind == "float16" else f"bitcast({bits}, {kind})"


class _Expressions(ast.NodeTransformer):
    """Expressions that read the launch's table, and casts to float16."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        match ast.unparse(node.func), node.args:
            case "scalar", [ast.Constant(int(number)), ast.Name(kind)]:
                place = f"fixed(t.table + {layout.SCALARS}) + {2 * layout.WORD * number}"
                text = _decode(f"(fixed({place}), fixed({place} + {layout.WORD}))", kind)
            case "extent" | "stride" as name, [handle, axis]:
                place = (
                    f"{layout.SHAPE if name == 'extent' else layout.STRIDES} + {layout.WORD} * ({ast.unparse(axis)})"
                )
                text = f"fixed(row_of(t.table, {ast.unparse(handle)}) + {place})"
            case "nbytes", [handle]:
                text = f"fixed(row_of(t.table, {ast.unparse(handle)}) + {layout.NBYTES})"
            case "pointer_status", operands:
                text = f"pointer_status(t.table, {', '.join(map(ast.unparse, operands))})"
            case "cast", [value, ast.Name("float16")]:
                text = _decode(_encode(ast.unparse(value), "float16"), "float16")
            case _:
                return node
        return ast.parse(text, mode="eval").body


@dataclass
class Rewriter:
    """Rewrites one body. Each new statement keeps the line of the one that it stands for."""

    kernel: Kernel
    wait: str
    """The statement at which a thread waits for its round to end."""
    build: Build
    ordered: bool
    sites: list[int | ast.stmt | Span] = field(default_factory=list)
    """What each site number in the new code means: one of the kernel's sites, a loop, or a line."""
    atomics: dict[str, tuple[str, np.dtype[Any]]] = field(default_factory=dict)
    _loops: list[int] = field(default_factory=list)
    _line: Span | None = None
    _set_up: list[ast.stmt] = field(default_factory=list)
    """The statements that only read the arguments, which are no line of the user's."""

    def rewrite(self, body: ast.Module) -> list[ast.stmt]:
        self._set_up = [node for node in body.body if _reads_argument(node)]
        return self._statements(_Expressions().visit(body).body)

    def _statements(self, nodes: list[ast.stmt]) -> list[ast.stmt]:
        """Rewrite one block. Lanes may part at its start, which therefore counts as a visit even on the same line."""
        rewritten, outer = [], self._line
        opening = next((node for node in nodes if not _is_note(node)), None)
        for node in nodes:
            if node is opening and self._line == outer:
                self._line = None
            rewritten += [*self._visit(node), *self._statement(node)]
        self._line = outer
        return rewritten or [ast.Pass()]

    def _visit(self, node: ast.stmt) -> list[ast.stmt]:
        """In a profiled build, counts the thread in on reaching another of the user's lines, or a branch of one."""
        line = self.kernel.origins[node.lineno - 1]
        if self.build != "profiled" or line == self._line or node in self._set_up:
            return []
        self._line = line
        return _parsed(self._join(self._number(line), f"{node.lineno}", "0, 0, 0, 0"), node)

    def _join(self, site: int, place: str, access: str) -> str:
        for loop in self._loops:
            place = f"mix(mix({place}, 0), trips{loop})"
        return f"join(t, mix({place}, 0), {site}, {access})\n"

    def _statement(self, node: ast.stmt) -> list[ast.stmt]:
        match node:
            case ast.While() if _is_block(node):
                node.test, node.body = ast.Constant(True), self._statements(node.body)
            case ast.While() | ast.For():
                return self._loop(node)
            case ast.If():
                node.test = _opaque(node.test)
                node.body, node.orelse = self._statements(node.body), node.orelse and self._statements(node.orelse)
            case _ if _is_note(node) and self.build != "noted":
                return []
            case ast.Expr(ast.Call(ast.Name(name), arguments)) if name in _HANDLERS:
                return self._operation(node, name, "_", arguments)
            case ast.Assign([target], ast.Call(ast.Name(name), arguments)) if name in _HANDLERS:
                return self._operation(node, name, ast.unparse(target), arguments)
        return [node]

    def _operation(self, node: ast.stmt, name: str, target: str, arguments: list[ast.expr]) -> list[ast.stmt]:
        site = self._number(ast.literal_eval(arguments[0]))
        text = _HANDLERS[name](self, target, site, *map(_operand, arguments[1:]))
        pause = self._post(site, scheduler.PAUSED) if self.build == "interleaved" and name in _ACCESSES else ""
        if self.build == "profiled" and name in _ACCESSES:
            *place, kind = map(_operand, arguments[1:5])
            text = self._join(site, str(-node.lineno), ", ".join([*place, str(dtype_of(kind).itemsize)])) + text
        return _parsed(pause + text, node)

    def _number(self, meaning: int | ast.stmt | Span) -> int:
        if meaning not in self.sites:
            self.sites.append(meaning)
        return self.sites.index(meaning)

    def _loop(self, node: ast.While | ast.For) -> list[ast.stmt]:
        site, spins = self._number(node), _may_spin(node)
        self._loops.append(site)
        guilty = str(self._loops[0])
        for inner in self._loops[1:]:
            guilty = f"blame(steps, entered{inner}, {inner}, {guilty})"
        head = (
            "steps += 1\n"
            "if rarely(steps >= checkpoint):\n"
            f"    checkpoint = next_checkpoint(t, steps, {guilty})\n"
            "    if checkpoint == 0: return\n"
        )
        entry = f"entered{site} = steps\n" if spins or len(self._loops) > 1 else ""
        if self.build == "profiled":
            entry, head = f"{entry}trips{site} = 0", f"{head}trips{site} += 1\n"
        if spins:  # it may be waiting for a thread that has not had its turn
            head += f"if (steps - entered{site}) & {15 - _PATIENCE} == 0:\n"
            head += textwrap.indent(self._post(site, scheduler.PAUSED), "    ")
        if isinstance(node, ast.While) and not isinstance(node.test, ast.Constant):
            node.test = _opaque(node.test)
        node.body = _parsed(head, node) + self._statements(node.body)
        self._loops.pop()
        node.orelse = node.orelse and self._statements(node.orelse)
        return [*_parsed(entry, node), node]

    def _access(self, site: int, handle: str, offset: str, status: str, kind: str, index: str) -> str:
        subscripts = ast.parse(index, mode="eval").body
        assert isinstance(subscripts, ast.Tuple)
        padded = [*map(ast.unparse, subscripts.elts), *["0"] * INDEX_AXES][:INDEX_AXES]
        size = dtype_of(kind).itemsize
        return f"t, {site}, {handle}, {offset}, {status}, {size}, ({', '.join(padded)}), steps, {self.ordered}"

    def load(self, target: str, site: int, handle: str, offset: str, status: str, kind: str, index: str) -> str:
        return f"{target} = {_decode(f'load({self._access(site, handle, offset, status, kind, index)})', kind)}"

    def store(self, _: str, site: int, handle: str, offset: str, status: str, kind: str, index: str, value: str) -> str:
        return f"store({self._access(site, handle, offset, status, kind, index)}, {_encode(value, kind)})"

    def atomic(self, target: str, site: int, *arguments: str) -> str:
        handle, offset, status, kind, index, name, value, *expected = arguments
        operation = ast.literal_eval(name)
        if dtype_of(kind) not in atomic_dtypes(operation):
            meaning = self.sites[site]
            assert isinstance(meaning, int)
            span, allowed = self.kernel.sites[meaning].span, ", ".join(map(str, atomic_dtypes(operation)))
            message = f"The atomic `{operation}` on {self.kernel.where(span)} takes an array of {allowed}, not {kind}."
            raise KernelError(f"{message}\n{span.quote()}", line=span.line)
        update = f"atomic_{operation}_{kind}"
        self.atomics[update] = operation, dtype_of(kind)
        access = f"{self._access(site, handle, offset, status, kind, index)}, {races.ATOMIC}, {operation != 'exch'}"
        compared = f"{_encode(expected[0], kind)}[0]" if expected else "0"
        return (
            f"bits = {_encode(value, kind)}\n"
            f"{target} = bitcast({update}(touch({access}, bits, 0), bits[0], {compared}), {kind})"
        )

    def _post(self, site: int, state: int, mask: str = "0", value: str = "0", source: str = "0") -> str:
        return f"post(t, {site}, {state}, as_index({mask}), {value}, {source})\n{self.wait}\n"

    def barrier(self, target: str, site: int, name: str = "None", predicate: str = "False") -> str:
        result = {
            None: "0",
            "count": "barrier_vote(t, True)",
            "and": "barrier_vote(t, False) == 0",
            "or": "barrier_vote(t, True) != 0",
        }[ast.literal_eval(name)]
        waiting = self._post(site, scheduler.BARRIER, value=f"{predicate} != 0")
        return f"{waiting}t = past_barrier(t)\n{target} = cast({result}, int32)"

    def syncwarp(self, _: str, site: int, mask: str) -> str:
        return f"{self._post(site, scheduler.SYNC_WARP, mask)}t = past_syncwarp(t)"

    def activemask(self, target: str, site: int) -> str:
        return f"{self._post(site, scheduler.ACTIVE_MASK)}{target} = cast(warp_result(t) >> 32, uint32)"

    def shuffle(self, target: str, site: int, name: str, mask: str, value: str, argument: str, width: str) -> str:
        state = scheduler.SHUFFLES[ast.literal_eval(name)]
        source = f"source_lane(t.rank & 31, {state}, as_index({argument}), as_index({width}))"
        waiting = self._post(site, state, mask, f"to_word(sent{site})", source)
        return f"sent{site} = {value}\n{waiting}{target} = from_word(warp_result(t), sent{site})"

    def vote(self, target: str, site: int, name: str, mask: str, predicate: str) -> str:
        ayes, voters = "cast(warp_result(t), uint32)", "cast(warp_result(t) >> 32, uint32)"
        result = {
            "ballot": ayes,
            "any": f"{ayes} != 0",
            "all": f"{ayes} == {voters}",
            "eq": f"({ayes} == 0) | ({ayes} == {voters})",
        }[ast.literal_eval(name)]
        return f"{self._post(site, scheduler.VOTE, mask, f'{predicate} != 0')}{target} = {result}"

    def divisor(self, _: str, site: int, dividend: str, divisor: str) -> str:
        return f"if is_integer_zero({dividend}, {divisor}): {_event(site)}"

    def fail(self, _: str, site: int) -> str:
        return f"{_event(site)}\nreturn"

    def output(self, _: str, site: int, *values: str) -> str:
        return _logged(
            f"reserve(t.table, {layout.PRINTS}, {layout.PRINTS_WANTED}, {max(len(values), 1)})", site, values
        )

    def note(self, _: str, site: int, *values: str) -> str:
        entries = _logged(f"reserve(t.table, {layout.LOG}, {layout.LOG_WANTED}, {len(values)})", site, values)
        return "if is_probed(t):\n" + textwrap.indent(entries, "    ")


_HANDLERS: dict[str, Callable[..., str]] = {
    name: getattr(Rewriter, name) for name in ("divisor", "fail", "output", "note", *_ACCESSES, *_WAITING)
}


def _opaque(test: ast.expr) -> ast.expr:
    """Numba prunes a branch on a constant, and then cannot type a generator that had a variable in it."""
    return ast.Call(ast.Name("truth", ast.Load()), [test], [])


def _operand(node: ast.expr) -> str:
    return node.id if isinstance(node, ast.Name) else f"({ast.unparse(node)})"


def _logged(reservation: str, site: int, values: tuple[str, ...]) -> str:
    """An entry for each value, which holds its place among them and their number."""
    lines = [f"entry = {reservation}"]
    for n, value in enumerate(values or ["0"]):
        shown = f"{n}, {len(values)}, type_code({value}), to_bits({value})"
        lines.append(
            f"write_entry(t, entry + (entry != 0) * {n * layout.ENTRY_BYTES}, {site}, {shown}, steps, NO_INDEX)"
        )
    return "\n".join(lines)


def _event(site: int) -> str:
    return f"report(t.table, t.id, {site}, 0, {layout.FAULT}, 0, NO_INDEX)"


def _parsed(text: str, like: ast.stmt) -> list[ast.stmt]:
    module = ast.parse(text)
    for node in ast.walk(module):
        ast.copy_location(node, like)
    return module.body
