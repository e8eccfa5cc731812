"""Blocks, `if`, the loops and `switch`."""

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.lowering import jumps, values
from threadviz.frontends.cuda_c.lowering.state import CLowering, JumpScope, Need
from threadviz.frontends.cuda_c.lowering.values import CScalar, literal
from threadviz.model import ir


def lower_block(lowering: CLowering, node: tree.Block) -> None:
    for statement in node.statements:
        lowering.statement(statement)


def lower_evaluate(lowering: CLowering, node: tree.Evaluate) -> None:
    lowering.evaluate(node.expression, Need.EFFECTS)


def _condition(lowering: CLowering, node: tree.Expression) -> CScalar:
    with lowering.notes.collecting() as operands:
        condition = lowering.scalar(node)
    if condition.literal is None and not node.changes_variables:
        lowering.notes.emit("branch", node.at, condition, operands)
    lowering.emitter.move_to(node.at)
    return condition


def lower_if(lowering: CLowering, node: tree.If) -> None:
    condition = _condition(lowering, node.condition)
    if condition.literal is not None:
        if taken := node.yes if condition.literal else node.no:
            lowering.statement(taken)
        return
    with lowering.builder.branch(condition.node):
        lowering.statement(node.yes)
    if node.no:
        lowering.emitter.move_to(node.at)
        with lowering.builder.otherwise():
            lowering.statement(node.no)


def _leave_unless(lowering: CLowering, node: tree.Expression | None) -> None:
    if node is None:
        return
    condition = _condition(lowering, node)
    if not condition.literal:
        with lowering.builder.branch(values.negation(condition).node):
            lowering.builder.emit(ir.Break())


def lower_loop(lowering: CLowering, node: tree.Loop) -> None:
    """Every loop is an endless one with a test inside, since its condition may need statements."""
    scope = JumpScope("loop")
    with jumps.inside(lowering, scope):
        lowering.target.start_trip()
        if node.test_first:
            _leave_unless(lowering, node.condition)
        with lowering.builder.aside() as scope.before_continue:
            if node.step:
                lowering.evaluate(node.step, Need.EFFECTS)
            if not node.test_first:
                _leave_unless(lowering, node.condition)
        lowering.statement(node.body)
        lowering.builder.place(scope.before_continue)


def lower_switch(lowering: CLowering, node: tree.Switch) -> None:
    """Find the number of the section to start at, and then run each from there on, until one leaves."""
    builder, emitter = lowering.builder, lowering.emitter
    subject = emitter.copy(lowering.scalar(node.subject))
    unlabelled, *sections = node.sections
    if unlabelled.body.statements:  # they never run, but may declare variables
        with builder.branch(ir.FALSE):
            lowering.statement(unlabelled.body)
    emitter.move_to(node.at)
    default = next((number for number, section in enumerate(sections) if None in section.labels), len(sections))
    start = emitter.copy(literal(default))
    for number, section in enumerate(sections):
        if number != default:
            matches = values.is_any_of(subject, [label for label in section.labels if label is not None])
            emitter.assign(start, values.select(matches, literal(number), start))
    with jumps.inside(lowering, JumpScope("switch")):
        for number, section in enumerate(sections):
            emitter.move_to(node.at)
            with builder.branch(values.binary("<=", start, literal(number)).node):
                lowering.statement(section.body)
