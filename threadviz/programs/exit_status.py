"""The status with which a program ends when all has gone well. Some beginners' `main` ends with `return 1`."""

import re

from threadviz.patching.document import Document
from threadviz.patching.host_code.calls import called, name_of
from threadviz.patching.syntax.node import Node

_EXITS = ("exit", "quit", "SystemExit")


def usual_status(document: Document) -> int:
    """The number that a program's last statement gives, unless the program has some way to end with 0."""
    mains = [each for each in document.root.walk("function") if name_of(each) == "main"]
    body = document.root if document.python else mains[0].child("body") if mains else None
    if body is None or not body.children:
        return 0
    returns = [] if document.python else list(body.walk("return"))
    exits = [call for call in document.root.walk("call") if called(call) in _EXITS]
    last = [each for each in (*returns, *exits) if each.statement is body.children[-1]]
    may_succeed = any(not _status(each) for each in returns) or any(_status(each) == 0 for each in exits)
    return 0 if may_succeed or not last else _status(last[0]) or 0


def _status(leaving: Node) -> int | None:
    """None where it is worked out."""
    value = leaving.child("value") or leaving.child("argument")
    code = value.ungrouped.code.replace("EXIT_FAILURE", "1").replace("EXIT_SUCCESS", "0") if value else "0"
    return int(code) if re.fullmatch(r"-?\d+", code) else None
