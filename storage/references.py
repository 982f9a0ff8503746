"""Which version a reference means: `name@version`, or a bare name."""

import re
from functools import cache

from sqlalchemy import bindparam
from sqlmodel import Session, col, select
from sqlmodel.sql.expression import SelectOfScalar

from engross.documents import content
from engross.schemas.digests import short
from engross.schemas.errors import NotFound
from engross.storage import audit
from engross.storage.tables import PublicationRow, VersionRow

_MAX_CHOICES = 5
_LATEST_PUBLICATION = (
    select(PublicationRow)
    .filter_by(school=bindparam("school"), name=bindparam("name"))
    .order_by(col(PublicationRow.number).desc())
    .limit(1)
)


def named(session: Session, school: str, reference: str) -> VersionRow | None:
    """The version after the @, which can be shortened to 8 digits, or else the published one, if any."""
    if not reference.isprintable():
        raise unknown(school, reference)
    name, at, version = reference.partition("@")
    if not at:
        current = publication(session, school, name)
        return session.get_one(VersionRow, (school, current.version)) if current else None
    digits = version.lower().removeprefix("sha256:")
    matching = _versions(school, name).where(col(VersionRow.version).startswith(f"sha256:{digits}"))
    rows = session.exec(matching.limit(2)).all() if re.fullmatch("[0-9a-f]{8,64}", digits) else []
    if len(rows) != 1:
        raise NotFound(
            f"School {school} has no single version {version!r} of the template {name!r}. "
            "Give at least 8 digits of one that `engross template list` shows."
        )
    return rows[0]


def publication(session: Session, school: str, name: str) -> PublicationRow | None:
    return session.exec(_LATEST_PUBLICATION, params={"school": school, "name": name}).first()


def means_builtin(session: Session, school: str, name: str) -> bool:
    """False once the school has wording of its own under the name. Raises for a name that means nothing."""
    if name in content.builtin_names():
        own = _versions(school, name).where(
            VersionRow.author != audit.SERVICE, VersionRow.version != builtin(name)[1]
        )
        return session.exec(own.limit(1)).first() is None
    if session.exec(_versions(school, name).limit(1)).first() is None:
        raise unknown(school, name)
    return False


def next_up(session: Session, school: str, name: str) -> VersionRow:
    """The one version that is newer than the published one, or else the published one itself."""
    current = named(session, school, name)
    newer = _versions(school, name).where(VersionRow.author != audit.SERVICE)
    if current:
        newer = newer.where(VersionRow.committed_at > current.committed_at)
    rows = session.exec(newer.order_by(col(VersionRow.committed_at).desc()).limit(_MAX_CHOICES)).all()
    if len(rows) > 1:
        choices = ", ".join(f"{name}@{short(row.version)}" for row in rows)
        raise NotFound(f"{name!r} could mean several versions. Name one, such as (newest first) {choices}.")
    if row := rows[0] if rows else current:
        return row
    raise unknown(school, name)


def unknown(school: str, name: str) -> NotFound:
    return NotFound(
        f"School {school} has no template {name!r}. See `engross template list`, "
        f"give a template's folder, or use a built-in one: {', '.join(content.builtin_names())}."
    )


@cache
def builtin(name: str) -> tuple[dict[str, bytes], str]:
    """This release's files and version."""
    folder = content.builtin_folder(name)
    if folder is None:
        raise NotFound(f"There is no built-in template {name!r}: try {', '.join(content.builtin_names())}.")
    files = content.read_folder(folder)
    return files, content.version_of(content.digests_of(files))


def _versions(school: str, name: str) -> SelectOfScalar[VersionRow]:
    return select(VersionRow).where(VersionRow.school == school, VersionRow.name == name)
