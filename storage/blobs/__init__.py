"""Blobs, named by school and digest.

The database knows a blob before it is uploaded and marks it before it is deleted. A blob that the
database does not know is never deleted, and neither is one that something uses.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from operator import itemgetter
from typing import Literal

from sqlalchemy import ColumnElement, Connection, Update, bindparam, delete, or_, update
from sqlmodel import col, select
from sqlmodel.sql.expression import SelectOfScalar

from engross.schemas.base import now
from engross.schemas.digests import digest_of, short
from engross.schemas.errors import ContentLost, EngrossError, Unavailable
from engross.storage.blobs.buckets import Bucket
from engross.storage.database import Database
from engross.storage.queries import add_all_absent, fetch, fetch_first
from engross.storage.tables import BlobRow, BlobUseRow

Role = Literal[
    "input", "unsigned", "candidate", "signed", "preview", "bundle", "unreleased", "revision", "scan"
]
type Uses = Collection[tuple[str, str]]
"""Each is a holder and a digest."""

GRACE = timedelta(days=1)
"""How long an unused blob stays, which is how long a caller has to use a data reference."""
_DELETION_LEASE = timedelta(minutes=10)
"""Far longer than a delete can take. After it, the deleter counts as dead and another finishes."""

_CHANGE = update(BlobRow).filter_by(school=bindparam("of_school"), digest=bindparam("named"))
_UNMARKED = _CHANGE.filter_by(deleting_since=None)
# If another holder has let the blob go since it was announced, an erasure may have deleted the upload.
_AS_ANNOUNCED = _UNMARKED.where(
    or_(col(BlobRow.released_by).is_(None), col(BlobRow.released_by) == bindparam("holder"))
)
_CHANGE_CANDIDATE = update(BlobUseRow).filter_by(
    holder=bindparam("job"), school=bindparam("of_school"), role="candidate", digest=bindparam("named")
)
_CANDIDATES = select(BlobUseRow.holder, BlobUseRow.digest).where(
    col(BlobUseRow.holder).in_(bindparam("job_ids")), BlobUseRow.role == "candidate"
)
_END_USES = (
    delete(BlobUseRow)
    .filter_by(holder=bindparam("holder"), school=bindparam("school"))
    .where(col(BlobUseRow.role).in_(bindparam("roles")))
    .returning(col(BlobUseRow.digest))
)


class Blobs:
    def __init__(self, database: Database, bucket: Bucket) -> None:
        self._database = database
        self.bucket = bucket

    def put(self, school: str, content: bytes) -> str:
        """Store a blob that nothing uses yet, and return its digest."""
        digest = digest_of(content)
        self.put_all(school, {digest: content})
        return digest

    def put_all(self, school: str, contents: Mapping[str, bytes]) -> None:
        """`put` for several, given by their digests."""
        self.adopt(school, *contents)
        self.upload_all(school, contents)

    def adopt(self, school: str, *digests: str) -> None:
        """Make blobs known, so that each is swept unless something comes to use it."""
        with self._database.write() as connection:
            _announce(connection, school, digests, loose_since=now())

    def discard(self, school: str, digest: str, holder: str, role: Role) -> None:
        """End one use, and delete the blob at once unless it has another."""
        with self._database.write() as connection:
            connection.execute(
                delete(BlobUseRow).filter_by(holder=holder, school=school, role=role, digest=digest)
            )
            _loosen(connection, school, digest, holder)
        self.delete_if_unused(school, digest)

    def upload(self, school: str, digest: str, content: bytes) -> None:
        """Store a blob that a committed transaction has announced."""
        self.upload_all(school, {digest: content})

    def upload_all(self, school: str, contents: Mapping[str, bytes]) -> None:
        self.bucket.put_all({_name(school, digest): content for digest, content in contents.items()})

    def get(self, school: str, digest: str) -> bytes:
        content = self.bucket.get(_name(school, digest))
        if content is None or digest_of(content) != digest:
            fault = "is not in the blob store" if content is None else "was altered after it was stored"
            raise ContentLost(f"Blob {short(digest)} {fault}. Restore {self.locate(school, digest)}.")
        return content

    def get_all(self, school: str, digests: Sequence[str]) -> list[bytes | EngrossError]:
        """Each blob, or why it cannot be had. Once the store is found to be away, the rest are not tried."""
        found: list[bytes | EngrossError] = []
        for digest in digests:
            try:
                found.append(self.get(school, digest))
            except ContentLost as loss:
                found.append(loss)
            except Unavailable as outage:
                return [outage] * len(digests)
        return found

    def get_if_kept(self, school: str, digest: str | None, holder: str, role: Role) -> bytes | None:
        """None once retention or erasure has ended this use."""
        with self._database.read() as connection:
            if digest is None or not is_kept(connection, school, digest, holder, role):
                return None
        return self.get(school, digest)

    def locate(self, school: str, digest: str) -> str:
        return self.bucket.locate(_name(school, digest))

    def sweep(self, grace: timedelta = GRACE, limit: int = 1000) -> int:
        """Delete blobs that nothing has used for `grace`, and count them."""
        with self._database.read() as connection:
            loose = select(BlobRow.school, BlobRow.digest).where(col(BlobRow.loose_since) <= now() - grace)
            names = connection.execute(loose.limit(limit)).all()
        return sum(self.delete_if_unused(school, digest, grace) for school, digest in names)

    def lacks_all_released(self, holder: str) -> bool:
        """Whether `holder` has released blobs of which this store holds none, as the wrong store would."""
        with self._database.read() as connection:
            rows = fetch(connection, _released_by(holder))
        return bool(rows) and all(self.bucket.get(_name(row.school, row.digest)) is None for row in rows)

    def purge(self, holder: str, *, upload_may_land: bool) -> bool:
        """Delete now what `holder` has released and nothing else uses. False while another is deleting."""
        released = _released_by(holder)
        with self._database.read() as connection:
            found = fetch(connection, released)
        for row in found:
            self.delete_if_unused(row.school, row.digest, forget=not upload_may_land)
        with self._database.read() as connection:
            return not any(row.deleting_since for row in fetch(connection, released))

    def delete_if_unused(
        self, school: str, digest: str, grace: timedelta = timedelta(), *, forget: bool = True
    ) -> bool:
        """Without `forget` the database still knows the blob, so that it can be deleted once more."""
        with self._database.write() as connection:
            row = fetch_first(connection, select(BlobRow).where(*_row(school, digest)).with_for_update())
            if row is None or row.loose_since is None or (grace and row.loose_since > now() - grace):
                return False
            if row.deleting_since and row.deleting_since > now() - _DELETION_LEASE:
                return False
            uses = select(BlobUseRow.holder).where(BlobUseRow.school == school, BlobUseRow.digest == digest)
            if connection.execute(uses.limit(1)).first():
                _change(connection, school, digest, loose_since=None, released_by=None)
                return False
            _change(connection, school, digest, deleting_since=now())
        try:
            self.bucket.delete(_name(school, digest))
        except Unavailable:
            self._mark(school, digest, now() - _DELETION_LEASE)  # The next deleter need not wait for us.
            raise
        if forget:
            with self._database.write() as connection:
                connection.execute(delete(BlobRow).where(*_row(school, digest)))
        else:
            self._mark(school, digest, None)
        return True

    def _mark(self, school: str, digest: str, deleting_since: datetime | None) -> None:
        with self._database.write() as connection:
            _change(connection, school, digest, deleting_since=deleting_since)


def announce(connection: Connection, school: str, digest: str) -> None:
    """Record a blob that is about to be uploaded."""
    _announce(connection, school, [digest], loose_since=now())


def announce_in_use(connection: Connection, school: str, uses: Uses, role: Role) -> None:
    """Record blobs that are about to be uploaded, and keep each for as long as its holder needs it."""
    _announce(connection, school, [digest for _, digest in uses], loose_since=None)
    _add_uses(connection, school, uses, role)


def use(connection: Connection, school: str, uses: Uses, role: Role) -> None:
    """Keep announced blobs for as long as their holders need them."""
    claims = [{"named": digest, "holder": holder} for holder, digest in sorted(uses, key=itemgetter(1))]
    _claim(connection, _AS_ANNOUNCED, school, claims, loose_since=None)
    _add_uses(connection, school, uses, role)


def candidates_of(connection: Connection, job_ids: Collection[str]) -> set[tuple[str, str]]:
    return {
        (holder, digest) for holder, digest in connection.execute(_CANDIDATES, {"job_ids": list(job_ids)})
    }


def pick_candidates(connection: Connection, school: str, winners: Uses, candidates: Uses) -> None:
    """Keep one of each job's candidates as its signed PDF, and let the others go."""
    change = {"of_school": school, "role": "signed", "since": now()}
    connection.execute(
        _CHANGE_CANDIDATE, [{"job": job, "named": digest, **change} for job, digest in winners]
    )
    for job_id in {job_id for job_id, _ in {*candidates} - {*winners}} & {job_id for job_id, _ in winners}:
        end_uses(connection, school, job_id, ["candidate"])


def end_uses(connection: Connection, school: str, holder: str, roles: Sequence[Role]) -> list[str]:
    """End a holder's uses, and return the digests that may now be unused."""
    uses = {"holder": holder, "school": school, "roles": roles}
    digests = sorted(set(connection.scalars(_END_USES, uses)))
    for digest in digests:
        _loosen(connection, school, digest, holder)
    return digests


def is_kept(connection: Connection, school: str, digest: str, holder: str, role: Role) -> bool:
    """False once retention or erasure has ended this use."""
    use = select(BlobUseRow.digest).filter_by(holder=holder, school=school, role=role, digest=digest)
    return connection.scalar(use) is not None


def _released_by(holder: str) -> SelectOfScalar[BlobRow]:
    # The bound lets the index find loose blobs, and allows for a releaser whose clock is ahead.
    return select(BlobRow).filter_by(released_by=holder).where(col(BlobRow.loose_since) <= now() + GRACE)


def _announce(
    connection: Connection, school: str, digests: Iterable[str], loose_since: datetime | None
) -> None:
    ordered = sorted(set(digests))  # Rows are locked in one order.
    rows = [{"school": school, "digest": digest, "loose_since": loose_since} for digest in ordered]
    new = add_all_absent(connection, BlobRow, rows, "digest")
    known = [{"named": digest} for digest in ordered if digest not in new]
    _claim(connection, _UNMARKED, school, known, loose_since=loose_since)


def _add_uses(connection: Connection, school: str, uses: Uses, role: Role) -> None:
    rows = [{"holder": holder, "school": school, "role": role, "digest": digest} for holder, digest in uses]
    add_all_absent(connection, BlobUseRow, rows, "holder")


def _claim(
    connection: Connection,
    statement: Update,
    school: str,
    claims: Sequence[Mapping[str, str]],
    **values: object,
) -> None:
    changes = [{"of_school": school, "released_by": None, **claim, **values} for claim in claims]
    if changes and connection.execute(statement, changes).rowcount < len(changes):
        raise Unavailable("An unused copy of a blob is being deleted. Try again in a moment.")


def _loosen(connection: Connection, school: str, digest: str, holder: str) -> None:
    _change(connection, school, digest, loose_since=now(), released_by=holder)


def _change(connection: Connection, school: str, digest: str, **values: object) -> None:
    connection.execute(_CHANGE, {"of_school": school, "named": digest, **values})


def _name(school: str, digest: str) -> str:
    # The two-digit folder keeps a school's million blobs out of one directory.
    hexadecimal = digest.removeprefix("sha256:")
    return f"{school}/{hexadecimal[:2]}/{hexadecimal}"


def _row(school: str, digest: str) -> tuple[ColumnElement[bool], ...]:
    return col(BlobRow.school) == school, col(BlobRow.digest) == digest
