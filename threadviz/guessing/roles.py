"""What a parameter's name says about its role."""

import re

_PATTERNS = {
    "x": r".*(width|cols?|columns)|w|n_?x|.*(size|dim)_?x|x_?(size|dim)",
    "y": r".*(height|rows?)|h|n_?y|m|.*(size|dim)_?y|y_?(size|dim)",
    "z": r".*(depth|slices)|d|n_?z|.*(size|dim)_?z|z_?(size|dim)",
    "length": r"n|n_?(um|elem|item|point).*|.*(size|len|length|count|elements|total)",
    "pitch": r".*(pitch|stride|step).*|ld.?",
    "histogram": r".*(hist|bin|bucket|count).*",
    "bins": r".*(bins?|buckets|classes)(_?count)?",
}
_USUAL_INTEGERS = {
    r"c|ch|.*channels?": 3,
    r".*(bins?|buckets)(_?count)?": 8,
    r"r|.*(radius|offset|pad|shift|stride|step).*": 2,
}


def is_called(name: str, role: str) -> bool:
    """Whether a name suits a role: `length`, `pitch`, `histogram`, `bins`, or the size along `x`, `y` or `z`."""
    return re.fullmatch(_PATTERNS[role], name, re.IGNORECASE) is not None


def usual_integer(name: str, otherwise: int) -> int:
    """The value that an integer of this name mostly has, such as 3 for `channels`."""
    matching = (value for pattern, value in _USUAL_INTEGERS.items() if re.fullmatch(pattern, name, re.IGNORECASE))
    return next(matching, otherwise)


def usual_float(name: str) -> float:
    """A value for a float of this name. The ends of a range must differ, and hold the random values."""
    if re.search(r"min|^lo", name, re.IGNORECASE):
        return 0.0
    return 1.0 if re.search(r"max|^hi", name, re.IGNORECASE) else 2.0
