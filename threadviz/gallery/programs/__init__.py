"""The five forum stories as whole programs, host code and all.

>>> import threadviz as tv
>>> tv.example_programs["short-copy"].name
'short-copy.cu'
"""

from pathlib import Path

example_programs: dict[str, Path] = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.cu"))}
"""By the slug of the gallery's entry."""
