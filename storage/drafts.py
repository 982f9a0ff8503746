"""Drafts: the files that an author began with, and the text of those changed since."""

import secrets
from collections.abc import Mapping, Sequence

from sqlmodel import Session, col, select

from engross.schemas.base import now
from engross.schemas.drafts import Draft
from engross.schemas.errors import LimitExceeded, NotFound
from engross.schemas.requests import Caller
from engross.storage.database import Database
from engross.storage.tables import DraftRow, FileRow

MAX_DRAFTS = 100


class Drafts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def open(self, caller: Caller, name: str, manifest: dict[str, str], remarks: Sequence[str]) -> Draft:
        """`manifest` names files that are staged already."""
        if len(self.all(caller)) >= MAX_DRAFTS:
            raise LimitExceeded(f"You have {MAX_DRAFTS} drafts, which is the limit. Discard some.")
        row = _new_row(caller, name, manifest, list(remarks))
        with self._database.write() as session:
            session.add(row)
        return Draft.model_validate(row)

    def all(self, caller: Caller) -> list[Draft]:
        """The caller's own, the last saved first."""
        query = select(DraftRow).filter_by(school=caller.school, author=caller.actor)
        with self._database.read() as session:
            rows = session.exec(query.order_by(col(DraftRow.saved_at).desc()))
            return [Draft.model_validate(row) for row in rows]

    def read(self, caller: Caller, draft_id: str) -> tuple[Draft, dict[str, bytes]]:
        with self._database.read() as session:
            row = _find(session, caller, draft_id)
            stored = session.exec(select(FileRow).where(col(FileRow.digest).in_(row.manifest.values())))
            contents = {file.digest: file.content for file in stored}
            files = {path: contents[digest] for path, digest in row.manifest.items()}
            return Draft.model_validate(row), files | {path: new.encode() for path, new in row.edits.items()}

    def save(self, caller: Caller, draft_id: str, revision: int, edits: Mapping[str, str]) -> Draft:
        """If the draft was saved from elsewhere since `revision`, these edits become a draft of their own."""
        with self._database.write() as session:
            row = _find(session, caller, draft_id, lock=True)
            merged = row.edits | {path: text for path, text in edits.items() if path in row.manifest}
            if merged != row.edits:
                if revision != row.revision:
                    row = _new_row(caller, row.name, row.manifest, row.remarks)
                    session.add(row)
                row.edits, row.revision, row.saved_at = merged, row.revision + 1, now()
            return Draft.model_validate(row)

    def refer(self, caller: Caller, draft_id: str, manifest: dict[str, str]) -> None:
        """Put other staged files under the edits."""
        with self._database.write() as session:
            _find(session, caller, draft_id, lock=True).manifest = manifest

    def discard(self, caller: Caller, draft_id: str, revision: int | None) -> None:
        with self._database.write() as session:
            row = _find(session, caller, draft_id, lock=True)
            if revision in (None, row.revision):
                session.delete(row)


def _new_row(caller: Caller, name: str, manifest: dict[str, str], remarks: list[str]) -> DraftRow:
    return DraftRow(
        draft_id=f"draft_{secrets.token_hex(8)}",
        school=caller.school,
        author=caller.actor,
        name=name,
        manifest=manifest,
        edits={},
        remarks=remarks,
    )


def _find(session: Session, caller: Caller, draft_id: str, *, lock: bool = False) -> DraftRow:
    row = session.get(DraftRow, draft_id, with_for_update=lock or None)
    if row is None or (row.school, row.author) != (caller.school, caller.actor):
        raise NotFound("You have no such draft. It was saved as a version, or discarded.")
    return row
