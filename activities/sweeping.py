"""The sweep's chores for jobs and blobs. Each returns how many things it dealt with."""

import asyncio
from datetime import timedelta

import structlog
from temporalio import activity

from engross.runtime import runs
from engross.schemas.base import now
from engross.storage.stores import Stores

_PAGE = 200
SETTLING_TIME = timedelta(seconds=15)
"""A job younger than this is left to the client that is starting its workflow."""

log = structlog.get_logger()


class Sweeping:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores

    @activity.defn
    async def resume_jobs(self) -> int:
        """The run that takes a job over also closes the attempts that its last owner abandoned."""
        jobs, client = self._stores.jobs, activity.client()
        resumed, after, settled = 0, "", now() - SETTLING_TIME
        while page := await asyncio.to_thread(jobs.unfinished, settled, _PAGE, after):
            for job in page:
                owner = await asyncio.to_thread(jobs.owner, job.school, job.job_id)
                if (await runs.ensure_run(client, job, owner)).is_new:
                    log.info("job resumed", school=job.school, job_id=job.job_id)
                    resumed += 1
            after = page[-1].job_id
        return resumed

    @activity.defn
    async def delete_unused_blobs(self) -> int:
        return await asyncio.to_thread(self._stores.blobs.sweep)
