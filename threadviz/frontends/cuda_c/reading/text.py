"""The text that clang is given: the source without its includes and with the caller's macros, and our headers."""

import re
from pathlib import Path

from threadviz.model.errors import KernelError

_HEADERS = Path(__file__).parents[1] / "include"
_ALWAYS = ("language.h", "vectors.h", "mathematics.h", "device.h", "cooperative_groups.h")
_DIRECTIVE = r"^[^\S\n]*#[^\S\n]*"
_INCLUDE = re.compile(_DIRECTIVE + r"""(?:include|import)\w*[^\S\n]*(<[^>\n]*>|"[^"\n]*"|[^\n/*]*)""", re.MULTILINE)
_NOT_CODE = re.compile(r"""//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n]){1,8}'""", re.DOTALL)
_DEFINE = re.compile(_DIRECTIVE + r"define[^\S\n]+(\w+)((?:\\\n|[^\n])*)", re.MULTILINE)
_CONSTANT = re.compile(r"\bconst(?:expr)?\b[\w\s]{1,80}?\b(\w+)\s*=([^;,{}]{1,200});")


def code_only(text: str) -> str:
    """The text with its comments and literals blanked, and all else in place."""
    return _NOT_CODE.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), text)


def local_headers(source: str) -> list[str]:
    return [name.strip('"') for name in _INCLUDE.findall(source) if name.startswith('"')]


def macro_bodies(source: str) -> dict[str, str]:
    bodies: dict[str, str] = {}
    for name, body in _DEFINE.findall(code_only(source)):
        bodies[name] = f"{bodies.get(name, '')} {body}"
    return bodies


def _override(source: str, macros: dict[str, str]) -> tuple[str, set[str]]:
    """Give new values to the source's own macros and `const` variables, in place. Also tells which it has."""
    code = code_only(source)
    found = [each for each in _DEFINE.finditer(code) if each[1] in macros]
    for each in found:
        if each[2].startswith("("):
            raise KernelError(f"`constants` cannot set `{each[1]}`, which is a macro with parameters.")
    variables = macros.keys() - {each[1] for each in found}
    found += [each for each in _CONSTANT.finditer(code) if each[1] in variables]
    for each in sorted(found, key=lambda each: -each.start()):
        value, old = macros[each[1]], each[2].rstrip()
        if re.fullmatch(r"[\s(-]*[\d.]+(e[-+]?\d+)?f\)?", old, re.IGNORECASE):
            value = f"((float){value})"
        lines = "\n" * old.count("\n")
        source = f"{source[: each.start(2)]} {value} {lines}{source[each.start(2) + len(old) :]}"
    return source, {each[1] for each in found}


def prepare(source: str, macros: dict[str, str]) -> tuple[str, str]:
    """The source, line for line, and the header to put before it. No file that the source names is opened."""
    code, (text, defined) = code_only(source), _override(source, macros)
    wanted = [*_ALWAYS, *(["helper_math.h"] if any("helper_math.h" in name for name in _INCLUDE.findall(text)) else [])]
    prelude = "".join((_HEADERS / name).read_text(encoding="utf-8") for name in wanted)
    # Sources for NVRTC, which has no standard headers, often bring their own `uint64_t` and the like.
    own = set(re.findall(r"\btypedef\b[\w\s]{1,80}?\b(\w+)\s*;", code))
    prelude = re.sub(r"^typedef [\w ]+ (\w+);$", lambda found: "" if found[1] in own else found[0], prelude, flags=re.M)
    prelude += "".join(f"#define {name} {value}\n" for name, value in macros.items() if name not in defined)
    if "NDEBUG" in macros or "NDEBUG" in macro_bodies(source):
        prelude = "#define __THREADVIZ_NO_ASSERT\n" + prelude
    return _INCLUDE.sub("", text), prelude
