"""Jobs' way from queued to their end, as the run that owns them reports it.

Each method takes a list of one school's jobs, and changes them in one transaction. A single contract is a
list of one. A job whose ticket has lapsed is left as it is, and is missing from the result. Every change
is safe to repeat.
"""

from base64 import b64encode
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from sqlalchemy import Connection

from engross.schemas.base import now
from engross.schemas.digests import digest_of
from engross.schemas.errors import EngrossError
from engross.schemas.jobs import Job, StepName
from engross.schemas.runs import Candidate, Ending, Run, Ticket
from engross.storage import audit, blobs
from engross.storage.blobs import Blobs, Role
from engross.storage.contracts import amendments, attempts, jobs, release
from engross.storage.contracts.attempts import OpenAttempt
from engross.storage.contracts.jobs import Jobs
from engross.storage.database import Database
from engross.storage.queries import add_if_absent, change_all
from engross.storage.tables import IdentityRow, JobRow


class Progress:
    def __init__(self, database: Database, store: Blobs, records: Jobs) -> None:
        self._database = database
        self._blobs = store
        self._jobs = records

    def claim(
        self,
        school: str,
        job_ids: Sequence[str],
        run: Run,
        since: datetime,
        instead_of: Run | None = None,
        *,
        has_real_key: bool = True,
    ) -> list[Ticket]:
        """Make `run` the owner of the jobs that have none, or whose owner is the ended run `instead_of`.

        Returns a ticket for each job that it owns. One that needs a real key is left for a worker with one.
        """
        owner = {"status": "running", "owner_workflow_id": run.workflow_id, "owner_run_id": run.first_run_id}
        with self._database.write() as connection:
            found = jobs.by_ids(connection, school, job_ids, lock=True)
            free = [
                job
                for job in found
                if (job.status == "queued" or _is_owned_by(instead_of, job))
                and (has_real_key or not job.needs_real_key)
            ]
            changes = {
                job.job_id: owner
                | {"generation": job.generation + 1, "needs_real_key": has_real_key and not job.anonymous}
                for job in free
            }
            change_all(connection, JobRow, changes)
            attempts.add(connection, free, "admit", since, attempts.OK)
        return [
            Ticket(school=school, job_id=job.job_id, generation=job.generation + (job.job_id in changes))
            for job in found
            if job.job_id in changes or _is_owned_by(run, job)
        ]

    def begin(self, tickets: Sequence[Ticket], step: StepName) -> list[OpenAttempt]:
        with self._database.write() as connection:
            owned, since = _owned(connection, tickets), now()
            numbers = attempts.add(connection, list(owned.values()), step, since)
        return [
            OpenAttempt(*pair, step, number, since)
            for pair, number in zip(owned.items(), numbers, strict=True)
        ]

    def record_failures(self, errors: Mapping[OpenAttempt, EngrossError]) -> None:
        with self._database.write() as connection:
            attempts.finish(connection, ((attempt, error.code) for attempt, error in errors.items()))

    def give_back(self, school: str, job_ids: Sequence[str], run: Run) -> None:
        """Queue those of the jobs that `run` owns again, for another run or worker. Their tickets lapse."""
        with self._database.write() as connection:
            found = jobs.by_ids(connection, school, job_ids, lock=True)
            changes = {job.job_id: {"status": "queued"} for job in found if _is_owned_by(run, job)}
            change_all(connection, JobRow, changes)
            attempts.abandon_open(connection, *changes)

    def record_renders(self, renders: Mapping[OpenAttempt, tuple[bytes, str]]) -> dict[Ticket, str]:
        """Store each unsigned PDF, and commit its digest and renderer build. A job's first render stands."""
        digests = self._store({attempt: pdf for attempt, (pdf, _) in renders.items()}, "unsigned")
        with self._database.write() as connection:
            owned = _finish(connection, digests)
            changes = {
                job.job_id: {"output_digest": digests[attempt], "renderer_build": renders[attempt][1]}
                | {"render_started_at": attempt.started_at, "render_finished_at": now()}
                for attempt, job in owned.items()
                if not job.output_digest
            }
            change_all(connection, JobRow, changes)
            entries = [
                audit.entry_for(
                    job, "rendered", output_digest=digests[attempt], renderer_build=renders[attempt][1]
                )
                for attempt, job in owned.items()
                if not job.output_digest
            ]
            audit.append_all(connection, next(iter(renders)).ticket.school, entries)
        return {attempt.ticket: job.output_digest or digests[attempt] for attempt, job in owned.items()}

    def record_measures(self, page_counts: Mapping[OpenAttempt, int]) -> dict[Ticket, int]:
        with self._database.write() as connection:
            owned = _finish(connection, page_counts)
            changes = {job.job_id: {"page_count": page_counts[attempt]} for attempt, job in owned.items()}
            change_all(connection, JobRow, changes)
        return {attempt.ticket: page_counts[attempt] for attempt in owned}

    def record_candidates(
        self, signed: Mapping[OpenAttempt, bytes], identity: str, certificates: Sequence[bytes]
    ) -> dict[Ticket, Candidate]:
        digests = self._store(signed, "candidate")
        with self._database.write() as connection:
            owned = _finish(connection, digests)
            changes = {
                job.job_id: {"candidate_digest": digests[attempt], "candidate_identity": identity}
                for attempt, job in owned.items()
            }
            change_all(connection, JobRow, changes)
            for school in {job.school for job in owned.values()}:
                remember_identity(connection, school, identity, certificates)
        return {
            attempt.ticket: Candidate(
                ticket=attempt.ticket, signed_digest=digests[attempt], signing_identity=identity
            )
            for attempt in owned
        }

    def release(self, wanted: Mapping[Ticket, Candidate | None]) -> dict[Ticket, JobRow | EngrossError]:
        """Each contract exists once this commits, and nothing can fail or cancel it afterwards.

        Without a candidate, the job's latest is released. A job that may not be released gets the reason.
        """
        since = now()
        with self._database.write() as connection:
            owned = _owned(connection, list(wanted))
            candidates = {job.job_id: wanted[ticket] for ticket, job in owned.items()}
            results = release.release(connection, list(owned.values()), candidates, since)
        return {ticket: results[ticket.job_id] for ticket in owned}

    def end(self, ending: Ending) -> Job:
        """Record that the job failed or was cancelled, unless the ticket has lapsed."""
        with self._database.write() as connection:
            job = jobs.find(connection, ending.ticket.school, ending.ticket.job_id, lock=True)
            if _holds(ending.ticket, job):
                job = amendments.stop(connection, job, ending.error)
            return self._jobs.record(connection, job)

    def _store(self, contents: Mapping[OpenAttempt, bytes], role: Role) -> dict[OpenAttempt, str]:
        school = next(iter(contents)).ticket.school
        digests = {attempt: digest_of(content) for attempt, content in contents.items()}
        with self._database.write() as connection:
            owned = _owned(connection, [attempt.ticket for attempt in contents])
            digests = {attempt: digest for attempt, digest in digests.items() if attempt.ticket in owned}
            uses = [(attempt.ticket.job_id, digest) for attempt, digest in digests.items()]
            blobs.announce_in_use(connection, school, uses, role)
        self._blobs.upload_all(school, {digest: contents[attempt] for attempt, digest in digests.items()})
        return digests


def remember_identity(
    connection: Connection, school: str, identity: str, certificates: Sequence[bytes]
) -> None:
    encoded = [b64encode(certificate).decode() for certificate in certificates]
    add_if_absent(connection, IdentityRow, school=school, identity=identity, certificates=encoded)


def _is_owned_by(run: Run | None, job: JobRow) -> bool:
    return job.status == "running" and jobs.owner_of(job) == run


def _holds(ticket: Ticket, job: JobRow) -> bool:
    return job.status == "running" and job.generation == ticket.generation


def _owned(connection: Connection, tickets: Sequence[Ticket]) -> dict[Ticket, JobRow]:
    """Locks the jobs."""
    by_id = {ticket.job_id: ticket for ticket in tickets}
    found = jobs.by_ids(connection, tickets[0].school, list(by_id), lock=True) if tickets else []
    return {by_id[job.job_id]: job for job in found if _holds(by_id[job.job_id], job)}


def _finish(connection: Connection, done: Collection[OpenAttempt]) -> dict[OpenAttempt, JobRow]:
    """Close the attempts whose tickets still hold as ok, and lock their jobs."""
    owned = _owned(connection, [attempt.ticket for attempt in done])
    finished = {attempt: owned[attempt.ticket] for attempt in done if attempt.ticket in owned}
    attempts.finish(connection, ((attempt, attempts.OK) for attempt in finished))
    return finished
