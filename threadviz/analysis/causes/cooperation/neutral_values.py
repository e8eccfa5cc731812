"""Which value would change nothing in place of one that is missing. That depends on what the kernel does with it."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from threadviz.analysis.causes.cooperation.outline import Outline
from threadviz.instrument.control_flow import variables_in
from threadviz.model import ir
from threadviz.model.kernel import Space
from threadviz.model.remedies.starting_values import Combination, Neutral

# What has become of a value. The first three may still go on to a `Combination`.
Stage = Literal["copy", "multiple", "difference", "unknown"] | Combination
_ON_THE_WAY = ("copy", "multiple", "difference")

_AFTER: dict[str, dict[Stage, Stage]] = {
    **{name: dict.fromkeys(("copy", "multiple", "difference"), "sum") for name in ("+", "add", "sub", "fma")},
    **{name: {"copy": "sum"} for name in ("|", "^", "or", "xor")},
    **{name: {"copy": "multiple", "multiple": "multiple"} for name in ("*", "/")},
    "-": dict.fromkeys(("copy", "multiple", "difference"), "difference"),
    **{name: {"copy": "maximum"} for name in ("greater", "fmax", "max", "nanmax")},
    **{name: {"copy": "minimum"} for name in ("lesser", "fmin", "min", "nanmin")},
}
"""For an operator, an intrinsic or an atomic: what it makes of an operand at each stage."""
_ACCUMULATED: dict[Stage, Stage] = {"multiple": "product", "difference": "sum"}

_WORDS: dict[Combination, str] = {
    "sum": "0",
    "product": "1",
    "maximum": "the lowest value that there is",
    "minimum": "the highest value that there is",
}


class Fate(NamedTuple):
    """What becomes of a value, and the statement at which that is settled."""

    stage: Stage
    position: int

    def neutral(self, dtype: ir.Type) -> Neutral | None:
        combination = next((each for each in get_args(Combination) if each == self.stage), None)
        dtype = ir.value_type(dtype)
        return Neutral(combination, dtype) if combination and dtype.kind in "iuf" else None


def in_words(neutral: Neutral | None) -> str:
    return _WORDS[neutral.of] if neutral else "a value that changes nothing"


def fate_of_result(outline: Outline, position: int) -> Fate:
    """That of what a load or a shuffle gives. For an atomic, it is that of the element's old value."""
    statement = outline.statements[position]
    if isinstance(statement, ir.Atomic):
        return Fate(_AFTER.get(statement.op, {}).get("copy", "unknown"), position)
    assert isinstance(statement, ir.Assignment)
    return fate_of_variable(outline, statement.target.name, position + 1)


def fate_of_cell(outline: Outline, store: int) -> Fate:
    """That of a stored value, as the reads of its array that come later tell."""
    reads = (each for each in outline.accesses(outline.arrays[store], ir.Load, ir.Atomic) if each > store)
    fates = (fate_of_result(outline, read) for read in reads)
    return next((fate for fate in fates if fate.stage != "copy"), Fate("copy", store))


def fate_of_variable(outline: Outline, name: str, start: int) -> Fate:
    """That of the value which a variable has at the position `start`."""
    carried: dict[str, Stage] = {name: "copy"}
    last = Fate("copy", start)
    for position in range(start, len(outline.statements)):
        statement = outline.statements[position]
        stage = _stage_at(outline, position, carried)
        if stage is None:
            continue
        last = Fate(stage, position)
        if stage not in _ON_THE_WAY:
            break
        if isinstance(statement, ir.Assignment):
            carried[statement.target.name] = stage
        elif stage == "copy" and position in outline.arrays and outline.arrays[position].space != Space.GLOBAL:
            return fate_of_cell(outline, position)
    return last


def starting_fate(fates: Iterable[Fate], updates: Iterable[int]) -> Fate:
    """The fate that says what an accumulator starts from, given that of each read and the statements that set it."""
    first, *later = fates
    if first.stage != "product":
        return first
    setting = set(updates)  # a sum that is rescaled on the way, as in an online softmax, is still a sum
    return next((fate for fate in later if fate.stage == "sum" and fate.position in setting), first)


def _stage_at(outline: Outline, position: int, carried: dict[str, Stage]) -> Stage | None:
    """What a statement makes of the values in the variables `carried`. None if it does not use them."""
    statement = outline.statements[position]
    if isinstance(statement, ir.Note) or carried.keys().isdisjoint(variables_in(*outline.operands(position))):
        return None
    match statement:
        case ir.Branch(condition=condition):
            return _extreme(outline, condition, _kept_by(statement), carried)
        case ir.Let(value=ir.Compare() as test):  # the last operand of an `and`, ahead of its branch
            later = (each for each in outline.statements[position:] if isinstance(each, ir.Branch))
            branch = next((each for each in later if each.condition == statement.target), None)
            return _extreme(outline, test, _kept_by(branch), carried) if branch else "unknown"
        case ir.Atomic(op=op, value=value) if stage := _stage(outline, value, carried):
            return _AFTER.get(op, {}).get(stage, "unknown")
        case ir.Let(value=value) | ir.Store(value=value) | ir.Shuffle(value=value):
            stage = _stage(outline, value, carried) or "unknown"
            return _ACCUMULATED.get(stage, stage) if _updates_itself(outline, position) else stage
    return "unknown"


def _kept_by(branch: ir.Branch) -> list[ir.Expr]:
    return [each.value for each in ir.statements(branch.then) if isinstance(each, ir.Let | ir.Store)]


def _updates_itself(outline: Outline, position: int) -> bool:
    statement = outline.statements[position]
    if isinstance(statement, ir.Let):
        return statement.target.name in variables_in(statement.value)
    return position in outline.arrays and bool(outline.loads_in(position, outline.arrays[position]))


def _stage(outline: Outline, node: ir.Node, carried: dict[str, Stage]) -> Stage | None:
    match node:
        case ir.Local(name=name):
            return carried.get(name)
        case ir.Cast(value=value):
            return _stage(outline, value, carried)
        case ir.Select(condition=condition, yes=yes, no=no):
            if carried.keys().isdisjoint(variables_in(condition)):
                return _stage(outline, yes, carried) or _stage(outline, no, carried)
            return _extreme(outline, condition, [yes], carried)
    stage = next(filter(None, (_stage(outline, child, carried) for child in ir.children(node))), None)
    if stage is None or stage not in _ON_THE_WAY:
        return stage
    operation = node.op if isinstance(node, ir.BinaryOp) else node.name if isinstance(node, ir.Intrinsic) else ""
    return _AFTER.get(operation, {}).get(stage, "unknown")


def _extreme(outline: Outline, condition: ir.Expr, kept: list[ir.Expr], carried: dict[str, Stage]) -> Stage:
    """What `if a > b: b = a` and its like make of a value. `kept` are the values that are taken if the test holds."""
    test = ir.uncast(condition)
    if isinstance(test, ir.Logical) and test.op == "and":
        side = test.right if carried.keys() & variables_in(test.right) else test.left
        return _extreme(outline, side, kept, carried)
    if not (isinstance(test, ir.Compare) and test.op in ("<", "<=", ">", ">=")):
        return "unknown"
    sides = (test.left, test.right) if test.op.startswith(">") else (test.right, test.left)
    is_plain = all(variables_in(side) and _stage(outline, side, carried) in ("copy", None) for side in sides)
    greater, lesser = (_origin(outline, side) in [_origin(outline, each) for each in kept] for side in sides)
    if not is_plain or greater == lesser:
        return "unknown"
    return "maximum" if greater else "minimum"


def _origin(outline: Outline, node: ir.Expr) -> ir.Expr | str:
    """What is equal for two mentions of one value: the text of an element that is read, or else the expression."""
    node = ir.uncast(node)
    if not isinstance(node, ir.Local):
        return node
    loads = [each for each in outline.assignments.get(node.name, ()) if each in outline.sites]
    return outline.sites[loads[0]].text if len(loads) == 1 else node.name
