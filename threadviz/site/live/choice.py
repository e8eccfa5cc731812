"""All that a reader has chosen. The page owns it, and sends it with each request, so a worker can be replaced."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from threadviz.widgets.state.outcome import as_size

Json = dict[str, Any]


@dataclass(frozen=True)
class Choice:
    """Its fields hold JSON. static/links.js has the same list."""

    entry: str
    variant: str | None = None
    twin: bool = False
    """Whether an example of the gallery runs in CUDA C."""
    text: str | None = None
    """What has been typed in place of the original."""
    guess: Json | None = None
    """The arguments for a text that has a kernel of its own, as `guesses.py` keeps them."""
    sizes: dict[str, Any] = field(default_factory=dict)
    grid: list[Any] | None = None
    block: list[Any] | None = None
    """The sizes, the grid and the block are those that the reader has set. The others follow the problem's rule."""

    @property
    def pinned(self) -> dict[str, Any]:
        """The grid and the block by name, where they are set."""
        return {level: as_size(size) for level, size in (("grid", self.grid), ("block", self.block)) if size}

    def with_own_launch(self) -> "Choice":
        return replace(self, sizes={}, grid=None, block=None)

    def as_json(self) -> Json:
        return asdict(self)
