"""A whole program's timeline and output, as parts of a picture."""

from threadviz.export.parts import Part, Row, Table, code
from threadviz.export.spans import MUTED, prose
from threadviz.export.subject import ExportedProgram

_MOST_STEPS, _MOST_LINES = 24, 16


def timeline_parts(program: ExportedProgram, *, is_detail: bool = False) -> list[Part]:
    """The program's steps in order, and what it printed."""
    steps = [
        Row([prose(step.place, MUTED), prose(step.title), prose(step.detail, MUTED)], step.severity)
        for step in program.steps
    ]
    lines = [Row([code(line)]) for line in program.output.splitlines()]
    tables = (
        Table(steps, most_rows=_MOST_STEPS, title="Timeline", is_detail=is_detail),
        Table(lines, most_rows=_MOST_LINES, title="Output", is_detail=is_detail),
    )
    return [table for table in tables if table.rows]
