"""A bar and a Stop button, which appear once a run turns out to be long."""

import ipywidgets as widgets

from threadviz.widgets.panel import Panel, button, html, make_control, show
from threadviz.widgets.state.worker import Worker


class ProgressBar(Panel):
    """The progress of a worker's long runs. It is hidden at other times."""

    def __init__(self, worker: Worker) -> None:
        self._bar = make_control(widgets.FloatProgress, "tv-bar", min=0, max=1)
        self._share = html("tv-share")
        stop = button("Stop", "End this run", worker.stop, "tv-button tv-stop")
        super().__init__("tv-progress", self._share, self._bar, stop)
        worker.on_progress = self._update
        self._update(None)

    def _update(self, fraction: float | None) -> None:
        show(self, when=fraction is not None)
        if fraction is not None:
            self._bar.value, self._share.value = fraction, f"Running: {fraction:.0%}"
