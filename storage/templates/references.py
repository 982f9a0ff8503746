"""Which version a reference means: `name@version`, or a bare name."""

import re

from sqlalchemy import Connection, bindparam
from sqlmodel import col, select

from engross.documents import content
from engross.schemas.digests import short
from engross.schemas.errors import NotFound
from engross.storage import audit
from engross.storage.queries import fetch, fetch_first
from engross.storage.tables import PublicationRow, VersionRow

_MAX_CHOICES = 5
_VERSIONS = select(VersionRow).filter_by(school=bindparam("school"), name=bindparam("name"))
_BY_DIGITS = _VERSIONS.where(col(VersionRow.version).startswith(bindparam("start"))).limit(2)
_OWN = _VERSIONS.where(VersionRow.author != audit.SERVICE)
_OTHER_THAN_BUILTIN = _OWN.where(VersionRow.version != bindparam("builtin")).limit(1)
_LATEST_PUBLICATION = (
    select(PublicationRow)
    .filter_by(school=bindparam("school"), name=bindparam("name"))
    .order_by(col(PublicationRow.number).desc())
    .limit(1)
)
_PUBLISHED = _VERSIONS.where(
    VersionRow.version == _LATEST_PUBLICATION.with_only_columns(col(PublicationRow.version)).scalar_subquery()
)


def named(connection: Connection, school: str, reference: str) -> VersionRow | None:
    """The version after the @, which can be shortened to 8 digits, or else the published one, if any."""
    if not reference.isprintable():
        raise unknown(school, reference)
    name, at, version = reference.partition("@")
    if not at:
        return fetch_first(connection, _PUBLISHED, school=school, name=name)
    digits = version.lower().removeprefix("sha256:")
    rows = []
    if re.fullmatch("[0-9a-f]{8,64}", digits):
        rows = fetch(connection, _BY_DIGITS, school=school, name=name, start=f"sha256:{digits}")
    if len(rows) != 1:
        raise NotFound(
            f"School {school} has no single version {version!r} of the template {name!r}. "
            "Give at least 8 digits of one that `engross template list` shows."
        )
    return rows[0]


def publication(connection: Connection, school: str, name: str) -> PublicationRow | None:
    return fetch_first(connection, _LATEST_PUBLICATION, school=school, name=name)


def means_builtin(connection: Connection, school: str, name: str) -> bool:
    """False once the school has wording of its own under the name. Raises for a name that means nothing."""
    if name in content.builtin_names():
        _, version = content.builtin(name)
        return not fetch(connection, _OTHER_THAN_BUILTIN, school=school, name=name, builtin=version)
    if not fetch(connection, _VERSIONS.limit(1), school=school, name=name):
        raise unknown(school, name)
    return False


def next_up(connection: Connection, school: str, name: str) -> VersionRow:
    """The one version that is newer than the published one, or else the published one itself."""
    current = named(connection, school, name)
    newer = _OWN.where(VersionRow.committed_at > current.committed_at) if current else _OWN
    newest = newer.order_by(col(VersionRow.committed_at).desc()).limit(_MAX_CHOICES)
    rows = fetch(connection, newest, school=school, name=name)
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
