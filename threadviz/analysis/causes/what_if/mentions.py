"""Finds the user's tokens among a kernel's nodes, and keeps track of which names each of its functions can see."""

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from threadviz.analysis.causes.quoting import code_at, columns_of
from threadviz.analysis.causes.symbolic.polynomials import AXES
from threadviz.analysis.causes.what_if.formulas import (
    UNKNOWN,
    Applied,
    Formula,
    Given,
    Leaf,
    Mention,
    Token,
    bare,
)
from threadviz.model import ir
from threadviz.model.kernel import Kernel
from threadviz.model.source import Listing, Span

_NAME = re.compile(r"[\w.]+(\.shape\[\d\])?|len\(\w+\)|[\w.]*\bgrid(size)?\(1\)")
_CONSTANT_PRODUCT = re.compile(r"\(?\w+( ?[*/]+ ?\w+)+\)?")  # the front ends fold these into one number
_BUILT_IN = r"[( ]*[\w.]*(Idx|Dim)\.[xyz][) ]*"
_OF_BUILT_INS = re.compile(rf"{_BUILT_IN}([+*]{_BUILT_IN})+")  # an index or a step, which may be wrong as a whole
_CALL = re.compile(r"(?!(min|max|range)\b)\w+\(.*,.*\)")
_PLAIN_ARGUMENT = re.compile(r"(?<=[(,]) *([A-Za-z_]\w*) *(?=[,)])")
_C_FUNCTION = re.compile(r"(?P<kind>__global__|__device__)[^;{]*?(?P<name>\w+)\s*\([^;{]*\{")
_REGISTERS = {"threadIdx": "thread", "blockIdx": "block", "blockDim": "block_dim", "gridDim": "grid_dim"}


class _Function(NamedTuple):
    listing: Listing
    name: str
    is_kernel: bool


def built_in_prefix(kernel: Kernel) -> str:
    """What the kernel writes before `threadIdx`: in Python, the module."""
    if kernel.language == "c":
        return ""
    prefix = re.search(r"[\w.]*?\b\w+\.(?=(?:threadIdx|blockIdx|grid)\b)", kernel.listings[0].text)
    return prefix[0] if prefix else "cuda."


class Mentions:
    """The names that a reading of one kernel has met so far."""

    def __init__(self, kernel: Kernel, scalar_names: Sequence[str]) -> None:
        self._kernel = kernel
        self._leaves: dict[Leaf, Given] = {}
        self._functions: dict[Span, _Function] = {}
        # A scope holds these tables themselves, so it also gets the names that are met later.
        self._constants: dict[str, Formula] = self._built_ins()
        self._sizes: dict[str, Formula] = {
            name: self.given(ir.ScalarArgument(position, type=dtype))
            for position, (name, dtype) in enumerate(zip(scalar_names, kernel.scalars, strict=False))
            if dtype.kind in "iu"
        }
        self._parameters: dict[_Function, dict[str, Formula]] = {}  # of the device functions that are being read
        self._unbound: list[tuple[_Function, Mention]] = []  # the mentions of those

    def _built_ins(self) -> dict[str, Formula]:
        prefix = built_in_prefix(self._kernel)
        names: dict[str, Formula] = {
            f"{prefix}{name}.{letter}": self.given(ir.SpecialRegister(register, axis))  # type: ignore[arg-type]
            for name, register in _REGISTERS.items()
            for axis, letter in enumerate(AXES)
        }
        if prefix and re.search(r"\bgrid(size)?\(1\)", self._kernel.listings[0].text):
            thread, block, size, blocks = (names[f"{prefix}{name}.x"] for name in _REGISTERS)
            names[f"{prefix}grid(1)"] = Applied("+", (Applied("*", (block, size)), thread))
            names[f"{prefix}gridsize(1)"] = Applied("*", (size, blocks))
        return names

    def given(self, leaf: Leaf) -> Given:
        return self._leaves.setdefault(leaf, Given(leaf))

    def learn_shape(self, handle: ir.Immediate, axes: int) -> None:
        """Learn that a Python kernel could write `a.shape[0]` and so on for an argument."""
        name = self._kernel.array(int(handle.value.real)).name
        for axis in range(axes):
            self._sizes.setdefault(f"{name}.shape[{axis}]", self.given(ir.ArrayProperty("extent", handle, axis)))

    def function_at(self, span: Span) -> _Function:
        """The function in whose text a line stands."""
        if span not in self._functions:
            listing = span.listing
            name, is_kernel = listing.name, listing == self._kernel.listings[0]
            if self._kernel.language == "c":
                end = sum(len(line) + 1 for line in listing.text.split("\n")[: span.line - listing.first_line + 1])
                heads = list(_C_FUNCTION.finditer(listing.text, 0, end))
                name, is_kernel = (heads[-1]["name"], heads[-1]["kind"] == "__global__") if heads else ("", True)
            self._functions[span] = _Function(listing, name, is_kernel)
        return self._functions[span]

    def _scope(self, span: Span, variables: Mapping[str, Formula]) -> Mapping[str, Formula]:
        function = self.function_at(span)
        arguments = self._sizes if function.is_kernel else self._parameters.setdefault(function, {})
        return ChainMap(dict(variables), arguments, self._constants)

    def _token(self, span: Span, column: int, text: str) -> Token:
        line = span.listing.line_text(span.line)
        return Token(span, column - (len(line) - len(line.lstrip())), text)

    def around(self, node: ir.Expr, value: Formula, variables: Mapping[str, Formula]) -> Formula:
        """A node's value, inside a mention if its text is a token. `variables` are those of its own function."""
        text, columns, leaf = code_at(self._kernel, node.span), columns_of(self._kernel, node.span), ir.uncast(node)
        if not (text and columns) or node.type.kind not in "iu":
            return value
        token, scope = self._token(node.span, columns[0], text), self._scope(node.span, variables)
        if _OF_BUILT_INS.fullmatch(text) and ("threadIdx" in text) == ("blockIdx" in text):
            return Mention(token, value, scope)
        if _CALL.fullmatch(text):
            return _with_arguments(value, dict(self._arguments(node.span, columns, scope)), set(scope.values()))
        is_constant = isinstance(leaf, ir.Immediate)
        if not (_NAME.fullmatch(text) or (is_constant and _CONSTANT_PRODUCT.fullmatch(text))):
            return value
        is_pointer = self._kernel.language == "c" and leaf.type == ir.INT64 and text not in scope
        if text.isidentifier() and (
            is_pointer or not isinstance(leaf, Leaf | ir.Local)
        ):  # `j += 1` has the span of `j`
            return value
        if text in variables:  # its own formula has the tokens of its definition
            return Mention(token, variables[text] if bare(variables[text]) is bare(value) else value, scope)
        return self._learn(Mention(token, value, scope), is_constant=is_constant)

    def _learn(self, mention: Mention, *, is_constant: bool) -> Mention:
        """Put the name of a constant, a size or a device function's parameter in its table."""
        text, function = mention.token.text, self.function_at(mention.token.span)
        if text[0].isdigit() or text in self._constants:
            return mention
        if function.is_kernel:
            (self._constants if is_constant else self._sizes).setdefault(text, mention.value)
        else:
            self._parameters[function][text] = mention.value
            self._unbound.append((function, mention))
        return mention

    def end_calls(self, span: Span, variables: Mapping[str, Formula]) -> None:
        """Let the parameters of the functions that a line of the kernel has called mention that line's arguments."""
        if not (self._unbound and self.function_at(span).is_kernel):
            return
        line, scope = span.listing.line_text(span.line), self._scope(span, variables)
        for function, mention in self._unbound:
            calls = list(re.finditer(rf"\b{re.escape(function.name)}\((?:[^()]|\([^()]*\))*\)", line))
            if len(calls) == 1:
                self._parameters[function] |= _by_position(function, calls[0][0], scope) | self._parameters[function]
                mention.value = dict(self._arguments(span, calls[0].span(), scope)).get(bare(mention), mention.value)
        self._parameters, self._unbound = {}, []

    def _arguments(
        self, span: Span, columns: tuple[int, int], scope: Mapping[str, Formula]
    ) -> Iterator[tuple[Formula, Mention]]:
        """The value and a mention of each argument of a call that is a plain name, and is given once."""
        found = list(_PLAIN_ARGUMENT.finditer(span.listing.line_text(span.line), *columns))
        for each in found:
            value = scope.get(each[1], UNKNOWN)
            if value is not UNKNOWN and sum(other[1] == each[1] for other in found) == 1:
                yield bare(value), Mention(self._token(span, each.start(1), each[1]), value, scope)


def _by_position(function: _Function, call: str, scope: Mapping[str, Formula]) -> dict[str, Formula]:
    """The values that a call gives a function's parameters, where its arguments are plain names."""
    head = re.search(rf"\b{re.escape(function.name)}\s*\(([^()]*)\)", function.listing.text)
    names = re.findall(r"(\w+)\s*(?:,|$)", head[1]) if head else []
    arguments = [each.strip() for each in call.partition("(")[2].removesuffix(")").split(",")]
    pairs = zip(names, arguments, strict=True) if len(names) == len(arguments) else ()
    return {name: scope[argument] for name, argument in pairs if argument in scope}


def _with_arguments(value: Formula, arguments: Mapping[Formula, Mention], variables: set[Formula]) -> Formula:
    """The value of a macro, with mentions of its arguments. All of a macro's nodes have the span of its whole call."""
    if not isinstance(value, Mention) and bare(value) in arguments:
        return arguments[bare(value)]
    if isinstance(value, Applied) and value not in variables:
        return Applied(value.name, tuple(_with_arguments(each, arguments, variables) for each in value.operands))
    return value
