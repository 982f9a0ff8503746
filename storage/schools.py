"""Schools: the tenants that every other record belongs to."""

import hmac
import secrets
from collections.abc import Mapping
from urllib.parse import urlsplit

from sqlalchemy import bindparam
from sqlmodel import Session, select

from engross.schemas.errors import NotFound
from engross.schemas.requests import Caller
from engross.schemas.schools import School, SchoolSettings
from engross.storage import audit
from engross.storage.database import Database, add_if_absent
from engross.storage.tables import SchoolRow

_BY_SLUG = select(SchoolRow).filter_by(slug=bindparam("slug"))


class Schools:
    def __init__(self, database: Database, *, production: bool) -> None:
        self._database = database
        self._production = production
        self._secrets: dict[str, bytes] = {}

    def create(self, caller: Caller, changes: Mapping[str, object]) -> School:
        """Create the school if it is new, and apply `changes` either way, so that a script can run again."""
        with self._database.write() as session:
            row = SchoolRow(slug=caller.school, secret=secrets.token_bytes(32), settings={})
            if add_if_absent(session, row):
                audit.append(session, caller.school, "school.created", caller.actor)
            return _change(session, caller, changes)

    def change(self, caller: Caller, changes: Mapping[str, object]) -> School:
        self.require(caller.school)
        with self._database.write() as session:
            return _change(session, caller, changes)

    def get(self, slug: str) -> School:
        with self._database.read() as session:
            return School.model_validate(_find(session, slug))

    def all(self) -> list[School]:
        with self._database.read() as session:
            rows = session.exec(select(SchoolRow).order_by(SchoolRow.slug))
            return [School.model_validate(row) for row in rows]

    def require(self, slug: str) -> None:
        """Outside production a school appears on first use."""
        if slug in self._secrets:
            return
        try:
            with self._database.read() as session:
                self._secrets[slug] = _find(session, slug).secret
        except NotFound:
            if self._production:
                raise
            self.create(Caller(school=slug, actor=audit.SERVICE), {})
            self.require(slug)

    def derive_key(self, slug: str, private: str) -> str:
        """A key that can be public, and that stands for text which cannot."""
        return "auto-" + self.keyed_hash(slug, "key", private)[:16].hex()

    def keyed_hash(self, slug: str, purpose: str, text: str) -> bytes:
        self.require(slug)
        return hmac.digest(self._secrets[slug], f"{purpose}:{text}".encode(), "sha256")


def settings_of(session: Session, slug: str) -> SchoolSettings:
    return SchoolSettings.model_validate(_find(session, slug).settings)


def _find(session: Session, slug: str) -> SchoolRow:
    row = session.exec(_BY_SLUG, params={"slug": slug}).first()
    if row is None:
        raise NotFound(f"There is no school {slug!r}. Create it with `engross school create {slug}`.")
    return row


def _change(session: Session, caller: Caller, changes: Mapping[str, object]) -> School:
    audit.lock_school(session, caller.school)
    row = _find(session, caller.school)
    given = {name: value for name, value in {**row.settings, **changes}.items() if value is not None}
    settings = SchoolSettings.of(given).model_dump(exclude_defaults=True)
    if settings != row.settings:
        changed = {
            name: settings.get(name) for name in changes if settings.get(name) != row.settings.get(name)
        }
        if url := changed.get("webhook_url"):  # The rest may be a token, and nothing leaves the chain.
            changed["webhook_url"] = urlsplit(url).hostname
        row.settings = settings
        audit.append(session, caller.school, "school.changed", caller.actor, **changed)
    return School.model_validate(row)
