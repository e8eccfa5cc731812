"""The text that clang is given: the source without its includes and with the caller's macros, and our headers."""

import re
from pathlib import Path

from threadviz.model.errors import KernelError

MAIN_FILE = "kernel.cu"
BANNER = "//// threadviz: the text of the header "
"""Starts a line, and is followed by a file's name. Up to the next banner, the source is that file."""

_SECTION = re.compile(rf"^{BANNER}([^\n/\"\\]+)$", re.MULTILINE)
_HEADERS = Path(__file__).parents[1] / "include"
_ALWAYS = ("language.h", "vectors.h", "mathematics.h", "device.h", "cooperative_groups.h")
# Each is left out unless the source has one of these words, since its names may be the source's own.
_ON_DEMAND = {
    "iostream.h": r"iostream|iomanip|cout|cerr",
    "chrono.h": r"chrono",
    "vector.h": r"<vector|std::vector|vector\s*<|initializer_list|:\s*\{[^;{}]*\}\s*\)",
    "algorithm.h": r"<(?:algorithm|numeric|utility|vector|iostream)>|stdc\+\+",
}
_DIRECTIVE = r"^[^\S\n]*#[^\S\n]*"
_INCLUDE = re.compile(_DIRECTIVE + r"""(?:include|import)\w*[^\S\n]*(<[^>\n]*>|"[^"\n]*"|[^\n/*]*)""", re.MULTILINE)
_NOT_CODE = re.compile(r"""//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n]){1,8}'""", re.DOTALL)
_DEFINE = re.compile(_DIRECTIVE + r"define[^\S\n]+(\w+)((?:\\\n|[^\n])*)", re.MULTILINE)
_CONSTANT = re.compile(r"\bconst(?:expr)?\b[\w\s]{1,80}?\b(\w+)\s*=([^;,{}]{1,200});")


def code_only(text: str) -> str:
    """The text with its comments and literals blanked, and all else in place."""
    return _NOT_CODE.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), text)


def local_headers(source: str) -> list[str]:
    """Those that the source includes, and does not hold."""
    names = (name.strip('"') for name in _INCLUDE.findall(source) if name.startswith('"'))
    return [name for name in names if Path(name).name not in _SECTION.findall(source)]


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
    held = _SECTION.findall(source)

    def include(found: re.Match[str]) -> str:
        name = Path(found[1].strip('"')).name
        return f'#include "{_HEADERS / "own" / name}"' if name in held else ""

    return _INCLUDE.sub(include, text), prelude


def host_prelude(source: str, file_name: str) -> str:
    """What follows the usual header for host code."""
    wanted = ["runtime.h", "libc.h", *(name for name, words in _ON_DEMAND.items() if re.search(words, source))]
    if "helper_cuda.h" in source and not re.search(r"define\s+checkCudaErrors", source):
        wanted.append("helper_cuda.h")
    spelt = "".join(f"\\{byte:03o}" for byte in file_name.encode(errors="replace"))
    macros = f'#define __FILE__ "{spelt}"\n' + "#define __TV_UNISTD\n" * ("unistd.h" in source)
    return macros + "".join((_HEADERS / name).read_text(encoding="utf-8") for name in wanted)


def files_of(text: bytes, end: int | None = None) -> dict[str, bytes]:
    """The main file and the headers that `text` holds before `end`. What follows that is the main file's again.

    Each is padded with blanks, so that a place has the same line and offset in its file as in the whole.
    """
    end = len(text) if end is None else end
    blank = re.sub(rb"[^\n]", b" ", text)
    banners = list(re.finditer(_SECTION.pattern.encode(), text, re.MULTILINE))
    first, *stops = [*(each.start() for each in banners), end]
    files = {MAIN_FILE: text[:first] + blank[first:end] + text[end:]}
    for banner, stop in zip(banners, stops, strict=True):
        files[str(_HEADERS / "own" / banner[1].decode())] = blank[: banner.start()] + text[banner.start() : stop]
    return files
