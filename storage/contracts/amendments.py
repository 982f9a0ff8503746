"""What people can do to a job after it is admitted: cancel, replay, supersede and void."""

from sqlalchemy import Connection

from engross.schemas.base import now
from engross.schemas.contracts import Caller
from engross.schemas.errors import Cancelled, NotAllowed
from engross.schemas.jobs import REPLACEABLE, UNFINISHED, Job, JobError
from engross.schemas.templates import Version
from engross.storage import audit, blobs, events
from engross.storage.contracts import attempts, jobs
from engross.storage.contracts.jobs import Jobs
from engross.storage.database import Database
from engross.storage.parties.completions import end_links
from engross.storage.tables import JobRow
from engross.storage.templates.versions import require_approval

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
        with self._database.write() as connection:
            job = jobs.find(connection, caller.school, key, lock=True)
            if job.status in UNFINISHED:
                job = stop(connection, job, JobError.of(Cancelled("The job was cancelled.")), caller.actor)
            elif job.status != "cancelled":
                advice = " Withdraw a signed contract with `engross void`." if job.status == "signed" else ""
                raise NotAllowed(f"Job {job.job_id} is {job.status}, so it cannot be cancelled.{advice}")
            return self._jobs.record(connection, job)

    def check_replay(self, school: str, key: str, version: Version | None = None) -> None:
        """Raise what `requeue` would, and change nothing."""
        with self._database.read() as connection:
            _require_replayable(connection, jobs.find(connection, school, key), version)

    def requeue(
        self, caller: Caller, key: str, version: Version | None = None, *, has_real_key: bool = False
    ) -> Job:
        """Queue a failed or cancelled job again. The run that claims it starts a new generation."""
        with self._database.write() as connection:
            job = jobs.find(connection, caller.school, key, lock=True)
            _require_replayable(connection, job, version)
            pinned, cleared = _version_for(job, version), dict.fromkeys(_CLEARED_BY_REPLAY)
            signing = {"needs_real_key": job.needs_real_key or (has_real_key and not job.anonymous)}
            job = jobs.change(connection, job, status="queued", template_version=pinned, **signing, **cleared)
            blobs.end_uses(connection, job.school, job.job_id, ["unsigned"])
            audit.append_for(connection, job, "replayed", "template_version", actor=caller.actor)
            _require_no_duplicate(connection, job)  # Again, now that the school's lock is held.
            return self._jobs.record(connection, job)

    def void(self, caller: Caller, key: str, reason: str) -> Job:
        with self._database.write() as connection:
            job = jobs.find(connection, caller.school, key, lock=True)
            if job.status != "signed":
                raise NotAllowed(f"Job {job.job_id} is {job.status}. Only a signed contract can be voided.")
            if job.voided_at is None:
                job = jobs.change(connection, job, voided_at=now())
                audit.append_for(connection, job, "voided", actor=caller.actor, reason=reason)
                events.record(connection, job, "voided")
                job = end_links(connection, job, "voided", caller.actor)
            return self._jobs.record(connection, job)


def stop(connection: Connection, job: JobRow, error: JobError, actor: str = audit.SERVICE) -> JobRow:
    """End a locked, unfinished job without a contract."""
    status = "cancelled" if error.code == Cancelled.__name__ else "failed"
    reason = {"error_code": error.code, "error_message": error.message}
    job = jobs.change(connection, job, status=status, finished_at=now(), **reason, **jobs.NO_CANDIDATE)
    attempts.abandon_open(connection, job.job_id)
    blobs.end_uses(connection, job.school, job.job_id, ["candidate"])
    if job.status == "failed":
        events.record_endings(connection, [job])
    audit.append_for(connection, job, job.status, actor=actor, code=error.code)
    return job


def supersede(connection: Connection, job: JobRow) -> None:
    """Mark the contract that `job` corrects, in the transaction that releases `job`."""
    if job.supersedes:
        old = require_supersedable(jobs.find(connection, job.school, job.supersedes, lock=True))
        old = jobs.change(connection, old, superseded_by=job.job_id)
        audit.append_for(connection, old, "superseded", by=job.job_id)
        events.record(connection, old, "superseded", superseded_by=job.job_id)
        end_links(connection, old, "superseded")


def require_supersedable(job: JobRow) -> JobRow:
    if job.status != "signed":
        raise NotAllowed(f"Job {job.job_id} is {job.status}. Only a signed contract can be superseded.")
    if job.superseded_by:
        raise NotAllowed(f"Job {job.job_id} is superseded already. Supersede {job.superseded_by} instead.")
    return job


def _require_replayable(connection: Connection, job: JobRow, version: Version | None) -> None:
    if job.status not in REPLACEABLE:
        raise NotAllowed(f"Job {job.job_id} is {job.status}. Only a failed or cancelled job can be replayed.")
    if job.replaced_by:
        raise NotAllowed(f"Job {job.job_id} was replaced by {job.replaced_by}, and never runs again.")
    if not blobs.is_kept(connection, job.school, job.input_digest or "", job.job_id, "input"):
        raise NotAllowed(
            f"The data of job {job.job_id} is past its retention period. Issue it under a new key."
        )
    require_approval(connection, job.school, job.template, _version_for(job, version))
    _require_no_duplicate(connection, job)


def _require_no_duplicate(connection: Connection, job: JobRow) -> None:
    digests = [job.input_digest] if job.input_digest and job.occurrence is not None else []
    if other := jobs.live(connection, job.school, job.template, digests, [job.job_id]).get(
        jobs.content_of(job)
    ):
        raise NotAllowed(f"Job {job.job_id} would sign the same data again. Its contract is {other.job_id}.")


def _version_for(job: JobRow, version: Version | None) -> str:
    return version.version if version else job.template_version
