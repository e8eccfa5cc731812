"""What comes along, or gets lost, when code is copied from a web page, a notebook or a word processor."""

import re
import unicodedata

from threadviz.frontends.cuda_c.text import code_only

_QUALIFIERS = "global|device|shared|constant|host|restrict|forceinline"
_NUMBERED = re.compile(r"\s*(\d{1,6})(?!\d|\.\d|\s*,)")  # a line's number, and not the first item of a table's row


def wrapping(lines: list[str], line: int) -> str | None:
    """What to say of a line that clang has stumbled on, if it is no C but came with the code. Lines count from 1."""
    text = lines[line - 1].strip()
    if found := re.match(r"%%?[A-Za-z_]\w*|![\w./]+(?=\s+[\w./-]|$)", text):
        before = code_only("\n".join(lines[: line - 1]))
        if found[0].startswith("%%") or before.count("{") == before.count("}"):  # else `%` or `!` may be C's own
            return f"is a notebook's command, `{found[0]}`, and no part of the C code. Remove the line."
    if text.startswith(("```", "~~~")):
        return "is a Markdown fence, and no part of the C code. Remove the fences before and after the code."
    following = next((each for each in lines[line:] if each.strip()), "")
    this, then = _NUMBERED.match(text), _NUMBERED.match(following)
    if this and then and int(then[1]) == int(this[1]) + 1:
        return (
            "starts with a line number, and so does the next. Remove the line numbers, or copy the code without them."
        )
    return None


def paste_hint(line: str) -> str | None:
    """A hint on what a web page or a word processor has done to a line of code, if it shows any such harm."""
    code = code_only(line)
    if found := re.search(rf"(?<![\w.])(?:\*\*|_)?({_QUALIFIERS})(?:\*\*|_{{1,2}})?\s+[A-Za-z_]", code):
        return f"Write `__{found[1]}__`, with two underscores on each side; web pages often lose them."
    if re.search(r"(?<!\w)_?syncthreads\b", code):
        return "Write `__syncthreads()`, with two underscores in front; web pages often lose them."
    if re.search("[\u2018-\u201f]", code):
        return "This line has curly quotes, as web pages and word processors make them. Type straight ones: \" or '."
    if found := re.search(r"[^\x00-\x7f\w\s]|[\x00-\x08\x0e-\x1f]", code):
        name = unicodedata.name(found[0], "a control character").lower()
        return f"This line has the character U+{ord(found[0]):04X} ({name}), which is not C. Type it again."
    if found := re.search(r"&(lt|gt|amp|quot);", code):
        return f"`{found[0]}` is HTML's way to write a character. Copy the code as the page shows it."
    if re.search(r"<\s+<\s*<.*>|<<<.*>\s+>\s*>\s*\(", code):
        return "Write a launch's `<<<` and `>>>` without spaces."
    if re.match(r"\s*\d+[.:]?\s+[A-Za-z_#{}]", code):
        return "The lines seem to start with their numbers. Remove those."
    if found := re.search(r"\b(__shfl(?:_up|_down|_xor)?|__any|__all|__ballot)\s*\(", code):
        return f"Today's GPUs have only `{found[1]}_sync`, whose first argument is a mask such as `0xffffffff`."
    return None
