"""Turns a kernel into one that also follows its values, with the functions of `cells.py` and `operations.py`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from threadviz.instrument.control_flow import operands
from threadviz.instrument.flow import cells, graph, operations
from threadviz.instrument.flow.expressions import NO_TAG, Expressions, FlowSite, Tagged, tag_variable
from threadviz.instrument.flow.variables import UnsetReads, is_constant_memory, tagged_variables
from threadviz.model import ir
from threadviz.model.kernel import Kernel, Space

_KERNELS_KEPT = 256
_ATOMIC_OPERATORS = {"add": "+", "sub": "-", "and": "&", "or": "|", "xor": "^"}


@dataclass(frozen=True, eq=False)
class TaggedKernel:
    kernel: Kernel
    sites: tuple[FlowSite, ...]
    adds_inputs: bool
    """Whether it may add two values that both come from memory."""
    exchanges: bool
    """Whether values may pass between threads, or through a thread's local arrays."""
    has_own_garbage: bool
    """Whether it may read an unset variable, an unset local array, or a lane that takes no part."""


@lru_cache(maxsize=_KERNELS_KEPT)
def tagged_kernel(kernel: Kernel, *, watches_floats: bool) -> TaggedKernel:
    """The kernel with tags. One that `watches_floats` also finds where a NaN or an infinity arises."""
    return _Tagger(kernel, watches_floats=watches_floats).result()


class _Tagger:
    def __init__(self, kernel: Kernel, *, watches_floats: bool) -> None:
        self._kernel, self._unset = kernel, UnsetReads(kernel)
        self._tagged = tagged_variables(kernel, self._unset.variables, watches_floats=watches_floats)
        self._out = Expressions(kernel, self._tagged, watches_floats=watches_floats)
        self._handlers: dict[type[ir.Stmt], Callable[[Any], None]] = {
            ir.Let: self._let,
            ir.Load: self._load,
            ir.Store: self._store,
            ir.Atomic: self._atomic,
            ir.Shuffle: self._shuffle,
            ir.Lifetime: self._lifetime,
            ir.Branch: self._branch,
            ir.Print: self._print,
            **dict.fromkeys((ir.Once, ir.Forever, ir.ForRange), self._breakable),
            **dict.fromkeys((ir.Note, ir.CheckDivisor), lambda _: None),
        }

    def result(self) -> TaggedKernel:
        kernel, blank = self._kernel, ir.integer(graph.BLANK)
        opening = [ir.Let(tag_variable(name), blank) for name in sorted(self._unset.variables)]
        body = (*opening, *self._block(kernel.body))
        kinds = {type(statement) for statement in ir.statements(kernel.body)}
        has_scratch = any(array.space in (Space.SHARED, Space.LOCAL) for array in kernel.arrays)
        return TaggedKernel(
            replace(kernel, body=body),
            tuple(self._out.sites),
            self._out.adds_inputs,
            exchanges=has_scratch or bool(kinds & {ir.Shuffle, ir.Barrier}),
            has_own_garbage=bool(self._unset.variables or kinds & {ir.Shuffle, ir.Lifetime}),
        )

    def _block(self, body: ir.Body) -> ir.Body:
        out = self._out
        with out.aside() as block:
            for statement in body:
                out.span, out.perhaps_unset = statement.span, self._unset.by_statement.get(id(statement), ())
                self._handlers.get(type(statement), self._other)(statement)
        return tuple(block)

    def _set_tag(self, variable: ir.Local, tag: ir.Expr) -> None:
        if variable.name in self._tagged:
            self._out.emit(ir.Let(tag_variable(variable.name), tag))

    def _other(self, node: ir.Stmt) -> None:
        """Any statement whose operands only decide what threads do, such as a vote."""
        for operand in operands(node):
            assert isinstance(operand, ir.Expr)
            self._out.use(operand, graph.TO_BRANCH)
        self._out.emit(node)
        if isinstance(node, ir.Assignment):
            self._set_tag(node.target, NO_TAG)

    def _let(self, node: ir.Let) -> None:
        value, tag = self._out.tagged(node.value)
        is_blank = node.declares and node.target.name in self._unset.variables
        self._set_tag(node.target, ir.integer(graph.BLANK) if is_blank else tag)
        self._out.emit(replace(node, value=value))

    def _branch(self, node: ir.Branch) -> None:
        self._out.use(node.condition, graph.TO_BRANCH)
        self._out.emit(replace(node, then=self._block(node.then), otherwise=self._block(node.otherwise)))

    def _breakable(self, node: ir.Breakable) -> None:
        first = []
        if isinstance(node, ir.ForRange):
            for bound in filter(None, (node.start, node.stop, node.step)):
                self._out.use(bound, graph.TO_BRANCH)
            if node.counter.name in self._tagged:
                first.append(ir.Let(tag_variable(node.counter.name), NO_TAG))
        self._out.emit(replace(node, body=(*first, *self._block(node.body))))

    def _print(self, node: ir.Print) -> None:
        for value in node.values:
            self._out.use(value, graph.TO_PRINT)

    # Memory

    def _element(self, ref: ir.MemoryRef) -> tuple[ir.MemoryRef, tuple[ir.Expr | int, ...]]:
        """The reference in a form that is cheap to repeat, and the arguments that name it to `cells.py`."""
        out = self._out
        out.use(ref.handle, graph.TO_INDEX)
        out.use(ref.offset, graph.TO_INDEX)
        handle, offset, status = map(out.held, (ref.handle, ref.offset, ref.status))
        site = self._kernel.sites[ref.site]
        arguments = out.site(site.text, span=site.span), handle, offset, status, ref.dtype.itemsize
        return replace(ref, handle=handle, offset=offset, status=status), arguments

    def _load(self, node: ir.Load) -> None:
        ref, element = self._element(node.ref)
        self._set_tag(node.target, NO_TAG if is_constant_memory(ref) else self._out.call(cells.tag_of_load, *element))
        self._out.emit(replace(node, ref=ref))

    def _as_stored(self, value: ir.Expr, ref: ir.MemoryRef) -> Tagged:
        """A value that is about to be stored, with the tag that it has once it is converted to the element's type."""
        if value.type == ref.dtype or ref.dtype.names:
            given, tag = self._out.tagged(value)
            return Tagged(self._out.held(given), tag)
        converted, tag = self._out.tagged(ir.Cast(value, type=ref.dtype))
        assert isinstance(converted, ir.Cast)
        return Tagged(self._out.held(converted.value), tag)

    def _store(self, node: ir.Store) -> None:
        value, tag = self._as_stored(node.value, node.ref)
        ref, element = self._element(node.ref)
        self._out.call(cells.note_store, *element, tag)
        self._out.emit(ir.Store(ref, value))

    def _atomic(self, node: ir.Atomic) -> None:
        """No other thread runs between these statements, so together they are atomic too."""
        out, operand = self._out, self._as_stored(node.value, node.ref)
        ref, element = self._element(node.ref)
        old = Tagged(node.target, out.call(cells.tag_of_load, *element))
        if node.expected:
            out.use(node.expected, graph.TO_BRANCH)
        out.emit(replace(node, ref=ref, value=operand.value))
        self._set_tag(node.target, old.tag)
        if node.expected:
            out.call(operations.note_use, old.tag, graph.TO_BRANCH)
            is_swapped = ir.Compare("==", node.target, ir.Cast(node.expected, type=node.target.type))
            with out.aside() as swap:
                out.call(cells.note_store, *element, operand.tag)
            out.emit(ir.Branch(is_swapped, tuple(swap)))
        else:
            out.call(cells.note_store, *element, self._updated(node.op, old, operand))

    def _updated(self, op: str, old: Tagged, operand: Tagged) -> ir.Expr:
        """The tag of what an atomic operation leaves in memory."""
        if op == "exch":
            return operand.tag
        name, new, dtype = _ATOMIC_OPERATORS.get(op, op), old.value, old.value.type
        if op in ("add", "sub"):  # only these can overflow, so only their results are looked at
            wide = ir.value_type(dtype)
            terms = (ir.Cast(each.value, type=wide) for each in (old, operand))
            new = ir.Cast(ir.BinaryOp(name, *terms, type=wide), type=dtype)
        return self._out.combined(name, [old, operand], new)

    def _lifetime(self, node: ir.Lifetime) -> None:
        elements = math.prod(self._kernel.array(node.handle).shape or ())
        self._out.call(cells.fill_local, node.handle, elements, graph.BLANK if node.begins else graph.ENDED)

    def _shuffle(self, node: ir.Shuffle) -> None:
        """The tags go through the same shuffle as the values."""
        out = self._out
        for operand in node.mask, node.argument, node.width:
            out.use(operand, graph.TO_INDEX)
        value, tag = out.tagged(node.value)
        sent, received = ir.BinaryOp("|", tag, ir.integer(operations.PRESENT), type=ir.INT64), out.temporary()
        out.emit(replace(node, target=received, value=sent))
        out.emit(replace(node, value=value))
        site = self._kernel.sites[node.site]
        self._set_tag(node.target, out.call(operations.tag_of_shuffle, out.site(site.text, span=site.span), received))
