"""Admitting requests: the one place where a key is bound to a job.

The typed client, the `admit` activity and batches all come through here. A refusal binds nothing.
"""

import json
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

from sqlalchemy import Connection, bindparam
from sqlmodel import select

from engross.schemas import data
from engross.schemas.base import new_id
from engross.schemas.contracts import ContractRequest
from engross.schemas.digests import digest_of, short
from engross.schemas.errors import BadInput, ContentLost, EngrossError, InvalidRequest, KeyConflict, NotFound
from engross.schemas.jobs import REPLACEABLE, Job
from engross.storage import blobs
from engross.storage.blobs import Blobs
from engross.storage.contracts import binding, jobs
from engross.storage.contracts.amendments import require_supersedable
from engross.storage.contracts.binding import NewJob, anonymous_refusal
from engross.storage.contracts.jobs import Jobs
from engross.storage.database import Database
from engross.storage.queries import fetch_first
from engross.storage.schools import Schools
from engross.storage.tables import JobRow
from engross.storage.templates.versions import Versions, require_approval

_BY_ADMITTING_RUN = select(JobRow).filter_by(admitting_run_id=bindparam("run"))


class Origin(NamedTuple):
    """Where requests come from."""

    actor: str
    has_real_key: bool = False
    """Whether the caller's settings name a real key for the school."""
    is_anonymous: bool = False
    """Any user of the machine could have sent them."""
    run_id: str | None = None
    """The workflow run that carries the one request."""


class Pin(NamedTuple):
    """The template that requests ask for."""

    school: str
    name: str
    given: str | None
    """The version, if they name one."""
    version: Callable[[], str]
    """The version that a new job gets. A request that is repeated needs none."""


class Submission(NamedTuple):
    """What one request adds to that."""

    key: str | None
    values: data.Data
    inputs: list[bytes]
    """The data's normal form, then the caller's own if that differs."""
    supersedes: str | None = None
    occurrence: int | None = None
    """For a row of a sheet, whose key is not its caller's choice: which of the equal rows it is, from 0."""


class CheckedRequest(NamedTuple):
    """A request that passed, and is not bound yet."""

    origin: Origin
    job: JobRow | NewJob
    inputs: dict[str, bytes]
    """By digest."""

    @property
    def needs_a_worker(self) -> bool:
        return isinstance(self.job, NewJob) or self.job.finished_at is None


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
        self._schools.require(request.school)
        submission = Submission(request.key, *self._read(request), request.supersedes)
        name, at, _ = request.reference.partition("@")
        version = cache(partial(self._pin, request))
        return _only(
            self.check_all(
                Pin(request.school, name, version() if at else None, version), [submission], origin
            )
        )

    def bind(self, request: CheckedRequest) -> Job:
        """The second half of `admit`."""
        job = _only(self.bind_all([request]))
        with self._database.read() as connection:
            return self._jobs.record(connection, job)

    def check_all(
        self, pin: Pin, submissions: Sequence[Submission], origin: Origin
    ) -> list[CheckedRequest | EngrossError]:
        """One that is refused gets its error. What refuses them all is raised."""
        drafts = [self._draft(pin, submission, origin) for submission in submissions]
        with self._database.read() as connection:
            holders = {
                job.key: job for job in jobs.holders_of(connection, pin.school, [job.key for job in drafts])
            }
            keyless = [job.input_digest for job in drafts if job.occurrence is not None]
            live = jobs.live(connection, pin.school, pin.name, keyless)
            admitted = _admitted_by(connection, origin.run_id)

        def check(submission: Submission, new: NewJob) -> JobRow | NewJob:
            earlier = admitted or binding.answer(holders.get(new.key), new)
            old = self._superseded_by(new)
            new = new._replace(supersedes=old.job_id if old else None)
            if new.occurrence is not None and (earlier is None or earlier.status in REPLACEABLE):
                earlier = live.get(new.content, earlier)
            if earlier:
                return earlier
            needs_real_key = origin.has_real_key or (old is not None and old.needs_real_key)
            if needs_real_key and origin.is_anonymous:
                raise anonymous_refusal()
            self._versions.schema_of(pin.school, pin.version()).admit(submission.values)
            if old:
                require_supersedable(old)
            return new._replace(template_version=pin.version(), needs_real_key=needs_real_key)

        checked: list[CheckedRequest | EngrossError] = []
        for submission, new in zip(submissions, drafts, strict=True):
            inputs = {new.input_digest: submission.inputs[0]} | {
                digest_of(raw): raw for raw in submission.inputs[1:]
            }
            try:
                checked.append(CheckedRequest(origin, check(submission, new), inputs))
            except (BadInput, KeyConflict) as error:
                checked.append(error)
        if any(isinstance(each, CheckedRequest) and isinstance(each.job, NewJob) for each in checked):
            with self._database.read() as connection:
                require_approval(connection, pin.school, pin.name, pin.version())
        return checked

    def bind_all(self, requests: Sequence[CheckedRequest]) -> list[JobRow | EngrossError]:
        """The job of each request that one call of `check_all` passed, or why it has none after all."""
        new = {each.job: each.inputs for each in requests if isinstance(each.job, NewJob)}
        bound: dict[str, JobRow | EngrossError] = {}
        if new:
            contents = {digest: content for inputs in new.values() for digest, content in inputs.items()}
            self._blobs.put_all(next(iter(new)).school, contents)
            bound = binding.bind(self._database, new, requests[0].origin.actor)
        results = []
        for origin, asked, inputs in requests:
            job = bound[asked.job_id] if isinstance(asked, NewJob) else asked
            if isinstance(job, JobRow) and (job is asked or job.job_id != asked.job_id):
                job = self._repeat(job, origin, inputs)
            results.append(job)
        return results

    def _draft(self, pin: Pin, submission: Submission, origin: Origin) -> NewJob:
        """The job that the request would be, still without its version."""
        input_digest = digest_of(submission.inputs[0])
        fingerprint = [pin.name, pin.given, input_digest, submission.supersedes]
        request_digest = digest_of(json.dumps(fingerprint).encode())
        return NewJob(
            job_id=new_id("job"),
            school=pin.school,
            key=submission.key or self._schools.derive_key(pin.school, request_digest),
            request_digest=request_digest,
            template=pin.name,
            template_version="",
            input_digest=input_digest,
            supersedes=submission.supersedes,
            admitting_run_id=origin.run_id,
            needs_real_key=origin.has_real_key,
            anonymous=origin.is_anonymous,
            occurrence=submission.occurrence if submission.key else 0,
        )

    def _superseded_by(self, new: NewJob) -> JobRow | None:
        if new.supersedes is None:
            return None
        with self._database.read() as connection:
            return jobs.find(connection, new.school, new.supersedes)

    def _repeat(self, job: JobRow, origin: Origin, inputs: dict[str, bytes]) -> JobRow:
        """A job that has no contract yet takes on the key of whoever asks for it again."""
        if job.status not in ("signed", "erased") and not origin.is_anonymous:
            needs_real_key = job.needs_real_key or origin.has_real_key
            if job.anonymous or needs_real_key != job.needs_real_key:
                with self._database.write() as connection:
                    job = jobs.find(connection, job.school, job.job_id, lock=True)
                    needs_real_key = job.needs_real_key or (needs_real_key and job.status != "signed")
                    job = jobs.change(connection, job, anonymous=False, needs_real_key=needs_real_key)
        if (
            job.status in REPLACEABLE
        ):  # This brings back data that the blob store lost, so that it can be replayed.
            digest, content = next(iter(inputs.items()))
            with self._database.read() as connection:
                if blobs.is_kept(connection, job.school, digest, job.job_id, "input"):
                    self._blobs.upload(job.school, digest, content)
        return job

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


def _only[T](results: Sequence[T | EngrossError]) -> T:
    [result] = results
    if isinstance(result, EngrossError):
        raise result
    return result
