"""The submission in whatever an exercise is given as an answer."""

from os import PathLike
from pathlib import Path
from types import FunctionType
from typing import Any

from threadviz.course.submissions.submission import Submission
from threadviz.frontends.cuda_c.headers import string_source
from threadviz.frontends.cuda_c.source import Source


def submission_of(answer: Any) -> Submission | None:
    """`answer` is a function, a path, C text, or what `cuda_c` makes of that. None for a function that is a kernel."""
    if isinstance(answer, FunctionType | PathLike):  # each language is slow to import
        from threadviz.course.submissions.files import PythonFile, read_file
        from threadviz.course.submissions.in_python import PythonSubmission, launches

        if isinstance(answer, FunctionType):
            return PythonSubmission({answer.__name__: answer}) if launches(answer) else None
        if isinstance(answer := read_file(Path(answer)), PythonFile):
            return PythonSubmission(*answer)
    from threadviz.course.submissions.in_c import CSubmission

    if isinstance(answer, str):
        answer = string_source(answer)
    return CSubmission(answer if isinstance(answer, Source) else answer.source)
