"""Chromium, kept running and driven over its DevTools protocol. It writes tags, but not PDF/A.

Gotenberg opens a tab for each document. Here one tab keeps its stylesheet and fonts, which is cheaper.
"""

import json
import os
import shutil
import subprocess
from base64 import b64decode
from contextlib import contextmanager
from itertools import count

from engines import markup

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-extensions --remote-debugging-pipe"
)
_SHOW = """async html => {
    document.body.innerHTML = html;
    await Promise.all([...document.images].map(image => image.decode()));
}"""


@contextmanager
def engine(design, folder):
    program = shutil.which("chromium")
    if program is None:
        raise FileNotFoundError("chromium is not on PATH")
    page = folder / "page.html"
    css = markup.stylesheet(design, folder)
    page.write_text(f"<!doctype html><html lang={design.language}><style>{css}</style><body>")
    flags = [
        *_FLAGS.split(),
        f"--user-data-dir={folder / 'profile'}",
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]
    # The protocol's pipes are descriptors 3 and 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 <&- >/dev/null 2>&1', "sh", program, *flags, "about:blank"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            tab = _Tab(process)
            tab.call("Page.navigate", url=page.as_uri())
            tab.run("Promise.all([...document.fonts].map(font => font.load()))")

            def render(document):
                tab.run(f"({_SHOW})({json.dumps(markup.body(document))})")
                printed = tab.call(
                    "Page.printToPDF", preferCSSPageSize=True, printBackground=True, generateTaggedPDF=True
                )
                return b64decode(printed["data"])

            yield render
        finally:
            # The browser ends, and takes its helpers with it, when its pipe closes.
            process.stdin.close()


class _Tab:
    def __init__(self, process):
        self._process, self._ids, self._unread, self._session = process, count(1), bytearray(), {}
        targets = self.call("Target.getTargets")["targetInfos"]
        page = next(target["targetId"] for target in targets if target["type"] == "page")
        self._session = self.call("Target.attachToTarget", targetId=page, flatten=True)

    def run(self, script):
        result = self.call("Runtime.evaluate", expression=script, awaitPromise=True)
        if "exceptionDetails" in result:
            raise RuntimeError(result["exceptionDetails"])

    def call(self, method, **params):
        request = {"id": next(self._ids), "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        self._process.stdin.flush()
        while (reply := self._receive()).get("id") != request["id"]:
            pass
        if "error" in reply:
            raise RuntimeError(reply["error"])
        return reply["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            chunk = self._process.stdout.read1(1 << 20)
            if not chunk:
                raise ConnectionError("Chromium has ended")
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)
