"""What people can do to a job after it is admitted: cancel, replay, supersede and void."""

from sqlmodel import Session

from engross.schemas.base import now
from engross.schemas.errors import Cancelled, NotAllowed
from engross.schemas.jobs import REPLACEABLE, UNFINISHED, Job, JobError
from engross.schemas.requests import Caller
from engross.schemas.templates import Version
from engross.storage import attempts, audit, blobs, events, jobs
from engross.storage.database import Database
from engross.storage.jobs import Jobs
from engross.storage.tables import JobRow
from engross.storage.versions import require_approval

_CLEARED_BY_REPLAY = (
    "renderer_build",
    "render_started_at",
    "render_finished_at",
    "output_digest",
    "page_count",
    "error_code",
    "error_message",
    "finished_at",
)


class Amendments:
    def __init__(self, database: Database, records: Jobs) -> None:
        self._database = database
        self._jobs = records

    def cancel(self, caller: Caller, key: str) -> Job:
        with self._database.write() as session:
            job = jobs.find(session, caller.school, key, lock=True)
            if job.status in UNFINISHED:
                stop(session, job, JobError.of(Cancelled("The job was cancelled.")), caller.actor)
            elif job.status != "cancelled":
                advice = " Withdraw a signed contract with `engross void`." if job.status == "signed" else ""
                raise NotAllowed(f"Job {job.job_id} is {job.status}, so it cannot be cancelled.{advice}")
            return self._jobs.record(session, job)

    def check_replay(self, school: str, key: str, version: Version | None = None) -> None:
        """Raise what `requeue` would, and change nothing."""
        with self._database.read() as session:
            _require_replayable(session, jobs.find(session, school, key), version)

    def requeue(self, caller: Caller, key: str, version: Version | None = None) -> Job:
        """Queue a failed or cancelled job again. The run that claims it starts a new generation."""
        with self._database.write() as session:
            job = jobs.find(session, caller.school, key, lock=True)
            _require_replayable(session, job, version)
            job.sqlmodel_update(dict.fromkeys(_CLEARED_BY_REPLAY))
            job.status = "queued"
            if version:
                job.template_version = version.version
            blobs.end_uses(session, job.school, job.job_id, ["unsigned"])
            audit.append_for(session, job, "replayed", "template_version", actor=caller.actor)
            return self._jobs.record(session, job)

    def void(self, caller: Caller, key: str, reason: str) -> Job:
        with self._database.write() as session:
            job = jobs.find(session, caller.school, key, lock=True)
            if job.status != "signed":
                raise NotAllowed(f"Job {job.job_id} is {job.status}. Only a signed contract can be voided.")
            if job.voided_at is None:
                job.voided_at = now()
                audit.append_for(session, job, "voided", actor=caller.actor, reason=reason)
            return self._jobs.record(session, job)


def stop(session: Session, job: JobRow, error: JobError, actor: str = audit.SERVICE) -> None:
    """End a locked, unfinished job without a contract."""
    job.status = "cancelled" if error.code == Cancelled.__name__ else "failed"
    job.error_code, job.error_message, job.finished_at = error.code, error.message, now()
    attempts.abandon_open(session, job)
    blobs.end_uses(session, job.school, job.job_id, ["candidate"])
    if job.status == "failed":
        events.record_ending(session, job)
    audit.append_for(session, job, job.status, actor=actor, code=error.code)


def supersede(session: Session, job: JobRow) -> None:
    """Mark the contract that `job` corrects, in the transaction that releases `job`."""
    if job.supersedes:
        old = require_supersedable(jobs.find(session, job.school, job.supersedes, lock=True))
        old.superseded_by = job.job_id
        audit.append_for(session, old, "superseded", by=job.job_id)


def require_supersedable(job: JobRow) -> JobRow:
    if job.status != "signed":
        raise NotAllowed(f"Job {job.job_id} is {job.status}. Only a signed contract can be superseded.")
    if job.superseded_by:
        raise NotAllowed(f"Job {job.job_id} is superseded already. Supersede {job.superseded_by} instead.")
    return job


def _require_replayable(session: Session, job: JobRow, version: Version | None) -> None:
    if job.status not in REPLACEABLE:
        raise NotAllowed(f"Job {job.job_id} is {job.status}. Only a failed or cancelled job can be replayed.")
    if job.replaced_by:
        raise NotAllowed(f"Job {job.job_id} was replaced by {job.replaced_by}, and never runs again.")
    if not blobs.is_kept(session, job.school, job.input_digest or "", job.job_id, "input"):
        raise NotAllowed(
            f"The data of job {job.job_id} is past its retention period. Issue it under a new key."
        )
    require_approval(session, job.school, job.template, version.version if version else job.template_version)
