"""The sweep's chores for jobs, events and blobs. Each returns how many things it dealt with."""

import asyncio
from datetime import timedelta

import structlog
from temporalio import activity

from engross.runtime import outbox, runs
from engross.runtime.request_files import RequestFiles
from engross.schemas.base import now
from engross.storage.stores import Stores

_PAGE = 200
SETTLING_TIME = timedelta(seconds=15)
"""A job that has never run, and is younger than this, is left to the client that is starting its workflow."""

log = structlog.get_logger()


class Sweeping:
    def __init__(self, stores: Stores, files: RequestFiles) -> None:
        self._stores = stores
        self._files = files

    @activity.defn
    async def resume_jobs(self) -> int:
        """The run that takes a job over also closes the attempts that its last owner abandoned."""
        resumed, after, began = 0, "", now()
        while page := await asyncio.to_thread(self._stores.jobs.unfinished, began, _PAGE, after):
            for job in page:
                if job.attempts or job.admitted_at <= began - SETTLING_TIME:
                    resumed += await self._resume(job.school, job.job_id)
            after = page[-1].job_id
        return resumed

    @activity.defn
    async def resume_events(self) -> int:
        return await outbox.resume_lost(activity.client(), self._stores.events)

    @activity.defn
    async def delete_unused_blobs(self) -> int:
        return await asyncio.to_thread(lambda: self._stores.blobs.sweep() + self._files.delete_old())

    async def _resume(self, school: str, job_id: str) -> bool:
        jobs, client = self._stores.jobs, activity.client()
        owner = await asyncio.to_thread(jobs.owner, school, job_id)
        is_alive = owner is not None and await runs.is_running(client, owner)
        # Read last: a run that has closed since the page was read has usually just finished its job.
        job = await asyncio.to_thread(jobs.get, school, job_id)
        if job.finished or (is_alive and job.status == "running"):
            return False
        # In bulk, since after an outage there may be thousands.
        carrier = await runs.ensure_run(client, job, owner, bulk=True)
        if carrier.is_new:
            log.info("job resumed", school=school, job_id=job_id)
        return carrier.is_new
