"""Admitting a request: the one place where a key is bound to a job.

The typed client and the `admit` activity both come through here. A refusal binds nothing.
"""

import json
from functools import lru_cache

from sqlmodel import Session, col, select

from engross.documents.data_schema import DataSchema
from engross.schemas import data
from engross.schemas.base import new_id
from engross.schemas.digests import digest_of, short
from engross.schemas.errors import ContentLost, InvalidRequest, KeyConflict, NotFound
from engross.schemas.jobs import REPLACEABLE, Job
from engross.schemas.requests import ContractRequest
from engross.schemas.templates import Version
from engross.storage import audit, blobs, jobs
from engross.storage.amendments import require_supersedable
from engross.storage.blobs import Blobs
from engross.storage.database import Database, add_if_absent
from engross.storage.jobs import Jobs
from engross.storage.schools import Schools
from engross.storage.tables import JobRow
from engross.storage.versions import Versions, require_approval


class Admission:
    def __init__(self, database: Database, store: Blobs, schools: Schools, versions: Versions, records: Jobs):
        self._database = database
        self._blobs = store
        self._schools = schools
        self._versions = versions
        self._jobs = records
        self.schema_of = lru_cache(maxsize=1024)(self._load_schema)

    def admit(self, request: ContractRequest, actor: str, run_id: str | None = None) -> Job:
        """Return the request's job, which is new unless the same request came before.

        `request.data` is in normal form. `run_id` names the workflow run that carries the request.
        """
        school = request.school
        self._schools.require(school)
        values, inputs = self._read(request)
        name, at, _ = request.reference.partition("@")
        given = self._resolve(request) if at else None
        input_digest = digest_of(inputs[0])
        fingerprint = [name, given and given.version, input_digest, request.supersedes]
        request_digest = digest_of(json.dumps(fingerprint).encode())
        key = request.key or self._schools.derive_key(school, request_digest)

        with self._database.read() as session:
            earlier = _admitted_by(session, run_id) or _answer(
                jobs.holder_of(session, school, key), request_digest
            )
            if earlier:
                self._restore_input(session, earlier, input_digest, inputs[0])
                return self._jobs.record(session, earlier)

        version = given or self._resolve(request)
        self.schema_of(school, version.version).apply(values)
        job = JobRow(
            job_id=new_id("job"),
            school=school,
            key=key,
            request_digest=request_digest,
            template=name,
            template_version=version.version,
            input_digest=input_digest,
            admitting_run_id=run_id,
        )
        with self._database.read() as session:
            require_approval(session, school, name, version.version)
            if request.supersedes:
                job.supersedes = require_supersedable(jobs.find(session, school, request.supersedes)).job_id
        digests = [self._blobs.put(school, content) for content in inputs]
        with self._database.write() as session:
            return self._jobs.record(session, _bind(session, job, digests, actor))

    def _read(self, request: ContractRequest) -> tuple[data.Data, list[bytes]]:
        """The data, and the blobs that hold it: its normal form, then the caller's own if that differs."""
        if request.data_ref is None:
            return request.data or {}, [data.serialize(request.data or {})]
        try:
            raw = self._blobs.get(request.school, request.data_ref)
        except ContentLost:
            place = self._blobs.locate(request.school, request.data_ref)
            raise InvalidRequest(f"data_ref: no blob has this digest. Upload the data to {place}.") from None
        self._blobs.adopt(request.school, request.data_ref)  # Refused or repeated, it must not stay for ever.
        values = data.parse(raw, f"blob {short(request.data_ref)}")
        return values, list(dict.fromkeys([data.serialize(values), raw]))

    def _restore_input(self, session: Session, job: JobRow, digest: str, content: bytes) -> None:
        """Sending a request again brings back data that the blob store lost, so its job can be replayed."""
        if job.status in REPLACEABLE and blobs.is_kept(session, job.school, digest, job.job_id, "input"):
            self._blobs.upload(job.school, digest, content)

    def _resolve(self, request: ContractRequest) -> Version:
        try:
            return self._versions.resolve(request.school, request.reference)
        except NotFound as error:
            raise InvalidRequest(str(error)) from None

    def _load_schema(self, school: str, version: str) -> DataSchema:
        return DataSchema(self._versions.files(school, version, "schema.json")["schema.json"])


def _admitted_by(session: Session, run_id: str | None) -> JobRow | None:
    """A run that is reset keeps its job. Otherwise it could pass for a correction of its own correction."""
    if run_id is None:
        return None
    return session.exec(select(JobRow).where(col(JobRow.admitting_run_id) == run_id)).first()


def _answer(holder: JobRow | None, request_digest: str | None) -> JobRow | None:
    """The job that answers this request, or None if the key is free for it."""
    if holder is None or holder.request_digest == request_digest or holder.status == "erased":
        return holder
    if holder.status in REPLACEABLE:
        return None
    raise KeyConflict(
        f"The key {holder.key!r} belongs to job {holder.job_id}, which is {holder.status} and was asked "
        "for with another template or other data. Use a new key, or send the first request unchanged."
    )


def _bind(session: Session, job: JobRow, input_digests: list[str], actor: str) -> JobRow:
    replaced = None
    # The unique index on school and key is the judge. Whoever loses to it reads the winner.
    while not add_if_absent(session, job):
        holder = jobs.holder_of(session, job.school, job.key, lock=True)
        if answer := _answer(holder, job.request_digest):
            return answer
        if replaced := holder:
            replaced.replaced_by = job.job_id
            session.flush()
    for digest in input_digests:
        blobs.use(session, job.school, digest, job.job_id, "input")
    if replaced:
        audit.append_for(session, replaced, "replaced", actor=actor, by=job.job_id)
    proved = "template", "template_version", "input_digest", "supersedes"
    audit.append_for(session, job, "admitted", *proved, actor=actor)
    return job
