"""A live site on the loopback address, for the browser tests, the benchmark and the picture in the docs."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from jupyter_lab import LAPTOP, PATIENCE, find_chromium
from playwright.sync_api import sync_playwright


@contextmanager
def serving(folder):
    """The address of a folder, served as `python -m http.server` does, and the list of the paths asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", asked
        finally:
            server.shutdown()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium())


class LivePage:
    """A page in a window of its own. `errors` gathers what it reports to the console."""

    def __init__(self, browser, url, script="", **window):
        self.page, self.errors = browser.new_context(**{"viewport": LAPTOP, **window}).new_page(), []
        self.page.set_default_timeout(PATIENCE)
        self.page.on("pageerror", lambda error: self.errors.append(f"{error}\n{error.stack}"))
        self.page.on("console", lambda entry: entry.type == "error" and self.errors.append(entry.text))
        self.page.add_init_script(script)
        self.page.goto(url)
        self.editor = self.page.get_by_role("textbox", name="Kernel source")

    def settle(self):
        """Wait until Python has nothing left to do, and the map is drawn. Gives the verdict."""
        self.page.locator("main[data-settled='true']").wait_for()
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        return self.text(".sentences")

    def text(self, selector):
        return " ".join(" ".join(self.page.locator(selector).all_inner_texts()).split())

    def button(self, name):
        return self.page.get_by_role("button", name=name).first

    def press(self, name):
        self.button(name).click()
        return self.settle()

    def turn_to(self, slug):
        self.page.get_by_label("Example or exercise").select_option(slug)
        self.page.wait_for_function("document.title === document.querySelector('.picker :checked').text")

    def pick(self, slug):
        self.turn_to(slug)
        return self.settle()

    def send(self, text):
        self.editor.fill(text)
        self.editor.press("Control+Enter")

    def run(self, text):
        self.send(text)
        return self.settle()

    def type_number(self, name, value):
        box = self.page.get_by_role("spinbutton", name=f"{name}, as a number", exact=True)
        box.fill(str(value))
        box.press("Enter")
        return self.settle()

    def click_map(self, across=0.5, down=0.5):
        canvas = self.page.locator(".ran .plot canvas")
        box = canvas.bounding_box()
        canvas.click(position={"x": box["width"] * across, "y": box["height"] * down})
        self.settle()

    def link(self):
        self.button("Copy link").click()
        return self.page.get_by_label("Link to this kernel").input_value()
