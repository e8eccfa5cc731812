"""The built-in exercises. Their answers are in `solutions`, which nothing here imports.

>>> import threadviz as tv
>>> tv.exercises["round-up"].check(lambda n: (n // 8, 8)).ok
False
"""

from threadviz.course.builtin import cooperation, coverage, indices, launches, traffic
from threadviz.course.exercise import Exercise

__all__ = ["exercises"]

exercises: dict[str, Exercise] = (
    launches.exercises | indices.exercises | coverage.exercises | cooperation.exercises | traffic.exercises
)
