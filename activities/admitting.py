"""The steps that find a run its job: `admit`, and `follow` for a run that does not own it."""

import asyncio
from datetime import datetime

from temporalio import activity
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from engross.activities.signers import Signers
from engross.runtime import runs
from engross.runtime.request_files import RequestFiles
from engross.schemas import data
from engross.schemas.base import now
from engross.schemas.errors import InvalidRequest
from engross.schemas.requests import ContractRequest, JobReference, RequestFile
from engross.schemas.steps import Following, Run, Standing
from engross.storage.admission import Origin
from engross.storage.stores import Stores


class Admitting:
    def __init__(self, stores: Stores, signers: Signers, files: RequestFiles, *, searchable: bool) -> None:
        self._stores = stores
        self._signers = signers
        self._files = files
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
        wait = "The job needs a real key." if standing.job.status == "queued" else "Another run owns the job."
        raise ApplicationError(wait, category=ApplicationErrorCategory.BENIGN)

    def _admit(self, raw: RawValue, run: Run, since: datetime) -> Standing:
        request = _read(raw)
        if isinstance(request, JobReference):
            return self._claim(request.school, request.job_id, run, since)
        is_anonymous = self._files.required and isinstance(request, ContractRequest)
        if isinstance(request, RequestFile):
            request = ContractRequest.of(self._files.read(request.request_file))
        if request.key:  # Noted first, since the history of a run that is refused holds data too.
            self._stores.erasures.note_run(request.school, request.key, run)
        origin = Origin("temporal", self._has_real_key(request.school), is_anonymous, run.first_run_id)
        job = self._stores.admission.admit(request, origin)
        return self._claim(job.school, job.job_id, run, since)

    def _claim(
        self, school: str, job_id: str, run: Run, since: datetime, gone: Run | None = None
    ) -> Standing:
        has_real_key = self._has_real_key(school)
        standing = self._stores.progress.claim(school, job_id, run, since, gone, has_real_key=has_real_key)
        self._stores.erasures.note_run(school, standing.job.key, run)
        return standing.model_copy(update={"searchable": self._searchable})

    def _has_real_key(self, school: str) -> bool:
        self._stores.schools.require(school)
        return self._signers.has_real_key(self._stores.schools.get(school))


def _read(raw: RawValue) -> ContractRequest | RequestFile | JobReference:
    if raw.payload.metadata.get("encoding") != b"json/plain":
        raise InvalidRequest(
            "The workflow takes one JSON object with school, key, template and data. "
            "If yours is encoded, give the worker the same codec in ENGROSS_PAYLOAD_CODEC."
        )
    fields = data.parse(raw.payload.data, "the workflow's input")
    if "request_file" in fields:
        return RequestFile.of(fields)
    return JobReference.of(fields) if "job_id" in fields else ContractRequest.of(fields)
