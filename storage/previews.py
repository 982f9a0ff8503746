"""The pictures of a version's samples, or the reason why there are none."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, delete
from sqlmodel import and_, col, select

from engross.schemas.digests import digest_of, short
from engross.schemas.errors import NotFound
from engross.schemas.jobs import JobError
from engross.schemas.templates import Preview, VersionId
from engross.storage import blobs
from engross.storage.blobs import Blobs
from engross.storage.database import Database
from engross.storage.queries import add_if_absent
from engross.storage.tables import BlobUseRow, PreviewRow, VersionRow

_ITS_PREVIEW = and_(PreviewRow.school == VersionRow.school, PreviewRow.version == VersionRow.version)
_TILE_IS_KEPT = (
    select(BlobUseRow.digest)
    .where(BlobUseRow.holder == PreviewRow.version, BlobUseRow.school == PreviewRow.school)
    .where(BlobUseRow.role == "preview", BlobUseRow.digest == PreviewRow.tile)
    .exists()
)
_STANDING = (
    select(VersionRow.version, PreviewRow.finished_at, PreviewRow.tile, PreviewRow.pages)
    .add_columns(col(PreviewRow.error_code), col(PreviewRow.error_message), _TILE_IS_KEPT.label("is_kept"))
    .outerjoin(PreviewRow, _ITS_PREVIEW)
)
"""A version whose preview has not ended has None in all but its own column."""


class Previews:
    """The first ending of a preview stands until `forget`, so the sweep never repeats one."""

    def __init__(self, database: Database, store: Blobs) -> None:
        self._database = database
        self._blobs = store

    def all(self, school: str, name: str | None = None) -> dict[str, Preview]:
        query = _STANDING.where(col(VersionRow.school) == school)
        if name is not None:
            query = query.where(col(VersionRow.name) == name)
        with self._database.read() as connection:
            return {row.version: _describe(row) for row in connection.execute(query)}

    def status(self, ids: VersionId) -> Preview:
        with self._database.read() as connection:
            return _describe(_standing(connection, ids))

    def picture(self, ids: VersionId, page: int | None) -> bytes:
        """A page, counted from 1, or else the tile."""
        with self._database.read() as connection:
            row = _standing(connection, ids)
        if not row.is_kept:
            raise NotFound(f"Version {short(row.version)} has no preview. {_describe(row).reason}")
        if page is not None and not 1 <= page <= len(row.pages):
            raise NotFound(f"The preview has pages 1 to {len(row.pages)}.")
        return self._blobs.get(ids.school, row.tile if page is None else row.pages[page - 1])

    def never_run(self, committed_before: datetime, limit: int) -> list[VersionId]:
        """Of all schools, newest first."""
        query = (
            select(VersionRow.school, VersionRow.version)
            .outerjoin(PreviewRow, _ITS_PREVIEW)
            .where(col(PreviewRow.version).is_(None), VersionRow.committed_at <= committed_before)
            .order_by(col(VersionRow.committed_at).desc())
        )
        with self._database.read() as connection:
            return [
                VersionId(school=s, version=version) for s, version in connection.execute(query.limit(limit))
            ]

    def record(self, ids: VersionId, tile: bytes, pages: Sequence[bytes]) -> None:
        pictures = dict(sorted((digest_of(picture), picture) for picture in (tile, *pages)))
        with self._database.write() as connection:
            for digest in pictures:
                blobs.announce(connection, ids.school, digest)
        for digest, picture in pictures.items():
            self._blobs.upload(ids.school, digest, picture)
        shown = {"tile": digest_of(tile), "pages": [digest_of(page) for page in pages]}
        with self._database.write() as connection:
            if add_if_absent(connection, PreviewRow, **dict(ids), **shown):
                for digest in pictures:
                    blobs.use(connection, ids.school, [(ids.version, digest)], "preview")

    def record_failure(self, ids: VersionId, error: JobError) -> bool:
        """False if the preview has ended already."""
        with self._database.write() as connection:
            _standing(connection, ids)
            reason = {"error_code": error.code, "error_message": error.message}
            return add_if_absent(connection, PreviewRow, **dict(ids), **reason)

    def forget(self, ids: VersionId) -> None:
        """Make the preview pending again."""
        its_row = col(PreviewRow.school) == ids.school, col(PreviewRow.version) == ids.version
        with self._database.write() as connection:
            connection.execute(delete(PreviewRow).where(*its_row))
            blobs.end_uses(connection, ids.school, ids.version, ["preview"])


def _standing(connection: Connection, ids: VersionId) -> Row[*tuple[Any, ...]]:
    query = _STANDING.where(col(VersionRow.school) == ids.school, col(VersionRow.version) == ids.version)
    if found := connection.execute(query).first():
        return found
    raise NotFound(f"School {ids.school} has no template version {short(ids.version)}.")


def _describe(row: Row[*tuple[Any, ...]]) -> Preview:
    version = row.version
    if row.finished_at is None:
        return Preview(version=version, state="pending", reason="It is waiting for a preview worker.")
    if row.error_code:
        return Preview(version=version, state="failed", reason=f"{row.error_code}: {row.error_message}")
    if not row.is_kept:
        return Preview(version=version, state="expired", reason="The school's retention has removed it.")
    return Preview(version=version, state="ready", pages=len(row.pages))
