"""The steps that feed a batch's contracts to groups, and take them out again."""

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from engross.schemas.base import now
from engross.schemas.batches import BatchReference, Group, GroupClaim
from engross.schemas.errors import EngrossError
from engross.schemas.runs import Run
from engross.signers import Signers
from engross.storage.stores import Stores
from engross.temporal import contracts

_GROUPS_PER_RUN = 200
"""Keeps a run's history short. The next run takes the next groups."""
_PATIENT_ATTEMPTS = 8
"""About half a minute. Jobs that are unfinished after that may have lost their group, and get it again."""


class BatchActivities:
    def __init__(self, stores: Stores, signers: Signers) -> None:
        self._stores = stores
        self._batches, self._groups = stores.batches, stores.groups
        self._signers = signers

    async def plan_batch(self, batch: BatchReference) -> list[int]:
        """Fails, and so is retried, while only jobs that have left their groups remain."""
        if (await self._stores.run(self._batches.settle, batch.school, batch.batch_id)).state != "running":
            return []
        after = batch.after if activity.info().attempt < _PATIENT_ATTEMPTS else -1
        if numbers := await self._stores.run(self._groups.plan, batch.batch_id, after, _GROUPS_PER_RUN):
            return numbers
        raise _waiting("Some jobs are still under way.")

    async def stop_batch(self, batch: BatchReference) -> None:
        await self._stores.run(self._batches.stop, batch.school, batch.batch_id)

    async def admit_group(self, group: Group, run: Run) -> GroupClaim | None:
        """None if the batch is stopped. What refuses the whole group stops it."""
        try:
            return await self._stores.run(self._admit, group, run)
        except EngrossError as error:
            if error.retryable:
                raise
            await self._stores.run(self._batches.stop, group.school, group.batch_id, error)
            return None

    async def disband_group(self, group: Group, run: Run) -> None:
        stores, school = self._stores, group.school
        job_ids = await stores.run(self._groups.job_ids, group)
        await stores.run(stores.progress.give_back, school, job_ids, run)
        for job in await stores.run(stores.jobs.all, school, job_ids):
            if job.attempts and not job.finished:
                owner = await stores.run(stores.jobs.owner, school, job.job_id)
                await contracts.ensure_run(activity.client(), job, owner, bulk=True)

    def _admit(self, group: Group, run: Run) -> GroupClaim | None:
        stores, school, since = self._stores, group.school, now()
        if self._batches.get(school, group.batch_id).state != "running":
            return None
        has_real_key = self._signers.has_real_key(stores.schools.get(school))
        if not has_real_key and self._batches.needs_real_key(school, group.batch_id):
            raise _waiting("The batch needs a real key.")
        self._groups.admit(group)
        job_ids = self._groups.job_ids(group)
        tickets = stores.progress.claim(school, job_ids, run, since, has_real_key=has_real_key)
        others = stores.jobs.all(school, list({*job_ids} - {ticket.job_id for ticket in tickets}))
        return GroupClaim(tickets=tickets, unfinished=len(tickets) + sum(not job.finished for job in others))


def _waiting(reason: str) -> ApplicationError:
    return ApplicationError(reason, category=ApplicationErrorCategory.BENIGN)
