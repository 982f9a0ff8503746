"""Schools: the tenants that every other record belongs to."""

import hmac
import secrets
from collections.abc import Mapping
from urllib.parse import urlsplit

from sqlalchemy import Connection, bindparam
from sqlmodel import select

from engross.schemas.contracts import Caller
from engross.schemas.errors import NotFound
from engross.schemas.schools import School, SchoolSettings
from engross.storage import audit
from engross.storage.database import Database
from engross.storage.queries import add_if_absent, change, fetch_first
from engross.storage.tables import SchoolRow

_BY_SLUG = select(SchoolRow).filter_by(slug=bindparam("slug"))


class Schools:
    def __init__(self, database: Database, *, production: bool) -> None:
        self._database = database
        self._production = production
        self._secrets: dict[str, bytes] = {}

    def create(self, caller: Caller, changes: Mapping[str, object]) -> School:
        """Create the school if it is new, and apply `changes` either way, so that a script can run again."""
        with self._database.write() as connection:
            secret = secrets.token_bytes(32)
            if add_if_absent(connection, SchoolRow, slug=caller.school, secret=secret, settings={}):
                audit.append(connection, caller.school, "school.created", caller.actor)
            return _change(connection, caller, changes)

    def change(self, caller: Caller, changes: Mapping[str, object]) -> School:
        self.require(caller.school)
        with self._database.write() as connection:
            return _change(connection, caller, changes)

    def get(self, slug: str) -> School:
        with self._database.read() as connection:
            return School.model_validate(_find(connection, slug))

    def all(self) -> list[School]:
        with self._database.read() as connection:
            rows = connection.execute(select(SchoolRow).order_by(SchoolRow.slug))
            return [School.model_validate(row) for row in rows]

    def require(self, slug: str) -> None:
        """Outside production a school appears on first use."""
        if slug in self._secrets:
            return
        try:
            with self._database.read() as connection:
                self._secrets[slug] = _find(connection, slug).secret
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


def settings_of(connection: Connection, slug: str) -> SchoolSettings:
    return SchoolSettings.model_validate(_find(connection, slug).settings)


def _find(connection: Connection, slug: str) -> SchoolRow:
    row = fetch_first(connection, _BY_SLUG, slug=slug)
    if row is None:
        raise NotFound(f"There is no school {slug!r}. Create it with `engross school create {slug}`.")
    return row


def _change(connection: Connection, caller: Caller, changes: Mapping[str, object]) -> School:
    audit.lock_school(connection, caller.school)
    row = _find(connection, caller.school)
    given = {name: value for name, value in {**row.settings, **changes}.items() if value is not None}
    settings = SchoolSettings.of(given).model_dump(exclude_defaults=True)
    if settings != row.settings:
        changed = {
            name: settings.get(name) for name in changes if settings.get(name) != row.settings.get(name)
        }
        if url := changed.get("webhook_url"):  # The rest may be a token, and nothing leaves the chain.
            changed["webhook_url"] = urlsplit(url).hostname
        row = change(connection, SchoolRow, row, settings=settings)
        audit.append(connection, caller.school, "school.changed", caller.actor, **changed)
    return School.model_validate(row)
