"""Writes out a value in terms of its inputs."""

from collections.abc import Sequence
from typing import NamedTuple

from threadviz.analysis.wording.words import number
from threadviz.backends.flow.slicing import Step

_LONGEST = 400  # characters

_OR, _AND, _NOT, _COMPARISON, _BITS, _SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(10)
_BINDING = {
    "or": _OR,
    "and": _AND,
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), _COMPARISON),
    **dict.fromkeys(("&", "|", "^", "<<", ">>"), _BITS),
    **dict.fromkeys(("+", "-"), _SUM),
    **dict.fromkeys(("*", "/", "//", "%"), _PRODUCT),
    "**": _POWER,
}
_AS_WRITTEN = {
    "quotient": "/",
    "remainder_of": "%",
    "shift_left": "<<",
    "shift_right": ">>",
    "lesser": "min",
    "greater": "max",
    "round_away": "round",
    "to_int": "int",
    "to_float": "float",
}


class _Text(NamedTuple):
    text: str
    binding: int = _ATOM

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def formula(steps: Sequence[Step]) -> str:
    """The value that the last step has; or "", if that is long or cannot be written."""
    texts: list[_Text] = []
    for step in steps:
        text = _text(step, texts)
        if text is None or len(text.text) > _LONGEST:
            return ""
        texts.append(text)
    return texts[-1].text if texts else ""


def _text(step: Step, earlier: Sequence[_Text]) -> _Text | None:
    if step.kind == "input" and step.view:
        return _Text(f"{step.view.array.name}[{', '.join(map(str, step.view.index_at(step.offset))) or '()'}]")
    if step.kind == "garbage":
        return _Text("garbage")
    constant = _Text(number(step.constant), _SIGN if step.constant < 0 else _ATOM)
    left, right = (constant if position is None else earlier[position] for position in (step.left, step.right))
    if step.kind != "operation":
        return left
    name = _AS_WRITTEN.get(step.site.text, step.site.text)
    if step.site.operands == 1:
        return _unary(name, left)
    if step.site.operands != 2:
        return None
    if name == "+" and None in (step.left, step.right) and step.constant == 0:  # a sum's start, or its padding
        return right if step.left is None else left
    return _binary(name, left, right)


def _unary(name: str, operand: _Text) -> _Text:
    if name == "not":
        return _Text(f"not {operand.within(_ATOM)}", _NOT)
    return _Text(f"{name}({operand.text})") if name.isidentifier() else _Text(name + operand.within(_POWER), _SIGN)


def _binary(name: str, left: _Text, right: _Text) -> _Text:
    """Brackets are kept around a sum within a sum, since they show a reduction's tree."""
    if name not in _BINDING:
        return _Text(f"{name}({left.text}, {right.text})")
    binding = _BINDING[name]
    chains = binding in (_SUM, _PRODUCT) and right.binding > binding
    return _Text(f"{left.within(binding if chains else binding + 1)} {name} {right.within(binding + 1)}", binding)
