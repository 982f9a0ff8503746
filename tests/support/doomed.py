"""A real worker process that notes each write to the stores, and kills itself at one when told to.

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
from engross.storage.database import Database
from engross.storage.s3 import S3Bucket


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
    real_write, real_put = Database.write, S3Bucket.put

    def reach(moment):
        if not activity.in_activity() or activity.info().workflow_type != "IssueContract":
            return
        info = activity.info()
        writes[info.task_token] += moment == "before"
        point = f"{info.activity_type}-{writes[info.task_token]}-{moment}"
        line = f"{time.time()} {info.workflow_id.split('/')[2]} {point}"
        journal.write(f"{line} passed\n")
        with suppress(FileNotFoundError):
            (folder / "traps" / point).unlink()
            journal.write(f"{line} killed\n")
            os.kill(os.getpid(), signal.SIGKILL)

    @contextmanager
    def write(self):
        with real_write(self) as session:
            yield session
            reach("before")
        reach("after")

    def put(self, name, content):
        reach("before")
        real_put(self, name, content)
        reach("after")

    Database.write, S3Bucket.put = write, put
