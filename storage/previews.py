"""The pictures of a version's samples, or the reason why there are none."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import delete
from sqlmodel import Session, and_, col, select

from engross.schemas.digests import digest_of, short
from engross.schemas.errors import NotFound
from engross.schemas.jobs import JobError
from engross.schemas.templates import Preview, VersionId
from engross.storage import blobs
from engross.storage.blobs import Blobs
from engross.storage.database import Database, add_if_absent
from engross.storage.tables import BlobUseRow, PreviewRow, VersionRow

_ITS_PREVIEW = and_(PreviewRow.school == VersionRow.school, PreviewRow.version == VersionRow.version)
_TILE_IS_KEPT = (
    select(BlobUseRow.digest)
    .where(BlobUseRow.holder == PreviewRow.version, BlobUseRow.school == PreviewRow.school)
    .where(BlobUseRow.role == "preview", BlobUseRow.digest == PreviewRow.tile)
    .exists()
)
_STANDING = select(VersionRow.version, PreviewRow, _TILE_IS_KEPT).outerjoin(PreviewRow, _ITS_PREVIEW)


class Previews:
    """The first ending of a preview stands until `forget`, so the sweep never repeats one."""

    def __init__(self, database: Database, store: Blobs) -> None:
        self._database = database
        self._blobs = store

    def all(self, school: str, name: str | None = None) -> dict[str, Preview]:
        query = _STANDING.where(VersionRow.school == school)
        if name is not None:
            query = query.where(VersionRow.name == name)
        with self._database.read() as session:
            return {found[0]: _describe(*found) for found in session.exec(query)}

    def status(self, ids: VersionId) -> Preview:
        with self._database.read() as session:
            return _describe(*_standing(session, ids))

    def picture(self, ids: VersionId, page: int | None) -> bytes:
        """A page, counted from 1, or else the tile."""
        with self._database.read() as session:
            version, row, is_kept = _standing(session, ids)
        if not (row and row.tile and is_kept):
            raise NotFound(
                f"Version {short(version)} has no preview. {_describe(version, row, is_kept).reason}"
            )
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
        with self._database.read() as session:
            return [VersionId(school=s, version=version) for s, version in session.exec(query.limit(limit))]

    def record(self, ids: VersionId, tile: bytes, pages: Sequence[bytes]) -> None:
        pictures = dict(sorted((digest_of(picture), picture) for picture in (tile, *pages)))
        with self._database.write() as session:
            for digest in pictures:
                blobs.announce(session, ids.school, digest)
        for digest, picture in pictures.items():
            self._blobs.upload(ids.school, digest, picture)
        row = PreviewRow(**dict(ids), tile=digest_of(tile), pages=[digest_of(page) for page in pages])
        with self._database.write() as session:
            if add_if_absent(session, row):
                for digest in pictures:
                    blobs.use(session, ids.school, digest, ids.version, "preview")

    def record_failure(self, ids: VersionId, error: JobError) -> bool:
        """False if the preview has ended already."""
        with self._database.write() as session:
            _standing(session, ids)
            row = PreviewRow(**dict(ids), error_code=error.code, error_message=error.message)
            return add_if_absent(session, row)

    def forget(self, ids: VersionId) -> None:
        """Make the preview pending again."""
        its_row = col(PreviewRow.school) == ids.school, col(PreviewRow.version) == ids.version
        with self._database.write() as session:
            session.exec(delete(PreviewRow).where(*its_row))
            blobs.end_uses(session, ids.school, ids.version, ["preview"])


def _standing(session: Session, ids: VersionId) -> tuple[str, PreviewRow | None, bool]:
    query = _STANDING.where(VersionRow.school == ids.school, VersionRow.version == ids.version)
    if found := session.exec(query).first():
        return found
    raise NotFound(f"School {ids.school} has no template version {short(ids.version)}.")


def _describe(version: str, row: PreviewRow | None, is_kept: bool) -> Preview:
    if row is None:
        return Preview(version=version, state="pending", reason="It is waiting for a preview worker.")
    if row.error_code:
        return Preview(version=version, state="failed", reason=f"{row.error_code}: {row.error_message}")
    if not is_kept:
        return Preview(version=version, state="expired", reason="The school's retention has removed it.")
    return Preview(version=version, state="ready", pages=len(row.pages))
