"""What an operator does after a bad night: see what failed and why, and replay it."""

from collections.abc import AsyncIterator, Sequence
from typing import TYPE_CHECKING

from engross.client.context import Context
from engross.client.contracts import MAX_PAGE, Contracts
from engross.client.signing_keys import names_real_key
from engross.schemas import data
from engross.schemas.errors import BadInput, ContentLost, InvalidRequest, NotAllowed
from engross.schemas.jobs import REPLACEABLE, Cause, Job, JobError, JobFilter, Replayed
from engross.schemas.templates import Version

if TYPE_CHECKING:
    from engross.storage.stores import Stores


class Operations:
    def __init__(self, context: Context) -> None:
        self._context = context

    async def causes(self, only: JobFilter | None = None) -> list[Cause]:
        """Failed jobs counted by error and template version, the commonest first."""
        wanted = only or JobFilter()
        return await self._context.stored(lambda stores: stores.jobs.causes(self._context.school, wanted))

    async def select(self, only: JobFilter, *, page_size: int = MAX_PAGE) -> AsyncIterator[Job]:
        """Every job that matches, newest first, read a page at a time."""
        before = None
        while page := await Contracts(self._context).list(only, limit=page_size, before=before):
            for job in page:
                yield job
            before = page[-1].job_id

    async def replay(
        self, jobs: Sequence[str] | JobFilter, *, to_version: str | None = None, dry_run: bool = False
    ) -> list[Replayed]:
        """Queue failed or cancelled jobs again and start them. One that is refused does not stop the rest.

        `jobs` are keys or job ids, or a filter, which selects failed jobs unless it names a status.
        `to_version` moves them to another version of their template; `published` means the current one.
        """
        if isinstance(jobs, str):
            jobs = [jobs]
        if isinstance(jobs, JobFilter) and jobs.status not in (None, *REPLACEABLE):
            raise InvalidRequest("Only failed or cancelled jobs can be replayed.")
        if not dry_run:
            await self._context.temporal()  # Change nothing if nothing could be started.
        if isinstance(jobs, JobFilter):
            only = jobs.model_copy(update={"status": jobs.status or "failed"})
            return [
                await self._replay(job, to_version, dry_run, bulk=True) async for job in self.select(only)
            ]
        named = {job.job_id: job for job in [await Contracts(self._context).status(key) for key in jobs]}
        return [await self._replay(job, to_version, dry_run, bulk=False) for job in named.values()]

    async def _replay(self, job: Job, to_version: str | None, dry_run: bool, *, bulk: bool) -> Replayed:
        context = self._context.acting(job.school)
        try:
            queued = await context.stored(lambda stores: _requeue(stores, context, job, to_version, dry_run))
        except (BadInput, ContentLost) as error:
            # Someone else may have replayed the job since it was selected.
            current = await Contracts(context).status(job.job_id)
            return Replayed(**dict(current), refusal=JobError.of(error))
        await Contracts(context).start(queued, bulk=bulk)
        return Replayed(**dict(queued))


def _requeue(stores: Stores, context: Context, job: Job, to_version: str | None, dry_run: bool) -> Job:
    version = _target(stores, job, to_version) if to_version else None
    stores.amendments.check_replay(job.school, job.job_id, version)
    # Reading the input lets a dry run, too, find one that is damaged.
    stored = stores.blobs.get(job.school, job.input_digest or "")
    if version:
        stores.versions.schema_of(job.school, version.version).apply(data.parse(stored))
    if dry_run:
        return job
    has_real_key = names_real_key(context.services.settings, stores, job.school)
    return stores.amendments.requeue(context.caller, job.job_id, version, has_real_key=has_real_key)


def _target(stores: Stores, job: Job, to_version: str) -> Version:
    name, _, version = to_version.rpartition("@")
    if name and name != job.template:
        raise NotAllowed(f"Job {job.job_id} uses the template {job.template!r}, not {name!r}.")
    return stores.versions.resolve(
        job.school, job.template if version == "published" else f"{job.template}@{version}"
    )
