"""The user's local variables.

One that is assigned in one place, before every read, simply stands for its value. Any other lives in a cell: the body's
variables for one kind of value, which each assignment sets, so that Numba unifies types as in the user's kernel.
"""

import ast
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from threadviz.frontends.python.lowering import Lowering
from threadviz.frontends.python.values import (
    ArrayRef,
    Code,
    Const,
    Items,
    Scalar,
    Series,
    Stepped,
    Value,
    as_node,
    describe,
    is_number,
    own_axes,
)
from threadviz.model import ir
from threadviz.model.kernel import SharedPointer

Variables = dict[str, Value | None]

_PARTLY_SET = "partly set"  # the trait of a variable that is read where some path has not assigned it


class StartOver(Exception):
    """A variable needs a cell, or one for less simple arrays than it has. `Lowering.traits` now says so."""


def kind_of(value: Value) -> Hashable:
    """Equal for values that fit one cell."""
    match value:
        case _ if is_number(value):
            return "number"
        case ArrayRef():
            return value.dtype, value.ndim
        case Items():
            return "tuple", value.fields, *map(kind_of, value.items)
        case Stepped():
            return value.kind, *map(kind_of, (value.start, value.stop, value.step))
        case Const(known):
            return "constant", known if isinstance(known, Hashable) else id(known)
    return id(value)


def _traits(view: ArrayRef) -> set[str]:
    is_whole = view.root == own_axes(view.ndim) and view.offset == 0 and view.status == 0
    found = {"partial": not is_whole, "strided": not view.contiguous, "readonly": view.readonly}
    return {trait for trait, present in found.items() if present}


def new_cell(lowering: Lowering, key: Hashable, like: Value) -> Value:
    """Variables for values of this kind. `key` names the cell in the same way each time that lowering starts over."""
    variable = lowering.builder.variable
    match like:
        case _ if is_number(like):
            return Scalar(variable())
        case Items(items, fields):
            return Items(tuple(new_cell(lowering, (key, n), item) for n, item in enumerate(items)), fields)
        case Stepped(kind, start, stop, step):
            return Stepped(kind, *(new_cell(lowering, key, bound) for bound in (start, stop, step)))
        case ArrayRef():
            traits = lowering.traits.setdefault(key, set())
            traits |= _traits(like)
            shape, strides = (tuple(variable() for _ in like.shape) for _ in range(2))
            cell = ArrayRef(like.dtype, variable(), shape, strides, own_axes(like.ndim))
            if "partial" in traits:
                cell = replace(cell, root=None, offset=variable(), status=variable())
            return replace(cell, contiguous="strided" not in traits, readonly="readonly" in traits)
    return like


def fill(lowering: Lowering, key: Hashable, cell: Value, value: Value) -> None:
    """Assign `value`, which must not depend on the cell unless it is one number."""
    if kind_of(cell) != kind_of(value):
        raise lowering.error(f"This is {describe(value)} on one path and {describe(cell)} on another; they must agree.")
    match cell, value:
        case Scalar(ir.Local() as target), _:
            lowering.builder.emit(ir.Let(target, lowering.code(value)))
        case Items(cells), Items(items):
            for n, (inner, item) in enumerate(zip(cells, items, strict=True)):
                fill(lowering, (key, n), inner, item)
        case Stepped(), Stepped():
            for inner, item in (cell.start, value.start), (cell.stop, value.stop), (cell.step, value.step):
                fill(lowering, key, inner, item)
        case ArrayRef(), ArrayRef():
            if not _traits(value) <= _traits(cell):
                lowering.traits[key] |= _traits(value)
                raise StartOver
            _fill_array(lowering, cell, value)


def _fill_array(lowering: Lowering, cell: ArrayRef, value: ArrayRef) -> None:
    for target, code in zip(_numbers_of(cell), _numbers_of(value), strict=True):
        if isinstance(target, ir.Local):
            lowering.builder.emit(ir.Let(target, as_node(code)))


def _numbers_of(view: ArrayRef) -> tuple[Code, ...]:
    return view.handle, view.offset, view.status, *view.shape, *view.strides


def _variables_of(cell: Value) -> Iterator[str]:
    """The body's variables in which a cell holds numbers, or the handle of an array."""
    match cell:
        case Scalar(ir.Local(name)) | ArrayRef(handle=ir.Local(name)):
            yield name
        case Items(items):
            for item in items:
                yield from _variables_of(item)


def _cell_for(lowering: Lowering, name: str, like: Value) -> tuple[Hashable, Value]:
    frame = lowering.frame
    key = frame.definition, name, kind_of(like)
    if key not in frame.cells:
        frame.cells[key] = new_cell(lowering, key, like)
        lowering.builder.variable_names |= dict.fromkeys(_variables_of(frame.cells[key]), name)
    frame.variables[name] = frame.cells[key]
    return key, frame.cells[key]


def number_variable(lowering: Lowering, name: str) -> ir.Local:
    """The body's variable for `name`, which is about to be given a number."""
    _, cell = _cell_for(lowering, name, Const(0))
    variable = lowering.code(cell)
    assert isinstance(variable, ir.Local)
    return variable


def bind(lowering: Lowering, name: str, value: Value) -> None:
    frame = lowering.frame
    if isinstance(value, Series):
        raise lowering.refusal("Keeping an iterator in a variable", "Write it in the `for` statement itself.")
    needs_cell = _PARTLY_SET in lowering.traits.get((frame.definition, name), ())
    if frame.definition.assignments[name] == 1 and not needs_cell:
        frame.variables[name] = frozen = _named(lowering.freeze(value))
        if isinstance(frozen, ArrayRef):
            _note_shared_slice(lowering, name, frozen)
    else:
        value = value if is_number(value) else lowering.freeze(value)
        fill(lowering, *_cell_for(lowering, name, value), value)


def _note_shared_slice(lowering: Lowering, name: str, view: ArrayRef) -> None:
    """Keep the name of a view, if that is a stretch of dynamic shared memory."""
    if view.strides == (view.dtype.itemsize,) and lowering.builder.is_dynamic_shared(view.handle):
        pointer = SharedPointer(name, as_node(view.offset), view.dtype, as_node(view.shape[0]))
        lowering.builder.shared_pointers.append(pointer)


def bind_parameter(lowering: Lowering, name: str, value: Value) -> None:
    """Nothing is copied if it can be helped, since the caller's variables cannot change during a call."""
    if lowering.frame.definition.assignments[name] == 1 and not isinstance(value, Series):
        lowering.frame.variables[name] = _named(lowering.simplify(value))
    else:
        bind(lowering, name, value)


def _named(value: Value) -> Value:
    """A constant is no longer a literal once it has a name."""
    if isinstance(value, Items):
        return replace(value, items=tuple(map(_named, value.items)))
    return Const(value.value) if isinstance(value, Const) else value


def read_variable(lowering: Lowering, node: ast.Name) -> Value:
    frame, name = lowering.frame, node.id
    if name not in frame.variables:
        raise lowering.error(f"`{name}` is used before it is given a value.")
    value = frame.variables[name]
    if value is None:
        raise _mixed(lowering, name)
    if name in frame.partly_set and _holds_numbers(value) and not any(value is cell for cell in frame.cells.values()):
        lowering.traits[frame.definition, name] = {_PARTLY_SET}
        raise StartOver
    frame.reads.append((name, value))
    return lowering.freeze(value) if name in frame.definition.changed_midway else value


def _holds_numbers(value: Value) -> bool:
    return all(map(_holds_numbers, value.items)) if isinstance(value, Items) else is_number(value)


def _mixed(lowering: Lowering, name: str) -> Exception:
    return lowering.refusal(
        f"Giving `{name}` different kinds of value on different paths",
        "Keep it a number, or arrays of one type and number of dimensions.",
    )


def merge(lowering: Lowering, first: Variables, second: Variables) -> Variables:
    """The variables where two paths meet."""
    lowering.frame.partly_set |= first.keys() ^ second.keys()
    return first | {name: value if first.get(name, value) is value else None for name, value in second.items()}


@contextmanager
def repeated(lowering: Lowering) -> Iterator[None]:
    """Around a loop's body, whose end meets its start."""
    frame = lowering.frame
    before, first_read = dict(frame.variables), len(frame.reads)
    yield
    for name, value in frame.reads[first_read:]:
        if before.get(name) is value and frame.variables[name] is not value:
            raise _mixed(lowering, name)
    frame.variables = merge(lowering, before, frame.variables)
