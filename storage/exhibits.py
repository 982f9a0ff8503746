"""What is kept of a signed contract, for whoever has to prove something about it."""

from sqlmodel import col, select

from engross.schemas.digests import digest_of
from engross.schemas.errors import NotAllowed
from engross.schemas.evidence import Verification
from engross.schemas.jobs import Job
from engross.storage import blobs, jobs
from engross.storage.blobs import Blobs
from engross.storage.database import Database
from engross.storage.jobs import Jobs
from engross.storage.statements import fetch_first
from engross.storage.tables import JobRow


class Exhibits:
    def __init__(self, database: Database, store: Blobs, records: Jobs) -> None:
        self._database = database
        self._blobs = store
        self._jobs = records

    def signed(self, school: str, key: str) -> Job:
        with self._database.read() as connection:
            return self._jobs.record(connection, _require_signed(jobs.find(connection, school, key)))

    def issuer(self, school: str | None, found: Verification) -> Job | None:
        """The job that released a verified file, in one school or, for None, in any."""
        query = select(JobRow).filter_by(output_digest=found.output_digest)
        query = query.where(col(JobRow.signed_digest).in_(found.revision_digests))
        if school:
            query = query.filter_by(school=school)
        if found.contract:  # Two keys can be given the same bytes within one second.
            query = query.filter_by(job_id=found.contract.job_id)
        with self._database.read() as connection:
            job = fetch_first(connection, query.order_by(JobRow.job_id))
            return self._jobs.record(connection, job) if job else None

    def hold_bundle(self, job: Job, bundle: bytes) -> str:
        """Store a bundle where the job's erasure will find it, and return its digest."""
        digest = digest_of(bundle)
        with self._database.write() as connection:
            _require_signed(jobs.find(connection, job.school, job.job_id, lock=True))
            blobs.announce_in_use(connection, job.school, digest, job.job_id, "bundle")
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
