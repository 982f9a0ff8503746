"""Drafts: the files that an author began with, and the text of those changed since."""

import secrets
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, delete
from sqlmodel import col, select

from engross.schemas.base import now
from engross.schemas.contracts import Caller
from engross.schemas.drafts import Draft
from engross.schemas.errors import LimitExceeded, NotFound
from engross.storage.database import Database
from engross.storage.queries import add, change, fetch, fetch_first
from engross.storage.tables import DraftRow, FileRow

MAX_DRAFTS = 100


class Drafts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def open(self, caller: Caller, name: str, manifest: dict[str, str], remarks: Sequence[str]) -> Draft:
        """`manifest` names files that are staged already."""
        if len(self.all(caller)) >= MAX_DRAFTS:
            raise LimitExceeded(f"You have {MAX_DRAFTS} drafts, which is the limit. Discard some.")
        with self._database.write() as connection:
            return Draft.model_validate(_add(connection, caller, name, manifest, list(remarks)))

    def all(self, caller: Caller) -> list[Draft]:
        """The caller's own, the last saved first."""
        query = select(DraftRow).filter_by(school=caller.school, author=caller.actor)
        with self._database.read() as connection:
            rows = connection.execute(query.order_by(col(DraftRow.saved_at).desc()))
            return [Draft.model_validate(row) for row in rows]

    def read(self, caller: Caller, draft_id: str) -> tuple[Draft, dict[str, bytes]]:
        with self._database.read() as connection:
            row = _find(connection, caller, draft_id)
            stored = fetch(connection, select(FileRow).where(col(FileRow.digest).in_(row.manifest.values())))
            contents = {file.digest: file.content for file in stored}
            files = {path: contents[digest] for path, digest in row.manifest.items()}
            return Draft.model_validate(row), files | {path: new.encode() for path, new in row.edits.items()}

    def save(self, caller: Caller, draft_id: str, revision: int, edits: Mapping[str, str]) -> Draft:
        """If the draft was saved from elsewhere since `revision`, these edits become a draft of their own."""
        with self._database.write() as connection:
            row = _find(connection, caller, draft_id, lock=True)
            merged = row.edits | {path: text for path, text in edits.items() if path in row.manifest}
            if merged != row.edits:
                if revision != row.revision:
                    row = _add(connection, caller, row.name, row.manifest, row.remarks)
                row = change(
                    connection, DraftRow, row, edits=merged, revision=row.revision + 1, saved_at=now()
                )
            return Draft.model_validate(row)

    def refer(self, caller: Caller, draft_id: str, manifest: dict[str, str]) -> None:
        """Put other staged files under the edits."""
        with self._database.write() as connection:
            change(connection, DraftRow, _find(connection, caller, draft_id, lock=True), manifest=manifest)

    def discard(self, caller: Caller, draft_id: str, revision: int | None) -> None:
        with self._database.write() as connection:
            row = _find(connection, caller, draft_id, lock=True)
            if revision in (None, row.revision):
                connection.execute(delete(DraftRow).filter_by(draft_id=draft_id))


def _add(
    connection: Connection, caller: Caller, name: str, manifest: dict[str, str], remarks: list[str]
) -> DraftRow:
    return add(
        connection,
        DraftRow,
        draft_id=f"draft_{secrets.token_hex(8)}",
        school=caller.school,
        author=caller.actor,
        name=name,
        manifest=manifest,
        edits={},
        remarks=remarks,
    )


def _find(connection: Connection, caller: Caller, draft_id: str, *, lock: bool = False) -> DraftRow:
    query = select(DraftRow).filter_by(draft_id=draft_id, school=caller.school, author=caller.actor)
    row = fetch_first(connection, query.with_for_update() if lock else query)
    if row is None:
        raise NotFound("You have no such draft. It was saved as a version, or discarded.")
    return row
