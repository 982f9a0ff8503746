"""Binding keys to new jobs, in one transaction. The unique index on school and key is the judge."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import Connection

from engross.schemas.errors import EngrossError, Forbidden, KeyConflict
from engross.schemas.jobs import REPLACEABLE
from engross.storage import audit, blobs
from engross.storage.contracts import jobs
from engross.storage.database import Database
from engross.storage.queries import add_all_absent, add_if_absent
from engross.storage.tables import JobRow

_PROVED = "template", "template_version", "input_digest", "supersedes"


class NewJob(NamedTuple):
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

    @property
    def content(self) -> jobs.Content:
        return jobs.Content(self.input_digest, self.supersedes, self.occurrence or 0)


class _DuplicateError(Exception):
    """Undoes the transaction when equal requests, without a key either, got there first."""

    def __init__(self, firsts: dict[str, JobRow]) -> None:
        self.firsts = firsts


def bind(
    database: Database, new: Mapping[NewJob, Iterable[str]], actor: str
) -> dict[str, JobRow | EngrossError]:
    """By each new job's id: itself, the job that was there first, or a refusal. `new` gives its inputs."""
    try:
        with database.write() as connection:
            return _bind(connection, new, actor)
    except _DuplicateError as duplicates:
        rest = {job: digests for job, digests in new.items() if job.job_id not in duplicates.firsts}
        return {**duplicates.firsts, **(bind(database, rest, actor) if rest else {})}


def answer(holder: JobRow | None, new: NewJob) -> JobRow | None:
    """The job that answers this request, or None if the key is free for it."""
    if holder is None or holder.request_digest == new.request_digest or holder.status == "erased":
        return holder
    if holder.status in REPLACEABLE:
        return None
    raise KeyConflict(
        f"The key {holder.key!r} belongs to job {holder.job_id}, which is {holder.status} and was asked "
        "for with another template or other data. Use a new key, or send the first request unchanged."
    )


def anonymous_refusal() -> Forbidden:
    return Forbidden(
        "Any user of this machine can reach the embedded Temporal server, so a real key signs nothing that "
        "comes through it alone. Save the request as a file in the home's folder `requests`, and start the "
        'workflow with {"request_file": "NAME"}. A job that exists already can then be replayed.'
    )


def _bind(
    connection: Connection, new: Mapping[NewJob, Iterable[str]], actor: str
) -> dict[str, JobRow | EngrossError]:
    ordered = sorted(new, key=lambda job: job.key)  # So that two who race cannot each wait for the other.
    school, template = ordered[0].school, ordered[0].template
    added = add_all_absent(connection, JobRow, [job._asdict() for job in ordered], "job_id")
    results: dict[str, JobRow | EngrossError] = {}
    entries = []
    for job in ordered:
        while job.job_id not in added and job.job_id not in results:
            holder = jobs.holder_of(connection, school, job.key, lock=True)
            if result := _contest(holder, job):
                results[job.job_id] = result
                continue
            if holder:
                jobs.change(connection, holder, replaced_by=job.job_id)
                entries.append(audit.entry_for(holder, "replaced", actor=actor, by=job.job_id))
            if add_if_absent(connection, JobRow, **job._asdict()):
                added.add(job.job_id)
    won = [job for job in ordered if job.job_id in added]
    rows = jobs.by_ids(connection, school, [job.job_id for job in won])
    blobs.use(connection, school, [(job.job_id, digest) for job in won for digest in new[job]], "input")
    entries += [audit.entry_for(row, "admitted", *_PROVED, actor=actor) for row in rows]
    audit.append_all(connection, school, entries)
    # Appending took the school's lock, so no equal request is unseen now.
    keyless = [job for job in won if job.occurrence is not None]
    live = jobs.live(connection, school, template, [job.input_digest for job in keyless], other_than=added)
    if firsts := {job.job_id: live[job.content] for job in keyless if job.content in live}:
        raise _DuplicateError(firsts)
    return results | {row.job_id: row for row in rows}


def _contest(holder: JobRow | None, new: NewJob) -> JobRow | EngrossError | None:
    """What a request gets that lost to the index. None if it may take the key from its holder."""
    try:
        first = answer(holder, new)
    except KeyConflict as conflict:
        return conflict
    if first is None and holder and holder.needs_real_key and new.anonymous:
        return anonymous_refusal()
    return first
