"""A job's way from queued to its end, as the run that owns it reports it.

Every change names a generation, and is refused unless the job is still running in that generation.
Every change is safe to repeat.
"""

from base64 import b64encode
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection

from engross.schemas.base import now
from engross.schemas.digests import digest_of
from engross.schemas.errors import Cancelled
from engross.schemas.jobs import Job, StepName
from engross.schemas.runs import Candidate, Claim, Ending, Run, Ticket
from engross.storage import audit, blobs, events
from engross.storage.blobs import Blobs, Role
from engross.storage.contracts import amendments, attempts, jobs
from engross.storage.contracts.attempts import OpenAttempt
from engross.storage.contracts.jobs import Jobs
from engross.storage.database import Database
from engross.storage.queries import add_if_absent
from engross.storage.tables import IdentityRow, JobRow
from engross.storage.templates.versions import require_approval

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
        self,
        school: str,
        job_id: str,
        run: Run,
        since: datetime,
        instead_of: Run | None = None,
        *,
        has_real_key: bool = True,
    ) -> Claim:
        """Make `run` the owner of a job that has none, or whose owner is the ended run `instead_of`.

        A job that needs a real key is left for a worker that has one.
        """
        with self._database.write() as connection:
            job = jobs.find(connection, school, job_id, lock=True)
            is_free = job.status == "queued" or (job.status == "running" and jobs.owner_of(job) == instead_of)
            if is_free and (has_real_key or not job.needs_real_key):
                job = jobs.change(
                    connection,
                    job,
                    status="running",
                    generation=job.generation + 1,
                    owner_workflow_id=run.workflow_id,
                    owner_run_id=run.first_run_id,
                    needs_real_key=has_real_key and not job.anonymous,
                )
                attempts.add(connection, job, "admit", since, attempts.OK)
            owns = job.status == "running" and jobs.owner_of(job) == run
            return Claim(job=self._jobs.record(connection, job), ticket=_ticket(job) if owns else None)

    def begin(self, ticket: Ticket, step: StepName) -> OpenAttempt:
        with self._database.write() as connection:
            job, since = _owned(connection, ticket), now()
            return OpenAttempt(ticket, job, step, attempts.add(connection, job, step, since), since)

    def record_failure(self, attempt: OpenAttempt, code: str) -> None:
        with self._database.write() as connection:
            attempts.finish(connection, attempt, code)

    def give_back(self, attempt: OpenAttempt) -> None:
        """Queue the job again, for another worker. The ticket lapses."""
        with self._database.write() as connection:
            job = jobs.change(connection, _owned(connection, attempt.ticket), status="queued")
            attempts.abandon_open(connection, job)

    def record_render(self, attempt: OpenAttempt, pdf: bytes, renderer_build: str) -> str:
        """Store the unsigned PDF and commit its digest. The first render of a generation stands."""
        digest = self._store(attempt.ticket, pdf, "unsigned")
        with self._database.write() as connection:
            job = _owned(connection, attempt.ticket)
            attempts.finish(connection, attempt, attempts.OK)
            if job.output_digest:
                return job.output_digest
            times = {"render_started_at": attempt.started_at, "render_finished_at": now()}
            job = jobs.change(connection, job, output_digest=digest, renderer_build=renderer_build, **times)
            audit.append_for(connection, job, "rendered", "output_digest", "renderer_build")
            return digest

    def record_measure(self, attempt: OpenAttempt, page_count: int) -> None:
        with self._database.write() as connection:
            jobs.change(connection, _owned(connection, attempt.ticket), page_count=page_count)
            attempts.finish(connection, attempt, attempts.OK)

    def record_candidate(
        self, attempt: OpenAttempt, signed: bytes, identity: str, certificates: Sequence[bytes]
    ) -> Candidate:
        ticket = attempt.ticket
        digest = self._store(ticket, signed, "candidate")
        with self._database.write() as connection:
            _owned(connection, ticket)
            attempts.finish(connection, attempt, attempts.OK)
            remember_identity(connection, ticket.school, identity, certificates)
        return Candidate(ticket=ticket, signed_digest=digest, signing_identity=identity)

    def release(self, candidate: Candidate) -> Job:
        """The contract exists once this commits, and nothing can fail or cancel it afterwards."""
        since = now()
        with self._database.write() as connection:
            job = _owned(connection, candidate.ticket)
            # The school may have begun to require approval since the job was admitted.
            require_approval(connection, job.school, job.template, job.template_version)
            attempts.add(connection, job, "audit", since, attempts.OK)
            signature = candidate.model_dump(exclude={"ticket"})
            job = jobs.change(connection, job, status="signed", finished_at=now(), **signature)
            blobs.pick_candidate(connection, job.school, candidate.signed_digest, job.job_id)
            events.record_ending(connection, job)
            amendments.supersede(connection, job)
            audit.append_for(connection, job, "signed", *_PROVED_BY_RELEASE)
            return self._jobs.record(connection, job)

    def end(self, ending: Ending) -> Job:
        """Record that the job failed or was cancelled, unless the ticket has lapsed."""
        with self._database.write() as connection:
            job = jobs.find(connection, ending.ticket.school, ending.ticket.job_id, lock=True)
            if _holds(ending.ticket, job):
                job = amendments.stop(connection, job, ending.error)
            return self._jobs.record(connection, job)

    def _store(self, ticket: Ticket, content: bytes, role: Role) -> str:
        digest = digest_of(content)
        with self._database.write() as connection:
            _owned(connection, ticket)
            blobs.announce_in_use(connection, ticket.school, digest, ticket.job_id, role)
        self._blobs.upload(ticket.school, digest, content)
        return digest


def remember_identity(
    connection: Connection, school: str, identity: str, certificates: Sequence[bytes]
) -> None:
    encoded = [b64encode(certificate).decode() for certificate in certificates]
    add_if_absent(connection, IdentityRow, school=school, identity=identity, certificates=encoded)


def _ticket(job: JobRow) -> Ticket:
    return Ticket(school=job.school, job_id=job.job_id, generation=job.generation)


def _holds(ticket: Ticket, job: JobRow) -> bool:
    return job.status == "running" and job.generation == ticket.generation


def _owned(connection: Connection, ticket: Ticket) -> JobRow:
    job = jobs.find(connection, ticket.school, ticket.job_id, lock=True)
    if not _holds(ticket, job):
        raise Cancelled(f"Job {job.job_id} is {job.status}, and no longer belongs to this run.")
    return job
