"""Puts a patch into the text of an editor, which may hold more than the functions that were run."""

from collections.abc import Mapping

from threadviz.model.source import Listing


def patched_text(whole: Listing, texts: Mapping[Listing, str]) -> str:
    """`whole`, with the new text of each listing. Those from elsewhere go above it, if one of them is changed."""
    lines = whole.text.split("\n")
    elsewhere = {old: new for old, new in texts.items() if not lies_within(old, whole)}
    for old in sorted(texts.keys() - elsewhere.keys(), key=lambda listing: listing.first_line, reverse=True):
        if old.text == whole.text:
            lines = texts[old].split("\n")
        elif old.text != texts[old]:
            start, old_lines = old.first_line - whole.first_line, old.text.rstrip().split("\n")
            margin = lines[start][: len(lines[start].rstrip()) - len(old_lines[0].rstrip())]
            lines[start : start + len(old_lines)] = [line and margin + line for line in texts[old].rstrip().split("\n")]
    above = list(elsewhere.values()) if any(old.text != new for old, new in elsewhere.items()) else []
    return "\n\n\n".join([*above, "\n".join(lines)])


def lies_within(part: Listing, whole: Listing) -> bool:
    """Whether `whole` has the same lines at the same numbers. A nested function's listing is indented less."""
    if part.text == whole.text:
        return True
    start, lines = part.first_line - whole.first_line, _bare_lines(part.text.rstrip())
    return start >= 0 and _bare_lines(whole.text)[start : start + len(lines)] == lines


def _bare_lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n")]
