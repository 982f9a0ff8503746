"""Reading a school's audit chain, and keeping its checkpoints and the identities that sign for it."""

import itertools
from base64 import b64decode
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import func, or_
from sqlmodel import col, select

from engross.evidence.chain import GENESIS, Entry, Head
from engross.schemas.evidence import Checkpoint
from engross.storage import audit
from engross.storage.contracts.progress import remember_identity
from engross.storage.database import Database
from engross.storage.queries import add_if_absent, fetch
from engross.storage.tables import CheckpointRow, EntryRow, IdentityRow, JobRow, LinkRow


class Chains:
    """Long readings go page by page, so that they hold no transaction open."""

    def __init__(self, database: Database, *, page_size: int = 2000) -> None:
        self._database = database
        self._page_size = page_size

    def head(self, school: str) -> Head:
        with self._database.read() as connection:
            return Head(*audit.head(connection, school))

    def entries(self, school: str) -> Iterator[tuple[Entry, str | None]]:
        """The whole chain, with what is appended meanwhile, and the job that each entry is filed under."""
        job = select(JobRow.job_id).where(JobRow.job_id == EntryRow.job_id, JobRow.school == EntryRow.school)
        query = select(EntryRow.sequence, EntryRow.salt, EntryRow.body, job.scalar_subquery())
        for links in self._links(school, after=0):
            span = col(EntryRow.sequence).between(links[0][0], links[-1][0])
            with self._database.read() as connection:
                rows = connection.execute(query.where(EntryRow.school == school, span))
                contents = {row[0]: row[1:] for row in rows}
            for sequence, seal, link in links:
                salt, body, job_id = contents.get(sequence, (None, None, None))
                yield Entry(sequence, seal, link, salt, body), job_id

    def first_stray(self, school: str) -> int | None:
        """The number of an entry that lies before the first link or after the last."""
        length = select(func.coalesce(func.max(LinkRow.sequence), 0)).where(LinkRow.school == school)
        outside = or_(col(EntryRow.sequence) < 1, col(EntryRow.sequence) > length.scalar_subquery())
        with self._database.read() as connection:
            return connection.scalar(
                select(func.min(EntryRow.sequence)).where(EntryRow.school == school, outside)
            )

    def entries_of(self, school: str, job_id: str) -> list[Entry]:
        parts = select(LinkRow.sequence, LinkRow.seal, LinkRow.link)
        query = parts.add_columns(col(EntryRow.salt), col(EntryRow.body), col(EntryRow.school)).where(
            col(EntryRow.job_id) == job_id,
            col(LinkRow.school) == EntryRow.school,
            col(LinkRow.sequence) == EntryRow.sequence,
        )
        with self._database.read() as connection:
            return sorted(Entry(*row[:-1]) for row in connection.execute(query) if row.school == school)

    def link_before(self, school: str, sequence: int) -> str:
        with self._database.read() as connection:
            before = select(LinkRow.link).filter_by(school=school, sequence=sequence - 1)
            return connection.scalar(before) or GENESIS

    def seals(self, school: str, first: int, last: int) -> Iterator[str]:
        links = itertools.chain.from_iterable(self._links(school, after=first - 1))
        return (seal for _, seal, _ in itertools.islice(links, last - first + 1))

    def add_checkpoint(self, checkpoint: Checkpoint) -> None:
        """The first checkpoint of a length stands."""
        content = checkpoint.model_dump_json(indent=2).encode()
        with self._database.write() as connection:
            add_if_absent(
                connection, CheckpointRow, school=checkpoint.school, length=checkpoint.length, content=content
            )

    def checkpoint(self, school: str, covering: int) -> Checkpoint | None:
        """The shortest that counts at least so many entries."""
        found = self._checkpoints(school, col(CheckpointRow.length), covering, limit=1)
        return Checkpoint.model_validate_json(found[0].content) if found else None

    def latest_checkpoint(self, school: str) -> Checkpoint | None:
        found = self._checkpoints(school, col(CheckpointRow.length).desc(), 0, limit=1)
        return Checkpoint.model_validate_json(found[0].content) if found else None

    def checkpoints(self, school: str) -> Iterator[tuple[int, bytes]]:
        """Each one's length and content as stored, shortest first."""
        covering = 0
        while page := self._checkpoints(school, col(CheckpointRow.length), covering, limit=200):
            yield from ((row.length, row.content) for row in page)
            covering = page[-1].length + 1

    def add_identity(self, school: str, identity: str, certificates: Sequence[bytes]) -> None:
        with self._database.write() as connection:
            remember_identity(connection, school, identity, certificates)

    def identities(self, school: str | None) -> list[bytes]:
        """The DER certificate of every key that has signed for the school, or for any if it is None."""
        query = select(IdentityRow.certificates)
        with self._database.read() as connection:
            chains = connection.scalars(query.where(IdentityRow.school == school) if school else query)
            return list({b64decode(chain[0]) for chain in chains})

    def _links(self, school: str, after: int) -> Iterator[Sequence[tuple[int, str, str]]]:
        query = select(LinkRow.sequence, LinkRow.seal, LinkRow.link).where(LinkRow.school == school)
        query = query.order_by(col(LinkRow.sequence)).limit(self._page_size)
        while True:
            with self._database.read() as connection:
                links = connection.execute(query.where(LinkRow.sequence > after)).all()
            if not links:
                return
            yield links
            after = links[-1][0]

    def _checkpoints(self, school: str, order: Any, covering: int, limit: int) -> Sequence[CheckpointRow]:
        query = select(CheckpointRow).where(CheckpointRow.school == school, CheckpointRow.length >= covering)
        with self._database.read() as connection:
            return fetch(connection, query.order_by(order).limit(limit))
