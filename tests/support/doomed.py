"""A real worker process that notes each step and each write, and kills itself at a write when told to.

A point is named `<activity>-<number of the write>-<before|after>`. At `before` a transaction is open and
has not committed, or an upload has not begun. At `after` the write is done and nobody has heard of it.
"""

import os
import signal
import sys
import time
from collections import Counter
from contextlib import contextmanager, suppress

from temporalio import activity

from engross import worker
from engross.storage.blobs.s3 import S3Bucket
from engross.storage.database import Database
from engross.temporal.interceptors import _Guarded


def work(folder, environment):
    """A file in `folder/traps` that is named after a point kills the first worker to reach it."""
    os.environ.clear()
    os.environ.update(environment)
    with (folder / "workers.log").open("a") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    _watch_writes(folder)
    sys.argv[1:] = ["--queue", "contracts"]
    sys.exit(worker.main())


def _watch_writes(folder):
    journal, writes = (folder / "journal").open("a", buffering=1), Counter()
    real_write, real_put, real_take_up = Database.write, S3Bucket.put_all, _Guarded.execute_activity

    def note(point, fate):
        journal.write(f"{time.time()} {activity.info().workflow_id.split('/')[2]} {point} {fate}\n")

    def reach(moment):
        if not _in_contract():
            return
        info = activity.info()
        writes[info.task_token] += moment == "before"
        point = f"{info.activity_type}-{writes[info.task_token]}-{moment}"
        note(point, "passed")
        with suppress(FileNotFoundError):
            (folder / "traps" / point).unlink()
            note(point, "killed")
            os.kill(os.getpid(), signal.SIGKILL)

    async def take_up(self, call):
        if _in_contract():
            note(activity.info().activity_type, "taken")
        return await real_take_up(self, call)

    @contextmanager
    def write(self):
        with real_write(self) as connection:
            yield connection
            reach("before")
        reach("after")

    def put(self, contents):
        reach("before")
        real_put(self, contents)
        reach("after")

    Database.write, S3Bucket.put_all, _Guarded.execute_activity = write, put, take_up


def _in_contract():
    return activity.in_activity() and activity.info().workflow_type.startswith("Issue")
