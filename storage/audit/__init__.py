"""Appending to a school's audit chain, always inside the transaction of the change itself."""

from collections.abc import Mapping, Sequence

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


def append_all(connection: Connection, school: str, entries: Sequence[Mapping[str, object]]) -> None:
    """Add entries in order. Each has its `event` and `actor`."""
    if not entries:
        return
    lock_school(connection, school)
    length, link = head(connection, school)
    links, contents, at = [], [], now().isoformat()
    for sequence, entry in enumerate(entries, length + 1):
        body, salt = chain.encode_body({"school": school, "at": at, **entry}), chain.new_salt()
        seal = chain.seal(salt, body)
        link = chain.link(link, seal)
        place = {"school": school, "sequence": sequence}
        links.append({**place, "seal": seal, "link": link})
        contents.append({**place, "job_id": entry.get("job_id"), "salt": salt, "body": body})
    connection.execute(_ADD_LINK, links)
    connection.execute(_ADD_ENTRY, contents)


def append(connection: Connection, school: str, event: str, actor: str, **details: object) -> None:
    append_all(connection, school, [{"event": event, "actor": actor, **details}])


def entry_for(
    job: JobRow, event: str, *fields: str, actor: str = SERVICE, **details: object
) -> dict[str, object]:
    """An entry about a job, with those of the job's `fields` that it should prove."""
    return {
        "event": f"contract.{event}",
        "actor": actor,
        **details,
        **fields_of(job, "job_id", "key", *fields),
    }


def append_for(
    connection: Connection, job: JobRow, event: str, *fields: str, actor: str = SERVICE, **details: object
) -> None:
    append_all(connection, job.school, [entry_for(job, event, *fields, actor=actor, **details)])
