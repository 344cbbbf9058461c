"""Headless Chromium, driven over a pipe by its DevTools protocol, with real keys."""

import base64
import json
import os
import select
import subprocess
import tempfile
import time
from pathlib import Path

from harness import wait_until

PATIENCE_S = 180
FLAGS = """
    --headless --no-sandbox --disable-gpu --no-first-run --remote-debugging-pipe --lang=en-GB
    --disable-background-networking --disable-component-update --disable-dev-shm-usage
    --disable-extensions --disable-sync --disable-crash-reporter --no-proxy-server --hide-scrollbars
    --disable-background-timer-throttling --disable-renderer-backgrounding
"""
NO_OTHER_HOST = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
KEYS = {"Tab": 9, "Enter": 13, "Escape": 27, "ArrowRight": 39}
FIND = """(selector, text) => [...document.querySelectorAll(selector)].find(
    (node) => node.checkVisibility() && [node.innerText, node.ariaLabel].some(
        (own) => own?.trim().startsWith(text)))"""


class Browser:
    def __init__(self):
        self.scratch = tempfile.TemporaryDirectory(prefix="chromium-", ignore_cleanup_errors=True)
        self.dir = Path(self.scratch.name)
        profile = f"--user-data-dir={self.dir}/profile"
        pipes = 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null'
        with open(self.dir / "log", "w") as log:
            self.process = subprocess.Popen(
                ["sh", "-c", pipes, "sh", *FLAGS.split(), NO_OTHER_HOST, profile, "about:blank"],
                env={"PATH": os.environ["PATH"], "HOME": str(self.dir), "TZ": "UTC"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        self.unread, self.last_id, self.events = b"", 0, []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.stdin.close()  # at which it exits
        try:
            self.process.wait(PATIENCE_S)
        finally:
            self.process.kill()
            self.process.stdout.close()
            self.scratch.cleanup()

    def _receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE_S)[0], "Chromium hangs"
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            assert more, (self.dir / "log").read_text()
            self.unread += more
        message, _, self.unread = self.unread.partition(b"\0")
        return json.loads(message)

    def call(self, method, session=None, **params):
        self.last_id += 1
        message = {"id": self.last_id, "method": method, "params": params}
        message |= {"sessionId": session} if session else {}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while (reply := self._receive()).get("id") != self.last_id:
            self.events.append(reply)
        assert "error" not in reply, f"{method}: {reply['error']}"
        return reply["result"]


class Page:
    """A window with storage of its own, as another person's would be."""

    def __init__(self, browser):
        self.browser = browser
        self.context = {"browserContextId": self.ask("Target.createBrowserContext")}
        target = self.ask("Target.createTarget", url="about:blank", **self.context)
        self.session = self.ask("Target.attachToTarget", targetId=target, flatten=True)
        for domain in "Runtime", "Log":
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(1280, 900)

    def ask(self, method, **params):
        return next(iter(self.browser.call(method, **params).values()), None)

    def call(self, method, **params):
        return self.browser.call(method, self.session, **params)

    def close(self):
        self.ask("Target.disposeBrowserContext", **self.context)

    def resize(self, width, height, scale=1):
        size = {"width": width, "height": height, "deviceScaleFactor": scale}
        self.call("Emulation.setDeviceMetricsOverride", mobile=width < 600, **size)

    def prefer(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", features=features)

    def open(self, url):
        self.call("Page.navigate", url=url)

    def go(self, view):
        self.run(f"location.hash = {json.dumps('#/' + view)}")

    def run(self, code):
        done = self.call("Runtime.evaluate", expression=code, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in done, done["exceptionDetails"]
        return done["result"].get("value")

    def text(self, selector="body"):
        return self.run(f"document.querySelector({json.dumps(selector)})?.innerText ?? ''")

    def wait(self, code):
        def is_true():
            time.sleep(0.05)
            return self.run(code)

        try:
            return wait_until(is_true, code, PATIENCE_S)
        except AssertionError as failure:
            raise AssertionError(f"{failure}\n{self.faults()}\n{self.text()}") from None

    def see(self, text, selector="main"):
        place = f"[...document.querySelectorAll({json.dumps(selector)})]"
        self.wait(f"{place}.some((node) => node.innerText.includes({json.dumps(text)}))")

    def settle(self):
        """Waits until every part of the view has had its first answer."""
        self.wait("document.querySelector('main > *') && !document.querySelector('[aria-busy]')")

    def find(self, selector, text):
        return f"({FIND})({json.dumps(selector)}, {json.dumps(text)})"

    def has(self, selector, text=""):
        return self.run(f"!!{self.find(selector, text)}")

    def press(self, key):
        text = {"text": "\r"} if key == "Enter" else {}
        for kind in "keyDown", "keyUp":
            code = KEYS[key]
            self.call(
                "Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code, **text
            )

    def choose(self, text, selector="a, button, summary"):
        """Presses Enter on a control. Unlike a click, that cannot miss one that moves."""
        node = self.find(selector, text)
        self.wait(f"((node) => (node?.focus(), node === document.activeElement))({node})")
        self.press("Enter")

    def type(self, selector, text):
        node = f"document.querySelector({json.dumps(selector)})"
        self.wait(f"({node}?.focus(), {node}?.select(), !!{node})")
        self.call("Input.insertText", text=text)

    def download(self, button):
        folder = Path(tempfile.mkdtemp(dir=self.browser.dir))
        where = {"behavior": "allow", "downloadPath": str(folder), **self.context}
        self.ask("Browser.setDownloadBehavior", **where)
        self.choose(button)

        def whole_files():
            return [path for path in folder.glob("*.csv") if path.stat().st_size]

        return wait_until(whole_files, "the download", PATIENCE_S)[0].read_bytes()

    def screenshot(self, path):
        size = self.call("Page.getLayoutMetrics")["cssContentSize"]
        taken = self.call(
            "Page.captureScreenshot", clip={**size, "scale": 1}, captureBeyondViewport=True
        )
        Path(path).write_bytes(base64.b64decode(taken["data"]))

    def faults(self):
        """Uncaught exceptions, and what the content policy refused."""
        self.run("0")
        own = [event for event in self.browser.events if event.get("sessionId") == self.session]
        return [
            event["params"]
            for event in own
            if event["method"] == "Runtime.exceptionThrown"
            or event["params"].get("entry", {}).get("source") == "security"
        ]
