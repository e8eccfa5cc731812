"""A submission in CUDA C."""

import re
from dataclasses import replace
from typing import Any

from threadviz.course.case import LAUNCHER
from threadviz.course.submissions.submission import (
    Call,
    CallJournal,
    Launcher,
    Parameter,
    ParameterKind,
    Submission,
    reached,
)
from threadviz.frontends.cuda_c.module import Module
from threadviz.frontends.cuda_c.source import Source
from threadviz.frontends.cuda_c.text import code_only, macro_bodies, respelt
from threadviz.guessing.host.values import HostLaunch, Text
from threadviz.model.kernel import KernelSource
from threadviz.patching.syntax.node import Node

_LAUNCHES = frozenset({"<<<", "cudaLaunchKernel", "cudaLaunchCooperativeKernel"})
_COPIES_IN = frozenset({"cudaMemcpyHostToDevice", "cudaMemcpyDefault", "cudaMallocManaged"})
_SWITCHED_OFF = re.compile(r"^[ \t]*#[ \t]*if[ \t]+0\b.*?^[ \t]*#[ \t]*(?:else|endif)\b", re.MULTILINE | re.DOTALL)
_NUMBER_TYPE = re.compile(r"\b(?:int|unsigned|long|short|size_t|float|double|bool|u?int\d+_t)\b")


class CSubmission(Submission):
    def __init__(self, source: Source) -> None:
        self._source, self._module = source, Module(source)
        signatures = self._module.signatures.items()
        self.kernels = {name: tuple(each.name for each in signature.parameters) for name, signature in signatures}
        self.code = _SWITCHED_OFF.sub(lambda off: re.sub(".", " ", off[0]), code_only(respelt(source.text)))
        words = _words(self.code)
        self.has_launch = bool(_LAUNCHES & words)
        self.launchers = self._find_launchers() if self.has_launch or LAUNCHER in words else []

    def _find_launchers(self) -> list[Launcher]:
        from threadviz.guessing.host.walk import last_name  # a bare kernel is marked without tree-sitter
        from threadviz.patching.syntax.c import read_c

        mentions = {name: _words(body) for name, body in macro_bodies(self.code).items()}
        functions = {}
        for function in read_c(self.code).walk("function"):
            if (body := function.child("body")) and not re.search("__global__|__device__", _head(function)):
                functions[name := last_name(function)] = function
                mentions[name] = mentions.get(name, set()) | _words(body.text)
        return [
            Launcher(name, _parameters(function), reached(name, mentions))
            for name, function in functions.items()
            if name == LAUNCHER or (name != "main" and _LAUNCHES & reached(name, mentions))
        ]

    def kernel(self, name: str, launch: HostLaunch | None) -> KernelSource:
        given = [each.text if isinstance(each, Text) else str(each) for each in (launch.template if launch else ())]
        return self._module[f"{name}<{', '.join(given)}>" if given else name]

    def _launches_in(self, code: str) -> list[HostLaunch]:
        from threadviz.guessing.host.launches import c_launches

        return [replace(each, line=self._source.span(each.line).line) for each in c_launches(code)]

    def memories(self, launcher: Launcher) -> list[bool]:
        return [True, False] if _COPIES_IN & launcher.mentions else [False]

    def run(self, call: Call, journal: CallJournal) -> int:
        from threadviz.programs.contained.calling import function_call, run_function  # slow to import

        args: list[Any] = [call.values.get(each.name, each.default) for each in call.launcher.parameters]
        made = function_call(self._source, call.launcher.name, args)
        return run_function(self._source, replace(made, on_host=call.on_host, unset=frozenset(call.unset)), journal)


def _words(code: str) -> set[str]:
    return set(re.findall(r"\w+|<<<", code))


def _head(function: Node) -> str:
    return function.text.partition("{")[0]


def _parameters(function: Node) -> tuple[Parameter, ...]:
    parameters = []
    for position, node in enumerate(function.all("parameter")):
        name, (declared, _, given) = node.child("name"), node.text.partition("=")
        default = int(given) if given.strip().isdigit() and _kind(declared) == "number" else None
        is_optional = "cudaStream_t" in declared or default is not None
        if declared.strip() != "void":
            parameters.append(Parameter(name.text if name else f"arg{position}", _kind(declared), is_optional, default))
    return tuple(parameters)


def _kind(declaration: str) -> ParameterKind:
    """A `char *` may be data or a label, and a class may be anything."""
    if re.search(r"<|(?<!signed )\bchar\b", declaration):
        return "unknown"
    if re.search(r"[*\[]", declaration):
        return "array"
    return "number" if _NUMBER_TYPE.search(declaration) else "unknown"
