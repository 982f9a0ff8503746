"""A home of the embedded stack, used through real commands in processes of their own."""

import subprocess
import time
from contextlib import suppress

import psutil

from support.site import AGREEMENT, ENGROSS, clean_environment

ISSUE = [*ENGROSS, "issue", AGREEMENT, AGREEMENT / "samples" / "long.json", "--json"]
PARTS = {"worker": "engross.worker", "server": "start-dev", "keeper": "engross.embedded.keeper"}


class Home:
    def __init__(self, folder, name="state"):
        self.folder = folder
        self.path = folder / name

    def start(self, *command, **variables):
        environment = clean_environment() | {"ENGROSS_HOME": str(self.path), **variables}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, env=environment, cwd=self.folder, errors="replace", **pipes)

    def run(self, *command, code=0, **variables):
        return finish(self.start(*command, **variables), code)

    def processes(self):
        return [command for _, command in self._running()]

    def kill(self, *parts):
        """The named parts, or else every process of this home. Returns how many there were."""
        words = {PARTS[part] for part in parts}
        doomed = [process for process, command in self._running() if not parts or words & {*command}]
        for process in doomed:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        return len(doomed)

    def _running(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("ENGROSS_HOME") == str(self.path):
                    found.append((process, process.cmdline()))
        return found


def finish(process, code=0):
    out, err = process.communicate(timeout=200)
    assert (process.returncode, "Traceback" in err) == (code, False), err
    return out, err


def until(probe, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.005)
    return result
