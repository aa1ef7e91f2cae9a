"""Chromium and Firefox, each as a tab that can be read, clicked, typed into and printed."""

import base64
import io
import json
import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from pypdf import PdfReader

_A4 = {"width": 21.0, "height": 29.7}
_WEBDRIVER_KEYS = {"ArrowRight": "\ue014", "Enter": "\ue006"}
_OFFLINE = 'user_pref("network.dns.disabled", true); user_pref("network.proxy.type", 0);'


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not on PATH")
    return found


def _text_of(pdf):
    pages = PdfReader(io.BytesIO(pdf)).pages
    return " ".join(" ".join(page.extract_text() for page in pages).split())


class Tab:
    def of(self, selector, what):
        return self.run(f"document.querySelector({json.dumps(selector)}).{what}")

    def click(self, selector):
        self.of(selector, "scrollIntoView({block: 'center'})")
        box = self.of(selector, "getBoundingClientRect().toJSON()")
        self.click_at(round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2))


class ChromiumTab(Tab):
    def __init__(self, page):
        self.page = page

    def open(self, path, width=1000):
        self.page.set_viewport_size({"width": width, "height": 700})
        self.page.goto(path.as_uri())

    def run(self, script):
        return self.page.evaluate(script)

    def click_at(self, x, y):
        self.page.mouse.click(x, y)

    def press(self, key):
        self.page.keyboard.press(key)

    def printed(self):
        return _text_of(self.page.pdf(format="A4"))


class FirefoxTab(Tab):
    """Over WebDriver BiDi, since Playwright drives only its own build of Firefox."""

    def __init__(self, socket):
        self.socket = socket
        self.ask("session.new", capabilities={})
        self.tab = {"context": self.ask("browsingContext.create", type="tab")["context"]}

    def ask(self, method, **params):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        answer = json.loads(self.socket.recv(timeout=120))
        assert answer["type"] == "success", answer
        return answer["result"]

    def open(self, path, width=1000):
        self.ask("browsingContext.navigate", url=path.as_uri(), wait="complete", **self.tab)
        size = {"width": width, "height": 700}
        self.ask("browsingContext.setViewport", viewport=size, **self.tab)

    def run(self, script):
        expression = f"Promise.resolve({script}).then(value => JSON.stringify(value ?? null))"
        done = self.ask(
            "script.evaluate", expression=expression, target=self.tab, awaitPromise=True
        )
        assert done["type"] == "success", done
        return json.loads(done["result"]["value"])

    def act(self, device, *actions):
        sources = [{"type": device, "id": device, "actions": actions}]
        self.ask("input.performActions", actions=sources, **self.tab)

    def click_at(self, x, y):
        presses = ({"type": each, "button": 0} for each in ("pointerDown", "pointerUp"))
        self.act("pointer", {"type": "pointerMove", "x": x, "y": y}, *presses)

    def press(self, key):
        self.act("key", *({"type": t, "value": _WEBDRIVER_KEYS[key]} for t in ("keyDown", "keyUp")))

    def printed(self):
        # A page that is too wide must be cut off, as Chromium would cut it, and not shrunk.
        pdf = self.ask("browsingContext.print", page=_A4, shrinkToFit=False, **self.tab)
        return _text_of(base64.b64decode(pdf["data"]))


@contextmanager
def firefox(profile):
    command = [program("firefox-esr", "firefox"), "--headless", "--no-remote", "--profile", profile]
    from websockets.sync.client import connect

    (profile / "user.js").write_text(_OFFLINE)
    with subprocess.Popen(
        [*command, "--remote-debugging-port", "0"], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            address = next(line for line in process.stderr if "ws://" in line).split()[-1]
            with connect(f"{address}/session", max_size=None, proxy=None) as socket:
                yield FirefoxTab(socket)
        finally:
            process.kill()
