"""Calls that nvcc objects to: of host functions in device code, and of overloads that CUDA lacks.

Our headers take any mix of numbers through templates, so that such a call still runs. CUDA's have a fixed set.
"""

import re

from threadviz.frontends.cuda_c.objections import Objection, Reason
from threadviz.frontends.cuda_c.parsing import libclang
from threadviz.frontends.cuda_c.parsing.libclang import Cursor, Kind, Type, kind
from threadviz.frontends.cuda_c.parsing.nvcc.context import (
    Occurrence,
    SourceText,
    is_constexpr,
    is_in_std,
    is_lambda,
    side_of,
)
from threadviz.frontends.cuda_c.parsing.spellings import CACHED_LOADS, CACHED_STORES

_LONGEST_ARGUMENT = 40  # letters to quote in a mended call
_REALS = ("float", "double")
# CUDA has `min` and `max` for any two types of one row. Narrower integers are promoted to the first row.
_FAMILIES = (("int", "unsigned int"), ("long", "unsigned long"), ("long long", "unsigned long long"), _REALS)
_PROMOTED = [name for family in _FAMILIES for name in family]
_NOT_IN_CPP = ("exp10", "sinpi", "cospi", "rsqrt", "rcbrt", "normcdf")
_LOADABLE = re.compile(
    r"(unsigned |signed )?(char|short|int|long|long long)|float|double"
    r"|(u?(char|short|int)|float)[24]|(u?longlong|double)2|__(half|nv_bfloat16)2?|at::(Half|BFloat16)"
)
_HALF = re.compile(r"__half|__nv_bfloat16|at::(Half|BFloat16)")
_LIMITS = {
    "float": {"max": "FLT_MAX", "min": "FLT_MIN", "lowest": "-FLT_MAX", "epsilon": "FLT_EPSILON"},
    "double": {"max": "DBL_MAX", "min": "DBL_MIN", "lowest": "-DBL_MAX", "epsilon": "DBL_EPSILON"},
    "int": {"max": "INT_MAX", "min": "INT_MIN", "lowest": "INT_MIN"},
    "unsigned int": {"max": "UINT_MAX"},
}
_SPECIAL_VALUES = {"infinity": "INFINITY", "quiet_NaN": "NAN"}


def check(call: Occurrence, text: SourceText) -> Objection | None:
    """What nvcc has against a call, if anything."""
    callee, line = call.cursor.referenced, text.line(call.cursor)
    if line is None or callee.is_default_method() or callee.spelling.startswith("__builtin_") or is_lambda(callee):
        return None
    if text.line(callee) is None:
        return _check_library(call, line, text)
    if call.side == "host" or side_of(callee.get_definition() or callee) != "host":
        return None
    if re.match(r"[^{]*\bconsteval\b", libclang.printed(callee)):  # it leaves no call behind
        return None
    reason = Reason.HOST_CONSTEXPR if is_constexpr(callee) else Reason.HOST_FUNCTION
    return Objection(reason, line, callee.spelling, compiles=call.side == "both")


def means_std(call: Cursor) -> bool:
    """Whether nvcc too takes a call for one of `std`. After `using namespace std`, it prefers CUDA's own `min`."""
    callee = call.referenced
    if not is_in_std(callee):
        return False
    if callee.spelling not in ("min", "max") or kind(callee) != Kind.FUNCTION:
        return True
    return _is_qualified(call) or _parameter_types(callee)[0] not in _PROMOTED


def _check_library(call: Occurrence, line: int, text: SourceText) -> Objection | None:
    """What nvcc has against a call of a function that our headers declare."""
    cursor, callee = call.cursor, call.cursor.referenced
    name, types, template = callee.spelling, _parameter_types(callee), libclang.template_of(callee)
    signature = f"{name}({', '.join(types)})"

    if is_in_std(callee):
        return _check_std(call, line, text)
    if name in _NOT_IN_CPP and _is_qualified(cursor):
        return Objection(Reason.NOT_IN_STD, line, name)
    if template is None or callee.semantic_parent.spelling in ("at", "Tensor"):  # PyTorch has its own `min` and `pow`
        return None
    if name in (*CACHED_LOADS, *CACHED_STORES):
        moved = _spelt(next(callee.get_arguments()).type.get_canonical().get_pointee())
        return None if _LOADABLE.fullmatch(moved) else Objection(Reason.NO_OVERLOAD, line, signature)
    if name in ("min", "max"):
        if _family(types[0]) == _family(types[1]) or any(map(_HALF.fullmatch, types)):
            return None
        return Objection(Reason.AMBIGUOUS, line, signature, _with_casts(cursor, _spelt(callee.result_type), text))
    if not template.result_type.spelling.startswith("__tv_double") or _device_takes(cursor, types):
        return None
    mended = _with_casts(cursor, "float" if "float" in types and "double" not in types else "double", text)
    if name in _NOT_IN_CPP:
        return Objection(Reason.AMBIGUOUS, line, signature, mended)
    if call.side == "host":
        return None
    return Objection(Reason.HOST_OVERLOAD, line, signature, mended, compiles=call.side == "both")


def _check_std(call: Occurrence, line: int, text: SourceText) -> Objection | None:
    """What nvcc has against a call into `std`, of which kernels have `min`, `max`, `clamp` and `numeric_limits`."""
    if call.side == "host" or not means_std(call.cursor):
        return None
    callee, compiles = call.cursor.referenced, call.side == "both"
    name, number = callee.spelling, _spelt(callee.result_type)
    if name in ("gcd", "lcm"):
        return Objection(Reason.HOST_CONSTEXPR, line, f"std::{name}", compiles=compiles)
    if kind(callee) == Kind.FUNCTION:
        arguments = _arguments_as(number, call.cursor, text)
        mended = "min(max({}, {}), {})".format(*arguments) if name == "clamp" else f"{name}({', '.join(arguments)})"
        if not _is_qualified(call.cursor):
            mended = f"::{mended}"
        return Objection(Reason.HOST_OVERLOAD, line, f"std::{name}", mended, compiles)
    subject = f"std::numeric_limits<{number}>::{name}"
    if macro := _SPECIAL_VALUES.get(name) or _LIMITS.get(number, {}).get(name):
        return Objection(Reason.HOST_OVERLOAD, line, subject, macro, compiles)
    return Objection(Reason.HOST_LIMIT, line, subject, f"constexpr {number} LIMIT = {subject}();", compiles)


def _device_takes(call: Cursor, types: list[str]) -> bool:
    """Whether this is one of the few mathematical functions that CUDA has for a mix of types."""
    if call.spelling == "copysign":
        return all(each in _REALS for each in types) and not _is_qualified(call)
    return bool(call.spelling == "pow")


def _is_qualified(call: Cursor) -> bool:
    """Whether a function is named with its namespace."""
    function = libclang.operands(call)[0]
    return any(kind(each) == Kind.NAMESPACE_NAME for each in libclang.descendants(function))


def _spelt(declared: Type) -> str:
    """A type's name, with no typedef or `const`. An enumeration goes by its integer type."""
    canonical = declared.get_canonical()
    if kind(canonical.get_declaration()) == Kind.ENUM:
        return _spelt(canonical.get_declaration().enum_type)
    return str(canonical.spelling).removeprefix("const ")


def _parameter_types(function: Cursor) -> list[str]:
    return [_spelt(parameter.type) for parameter in function.get_arguments()]


def _family(name: str) -> tuple[str, ...]:
    return next((family for family in _FAMILIES if name in family), _FAMILIES[0])


def _written_type(argument: Cursor) -> str:
    """An argument's type before it is converted to the parameter's."""
    while kind(argument) == Kind.IMPLICIT and (inner := libclang.operands(argument)):
        argument = inner[0]
    return _spelt(argument.type)


def _arguments_as(wanted: str, call: Cursor, text: SourceText) -> list[str]:
    """The code of each argument, made to have one type. A letter stands for code that is long, or inside a macro."""
    arguments = []
    for letter, argument in zip("abc", call.get_arguments(), strict=False):
        code = text.of(argument)
        if code.count("(") != code.count(")") or code in ("", text.of(call)) or len(code) > _LONGEST_ARGUMENT:
            code = letter
        if _written_type(argument) == wanted:
            arguments.append(code)
        elif wanted in _REALS and re.fullmatch(r"-?(0|[1-9]\d*)", code):
            arguments.append(f"{code}.0f" if wanted == "float" else f"{code}.0")
        else:
            arguments.append(f"({wanted}){code}" if re.fullmatch(r"[\w.]+", code) else f"({wanted})({code})")
    return arguments


def _with_casts(call: Cursor, wanted: str, text: SourceText) -> str:
    """The code of a call, with all its arguments made to have one type."""
    return f"{call.referenced.spelling}({', '.join(_arguments_as(wanted, call, text))})"
