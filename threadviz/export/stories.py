"""Fits a story to a file, which has fewer controls than the explorer that it was written for."""

import re

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z`\"])")
_CODE = re.compile(r"`[^`]*`")
_ABOUT_TABS = re.compile(r"\btabs?\b", re.IGNORECASE)
_ABOUT_CONTROLS = re.compile(r"\b(tabs?|drag|click|hover|sliders?)\b", re.IGNORECASE)


def without_directions(story: str, *, has_sliders: bool = False) -> str:
    """A story without its sentences that send the reader to a tab, or, unless there are sliders, to any control."""
    absent = _ABOUT_TABS if has_sliders else _ABOUT_CONTROLS
    return " ".join(each for each in _SENTENCE_END.split(story) if not absent.search(_CODE.sub("", each)))


def first_sentence(text: str) -> str:
    return _SENTENCE_END.split(text.partition("\n")[0])[0]
