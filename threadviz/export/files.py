"""Writes a file whole, or not at all."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from threadviz.model.errors import ThreadvizError

SUFFIXES = (".png", ".svg", ".html", ".json")


def checked_path(path: Any, suffixes: tuple[str, ...] = SUFFIXES) -> Path:
    """`path`, if it can be saved to. Ask this first, so that a typing mistake does not cost a long export."""
    if not isinstance(path, str | os.PathLike):
        raise ThreadvizError(f'save takes a file name, such as "map.png", not {type(path).__name__}.')
    target = Path(os.fsdecode(path))
    if target.suffix.lower() not in suffixes:
        kinds = f"{', '.join(suffixes[:-1])} or {suffixes[-1]}"
        raise ThreadvizError(f"Cannot save {str(target)!r}: the name must end in {kinds}, which chooses the format.")
    try:
        target = target.expanduser()
        if not target.parent.is_dir():
            problem = f"there is no folder {str(target.parent)!r}. Make it first"
        elif target.exists() and not target.is_file():
            problem = "a folder or a device has that name"
        elif target.exists() and not os.access(target, os.W_OK):
            problem = "the file is read-only"
        else:
            return target
    except (OSError, RuntimeError) as error:
        problem = getattr(error, "strerror", None) or str(error).rstrip(".")
    raise ThreadvizError(f"Cannot save {str(target)!r}: {problem}.")


def write_whole(path: Path, content: bytes) -> None:
    """Write beside the file, then swap the two in one step. A link stays a link, and permissions stay as they were."""
    try:
        target = path.resolve()
        with tempfile.TemporaryDirectory(prefix=".threadviz-", dir=target.parent) as folder:
            draft = Path(folder, "draft")
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ThreadvizError(f"Cannot save {str(path)!r}: {reason}. Nothing was changed.") from error
