"""What is kept of a signed contract, for whoever has to prove something about it."""

import json
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import Connection, exists
from sqlmodel import col, select
from sqlmodel.sql.expression import SelectOfScalar

from engross.schemas.digests import digest_of
from engross.schemas.errors import NotAllowed
from engross.schemas.evidence import Verification, Withdrawal
from engross.schemas.jobs import Job
from engross.storage import blobs
from engross.storage.blobs import Blobs
from engross.storage.contracts import jobs
from engross.storage.contracts.jobs import Jobs
from engross.storage.database import Database
from engross.storage.queries import fetch
from engross.storage.tables import AttemptRow, EntryRow, JobRow


class OnRecord(NamedTuple):
    job: Job | None
    """The one that released these very bytes."""
    withdrawal: Withdrawal | None


class EvidenceStore:
    def __init__(self, database: Database, store: Blobs, records: Jobs) -> None:
        self._database = database
        self._blobs = store
        self._jobs = records

    def signed(self, school: str, key: str) -> Job:
        with self._database.read() as connection:
            return self._jobs.record(connection, _require_signed(jobs.find(connection, school, key)))

    def on_record(self, school: str | None, found: Verification) -> OnRecord:
        """What one school's records, or for None any school's, say of an intact file."""
        query = select(JobRow).order_by(JobRow.job_id)
        if school:
            query = query.filter_by(school=school)
        if found.contract:
            query = query.filter_by(school=found.contract.school, job_id=found.contract.job_id)
        with self._database.read() as connection:
            alike = fetch(connection, query.filter_by(status="signed", output_digest=found.output_digest))
            # Two keys can be given the same bytes within one second. The file is in force if either is.
            released = [each for each in alike if each.signed_digest in found.revision_digests]
            if job := min(released, key=_is_withdrawn, default=None):
                return OnRecord(self._jobs.record(connection, job), _withdrawal(connection, [job]))
            return OnRecord(None, _withdrawal(connection, _likely_issuers(connection, query, found, alike)))

    def hold_bundle(self, job: Job, bundle: bytes) -> str:
        """Store a bundle where the job's erasure will find it, and return its digest."""
        digest = digest_of(bundle)
        with self._database.write() as connection:
            _require_signed(jobs.find(connection, job.school, job.job_id, lock=True))
            blobs.announce_in_use(connection, job.school, [(job.job_id, digest)], "bundle")
        self._blobs.upload(job.school, digest, bundle)
        return digest

    def take_bundle(self, job: Job, digest: str) -> bytes:
        try:
            return self._blobs.get(job.school, digest)
        finally:
            self._blobs.discard(job.school, digest, job.job_id, "bundle")


def _require_signed(job: JobRow) -> JobRow:
    if job.status != "signed":
        raise NotAllowed(f"Job {job.job_id} is {job.status}, so there is no signed contract to prove.")
    return job


def _likely_issuers(
    connection: Connection, query: SelectOfScalar[JobRow], found: Verification, alike: list[JobRow]
) -> list[JobRow]:
    """The jobs that a file may be of, though none has its digest.

    Erasure removes a job's digests, and whoever holds a file can change its digest and leave it intact,
    by cutting off its validation data. Who signed, and when, stays in both.
    """
    signer = found.signers[0]
    alike = [job for job in alike if job.signing_identity == signer.identity]
    query = query.filter_by(signing_identity=signer.identity)
    erased = query.filter_by(status="erased")
    if found.contract or not signer.stated_at:
        return alike or (fetch(connection, erased) if found.contract else [])
    was_signing = exists().where(
        col(AttemptRow.job_id) == JobRow.job_id,
        col(AttemptRow.step) == "sign",
        col(AttemptRow.started_at) < signer.stated_at + timedelta(seconds=1),  # A PDF drops the fraction.
        col(AttemptRow.finished_at) >= signer.stated_at,
    )
    same_pages = query.filter_by(status="signed", output_digest=found.output_digest)
    return (
        fetch(connection, same_pages.where(was_signing))
        or fetch(connection, erased.where(was_signing))
        or alike
    )


def _is_withdrawn(job: JobRow) -> bool:
    return bool(job.voided_at or job.superseded_by)


def _withdrawal(connection: Connection, candidates: list[JobRow]) -> Withdrawal | None:
    job = next(filter(_is_withdrawn, candidates), None)
    if job is None:
        return None
    bodies = map(json.loads, connection.scalars(select(EntryRow.body).filter_by(job_id=job.job_id)))
    return Withdrawal(
        voided=job.voided_at is not None,
        voided_at=job.voided_at,
        reason=next((body.get("reason") for body in bodies if body["event"] == "contract.voided"), None),
        superseded_by=job.superseded_by,
        is_certain=all(map(_is_withdrawn, candidates)),
    )
