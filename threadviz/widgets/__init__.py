"""The explorer's views, each usable alone. The names in `__all__` are public; the modules under them are not."""

from importlib import import_module
from typing import Any

# Imported on first use, because the widget libraries take seconds to load.
_LAZY = {
    "ArrayView": "workspace",
    "EditView": "tabs.edit_view",
    "PictureView": "tabs.picture_view",
    "ScheduleView": "tabs.schedule_view",
    "SweepView": "sweep_explorer",
    "ThreadView": "workspace",
    "TimeView": "tabs.time_view",
}

__all__ = list(_LAZY)


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'threadviz.widgets' has no attribute {name!r}")
    return getattr(import_module(f"threadviz.widgets.{_LAZY[name]}"), name)
