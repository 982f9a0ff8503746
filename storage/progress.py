"""A job's way from queued to its end, as the run that owns it reports it.

Every change names a generation, and is refused unless the job is still running in that generation.
Every change is safe to repeat.
"""

from base64 import b64encode
from collections.abc import Sequence
from datetime import datetime

from sqlmodel import Session

from engross.schemas.base import now
from engross.schemas.digests import digest_of
from engross.schemas.errors import Cancelled
from engross.schemas.jobs import Job, Step
from engross.schemas.steps import Candidate, Ending, Run, Standing, Ticket
from engross.storage import amendments, attempts, audit, blobs, events, jobs
from engross.storage.attempts import OpenAttempt
from engross.storage.blobs import Blobs, Role
from engross.storage.database import Database, add_if_absent
from engross.storage.jobs import Jobs
from engross.storage.tables import IdentityRow, JobRow
from engross.storage.versions import require_approval

_PROVED_BY_RELEASE = (
    "template",
    "template_version",
    "input_digest",
    "renderer_build",
    "output_digest",
    "page_count",
    "signing_identity",
    "signed_digest",
)


class Progress:
    def __init__(self, database: Database, store: Blobs, records: Jobs) -> None:
        self._database = database
        self._blobs = store
        self._jobs = records

    def claim(
        self, school: str, job_id: str, run: Run, since: datetime, instead_of: Run | None = None
    ) -> Standing:
        """Make `run` the owner of a job that has none, or whose owner is the ended run `instead_of`."""
        with self._database.write() as session:
            job = jobs.find(session, school, job_id, lock=True)
            if job.status == "queued" or (job.status == "running" and jobs.owner_of(job) == instead_of):
                job.status = "running"
                job.generation += 1
                job.owner_workflow_id, job.owner_run_id = run.workflow_id, run.first_run_id
                attempts.finish(session, _open(session, job, "admit", since), attempts.OK)
            owns = job.status == "running" and jobs.owner_of(job) == run
            return Standing(job=self._jobs.record(session, job), ticket=_ticket(job) if owns else None)

    def begin(self, ticket: Ticket, step: Step) -> OpenAttempt:
        with self._database.write() as session:
            return _open(session, _owned(session, ticket), step, now())

    def record_failure(self, attempt: OpenAttempt, code: str) -> None:
        with self._database.write() as session:
            attempts.finish(session, attempt, code)

    def record_render(self, attempt: OpenAttempt, pdf: bytes, renderer_build: str) -> str:
        """Store the unsigned PDF and commit its digest. The first render of a generation stands."""
        digest = self._store(attempt.ticket, pdf, "unsigned")
        with self._database.write() as session:
            job = _owned(session, attempt.ticket)
            attempts.finish(session, attempt, attempts.OK)
            if job.output_digest is None:
                job.output_digest, job.renderer_build = digest, renderer_build
                job.render_started_at, job.render_finished_at = attempt.started_at, now()
                audit.append_for(session, job, "rendered", "output_digest", "renderer_build")
            return job.output_digest

    def record_measure(self, attempt: OpenAttempt, page_count: int) -> None:
        with self._database.write() as session:
            _owned(session, attempt.ticket).page_count = page_count
            attempts.finish(session, attempt, attempts.OK)

    def record_candidate(
        self, attempt: OpenAttempt, signed: bytes, identity: str, certificates: Sequence[bytes]
    ) -> Candidate:
        ticket = attempt.ticket
        digest = self._store(ticket, signed, "candidate")
        with self._database.write() as session:
            _owned(session, ticket)
            attempts.finish(session, attempt, attempts.OK)
            remember_identity(session, ticket.school, identity, certificates)
        return Candidate(ticket=ticket, signed_digest=digest, signing_identity=identity)

    def release(self, attempt: OpenAttempt, candidate: Candidate) -> Job:
        """The contract exists once this commits, and nothing can fail or cancel it afterwards."""
        with self._database.write() as session:
            job = _owned(session, candidate.ticket)
            # The school may have begun to require approval since the job was admitted.
            require_approval(session, job.school, job.template, job.template_version)
            attempts.finish(session, attempt, attempts.OK)
            attempts.abandon_open(session, job)
            job.status, job.finished_at = "signed", now()
            job.signed_digest, job.signing_identity = candidate.signed_digest, candidate.signing_identity
            blobs.end_uses(session, job.school, job.job_id, ["candidate"])
            blobs.use(session, job.school, candidate.signed_digest, job.job_id, "signed")
            events.record_ending(session, job)
            amendments.supersede(session, job)
            audit.append_for(session, job, "signed", *_PROVED_BY_RELEASE)
            return self._jobs.record(session, job)

    def end(self, ending: Ending) -> Job:
        """Record that the job failed or was cancelled, unless the ticket has lapsed."""
        with self._database.write() as session:
            job = jobs.find(session, ending.ticket.school, ending.ticket.job_id, lock=True)
            if _holds(ending.ticket, job):
                amendments.stop(session, job, ending.error)
            return self._jobs.record(session, job)

    def _store(self, ticket: Ticket, content: bytes, role: Role) -> str:
        digest = digest_of(content)
        with self._database.write() as session:
            _owned(session, ticket)
            blobs.announce(session, ticket.school, digest)
            blobs.use(session, ticket.school, digest, ticket.job_id, role)
        self._blobs.upload(ticket.school, digest, content)
        return digest


def remember_identity(session: Session, school: str, identity: str, certificates: Sequence[bytes]) -> None:
    encoded = [b64encode(certificate).decode() for certificate in certificates]
    add_if_absent(session, IdentityRow(school=school, identity=identity, certificates=encoded))


def _ticket(job: JobRow) -> Ticket:
    return Ticket(school=job.school, job_id=job.job_id, generation=job.generation)


def _open(session: Session, job: JobRow, step: Step, since: datetime) -> OpenAttempt:
    return OpenAttempt(_ticket(job), job, step, attempts.begin(session, job, step, since), since)


def _holds(ticket: Ticket, job: JobRow) -> bool:
    return job.status == "running" and job.generation == ticket.generation


def _owned(session: Session, ticket: Ticket) -> JobRow:
    job = jobs.find(session, ticket.school, ticket.job_id, lock=True)
    if not _holds(ticket, job):
        raise Cancelled(f"Job {job.job_id} is {job.status}, and no longer belongs to this run.")
    return job
