"""Template versions: committing, approving and publishing them."""

import unicodedata
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from sqlalchemy import Connection, Text, bindparam, cast, func
from sqlmodel import col, select

from engross.documents import content
from engross.documents.data_schema import DataSchema
from engross.schemas.contracts import Caller
from engross.schemas.digests import digest_of, short
from engross.schemas.errors import ContentLost, NotAllowed, NotFound
from engross.schemas.templates import Version
from engross.storage import audit
from engross.storage.database import Database
from engross.storage.queries import add, add_if_absent, fetch, fetch_first, fetch_one, fields_of
from engross.storage.schools import settings_of
from engross.storage.tables import ApprovalRow, FileRow, PublicationRow, VersionRow
from engross.storage.templates import references

if TYPE_CHECKING:
    from engross.documents.template.uses import Use

Manifest = dict[str, str]
"""Each file's path and digest."""

_VERSION = select(VersionRow).filter_by(school=bindparam("school"), version=bindparam("version"))
_APPROVER = select(ApprovalRow.approver).filter_by(school=bindparam("school"), version=bindparam("version"))


class Versions:
    def __init__(self, database: Database, *, production: bool) -> None:
        self._database = database
        self._production = production
        self.schema_of = lru_cache(maxsize=1024)(self._load_schema)

    def _load_schema(self, school: str, version: str) -> DataSchema:
        schema = self.files(school, version, content.SCHEMA)[content.SCHEMA]
        return DataSchema(schema, partial(self._uses, school, version))

    def _uses(self, school: str, version: str) -> list[Use]:
        from engross.documents.template.uses import uses_of  # It loads Jinja.

        suffixes = tuple(content.NAMED_SUFFIXES.values())
        named = [path for path in self.manifest(school, version) if path.lower().endswith(suffixes)]
        return uses_of(self.files(school, version, content.MANIFEST, *named))

    def manifest(self, school: str, version: str) -> Manifest:
        with self._database.read() as connection:
            return _version(connection, school, version).manifest

    def stage(self, files: Mapping[str, bytes]) -> Manifest:
        """Store the files that are new. They belong to nothing until a commit names them."""
        manifest = content.digests_of(files)
        by_digest = {digest: files[path] for path, digest in manifest.items()}
        with self._database.write() as connection:
            for digest in sorted(by_digest.keys() - _staged(connection, set(by_digest))):
                add_if_absent(connection, FileRow, digest=digest, content=by_digest[digest])
        return manifest

    def commit(self, caller: Caller, name: str, manifest: Manifest, note: str = "") -> Version:
        """Make staged files a version. The same content again is the same version, with its first author."""
        _require_person(caller)
        return self._commit(caller, name, manifest, note)

    def commit_builtin(self, school: str, name: str) -> Version:
        """Make this release's built-in template a version of the school's."""
        files, version = content.builtin(name)
        return self.get(school, version) or self._commit(
            Caller(school=school, actor=audit.SERVICE), name, self.stage(files), "built in"
        )

    def get(self, school: str, version: str) -> Version | None:
        with self._database.read() as connection:
            row = fetch_first(connection, _VERSION, school=school, version=version)
            return _describe(connection, row) if row else None

    def resolve(self, school: str, reference: str) -> Version:
        """What `name` or `name@version` means to a contract now."""
        version = self.pin(school, reference)
        with self._database.read() as connection:
            return _describe(connection, _version(connection, school, version))

    def pin(self, school: str, reference: str) -> str:
        """The digest of the version that `resolve` describes."""
        with self._database.read() as connection:
            if row := references.named(connection, school, reference):
                return row.version
            is_builtin = references.means_builtin(connection, school, reference)
        if is_builtin and not self._production:
            return self.commit_builtin(school, reference).version
        raise NotFound(
            f"School {school} has not published the template {reference!r}. "
            f"Publish it with `engross template publish`, or name a version as {reference}@VERSION."
        )

    def look_up(self, school: str, reference: str) -> Version | None:
        """What a reference means to a reader, who may see an only draft. None is a built-in not yet used."""
        with self._database.read() as connection:
            if row := references.named(connection, school, reference):
                return _describe(connection, row)
            if not references.means_builtin(connection, school, reference):
                return _describe(connection, references.next_up(connection, school, reference))
        return self.get(school, content.builtin(reference)[1])

    def proposed(self, school: str, reference: str) -> Version:
        """What a reference means to someone who approves or publishes it."""
        with self._database.read() as connection:
            if (row := references.named(connection, school, reference)) and "@" in reference:
                return _describe(connection, row)
            if not references.means_builtin(connection, school, reference):
                return _describe(connection, references.next_up(connection, school, reference))
        return self.commit_builtin(school, reference)

    def all(self, school: str, name: str | None = None) -> list[Version]:
        """By name, newest first."""
        query = select(VersionRow).where(VersionRow.school == school)
        if name is not None:
            query = query.where(VersionRow.name == name)
        with self._database.read() as connection:
            rows = fetch(connection, query.order_by(VersionRow.name, col(VersionRow.committed_at).desc()))
            return [_describe(connection, row) for row in rows]

    def files(self, school: str, version: str, *paths: str) -> dict[str, bytes]:
        """The named files of a version, or all of them, checked against its digest."""
        with self._database.read() as connection:
            manifest = _version(connection, school, version).manifest
            wanted = {path: manifest[path] for path in paths or manifest}
            rows = fetch(connection, select(FileRow).where(col(FileRow.digest).in_(wanted.values())))
            stored = {digest_of(row.content): row.content for row in rows}
        if content.version_of(manifest) != version or not stored.keys() >= set(wanted.values()):
            raise ContentLost(f"Template version {short(version)} was altered. Restore the database.")
        return {path: stored[digest] for path, digest in wanted.items()}

    def held(self, school: str, digest: str) -> bytes | None:
        """A file of any of the school's versions. Knowing a digest gives no right to another school's."""
        listed = cast(VersionRow.manifest, Text).contains(f': "{digest}"')
        users = select(VersionRow.version).where(VersionRow.school == school, listed)
        with self._database.read() as connection:
            return connection.scalar(select(FileRow.content).where(FileRow.digest == digest, users.exists()))

    def derived(self, path: str) -> bytes | None:
        """What was made under this path for any school's version.

        A rendering process knows a template by its digest alone, so equal versions must hold equal files.
        """
        holders = select(VersionRow.manifest).where(cast(VersionRow.manifest, Text).contains(f'"{path}": '))
        with self._database.read() as connection:
            digest = (connection.scalar(holders.limit(1)) or {}).get(path)
            found = connection.scalar(select(FileRow.content).where(FileRow.digest == digest))
        return found if found and digest_of(found) == digest else None

    def approve(self, caller: Caller, version: str) -> Version:
        _require_person(caller)
        with self._database.write() as connection:
            row = _version(connection, caller.school, version)
            if _person(row.author) == _person(caller.actor):
                raise NotAllowed(f"{row.author} wrote this version, so someone else must approve it.")
            if add_if_absent(
                connection, ApprovalRow, school=caller.school, version=version, approver=caller.actor
            ):
                _audit(connection, caller, "approved", row)
            return _describe(connection, row)

    def publish(self, caller: Caller, version: str) -> Version:
        with self._database.write() as connection:
            audit.lock_school(connection, caller.school)
            row = _version(connection, caller.school, version)
            current = references.publication(connection, caller.school, row.name)
            if current is None or current.version != version:
                number = current.number if current else None
                _add_publication(connection, caller, "published", row, after=number, rolls_back_to=number)
            return _describe(connection, row)

    def roll_back(self, caller: Caller, name: str) -> Version:
        """Return to the version published before. Doing it again goes further back."""
        with self._database.write() as connection:
            audit.lock_school(connection, caller.school)
            current = references.publication(connection, caller.school, name)
            if current is None or current.rolls_back_to is None:
                raise NotAllowed(f"The template {name!r} has no earlier published version to return to.")
            publications = select(PublicationRow).filter_by(school=caller.school, name=name)
            earlier = fetch_one(connection, publications.filter_by(number=current.rolls_back_to))
            row = _version(connection, caller.school, earlier.version)
            _add_publication(connection, caller, "rolled_back", row, current.number, earlier.rolls_back_to)
            return _describe(connection, row)

    def _commit(self, caller: Caller, name: str, manifest: Manifest, note: str) -> Version:
        school, version, digests = caller.school, content.version_of(manifest), set(manifest.values())
        fields = {"name": name, "manifest": manifest, "author": caller.actor, "note": note}
        with self._database.write() as connection:
            if content.MANIFEST not in manifest or _staged(connection, digests) != digests:
                raise NotFound("The version's files are not stored. Commit it with the typed client.")
            is_new = add_if_absent(connection, VersionRow, school=school, version=version, **fields)
            row = _version(connection, school, version)
            if is_new:
                derived = {path: digest for path, digest in manifest.items() if content.is_derived(path)}
                _audit(
                    connection,
                    caller,
                    "committed",
                    row,
                    note=note,
                    **({"derived": derived} if derived else {}),
                )
            return _describe(connection, row)


def require_approval(connection: Connection, school: str, name: str, version: str) -> None:
    """Refuse a version that the school's rules do not let sign."""
    if settings_of(connection, school).require_approval and not _approver(connection, school, version):
        raise NotAllowed(
            f"School {school} signs only approved versions. Someone other than the author must run "
            f"`engross template approve {name}@{short(version)}`."
        )


def picture_bytes(connection: Connection, school: str, version: str) -> int:
    """About how much the version's images and annexes add to each PDF."""
    manifest = _version(connection, school, version).manifest
    drawn = [digest for path, digest in manifest.items() if content.is_drawn_as_pictures(path)]
    total = select(func.sum(func.length(FileRow.content))).where(col(FileRow.digest).in_(drawn))
    return int(connection.scalar(total) or 0)


def _require_person(caller: Caller) -> None:
    """Anyone may approve what the service wrote, so nobody may write in its name."""
    if _person(caller.actor) == audit.SERVICE:
        raise NotAllowed(
            f"The name {audit.SERVICE} is the service's own. Give yours with --author, --by or ENGROSS_ACTOR."
        )


def _person(actor: str) -> str:
    """The same for every way of typing one name."""
    return "".join(unicodedata.normalize("NFKC", actor).casefold().split())


def _version(connection: Connection, school: str, version: str) -> VersionRow:
    return fetch_one(connection, _VERSION, school=school, version=version)


def _approver(connection: Connection, school: str, version: str) -> str | None:
    return connection.scalar(_APPROVER, {"school": school, "version": version})


def _staged(connection: Connection, digests: set[str]) -> set[str]:
    return set(connection.scalars(select(FileRow.digest).where(col(FileRow.digest).in_(digests))))


def _add_publication(
    connection: Connection,
    caller: Caller,
    event: str,
    row: VersionRow,
    after: int | None,
    rolls_back_to: int | None,
) -> None:
    require_approval(connection, row.school, row.name, row.version)
    which = fields_of(row, "school", "name", "version")
    add(connection, PublicationRow, number=(after or 0) + 1, rolls_back_to=rolls_back_to, **which)
    _audit(connection, caller, event, row)


def _audit(connection: Connection, caller: Caller, event: str, row: VersionRow, **details: object) -> None:
    details |= {"template": row.name, "template_version": row.version}
    audit.append(connection, row.school, f"template.{event}", caller.actor, **details)


def _describe(connection: Connection, row: VersionRow) -> Version:
    published = references.publication(connection, row.school, row.name)
    return Version(
        **fields_of(row, "school", "version", "name", "author", "note", "committed_at"),
        approved_by=_approver(connection, row.school, row.version),
        published=published is not None and published.version == row.version,
    )
