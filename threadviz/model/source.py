"""Places in the user's own text."""

from dataclasses import dataclass
from typing import Literal

Language = Literal["python", "c"]


@dataclass(frozen=True)
class Listing:
    """A stretch of source to show: one Python function, or a whole C text. Lines count as in its file or cell."""

    name: str
    text: str
    first_line: int = 1

    def line_text(self, line: int) -> str:
        lines = self.text.split("\n")
        return lines[line - self.first_line] if 0 <= line - self.first_line < len(lines) else ""


@dataclass(frozen=True)
class Span:
    """One line of one listing."""

    listing: Listing
    line: int

    def quote(self) -> str:
        """The line with its number, to put under an error message."""
        return f"  {self.line} | {self.listing.line_text(self.line).strip()}"
