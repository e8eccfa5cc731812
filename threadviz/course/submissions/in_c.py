"""A submission in CUDA C."""

import re
from dataclasses import replace
from typing import Any

from threadviz.course.submissions.submission import (
    LAUNCHER,
    Call,
    CallJournal,
    Launcher,
    Parameter,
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
_NUMBER_TYPE = re.compile(r"\b(?:int|unsigned|long|short|size_t|float|double|bool|char|u?int\d+_t)\b")


class CSubmission(Submission):
    language = "c"

    def __init__(self, source: Source) -> None:
        self._source, self._module = source, Module(source)
        signatures = self._module.signatures.items()
        self.kernels = {name: tuple(each.name for each in signature.parameters) for name, signature in signatures}
        self._code = _SWITCHED_OFF.sub(lambda off: re.sub(".", " ", off[0]), code_only(respelt(source.text)))
        words = _words(self._code)
        self.has_launch = bool(_LAUNCHES & words)
        self.launchers = self._find_launchers() if self.has_launch or LAUNCHER in words else []

    def _find_launchers(self) -> list[Launcher]:
        from threadviz.guessing.host.walk import last_name  # a bare kernel is marked without tree-sitter
        from threadviz.patching.syntax.c import read_c

        mentions = {name: _words(body) for name, body in macro_bodies(self._code).items()}
        functions = {}
        for function in read_c(self._code).walk("function"):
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

    def written_launches(self) -> list[HostLaunch]:
        from threadviz.guessing.host.launches import c_launches

        return [replace(each, line=self._source.span(each.line).line) for each in c_launches(self._code)]

    def memories(self, launcher: Launcher) -> list[bool]:
        return [True, False] if _COPIES_IN & launcher.mentions else [False]

    def run(self, call: Call, journal: CallJournal) -> int:
        from threadviz.programs.contained.calling import function_call, run_function  # slow to import

        args: list[Any] = [call.values.get(each.name) for each in call.launcher.parameters]  # a stream is null
        made = function_call(self._source, call.launcher.name, args)
        return run_function(self._source, replace(made, on_host=call.on_host, unset=frozenset(call.unset)), journal)


def _words(code: str) -> set[str]:
    return set(re.findall(r"\w+|<<<", code))


def _head(function: Node) -> str:
    return function.text.partition("{")[0]


def _parameters(function: Node) -> tuple[Parameter, ...]:
    parameters = []
    for position, node in enumerate(function.all("parameter")):
        name, text = node.child("name"), node.text.partition("=")[0]
        if text.strip() == "void":
            continue
        parameter = Parameter(name.text if name else f"arg{position}", is_optional="cudaStream_t" in text)
        if re.search(r"[*\[]", text):
            parameter = replace(parameter, kind="array")
        elif _NUMBER_TYPE.search(text):
            parameter = replace(parameter, kind="number")
        parameters.append(parameter)
    return tuple(parameters)
