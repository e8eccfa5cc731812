"""One launch as the host code writes it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from threadviz.analysis.causes.symbolic.polynomials import AXES
from threadviz.model.remedies.launches import LaunchRemedy, Size
from threadviz.patching.counts.origins import (
    called_name,
    calls_of,
    function_named,
    is_known_at,
    origin,
    parameter_names,
    sides_of,
)
from threadviz.patching.counts.values import value_of
from threadviz.patching.document import Document, Documents
from threadviz.patching.syntax.node import Node
from threadviz.patching.writing import operand

_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*")


@dataclass(frozen=True)
class LaunchText:
    document: Document
    node: Node
    kernel: Node | None
    """The kernel's definition, if one of the program's files has it under the name that is launched."""

    @property
    def grid(self) -> Node:
        return self.node.all("setting")[0]

    @property
    def block(self) -> Node:
        return self.node.all("setting")[1]

    def sides(self, setting: Node) -> list[Node]:
        return sides_of(self.document, setting)

    def block_side(self, axis: int) -> str:
        """The code by which the host would speak of a side of the block, or "" if the block has no such side."""
        block, sides = self.block, self.sides(self.block)
        if axis >= len(sides):
            return ""
        if block.kind != "name" or sides == [block]:
            return operand(sides[axis])
        return f"{block.text}[{axis}]" if self.document.python else f"{block.text}.{AXES[axis]}"

    def spellings(self, size: Size) -> Iterator[str]:
        """The host's own ways to write a size of the kernel's, the best first."""
        passed = self._as_passed(size.code)
        if passed and "." not in size.code:
            yield passed
        yield from self._names_equal_to(size.value, self._about_arguments())
        if passed:
            yield passed

    def spelling_at(self, size: Size, place: Node) -> str | None:
        """The best of the `spellings` that means the same at `place`."""
        return next((code for code in self.spellings(size) if self.can_write(code, place)), None)

    def constant(self, size: Size, place: Node) -> str | None:
        """The one constant with this value that the kernel uses and that `place` can, such as a tile's side."""
        names = self._names_equal_to(size.value, [self.kernel] if self.kernel else [])
        names = [name for name in names if not self._is_local(name) and self.can_write(name, place)]
        return names[0] if len(names) == 1 else None

    def can_write(self, code: str, place: Node) -> bool:
        """Whether code that holds at the launch may also stand at `place`."""
        names = [name for name in _NAME.findall(code) if is_known_at(self.document, name, self.node)]
        if place.enclosing("function") is not self.node.enclosing("function") and any(map(self._is_local, names)):
            return False
        return all(is_known_at(self.document, name, place) for name in names)

    def like_it(self) -> list["LaunchText"]:
        """It, and the other launches of its kernel whose grids and blocks are written the same."""

        def written(launch: LaunchText) -> list[list[str]]:
            shapes = (launch.sides(launch.grid), launch.sides(launch.block))
            return [[origin(self.document, side).code for side in sides] for sides in shapes]

        others = (LaunchText(self.document, node, self.kernel) for node in _launches(self.document, self.node))
        return [self, *(other for other in others if other.node is not self.node and written(other) == written(self))]

    def _is_local(self, name: str) -> bool:
        definitions = self.document.definitions(name, self.node)
        return not definitions or any(each.enclosing("function") for each in definitions)

    def _as_passed(self, code: str) -> str:
        """Code of the kernel's with the launch's arguments for its parameters, or "" if the host cannot say it."""
        arguments = map(_before_copying, self.node.all("argument"))
        given = dict(zip(parameter_names(self.kernel), arguments, strict=False)) if self.kernel else {}
        for name in _NAME.findall(code):
            is_constant = name not in given and is_known_at(self.document, name, self.document.root.children[-1])
            if not (is_constant or name in given):
                return ""
            if name in given and f"{name}." in code and given[name].kind != "name":  # it would be made twice
                return ""
        if code in given:
            return given[code].text
        return _NAME.sub(lambda name: operand(given[name[0]]) if name[0] in given else name[0], code)

    def _about_arguments(self) -> list[Node]:
        """The code that makes the launch's arguments: their definitions, and calls such as their `cudaMalloc`."""
        arguments, scope = self.node.all("argument"), self.node.enclosing("function") or self.document.root
        names = {name for argument in arguments for name in argument.names()}
        calls = [call for call in scope.walk("call") if call.end <= self.node.start and call.names() & names]
        return [*calls, *(each for node in (*arguments, *calls) for each in self.document.feeding(node))]

    def _names_equal_to(self, value: int, code: Sequence[Node]) -> list[str]:
        """The variables and the macros that some code reads, that have this value, and that the launch knows."""
        names = (name for node in code for name in node.walk("name") if name.role not in ("name", "target", "field"))
        equal = dict.fromkeys(name.text for name in names if value_of(self.document, name) == value)
        return [text for text in equal if is_known_at(self.document, text, self.node)]


def _before_copying(argument: Node) -> Node:
    """The `a` of `cuda.to_device(a)`, which has the same shape."""
    copied = argument.child("argument") if called_name(argument) in ("to_device", "device_array_like") else None
    return copied or argument


def _launches(document: Document, like: Node) -> list[Node]:
    return [node for node in calls_of(document, called_name(like)) if len(node.all("setting")) > 1]


def launch_text(documents: Documents, remedy: LaunchRemedy) -> LaunchText | None:
    """The launch that a remedy is for. There is none without its line, or where it is not written out there."""
    document = documents.of(remedy.at) if remedy.at else None
    if not (document and remedy.at):
        return None
    name, line = remedy.kernel.partition("<")[0].rpartition("::")[2], remedy.at.line
    launches = (node for node in document.root.walk("launch") if len(node.all("setting")) > 1)
    here = [node for node in launches if 0 <= line - document.line_of(node) <= node.text.count("\n")]
    node = next((each for each in here if called_name(each) == name), here[0] if len(here) == 1 else None)
    kernels = (function_named(each, name) for each in documents)
    kernel = next(filter(None, kernels), None)
    return LaunchText(document, node, kernel) if node else None
