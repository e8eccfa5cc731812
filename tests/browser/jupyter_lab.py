"""Real JupyterLab in Chromium, for the browser tests and for the pictures in the docs."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import nbformat
import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

PATIENCE = 90_000  # milliseconds; a first run imports Numba and compiles
LAPTOP = {"width": 1366, "height": 657}  # the window of a browser on a screen of 1366 x 768

_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
    "docmanager-extension/plugin": {"autosave": False},
}

_RUN = """async (code) => {
    const panel = jupyterapp.shell.currentWidget;
    const notebook = panel.content;
    notebook.activeCellIndex = 0;
    notebook.activeCell.model.sharedModel.setSource(code);
    await jupyterapp.commands.execute("notebook:run-cell");
}"""

_EVALUATE = """async (code) => {
    const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
    const request = kernel.requestExecute({ code, store_history: false });
    let printed = "";
    request.onIOPub = ({ content }) => { printed += content.text ?? ""; };
    const { content } = await request.done;
    if (content.status !== "ok") throw new Error(`${content.ename}: ${content.evalue}`);
    return printed;
}"""

# Values are not followed while a slider is held.
_FOLLOWED = "!document.querySelector('.tv-unfollowed') || document.querySelector('.noUi-active')"


def find_chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


class Notebook:
    """An open notebook of one cell. `errors` gathers what the page reports to its console."""

    def __init__(self, page, url):
        self.page, self.errors = page, []
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: self.errors.append(f"{error}\n{error.stack}"))
        page.on("console", lambda entry: self.errors.append(entry.text) if entry.type == "error" else None)
        page.on("dialog", self._dialog)
        page.goto(url)
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
        )
        self.errors.clear()  # JupyterLab's own, from before any of our code ran

    def _dialog(self, dialog):
        self.errors.append(f"a dialog opened: {dialog.message}")
        dialog.dismiss()

    def start(self, code):
        """Run `code` as the cell, without waiting for its widgets."""
        self.page.evaluate(_RUN, code)

    def run(self, code):
        """Run `code` as the cell, and wait until its maps are drawn."""
        self.start(code)
        failure = self.page.locator(".jp-OutputArea [data-mime-type='application/vnd.jupyter.stderr']")
        self.page.locator(".tv").or_(failure).first.wait_for()
        assert not failure.count(), failure.first.inner_text()
        self.settle()

    def python(self, code):
        """Run `code` in the kernel, leaving the cell's output alone, and give what it prints."""
        return self.page.evaluate(_EVALUATE, code).strip()

    def settle(self):
        """Wait until the kernel has answered all that was sent, and the maps have stopped changing."""
        before = None
        while True:
            self.python("pass")
            self.page.wait_for_function("!document.querySelector('.tv-busy')")
            self.page.wait_for_function(_FOLLOWED)
            self.page.evaluate("new Promise(done => setTimeout(() => requestAnimationFrame(done), 150))")
            now = self.page.locator(".tv-probe").evaluate_all("probes => probes.map(p => ({ ...p.dataset }))")
            if now == before and all(now):
                return
            before = now

    @contextmanager
    def redrawing(self, which=0):
        """Wait, on leaving, for what was done inside to reach the `which`-th map."""
        probe = self.page.locator(".tv-probe").nth(which).element_handle()
        frames = probe.get_attribute("data-frames")
        yield
        self.page.wait_for_function("([probe, frames]) => probe.dataset.frames !== frames", arg=[probe, frames])
        self.settle()

    def pixels(self, which=0):
        """The `which`-th map as it is painted on the screen: rows of RGB."""
        shot = self.page.locator(".tv-plot").nth(which).screenshot()
        return np.asarray(Image.open(BytesIO(shot)).convert("RGB"))

    def command(self, name, **arguments):
        self.page.evaluate(
            "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }", [name, arguments]
        )

    def theme(self, name):
        """Switch to "Light" or "Dark"."""
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        self.page.wait_for_selector(f"body[data-jp-theme-name='JupyterLab {name}']", state="attached")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")


@contextmanager
def open_notebook(folder: Path, *, width=LAPTOP["width"], height=LAPTOP["height"], scale=1):
    """Start JupyterLab with all its files and settings in `folder`, and open an empty notebook in it."""
    for name, values in _SETTINGS.items():
        path = folder / "settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    (folder / "work").mkdir()
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(
        nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell()], metadata=kernel), folder / "work/a.ipynb"
    )
    with _serving(
        folder, ["jupyterlab", "--allow-root"], "a.ipynb", {"width": width, "height": height}, scale
    ) as notebook:
        yield notebook


@contextmanager
def open_start_notebook(folder: Path):
    """Run `threadviz lab` on a laptop, with no settings of ours."""
    (folder / "work").mkdir()
    with _serving(folder, ["threadviz", "lab"], "start.ipynb", LAPTOP, 1) as notebook:
        yield notebook


@contextmanager
def _serving(folder, program, file, viewport, scale):
    token = secrets.token_hex()
    places = {
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_DATA_DIR": "data",
        "JUPYTER_RUNTIME_DIR": "runtime",
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
        "IPYTHONDIR": "ipython",
    }
    environment = {
        **os.environ,
        "JUPYTER_TOKEN": token,
        **{name: str(folder / place) for name, place in places.items()},
    }
    command = [sys.executable, "-m", *program, "--no-browser", "--ip=127.0.0.1"]
    command += ["--port=0", "--LabApp.expose_app_in_browser=True", "--LabApp.extension_manager=readonly"]
    with (folder / "server.log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder / "work", env=environment, stdout=log, stderr=log)
    try:
        url = _address(folder, server)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=find_chromium())
            page = browser.new_page(viewport=viewport, device_scale_factor=scale)
            yield Notebook(page, f"{url}lab/tree/{file}?token={token}")
    finally:
        server.terminate()
        try:
            server.wait(20)
        except subprocess.TimeoutExpired:
            server.kill()


def _address(folder, server):
    deadline = time.monotonic() + PATIENCE / 1000
    while server.poll() is None and time.monotonic() < deadline:
        for path in folder.glob("runtime/jpserver-*.json"):
            if text := path.read_text():
                return json.loads(text)["url"]
        time.sleep(0.1)
    raise RuntimeError(f"JupyterLab did not start:\n{(folder / 'server.log').read_text()}")
