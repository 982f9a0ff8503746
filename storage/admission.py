"""Admitting a request: the one place where a key is bound to a job.

The typed client and the `admit` activity both come through here. A refusal binds nothing.
"""

import json
from typing import NamedTuple

from sqlalchemy import Connection, bindparam
from sqlmodel import select

from engross.schemas import data
from engross.schemas.base import new_id
from engross.schemas.digests import digest_of, short
from engross.schemas.errors import ContentLost, InvalidRequest, KeyConflict, NotFound
from engross.schemas.jobs import REPLACEABLE, Job
from engross.schemas.requests import ContractRequest
from engross.storage import audit, blobs, jobs
from engross.storage.amendments import require_supersedable
from engross.storage.blobs import Blobs
from engross.storage.database import Database
from engross.storage.jobs import Jobs
from engross.storage.schools import Schools
from engross.storage.statements import add_if_absent, fetch_first
from engross.storage.tables import JobRow
from engross.storage.versions import Versions, require_approval

_BY_ADMITTING_RUN = select(JobRow).filter_by(admitting_run_id=bindparam("run"))


class _NewJob(NamedTuple):
    job_id: str
    school: str
    key: str
    request_digest: str
    template: str
    template_version: str
    input_digest: str
    supersedes: str | None
    admitting_run_id: str | None


class Admission:
    def __init__(self, database: Database, store: Blobs, schools: Schools, versions: Versions, records: Jobs):
        self._database = database
        self._blobs = store
        self._schools = schools
        self._versions = versions
        self._jobs = records

    def admit(self, request: ContractRequest, actor: str, run_id: str | None = None) -> Job:
        """Return the request's job, which is new unless the same request came before.

        `request.data` is in normal form. `run_id` names the workflow run that carries the request.
        """
        school = request.school
        self._schools.require(school)
        values, inputs = self._read(request)
        name, at, _ = request.reference.partition("@")
        given = self._pin(request) if at else None
        input_digest = digest_of(inputs[0])
        fingerprint = [name, given, input_digest, request.supersedes]
        request_digest = digest_of(json.dumps(fingerprint).encode())
        key = request.key or self._schools.derive_key(school, request_digest)

        with self._database.read() as connection:
            earlier = _admitted_by(connection, run_id) or _answer(
                jobs.holder_of(connection, school, key), request_digest
            )
            if earlier:
                self._restore_input(connection, earlier, input_digest, inputs[0])
                return self._jobs.record(connection, earlier)

        version = given or self._pin(request)
        self._versions.schema_of(school, version).apply(values)
        supersedes = None
        with self._database.read() as connection:
            require_approval(connection, school, name, version)
            if request.supersedes:
                supersedes = require_supersedable(jobs.find(connection, school, request.supersedes)).job_id
        job = _NewJob(
            job_id=new_id("job"),
            school=school,
            key=key,
            request_digest=request_digest,
            template=name,
            template_version=version,
            input_digest=input_digest,
            supersedes=supersedes,
            admitting_run_id=run_id,
        )
        digests = [self._blobs.put(school, content) for content in inputs]
        with self._database.write() as connection:
            return self._jobs.record(connection, _bind(connection, job, digests, actor))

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

    def _restore_input(self, connection: Connection, job: JobRow, digest: str, content: bytes) -> None:
        """Sending a request again brings back data that the blob store lost, so its job can be replayed."""
        if job.status in REPLACEABLE and blobs.is_kept(connection, job.school, digest, job.job_id, "input"):
            self._blobs.upload(job.school, digest, content)

    def _pin(self, request: ContractRequest) -> str:
        try:
            return self._versions.pin(request.school, request.reference)
        except NotFound as error:
            raise InvalidRequest(str(error)) from None


def _admitted_by(connection: Connection, run_id: str | None) -> JobRow | None:
    """A run that is reset keeps its job. Otherwise it could pass for a correction of its own correction."""
    if run_id is None:
        return None
    return fetch_first(connection, _BY_ADMITTING_RUN, run=run_id)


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


def _bind(connection: Connection, new: _NewJob, input_digests: list[str], actor: str) -> JobRow:
    replaced = None
    # The unique index on school and key is the judge. Whoever loses to it reads the winner.
    while not add_if_absent(connection, JobRow, **new._asdict()):
        holder = jobs.holder_of(connection, new.school, new.key, lock=True)
        if answer := _answer(holder, new.request_digest):
            return answer
        replaced = holder and jobs.change(connection, holder, replaced_by=new.job_id)
    job = jobs.find(connection, new.school, new.job_id)
    for digest in input_digests:
        blobs.use(connection, job.school, digest, job.job_id, "input")
    if replaced:
        audit.append_for(connection, replaced, "replaced", actor=actor, by=job.job_id)
    proved = "template", "template_version", "input_digest", "supersedes"
    audit.append_for(connection, job, "admitted", *proved, actor=actor)
    return job
