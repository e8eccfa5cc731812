"""The text that clang is given: the source with the caller's macros, and our headers."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from threadviz.frontends.cuda_c.source import Source, Unread
from threadviz.model.errors import KernelError

HEADERS = Path(__file__).parent / "include"
_ALWAYS = ("language.h", "vectors.h", "mathematics.h", "device.h", "cooperative_groups.h")
# Each is left out unless the source has one of these words, since its names may be the source's own.
_ON_DEMAND = {
    "iostream.h": r"iostream|iomanip|cout|cerr",
    "chrono.h": r"chrono",
    "vector.h": r"<vector|std::vector|vector\s*<|initializer_list|:\s*\{[^;{}]*\}\s*\)",
    "algorithm.h": r"<(?:algorithm|numeric|utility|vector|iostream)>|stdc\+\+",
}
_COMPLEX_HEADERS = {
    "complex.cuh": "__TV_CUPY_COMPLEX",
    "pycuda-complex.hpp": "__TV_PYCUDA_COMPLEX",
    "cuComplex.h": "__TV_CU_COMPLEX",
}
"""The headers that `complex.h` stands for, each with the macro that brings its names."""
_ON_DEMAND_IN_KERNELS = {  # likewise, but for kernels too
    "traits.h": r"<(?:type_traits|concepts)>|std::(?:is_|make_\w*signed|remove_|decay|integral|floating_point)"
    r"|std::(?:bool_constant|true_type|false_type)",
    "numbers.h": r"std::(?:gcd|lcm|numbers)\b",
    "seldom.h": r"_r[nzdu]\b|__(?:double2|hiloint|tanhf|is(?:nan|inf)f|u?r?hadd\b|u?mul64|funnel|byte_perm|dp4a)"
    r"|CUDART_\w+_F|\b(?:scalbn|llrint|llround|sincospi|rhypot|r?norm3d|nan|u?llm(?:in|ax))f?\s*\(",
}
HALF_HEADER = re.compile(r"\b(?:cuda_(?:fp|bf)16|cuda_fp8|cublas\w*|mma)\.h")
"""The toolkit's headers that bring the floats of 16 bits."""
_HALF_WORD = re.compile(r"\b__half|nv_(?:half|bfloat16)|\b__\w+2(?:half|bfloat16)|\bCUDART_\w+16\b")
_TORCH_HALF = re.compile(r"\b(?:at|c10|torch)::(?:Half|BFloat16)\b")
_PLAIN_HALF = re.compile(r"\bhalf2?\b")
_DECLARED = (  # a source's own variable, type, function or macro, with a pattern in the place of NAME
    r"(?:\b(?!return|else|const\b|volatile)\w+|[})])\s+(?:NAME)\s*(?:[=;,\[{]|\(\s*\w+\s+\w)|define\s+(?:NAME)\b"
    r"|\b(?:int|unsigned|long|size_t|float|double)[\s*&]+(?:NAME)\b|[{,]\s*(?:NAME)\s*="
)
_OF_CPP20 = re.compile(r"\bconcept\s+\w+\s*=|>\s*requires\b|\bconst(?:eval|init)\s|<=>|<concepts>|<\s*202002")
_FOR_TORCH = ("iostream.h", "vector.h", "algorithm.h", "torch.h")
_DIRECTIVE = r"^[^\S\n]*#[^\S\n]*"
_EMPTY_INCLUDE = re.compile(_DIRECTIVE + r"include[^\S\n]*$", re.MULTILINE)
_NOT_CODE = re.compile(  # a number is code, but must be matched whole, since the `'` in `1'000'000` opens no character
    r"""//[^\n]* | /\*.*?(?:\*/|\Z)
    | \b(?:u8|[uUL])?R"(?P<fence>[^\s()\\]{0,16})\(.*?(?:\)(?P=fence)"|\Z)
    | "(?:\\.|[^"\\\n])*"? | '(?:\\.|[^'\\\n]){1,8}'
    | (?P<number> \b\d[\w.]*+(?:'\w[\w.]*+)+ )""",
    re.DOTALL | re.VERBOSE,
)
_GAP = r"(?:\s|/\*[^*]*\*/)+"
_MISREAD = re.compile(  # the first line matches what must be passed over
    rf"""{_NOT_CODE.pattern} | \boperator\s*(?:<<|>>)
    | (?P<brackets> <<{_GAP}< | >>{_GAP}>(?=\s*\() ) | (?P<twin> \b__has_include_next\b )""",
    re.DOTALL | re.VERBOSE,
)
_DEFINE = re.compile(_DIRECTIVE + r"define[^\S\n]+(\w+)((?:\\\n|[^\n])*)", re.MULTILINE)
_CONSTANT = re.compile(r"\bconst(?:expr)?\b[\w\s]{1,80}?\b(\w+)\s*=([^;,{}]{1,200});")
_FLOAT_LITERAL = re.compile(r"[\s(-]*[\d.]+(e[-+]?\d+)?f\)?", re.IGNORECASE)


class PreparedText(NamedTuple):
    text: str
    """The source, line for line."""
    prelude: str
    """The header to put before it."""


def code_only(text: str) -> str:
    """The text with its comments, strings and characters blanked, and all else in place.

    >>> code_only("n = 1'000'000 + ';' /* ; */ + 1;")
    "n = 1'000'000 +             + 1;"
    """
    return _NOT_CODE.sub(lambda found: found["number"] or re.sub(r"[^\n]", " ", found[0]), text)


def without_comments(text: str) -> str:
    """The text as the preprocessor sees it, with one space for each comment."""
    return _NOT_CODE.sub(lambda found: " " if found[0].startswith("/") else found[0], text)


def respelt(text: str) -> str:
    """The text with what clang would misread spelt another way, and all else in place.

    Visual Studio formats a launch as `<< <grid, block >> >`, which nvcc accepts. `lookups` tells why
    `__has_include_next` becomes `__has_include`.
    """

    def respell(found: re.Match[str]) -> str:
        if brackets := found["brackets"]:
            return brackets[0] * 3 + brackets[2:-1]
        return "__has_include".ljust(len(found[0])) if found["twin"] else found[0]

    return _MISREAD.sub(respell, text)


def macro_bodies(source: str) -> dict[str, str]:
    """What follows each macro's name where it is defined. The bodies of one that is defined again are joined."""
    bodies: dict[str, str] = {}
    for name, body in _DEFINE.findall(code_only(source)):
        bodies[name] = f"{bodies.get(name, '')} {body}"
    return bodies


def _override(source: str, macros: dict[str, str]) -> tuple[str, set[str]]:
    """Give new values to the source's own macros and `const` variables, in place. Also gives the names that it has."""
    code = code_only(source)
    found = [each for each in _DEFINE.finditer(code) if each[1] in macros]
    for each in found:
        if each[2].startswith("("):
            raise KernelError(f"`constants` cannot set `{each[1]}`, which is a macro with parameters.")
    variables = macros.keys() - {each[1] for each in found}
    found += [each for each in _CONSTANT.finditer(code) if each[1] in variables]
    for each in sorted(found, key=lambda each: -each.start()):
        value, old = macros[each[1]], each[2].rstrip()
        if _FLOAT_LITERAL.fullmatch(old):  # the new value must not make the arithmetic around it double
            value = f"((float){value})"
        lines = "\n" * old.count("\n")
        source = f"{source[: each.start(2)]} {value} {lines}{source[each.start(2) + len(old) :]}"
    return source, {each[1] for each in found}


def _lacks(source: Source, name: str) -> bool:
    """Whether the source includes a header of this name, and does not bring it along."""
    return any(Path(each.name).name == name and isinstance(meaning, Unread) for each, meaning in source.unit_headers)


def _headers(*names: str) -> str:
    return "".join((HEADERS / name).read_text(encoding="utf-8") for name in names)


def _halves_prelude(code: str, *, has_torch_types: bool) -> str:
    """The floats of 16 bits, if the code may use them. A pasted kernel has often lost its `#include`."""
    is_included = HALF_HEADER.search(code)
    if not is_included and re.search(_DECLARED.replace("NAME", "__half|(?:__)?nv_bfloat16"), code):
        return ""
    has_own_half = not is_included and re.search(_DECLARED.replace("NAME", "half2?"), code)
    has_words = _HALF_WORD.search(code) or (_PLAIN_HALF.search(code) and not has_own_half)
    if not (is_included or has_words or has_torch_types):
        return ""
    macros = "#define __TV_OWN_HALF\n" if has_own_half else ""
    if not (has_torch_types or re.search("bfloat16|bf16|BF16", code)):  # `hexp(1.0f)` would be ambiguous
        macros += "#define __TV_NO_BFLOAT16\n"
    return macros + _headers("halves.h", "device_halves.h")


def prepare(
    source: Source,
    macros: dict[str, str],
    more_headers: str = "",
    arranged: Callable[[str], str] = str,
    instance: str = "",
) -> PreparedText:
    """What clang is given for a source's first unit, with the caller's macros set.

    Macros are defined after all of our headers, whose own names they must not change. `arranged` may change the text
    within its lines. `instance` is the name of a template's instance that will be asked for.
    """
    text, defined = _override(arranged(respelt(source.text)), macros)
    of_unit = dict(source.units[0].macros)
    macros = of_unit | {name: value for name, value in macros.items() if name in of_unit or name not in defined}
    prelude = _headers(*_ALWAYS)
    prelude += _headers(*(name for name, words in _ON_DEMAND_IN_KERNELS.items() if re.search(words, source.unit_text)))
    code = "\n".join([without_comments(source.unit_text), instance, *macros.values()])
    has_torch_types = is_torch_extension(source) or bool(_TORCH_HALF.search(code))
    prelude += _halves_prelude(code, has_torch_types=has_torch_types)
    if _lacks(source, "helper_math.h"):
        prelude += _headers("helper_math.h")
    if flavours := [macro for name, macro in _COMPLEX_HEADERS.items() if _lacks(source, name)]:
        prelude += "".join(f"#define {macro}\n" for macro in flavours) + _headers("complex.h")
    if has_torch_types:
        prelude += _headers("torch_types.h")
    # Sources for NVRTC, which has no standard headers, often bring their own `uint64_t` and the like.
    own = set(re.findall(r"\btypedef\b[\w\s]{1,80}?\b(\w+)\s*;", code_only(source.unit_text)))
    prelude = re.sub(r"^typedef [\w ]+ (\w+);$", lambda found: "" if found[1] in own else found[0], prelude, flags=re.M)
    prelude += more_headers + "".join(f"#define {name} {value}\n" for name, value in macros.items())
    if "NDEBUG" in macros or "NDEBUG" in macro_bodies(source.unit_text):
        prelude = "#define __THREADVIZ_NO_ASSERT\n" + prelude
    return PreparedText(_EMPTY_INCLUDE.sub("", text), prelude)


def standard_of(source: Source) -> str:
    """The C++ to read the first unit as: nvcc's default, unless it has what only a later one has."""
    return "c++20" if _OF_CPP20.search(code_only(source.unit_text)) else "c++17"


def is_plain_c(source: Source) -> bool:
    """Whether the first unit is C. A `.c` file with a kernel or a launch can only be meant as CUDA."""
    own = source.files[source.units[0].file]
    return (own.file or "").endswith(".c") and not re.search("__global__|<<<", code_only(own.text))


def is_torch_extension(source: Source) -> bool:
    """Whether the first unit is compiled as a part of a PyTorch extension, whose build always sets this macro."""
    return "TORCH_EXTENSION_NAME" in dict(source.units[0].macros)


def host_prelude(source: Source) -> str:
    """The headers that host code gets after the usual prelude."""
    text = source.unit_text
    wanted = ["runtime.h", "libc.h", *(name for name, words in _ON_DEMAND.items() if re.search(words, text))]
    if "helper_cuda.h" in text and not re.search(r"define\s+checkCudaErrors", text):
        wanted.append("helper_cuda.h")
    if is_torch_extension(source):
        wanted = list(dict.fromkeys([*wanted, *_FOR_TORCH]))
    if is_plain_c(source):
        wanted.append("plain_c.h")
    macros = "#define __TV_UNISTD\n" if "unistd.h" in text else ""
    return macros + _headers(*wanted)
