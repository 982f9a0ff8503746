"""Real servers on loopback: Temporal, PostgreSQL and MinIO. Each can be stopped and started again."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
import urllib.request
import uuid
from pathlib import Path

import psycopg
from minio import Minio

from engross.embedded.keeper import free_port, server_command
from support.environment import environment_of
from support.programs import fetched


class Server:
    """A context manager that owns a process and its folder."""

    stop_signal = signal.SIGKILL
    process_options = {}  # noqa: RUF012

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="engross-test-"))
        self.port = free_port()
        self.process = None

    def start(self):
        log = self.folder / "server.log"
        with log.open("a") as output:
            self.process = subprocess.Popen(
                self.command(), stdout=output, stderr=output, cwd=self.folder, **self.process_options
            )
        deadline = time.monotonic() + 120
        while not self._is_ready():
            assert self.process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()
        free_port(self.port)  # Keeps it for the next start.

    def _is_ready(self):
        try:
            self.probe()
        except OSError, psycopg.OperationalError, subprocess.CalledProcessError:
            return False
        return True

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


class Temporal(Server):
    def __init__(self, *, schedules=False):
        """Without `schedules` none ever fires, so no sweep surprises a test."""
        super().__init__()
        self.program = fetched("temporalio-cli", "temporal")
        self.address = f"127.0.0.1:{self.port}"
        self.ui_port = free_port()
        self.ui_url = f"http://127.0.0.1:{self.ui_port}"
        self.extra = [] if schedules else ["--dynamic-config-value=worker.perNamespaceWorkerCount=0"]

    def command(self):
        return server_command(self.program, self.port, self.ui_port) + self.extra

    def probe(self):
        health = [self.program, "operator", "cluster", "health", "--address", self.address]
        subprocess.run(health, check=True, capture_output=True)


class Postgres(Server):
    stop_signal = signal.SIGINT  # Its fast shutdown.

    def __init__(self):
        super().__init__()
        # PostgreSQL will not run as root, and no other user can read root's cache.
        is_root = os.geteuid() == 0
        with environment_of(os.environ | ({"XDG_CACHE_HOME": "/var/cache"} if is_root else {})):
            self.bin = fetched("postgresql", "postgres").parent
        if is_root:
            self.process_options = {"user": "nobody"}
            shutil.chown(self.folder, "nobody")
        initdb = [
            self.bin / "initdb",
            "data",
            "--username=engross",
            "--auth=trust",
            "--encoding=UTF8",
            "--no-sync",
        ]
        subprocess.run(initdb, check=True, capture_output=True, cwd=self.folder, **self.process_options)

    def command(self):
        return [
            self.bin / "postgres",
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-p",
            str(self.port),
            "-k",
            self.folder,
        ]

    def probe(self):
        psycopg.connect(self.url("postgres")).close()

    def url(self, database):
        return f"postgresql://engross@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)


class MinIO(Server):
    def __init__(self):
        super().__init__()
        self.program = fetched("minio-server", "minio")
        self.host = f"127.0.0.1:{self.port}"
        self.secret = uuid.uuid4().hex
        variables = {"MINIO_ROOT_USER": "engross", "MINIO_ROOT_PASSWORD": self.secret}
        self.process_options = {
            "env": os.environ | variables | {"MINIO_BROWSER": "off", "MINIO_UPDATE": "off"}
        }
        self.client = Minio(self.host, "engross", self.secret, secure=False)

    def command(self):
        return [self.program, "server", "--quiet", "--certs-dir", "certs", "--address", self.host, "data"]

    def probe(self):
        urllib.request.urlopen(f"http://{self.host}/minio/health/cluster", timeout=5).close()

    def new_bucket(self):
        """The URL of a bucket that does not exist yet."""
        return f"http://engross:{self.secret}@{self.host}/test-{uuid.uuid4().hex}"
