"""Template versions: committing, approving and publishing them, and finding what a name means."""

import re
from collections.abc import Mapping
from functools import cache

from sqlmodel import Session, col, select

from engross.documents import content
from engross.schemas.digests import digest_of, short
from engross.schemas.errors import ContentLost, NotAllowed, NotFound
from engross.schemas.requests import Caller
from engross.schemas.templates import Version
from engross.storage import audit
from engross.storage.database import Database, add_if_absent
from engross.storage.schools import settings_of
from engross.storage.tables import ApprovalRow, FileRow, PublicationRow, VersionRow

Manifest = dict[str, str]
"""Each file's path and digest."""


class Versions:
    def __init__(self, database: Database, *, production: bool) -> None:
        self._database = database
        self._production = production

    def stage(self, files: Mapping[str, bytes]) -> Manifest:
        """Store the files that are new. They belong to nothing until a commit names them."""
        manifest = content.digests_of(files)
        by_digest = {digest: files[path] for path, digest in manifest.items()}
        with self._database.write() as session:
            known = session.exec(select(FileRow.digest).where(col(FileRow.digest).in_(by_digest))).all()
            for digest in sorted(by_digest.keys() - set(known)):
                add_if_absent(session, FileRow(digest=digest, content=by_digest[digest]))
        return manifest

    def commit(self, caller: Caller, name: str, manifest: Manifest, note: str = "") -> Version:
        """Make staged files a version. The same content again is the same version."""
        school, version = caller.school, content.version_of(manifest)
        row = VersionRow(
            school=school, version=version, name=name, manifest=manifest, author=caller.actor, note=note
        )
        with self._database.write() as session:
            if add_if_absent(session, row):
                _audit(session, caller, "committed", row, note=note)
            return _describe(session, session.get_one(VersionRow, (school, version)))

    def commit_builtin(self, school: str, name: str) -> Version:
        """Make this release's built-in template a version of the school's."""
        files, version = _builtin(name)
        with self._database.read() as session:
            if row := session.get(VersionRow, (school, version)):
                return _describe(session, row)
        return self.commit(Caller(school=school, actor=audit.SERVICE), name, self.stage(files), "built in")

    def resolve(self, school: str, reference: str) -> Version:
        """What `name` or `name@version` means now. A version can be shortened to 8 digits."""
        name, at, version = reference.partition("@")
        with self._database.read() as session:
            if at:
                return _describe(session, _find(session, school, name, version))
            if published := _published(session, school, name):
                return _describe(session, session.get_one(VersionRow, (school, published.version)))
            own = select(VersionRow.version).where(VersionRow.school == school, VersionRow.name == name)
            has_own = session.exec(own.where(VersionRow.author != audit.SERVICE).limit(1)).first()
        if name in content.builtin_names() and not has_own and not self._production:
            return self.commit_builtin(school, name)
        if has_own or name in content.builtin_names():
            raise NotFound(
                f"School {school} has not published the template {name!r}. "
                f"Publish it with `engross template publish`, or name a version as {name}@VERSION."
            )
        raise NotFound(
            f"School {school} has no template {name!r}. See `engross template list`, "
            f"give a template's folder, or use a built-in one: {', '.join(content.builtin_names())}."
        )

    def all(self, school: str, name: str | None = None) -> list[Version]:
        """By name, newest first."""
        query = select(VersionRow).where(VersionRow.school == school)
        if name is not None:
            query = query.where(VersionRow.name == name)
        with self._database.read() as session:
            rows = session.exec(query.order_by(VersionRow.name, col(VersionRow.committed_at).desc()))
            return [_describe(session, row) for row in rows.all()]

    def files(self, school: str, version: str, *paths: str) -> dict[str, bytes]:
        """The named files of a version, or all of them, checked against its digest."""
        with self._database.read() as session:
            manifest = session.get_one(VersionRow, (school, version)).manifest
            wanted = {path: manifest[path] for path in paths or manifest}
            rows = session.exec(select(FileRow).where(col(FileRow.digest).in_(wanted.values())))
            stored = {digest_of(row.content): row.content for row in rows}
        if content.version_of(manifest) != version or not stored.keys() >= set(wanted.values()):
            raise ContentLost(f"Template version {short(version)} was altered. Restore the database.")
        return {path: stored[digest] for path, digest in wanted.items()}

    def approve(self, caller: Caller, version: str) -> Version:
        with self._database.write() as session:
            row = session.get_one(VersionRow, (caller.school, version))
            if row.author.casefold() == caller.actor.casefold():
                raise NotAllowed(f"{row.author} wrote this version, so someone else must approve it.")
            if add_if_absent(
                session, ApprovalRow(school=caller.school, version=version, approver=caller.actor)
            ):
                _audit(session, caller, "approved", row)
            return _describe(session, row)

    def publish(self, caller: Caller, version: str) -> Version:
        with self._database.write() as session:
            audit.lock_school(session, caller.school)
            row = session.get_one(VersionRow, (caller.school, version))
            current = _published(session, caller.school, row.name)
            if current is None or current.version != version:
                number = current.number if current else None
                _add_publication(session, caller, "published", row, after=number, rolls_back_to=number)
            return _describe(session, row)

    def roll_back(self, caller: Caller, name: str) -> Version:
        """Return to the version published before. Doing it again goes further back."""
        with self._database.write() as session:
            audit.lock_school(session, caller.school)
            current = _published(session, caller.school, name)
            if current is None or current.rolls_back_to is None:
                raise NotAllowed(f"The template {name!r} has no earlier published version to return to.")
            earlier = session.get_one(PublicationRow, (caller.school, name, current.rolls_back_to))
            row = session.get_one(VersionRow, (caller.school, earlier.version))
            _add_publication(session, caller, "rolled_back", row, current.number, earlier.rolls_back_to)
            return _describe(session, row)


def require_approval(session: Session, school: str, name: str, version: str) -> None:
    """Refuse a version that the school's rules do not let sign."""
    if settings_of(session, school).require_approval and not session.get(ApprovalRow, (school, version)):
        raise NotAllowed(
            f"School {school} signs only approved versions. Someone other than the author must run "
            f"`engross template approve {name}@{short(version)}`."
        )


@cache
def _builtin(name: str) -> tuple[dict[str, bytes], str]:
    folder = content.builtin_folder(name)
    if folder is None:
        raise NotFound(f"There is no built-in template {name!r}: try {', '.join(content.builtin_names())}.")
    files = content.read_folder(folder)
    return files, content.version_of(content.digests_of(files))


def _find(session: Session, school: str, name: str, version: str) -> VersionRow:
    digits = version.lower().removeprefix("sha256:")
    named = select(VersionRow).where(VersionRow.school == school, VersionRow.name == name)
    matching = named.where(col(VersionRow.version).startswith(f"sha256:{digits}"))
    rows = session.exec(matching.limit(2)).all() if re.fullmatch("[0-9a-f]{8,64}", digits) else []
    if len(rows) != 1:
        raise NotFound(
            f"School {school} has no single version {version!r} of the template {name!r}. "
            "Give at least 8 digits of one that `engross template list` shows."
        )
    return rows[0]


def _published(session: Session, school: str, name: str) -> PublicationRow | None:
    query = select(PublicationRow).where(PublicationRow.school == school, PublicationRow.name == name)
    return session.exec(query.order_by(col(PublicationRow.number).desc()).limit(1)).first()


def _add_publication(
    session: Session,
    caller: Caller,
    event: str,
    row: VersionRow,
    after: int | None,
    rolls_back_to: int | None,
) -> None:
    require_approval(session, row.school, row.name, row.version)
    number = (after or 0) + 1
    session.add(
        PublicationRow(
            school=row.school, name=row.name, number=number, version=row.version, rolls_back_to=rolls_back_to
        )
    )
    _audit(session, caller, event, row)


def _audit(session: Session, caller: Caller, event: str, row: VersionRow, **details: object) -> None:
    details |= {"template": row.name, "template_version": row.version}
    audit.append(session, row.school, f"template.{event}", caller.actor, **details)


def _describe(session: Session, row: VersionRow) -> Version:
    approval = session.get(ApprovalRow, (row.school, row.version))
    published = _published(session, row.school, row.name)
    return Version(
        **row.model_dump(exclude={"manifest"}),
        approved_by=approval.approver if approval else None,
        published=published is not None and published.version == row.version,
    )
