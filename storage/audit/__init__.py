"""Appending to a school's audit chain, always inside the transaction of the change itself."""

from sqlalchemy import Connection, bindparam, insert
from sqlmodel import col, select

from engross.evidence import chain
from engross.schemas.base import now
from engross.storage.queries import fields_of
from engross.storage.tables import EntryRow, JobRow, LinkRow, SchoolRow

SERVICE = "engross"
"""The actor of what no person asked for directly."""

_LOCK = select(SchoolRow.slug).filter_by(slug=bindparam("school")).with_for_update(key_share=True)
_HEAD = (
    select(LinkRow.sequence, LinkRow.link)
    .filter_by(school=bindparam("school"))
    .order_by(col(LinkRow.sequence).desc())
    .limit(1)
)
_ADD_LINK, _ADD_ENTRY = insert(LinkRow), insert(EntryRow)


def lock_school(connection: Connection, school: str) -> None:
    """Take the school's turn to append. Lock a job's row before this, never after."""
    connection.execute(_LOCK, {"school": school}).one()


def head(connection: Connection, school: str) -> tuple[int, str]:
    """The chain's length and last link."""
    last = connection.execute(_HEAD, {"school": school}).first()
    return (last.sequence, last.link) if last else (0, chain.GENESIS)


def append(connection: Connection, school: str, event: str, actor: str, **details: object) -> int:
    """Add an entry, and return its sequence number."""
    lock_school(connection, school)
    length, previous = head(connection, school)
    body = chain.encode_body(
        {"event": event, "school": school, "at": now().isoformat(), "actor": actor, **details}
    )
    salt = chain.new_salt()
    seal = chain.seal(salt, body)
    place = {"school": school, "sequence": length + 1}
    connection.execute(_ADD_LINK, {**place, "seal": seal, "link": chain.link(previous, seal)})
    connection.execute(_ADD_ENTRY, {**place, "job_id": details.get("job_id"), "salt": salt, "body": body})
    return length + 1


def append_for(
    connection: Connection, job: JobRow, event: str, *fields: str, actor: str = SERVICE, **details: object
) -> int:
    """Add an entry about a job, with those of the job's `fields` that it should prove."""
    details |= fields_of(job, "job_id", "key", *fields)
    return append(connection, job.school, f"contract.{event}", actor, **details)
