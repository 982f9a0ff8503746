"""The steps that find a run its job: `admit`, and `follow` for a run that does not own it."""

import asyncio
from datetime import datetime

from temporalio import activity
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from engross.runtime import runs
from engross.schemas import data
from engross.schemas.base import now
from engross.schemas.errors import InvalidRequest
from engross.schemas.requests import ContractRequest, JobReference
from engross.schemas.steps import Following, Run, Standing
from engross.storage.stores import Stores


class Admitting:
    def __init__(self, stores: Stores, *, searchable: bool) -> None:
        self._stores = stores
        self._searchable = searchable

    @activity.defn
    async def admit(self, request: RawValue, run: Run) -> Standing:
        return await asyncio.to_thread(self._admit, request, run, now())

    @activity.defn
    async def follow(self, following: Following) -> Standing:
        """Fails, and so is retried, for as long as the owner is at work. Takes over from one that is gone."""
        school, job_id = following.school, following.job_id
        owner = await asyncio.to_thread(self._stores.jobs.owner, school, job_id)
        gone = None if owner and await runs.is_running(activity.client(), owner) else owner
        standing = await asyncio.to_thread(self._claim, school, job_id, following.run, now(), gone)
        if standing.ticket or standing.job.finished:
            return standing
        raise ApplicationError("Another run owns the job.", category=ApplicationErrorCategory.BENIGN)

    def _admit(self, raw: RawValue, run: Run, since: datetime) -> Standing:
        request = _read(raw)
        if isinstance(request, JobReference):
            return self._claim(request.school, request.job_id, run, since)
        if request.key:  # Noted first, since the history of a run that is refused holds data too.
            self._stores.erasures.note_run(request.school, request.key, run)
        job = self._stores.admission.admit(request, "temporal", run.first_run_id)
        return self._claim(job.school, job.job_id, run, since)

    def _claim(
        self, school: str, job_id: str, run: Run, since: datetime, gone: Run | None = None
    ) -> Standing:
        standing = self._stores.progress.claim(school, job_id, run, since, instead_of=gone)
        self._stores.erasures.note_run(school, standing.job.key, run)
        return standing.model_copy(update={"searchable": self._searchable})


def _read(raw: RawValue) -> ContractRequest | JobReference:
    if raw.payload.metadata.get("encoding") != b"json/plain":
        raise InvalidRequest(
            "The workflow takes one JSON object with school, key, template and data. "
            "If yours is encoded, give the worker the same codec in ENGROSS_PAYLOAD_CODEC."
        )
    fields = data.parse(raw.payload.data, "the workflow's input")
    return JobReference.of(fields) if "job_id" in fields else ContractRequest.of(fields)
