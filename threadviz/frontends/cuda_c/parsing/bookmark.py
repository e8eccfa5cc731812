"""How far the reading of a source has come, which is where a refusal points."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from threadviz.frontends.cuda_c.parsing.libclang import Cursor, Locator
from threadviz.frontends.cuda_c.tree import Extent
from threadviz.model.errors import UnsupportedError


class Bookmark:
    """The last line of the user's that was read. Code in our own headers leaves it at the line that led there."""

    def __init__(self, locator: Locator) -> None:
        self.line: int | None = None
        self._locator = locator

    def move_to(self, cursor: Cursor) -> Extent | None:
        """Go to the cursor, and give its extent."""
        at = self._locator.extent(cursor)
        if at:
            self.line = at.line
        return at

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Come back to this line after reading something elsewhere."""
        line = self.line
        yield
        self.line = line

    def refuse(self, what: str) -> NoReturn:
        raise UnsupportedError(what, line=self.line)
