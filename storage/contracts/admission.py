"""Admitting a request: the one place where a key is bound to a job.

The typed client and the `admit` activity both come through here. A refusal binds nothing.
"""

import json
from typing import NamedTuple

from sqlalchemy import Connection, bindparam
from sqlmodel import select

from engross.schemas import data
from engross.schemas.base import new_id
from engross.schemas.contracts import ContractRequest
from engross.schemas.digests import digest_of, short
from engross.schemas.errors import ContentLost, Forbidden, InvalidRequest, KeyConflict, NotFound
from engross.schemas.jobs import REPLACEABLE, Job
from engross.storage import audit, blobs
from engross.storage.blobs import Blobs
from engross.storage.contracts import jobs
from engross.storage.contracts.amendments import require_supersedable
from engross.storage.contracts.jobs import Jobs
from engross.storage.database import Database
from engross.storage.queries import add_if_absent, fetch_first
from engross.storage.schools import Schools
from engross.storage.tables import JobRow
from engross.storage.templates.versions import Versions, require_approval

_BY_ADMITTING_RUN = select(JobRow).filter_by(admitting_run_id=bindparam("run"))


class Origin(NamedTuple):
    """Where a request comes from."""

    actor: str
    has_real_key: bool = False
    """Whether the caller's settings name a real key for the school."""
    is_anonymous: bool = False
    """Any user of the machine could have sent it."""
    run_id: str | None = None
    """The workflow run that carries it."""
    occurrence: int | None = None
    """For a row of a batch, whose key is not its caller's choice: which of the equal rows it is, from 0."""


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
    needs_real_key: bool
    anonymous: bool
    occurrence: int | None


class CheckedRequest(NamedTuple):
    """A request that passed, and is not bound yet."""

    origin: Origin
    job: JobRow | _NewJob
    inputs: list[bytes]
    """The data's normal form, then the caller's own if that differs."""

    @property
    def needs_a_worker(self) -> bool:
        return isinstance(self.job, _NewJob) or self.job.finished_at is None


class _DuplicateError(Exception):
    """Undoes a new job when an equal request, without a key either, got there first."""

    def __init__(self, first: JobRow) -> None:
        self.first = first


class Admission:
    def __init__(self, database: Database, store: Blobs, schools: Schools, versions: Versions, records: Jobs):
        self._database = database
        self._blobs = store
        self._schools = schools
        self._versions = versions
        self._jobs = records

    def admit(self, request: ContractRequest, origin: Origin) -> Job:
        """Return the request's job, which is new unless the same request came before."""
        return self.bind(self.check(request, origin))

    def check(self, request: ContractRequest, origin: Origin) -> CheckedRequest:
        """The first half of `admit`, which changes no job. `request.data` is in normal form."""
        school = request.school
        self._schools.require(school)
        values, inputs = self._read(request)
        name, at, _ = request.reference.partition("@")
        given = self._pin(request) if at else None
        input_digest = digest_of(inputs[0])
        fingerprint = [name, given, input_digest, request.supersedes]
        request_digest = digest_of(json.dumps(fingerprint).encode())
        key = request.key or self._schools.derive_key(school, request_digest)
        occurrence = origin.occurrence if request.key else 0

        with self._database.read() as connection:
            earlier = _admitted_by(connection, origin.run_id) or _answer(
                jobs.holder_of(connection, school, key), request_digest
            )
            old = jobs.find(connection, school, request.supersedes) if request.supersedes else None
            supersedes = old.job_id if old else None
            if occurrence is not None and (earlier is None or earlier.status in REPLACEABLE):
                equal = jobs.Content(school, name, input_digest, supersedes, occurrence)
                earlier = jobs.first_live(connection, equal) or earlier
        if earlier:
            return CheckedRequest(origin, earlier, inputs)

        needs_real_key = origin.has_real_key or (old is not None and old.needs_real_key)
        if needs_real_key and origin.is_anonymous:
            raise anonymous_refusal()
        version = given or self._pin(request)
        self._versions.schema_of(school, version).admit(values)
        with self._database.read() as connection:
            require_approval(connection, school, name, version)
        if old:
            require_supersedable(old)
        job = _NewJob(
            job_id=new_id("job"),
            school=school,
            key=key,
            request_digest=request_digest,
            template=name,
            template_version=version,
            input_digest=input_digest,
            supersedes=supersedes,
            admitting_run_id=origin.run_id,
            needs_real_key=needs_real_key,
            anonymous=origin.is_anonymous,
            occurrence=occurrence,
        )
        return CheckedRequest(origin, job, inputs)

    def bind(self, request: CheckedRequest) -> Job:
        """The second half of `admit`."""
        origin, job, inputs = request
        if isinstance(job, _NewJob):
            digests = [self._blobs.put(job.school, content) for content in inputs]
            try:
                with self._database.write() as connection:
                    bound = _bind(connection, job, digests, origin.actor)
                    if bound.job_id == job.job_id:
                        return self._jobs.record(connection, bound)
                job = bound
            except _DuplicateError as duplicate:
                job = duplicate.first
        return self._repeat(job, origin, inputs[0])

    def _repeat(self, job: JobRow, origin: Origin, content: bytes) -> Job:
        """A job that has no contract yet takes on the key of whoever asks for it again."""
        if job.status not in ("signed", "erased") and not origin.is_anonymous:
            needs_real_key = job.needs_real_key or origin.has_real_key
            if job.anonymous or needs_real_key != job.needs_real_key:
                with self._database.write() as connection:
                    job = jobs.find(connection, job.school, job.job_id, lock=True)
                    needs_real_key = job.needs_real_key or (needs_real_key and job.status != "signed")
                    job = jobs.change(connection, job, anonymous=False, needs_real_key=needs_real_key)
        with self._database.read() as connection:
            self._restore_input(connection, job, content)
            return self._jobs.record(connection, job)

    def _read(self, request: ContractRequest) -> tuple[data.Data, list[bytes]]:
        """The data, and the blobs that hold it."""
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

    def _restore_input(self, connection: Connection, job: JobRow, content: bytes) -> None:
        """Sending a request again brings back data that the blob store lost, so its job can be replayed."""
        if job.status in REPLACEABLE:
            digest = digest_of(content)
            if blobs.is_kept(connection, job.school, digest, job.job_id, "input"):
                self._blobs.upload(job.school, digest, content)

    def _pin(self, request: ContractRequest) -> str:
        try:
            return self._versions.pin(request.school, request.reference)
        except NotFound as error:
            raise InvalidRequest(str(error)) from None


def anonymous_refusal() -> Forbidden:
    return Forbidden(
        "Any user of this machine can reach the embedded Temporal server, so a real key signs nothing that "
        "comes through it alone. Save the request as a file in the home's folder `requests`, and start the "
        'workflow with {"request_file": "NAME"}. A job that exists already can then be replayed.'
    )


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
        if holder and holder.needs_real_key and new.anonymous:
            raise anonymous_refusal()
        replaced = holder and jobs.change(connection, holder, replaced_by=new.job_id)
    job = jobs.find(connection, new.school, new.job_id)
    for digest in input_digests:
        blobs.use(connection, job.school, digest, job.job_id, "input")
    if replaced:
        audit.append_for(connection, replaced, "replaced", actor=actor, by=job.job_id)
    proved = "template", "template_version", "input_digest", "supersedes"
    audit.append_for(connection, job, "admitted", *proved, actor=actor)
    if first := jobs.duplicate_of(connection, job):  # Appending took the school's lock, so none is unseen.
        raise _DuplicateError(first)
    return job
