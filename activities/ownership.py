"""The steps by which a run comes to own a job, waits for its owner, or ends it without a contract."""

from datetime import datetime

import structlog
from temporalio import activity
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from engross.activities.inputs import fields_in
from engross.embedded.request_files import RequestFiles
from engross.schemas.base import now
from engross.schemas.contracts import ContractRequest, JobReference, RequestFile
from engross.schemas.digests import short
from engross.schemas.errors import Forbidden
from engross.schemas.jobs import Job
from engross.schemas.runs import Claim, Ending, Following, Run
from engross.signers import Signers
from engross.storage.contracts.admission import Origin
from engross.storage.stores import Stores
from engross.telemetry import metrics
from engross.temporal import contracts

log = structlog.get_logger()


class OwnershipActivities:
    def __init__(self, stores: Stores, signers: Signers, files: RequestFiles, *, searchable: bool) -> None:
        self._stores = stores
        self._signers = signers
        self._files = files
        self._searchable = searchable

    async def admit(self, request: RawValue, run: Run) -> Claim:
        return await self._stores.run(self._admit, request, run, now())

    async def follow(self, following: Following) -> Claim:
        """Fails, and so is retried, for as long as the owner is at work. Takes over from one that is gone."""
        school, job_id = following.school, following.job_id
        owner = await self._stores.run(self._stores.jobs.owner, school, job_id)
        gone = None if owner and await contracts.is_running(activity.client(), owner) else owner
        claim = await self._stores.run(self._claim, school, job_id, following.run, now(), gone)
        if claim.ticket or claim.job.finished:
            return claim
        wait = "The job needs a real key." if claim.job.status == "queued" else "Another run owns the job."
        raise ApplicationError(wait, category=ApplicationErrorCategory.BENIGN)

    async def end(self, ending: Ending) -> Job:
        job = await self._stores.run(self._stores.progress.end, ending)
        if job.status == "failed" and job.error == ending.error:
            code = ending.error.code
            metrics.FAILURES.labels(job.school, job.template, short(job.template_version), code).inc()
            log.error("contract failed", school=job.school, job_id=job.job_id, key=job.key, code=code)
        return job

    def _admit(self, raw: RawValue, run: Run, since: datetime) -> Claim:
        request = _read(raw)
        if isinstance(request, JobReference):
            return self._claim(request.school, request.job_id, run, since)
        is_anonymous = self._files.required and isinstance(request, ContractRequest)
        if isinstance(request, RequestFile):
            request = ContractRequest.of(self._files.read(request.request_file))
        if request.invite and is_anonymous:
            raise Forbidden(
                "Any user of this machine can reach the embedded Temporal server, so it invites nobody by "
                "itself. Save the request as a file in the home's folder `requests`, and start the workflow "
                'with {"request_file": "NAME"}.'
            )
        if request.key:  # Noted first, since the history of a run that is refused holds data too.
            self._stores.erasures.note_run(request.school, request.key, run)
        origin = Origin("temporal", self._has_real_key(request.school), is_anonymous, run.first_run_id)
        job = self._stores.admission.admit(request, origin)
        if request.invite:
            self._stores.invitations.request(job.school, job.job_id, origin.actor)
        return self._claim(job.school, job.job_id, run, since)

    def _claim(self, school: str, job_id: str, run: Run, since: datetime, gone: Run | None = None) -> Claim:
        has_real_key = self._has_real_key(school)
        tickets = self._stores.progress.claim(school, [job_id], run, since, gone, has_real_key=has_real_key)
        job = self._stores.jobs.get(school, job_id)
        self._stores.erasures.note_run(school, job.key, run)
        return Claim(job=job, ticket=next(iter(tickets), None), searchable=self._searchable)

    def _has_real_key(self, school: str) -> bool:
        self._stores.schools.require(school)
        return self._signers.has_real_key(self._stores.schools.get(school))


def _read(raw: RawValue) -> ContractRequest | RequestFile | JobReference:
    fields = fields_in(raw)
    if "request_file" in fields:
        return RequestFile.of(fields)
    return JobReference.of(fields) if "job_id" in fields else ContractRequest.of(fields)
