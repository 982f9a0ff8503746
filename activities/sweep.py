"""The sweep's chores for jobs, events, previews and blobs. Each returns how many things it dealt with."""

from datetime import timedelta

import structlog
from temporalio import activity

from engross.embedded.request_files import RequestFiles
from engross.schemas.base import now
from engross.storage.stores import Stores
from engross.temporal import batches, contracts, events, templates

_EXPIRIES_PER_SWEEP = 1000

log = structlog.get_logger()


class SweepActivities:
    def __init__(
        self, stores: Stores, files: RequestFiles, *, page_size: int = 200, settling_seconds: float = 15
    ) -> None:
        """What is younger than `settling_seconds` and has never run is left to the client that starts it."""
        self._stores = stores
        self._files = files
        self._page_size = page_size
        self._settling = timedelta(seconds=settling_seconds)

    async def resume_jobs(self) -> int:
        """The run that takes a job over also closes the attempts that its last owner abandoned."""
        stores, resumed, after, began = self._stores, 0, "", now()
        for batch in await stores.run(stores.batches.running):
            resumed += await batches.ensure_run(activity.client(), batch)
        while page := await stores.run(stores.jobs.unfinished, began, self._page_size, after):
            held = await stores.run(stores.groups.holding, page)
            for job in page:
                if job.attempts or (job.admitted_at <= began - self._settling and job.job_id not in held):
                    resumed += await self._resume(job.school, job.job_id)
            after = page[-1].job_id
        return resumed

    async def resume_events(self) -> int:
        return await events.resume_lost(activity.client(), self._stores)

    async def start_previews(self) -> int:
        """For built-in versions, and those that `issue` made from a folder."""
        waiting = await self._stores.run(
            self._stores.previews.never_run, now() - self._settling, self._page_size
        )
        return sum([await templates.start_preview(activity.client(), ids) for ids in waiting])

    async def apply_retention(self) -> int:
        stores = self._stores
        schools = await stores.run(stores.schools.all)
        expired = await stores.run(stores.retention.apply, schools, _EXPIRIES_PER_SWEEP)
        return expired + await stores.run(stores.batch_deletion.expire, schools, self._page_size, now())

    async def delete_unused_blobs(self) -> int:
        return await self._stores.run(lambda: self._stores.blobs.sweep() + self._files.delete_old())

    async def _resume(self, school: str, job_id: str) -> bool:
        jobs, client = self._stores.jobs, activity.client()
        owner = await self._stores.run(jobs.owner, school, job_id)
        is_alive = owner is not None and await contracts.is_running(client, owner)
        # Read last: a run that has closed since the page was read has usually just finished its job.
        job = await self._stores.run(jobs.get, school, job_id)
        if job.finished or (is_alive and job.status == "running"):
            return False
        # In bulk, since after an outage there may be thousands.
        carrier = await contracts.ensure_run(client, job, owner, bulk=True)
        if carrier.is_new:
            log.info("job resumed", school=school, job_id=job_id)
        return carrier.is_new
