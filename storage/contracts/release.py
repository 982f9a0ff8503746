"""Releasing signed candidates: the transaction in which contracts come to exist."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from sqlalchemy import Connection

from engross.schemas.base import now
from engross.schemas.digests import short
from engross.schemas.errors import ContentLost, EngrossError, NotAllowed
from engross.schemas.runs import Candidate
from engross.storage import audit, blobs, events, parties
from engross.storage.contracts import amendments, attempts, jobs
from engross.storage.queries import change_all
from engross.storage.tables import JobRow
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


type _Signature = tuple[str, str]
"""The signed digest, and the signing identity."""


def release(
    connection: Connection,
    owned: Sequence[JobRow],
    candidates: Mapping[str, Candidate | None],
    since: datetime,
) -> dict[str, JobRow | EngrossError]:
    """By job id, each locked job as it is once released, or the reason why it may not be."""
    stored = blobs.candidates_of(connection, candidates)
    signatures = {job.job_id: _signature(job, candidates[job.job_id]) for job in owned}
    refusals = _refusals(connection, owned, signatures, stored)
    for job in owned:
        if error := refusals.get(job.job_id):
            attempts.add(connection, [job], "audit", since, error.code)
    ready = [job for job in owned if job.job_id not in refusals]
    return {**refusals, **(_release(connection, ready, signatures, stored, since) if ready else {})}


def _signature(job: JobRow, candidate: Candidate | None) -> _Signature:
    if candidate:
        return candidate.signed_digest, candidate.signing_identity
    return job.candidate_digest or "", job.candidate_identity or ""


def _refusals(
    connection: Connection, owned: Iterable[JobRow], signatures: Mapping[str, _Signature], stored: blobs.Uses
) -> dict[str, EngrossError]:
    """The school may have begun to require approval since the jobs were admitted."""
    refusals: dict[str, EngrossError] = {}
    approved = set()
    for job in owned:
        digest, _ = signatures[job.job_id]
        try:
            if job.template_version not in approved:
                require_approval(connection, job.school, job.template, job.template_version)
                approved.add(job.template_version)
            if (job.job_id, digest) not in stored:
                raise ContentLost(
                    f"Blob {short(digest)} is not a candidate of job {job.job_id}. Replay the job."
                )
            if job.supersedes:
                amendments.require_supersedable(jobs.find(connection, job.school, job.supersedes, lock=True))
        except (ContentLost, NotAllowed) as error:
            refusals[job.job_id] = error
    return refusals


def _release(
    connection: Connection,
    ready: Sequence[JobRow],
    signatures: Mapping[str, _Signature],
    stored: blobs.Uses,
    since: datetime,
) -> dict[str, JobRow]:
    school, chosen = ready[0].school, {job.job_id: signatures[job.job_id] for job in ready}
    attempts.add(connection, ready, "audit", since, attempts.OK)
    ending = {"status": "signed", "finished_at": now(), **jobs.NO_CANDIDATE}
    changes = {
        job_id: {**ending, "signed_digest": digest, "signing_identity": identity}
        for job_id, (digest, identity) in chosen.items()
    }
    change_all(connection, JobRow, changes)
    blobs.pick_candidates(
        connection, school, [(job_id, digest) for job_id, (digest, _) in chosen.items()], stored
    )
    released = jobs.by_ids(connection, school, list(chosen))
    events.record_endings(connection, released)
    parties.on_release(connection, released)
    for job in released:
        amendments.supersede(connection, job)
    audit.append_all(
        connection, school, [audit.entry_for(job, "signed", *_PROVED_BY_RELEASE) for job in released]
    )
    return {job.job_id: job for job in released}
