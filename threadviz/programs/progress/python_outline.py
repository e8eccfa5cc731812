"""Reads the outline of a script."""

import ast
import warnings
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from threadviz.programs.progress.outline import (
    UNKNOWN,
    Outline,
    OutlinedCall,
    OutlinedDefinition,
    OutlinedLoop,
    Place,
    upper_bound,
)

_ZERO, _ONE = ast.Constant(0), ast.Constant(1)


def read_script(path: Path, argv: Sequence[str]) -> Outline:
    reader = _PythonOutliner(path.name, argv)
    with warnings.catch_warnings(action="ignore"):  # running the script has shown them
        reader.visit(ast.parse(path.read_bytes()))
    return reader.outline


class _PythonOutliner(ast.NodeVisitor):
    def __init__(self, file: str, argv: Sequence[str]) -> None:
        self.outline = Outline()
        self._file, self._argv = file, [piece for word in argv for piece in word.split("=", 1)]
        self._scope = ""
        self._loops: tuple[OutlinedLoop, ...] = ()
        self._positionals = 0

    def visit_FunctionDef(self, node: ast.FunctionDef) -> None:
        parameters = self.outline.parameters[node.name] = [each.arg for each in node.args.args]
        for name, default in zip(reversed(parameters), reversed(node.args.defaults), strict=False):
            self.outline.define(name, default, node.name, Place(self._file, default.lineno))
        outer = self._scope, self._loops
        self._scope, self._loops = node.name, ()
        self.generic_visit(node)
        self._scope, self._loops = outer

    def visit_Assign(self, node: ast.Assign) -> None:
        for target in node.targets:
            self._assign(target, node.value)
        self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self._assign(node.target, node.value)
        self.generic_visit(node)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self._assign(node.target, UNKNOWN)
        self.generic_visit(node)

    def visit_For(self, node: ast.For) -> None:
        self._assign(node.target, UNKNOWN)
        match node.iter:
            case ast.Call(func=ast.Name("range"), args=[stop]):
                self._loop(node, _ZERO, stop, _ONE)
            case ast.Call(func=ast.Name("range"), args=[start, stop, *step]):
                self._loop(node, start, stop, step[0] if step else _ONE)
            case _:
                self._loop(node, UNKNOWN, UNKNOWN, UNKNOWN)

    def visit_While(self, node: ast.While) -> None:
        self._loop(node, UNKNOWN, upper_bound(node.test), UNKNOWN)

    def visit_Call(self, node: ast.Call) -> None:
        around = tuple(node.args), self._scope, self._loops
        match node.func:
            case ast.Subscript(value=ast.Name(kernel) | ast.Attribute(attr=kernel), slice=ast.Tuple([grid, block, *_])):
                self.outline.calls.append(OutlinedCall(kernel, *around, grid, block))
            case ast.Call(func=ast.Attribute(value=ast.Name(kernel), attr="forall"), args=[tasks, *_]):
                self.outline.calls.append(OutlinedCall(kernel, *around, tasks))
            case ast.Name(function):
                self.outline.calls.append(OutlinedCall(function, *around))
            case ast.Attribute(attr="add_argument"):
                self._option(node)
        self.generic_visit(node)

    def _assign(self, target: ast.expr, value: ast.expr) -> None:
        match target, value:
            case ast.Name(name), _:
                self.outline.define(name, value, self._scope, Place(self._file, target.lineno))
            case ast.Tuple(targets), ast.Tuple(values) if len(targets) == len(values):
                for each, its_value in zip(targets, values, strict=True):
                    self._assign(each, its_value)
            case ast.Tuple(targets), _:  # each comes from the value, and none equals it
                for each in targets:
                    self._assign(each, ast.Tuple([value]))

    def _loop(self, node: ast.stmt, start: ast.expr, stop: ast.expr, step: ast.expr) -> None:
        loop, outer = OutlinedLoop(start, stop, step, self._scope, Place(self._file, node.lineno)), self._loops
        self.outline.loops.append(loop)
        self._loops = (*outer, loop)
        self.generic_visit(node)
        self._loops = outer

    def _option(self, node: ast.Call) -> None:
        """An option of argparse defines the attribute `.name`, of whatever object holds the parsed arguments."""
        flags = [each.value for each in node.args if isinstance(each, ast.Constant) and isinstance(each.value, str)]
        if not flags:
            return
        flag, words = max(flags, key=len), self._argv
        if flag.startswith("-"):
            given = [value for word, value in pairwise(words) if word in flags]
        else:
            given = words[self._positionals : self._positionals + 1]
            self._positionals += 1
            if any(word.startswith("-") for word in words):  # which words belong to those options is not known
                return
        default = next((each.value for each in node.keywords if each.arg == "default"), UNKNOWN)
        name, value = f".{flag.lstrip('-').replace('-', '_')}", ast.Constant(given[-1]) if given else default
        self.outline.definitions.append(
            OutlinedDefinition(name, value, "", Place(self._file, node.lineno), option=flag)
        )
