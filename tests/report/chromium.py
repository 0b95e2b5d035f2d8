"""Headless Chromium, driven over its debugging pipe, so that keys, clicks and Back are real."""

import json
import os
import select
import shutil
import subprocess
import time

EXECUTABLE = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]
KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "End": 35, "Home": 36}
KEY_CODES |= {"ArrowLeft": 37, "ArrowDown": 40}
PATIENCE = 120
BEFORE_THE_PAGE = """
window.faults = [];
addEventListener("error", (event) => faults.push(event.message));
addEventListener("securitypolicyviolation", (event) => faults.push(event.blockedURI));
window.all = (selector) => [...document.querySelectorAll(selector)];
"""


class Chromium:
    def __init__(self, profile):
        assert EXECUTABLE, "CI must install chromium"
        # Chromium reads commands from descriptor 3, and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", EXECUTABLE, *FLAGS]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        self._process = subprocess.Popen([*command, f"--user-data-dir={profile}"], **pipes)
        self._unread, self._count, self._session = b"", 0, {}
        tab = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", flatten=True, **tab)
        self.send("Page.enable")
        self.send("Page.addScriptToEvaluateOnNewDocument", source=BEFORE_THE_PAGE)

    def close(self):
        with self._process:
            self._process.terminate()

    def send(self, method, **params):
        self._count += 1
        request = {"id": self._count, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        answer = self._read_until(lambda message: message.get("id") == self._count)
        assert "error" not in answer, answer
        return answer["result"]

    def _read_until(self, is_wanted):
        while True:
            while b"\0" not in self._unread:
                assert select.select([self._process.stdout], [], [], PATIENCE)[0], "no answer"
                more = self._process.stdout.read(1 << 20)
                assert more, "chromium ended"
                self._unread += more
            line, self._unread = self._unread.split(b"\0", 1)
            if is_wanted(message := json.loads(line)):
                return message

    def _load(self, method, **params):
        self.send(method, **params)
        self._read_until(lambda message: message.get("method") == "Page.loadEventFired")

    def open(self, url, width=1300, height=900):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.send("Emulation.setDeviceMetricsOverride", **size)
        self._load("Page.navigate", url=f"data:,{time.monotonic()}")
        self._load("Page.navigate", url=url)

    def reload(self):
        self._load("Page.reload")

    def go(self, steps):
        self.value(f"new Promise((done) => {{ onpopstate = () => done(); history.go({steps}) }})")

    def value(self, expression):
        options = {"returnByValue": True, "awaitPromise": True}
        answer = self.send("Runtime.evaluate", expression=expression, **options)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        return self.value(f"all({json.dumps(selector)}).map((node) => node.textContent)")

    @property
    def topic(self):
        return int(self.texts("#topic-name")[0].split()[1])

    def click(self, selector, block="center"):
        box = self.value(f"""{{
            const node = all({json.dumps(selector)})[0];
            node.scrollIntoView({{ block: "{block}", inline: "center" }});
            node.getBoundingClientRect().toJSON();
        }}""")
        place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for kind in "mousePressed", "mouseReleased":
            self.send("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def press(self, *keys, on=None):
        if on:
            self.value(f"all({json.dumps(on)})[0].focus()")
        for key in keys:
            pressed = {"key": key, "windowsVirtualKeyCode": KEY_CODES[key]}
            text = "\r" if key == "Enter" else ""
            self.send("Input.dispatchKeyEvent", type="keyDown", text=text, **pressed)
            self.send("Input.dispatchKeyEvent", type="keyUp", **pressed)

    def search(self, text):
        """A string is typed letter by letter, and a list piece by piece."""
        self.value("byId('search').focus(); byId('search').select()")
        self.type(text)

    def type(self, text):
        for letter in text:
            self.send("Input.insertText", text=letter)
