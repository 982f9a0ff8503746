"""Access keys, and the browsers that are signed in with them. Secrets are stored as digests only.

A secret has 256 random bits, so a plain digest is as hard to reverse as a slow one.
"""

import secrets
from datetime import timedelta

from sqlalchemy import Connection, delete
from sqlmodel import col, or_, select

from engross.schemas.access import AccessKey, KeyRequest, NewKey
from engross.schemas.base import now
from engross.schemas.contracts import Caller
from engross.schemas.digests import digest_of
from engross.schemas.errors import NotFound
from engross.storage import audit
from engross.storage.database import Database
from engross.storage.queries import add, change, fetch_first
from engross.storage.tables import AccessKeyRow, SignInRow

_IN_FORCE = col(AccessKeyRow.revoked_at).is_(None)


class Access:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, caller: Caller, request: KeyRequest) -> NewKey:
        """A key without a named holder is its own holder, so two such keys are two people."""
        key_id, secret = f"key_{secrets.token_hex(8)}", f"engross_{secrets.token_hex(32)}"
        with self._database.write() as connection:
            row = add(
                connection,
                AccessKeyRow,
                key_id=key_id,
                school=None if request.platform else caller.school,
                role=request.role,
                holder=request.holder or key_id,
                secret_digest=_digest(secret),
            )
            _audit(connection, row, "created", caller.actor)
        return NewKey(**dict(AccessKey.model_validate(row)), key=secret)

    def revoke(self, key: str, actor: str) -> AccessKey:
        """`key` is a key's id or its secret."""
        named = or_(AccessKeyRow.key_id == key, AccessKeyRow.secret_digest == _digest(key))
        with self._database.write() as connection:
            query = select(AccessKeyRow).where(named).with_for_update(key_share=True)
            row = fetch_first(connection, query) if key.isprintable() else None
            if row is None:
                raise NotFound("There is no such access key. `engross key list` shows their ids.")
            if row.revoked_at is None:
                row = change(connection, AccessKeyRow, row, revoked_at=now())
                _audit(connection, row, "revoked", actor)
            return AccessKey.model_validate(row)

    def all(self, school: str) -> list[AccessKey]:
        """The keys that reach the school, the platform's among them, oldest first."""
        reaching = or_(AccessKeyRow.school == school, col(AccessKeyRow.school).is_(None))
        with self._database.read() as connection:
            rows = connection.execute(
                select(AccessKeyRow).where(reaching).order_by(col(AccessKeyRow.created_at))
            )
            return [AccessKey.model_validate(row) for row in rows]

    def by_secret(self, secret: str) -> AccessKey | None:
        query = select(AccessKeyRow).where(AccessKeyRow.secret_digest == _digest(secret), _IN_FORCE)
        with self._database.read() as connection:
            row = connection.execute(query).first()
            return AccessKey.model_validate(row) if row else None

    def sign_in(self, key_id: str, lifetime: timedelta) -> str:
        token = secrets.token_hex(32)
        with self._database.write() as connection:
            connection.execute(delete(SignInRow).where(col(SignInRow.expires_at) < now()))
            add(
                connection, SignInRow, token_digest=_digest(token), key_id=key_id, expires_at=now() + lifetime
            )
        return token

    def by_token(self, token: str) -> AccessKey | None:
        query = select(AccessKeyRow).join(SignInRow).where(SignInRow.token_digest == _digest(token))
        with self._database.read() as connection:
            row = connection.execute(query.where(SignInRow.expires_at > now(), _IN_FORCE)).first()
            return AccessKey.model_validate(row) if row else None

    def sign_out(self, token: str) -> None:
        with self._database.write() as connection:
            connection.execute(delete(SignInRow).filter_by(token_digest=_digest(token)))


def _digest(secret: str) -> str:
    return digest_of(secret.encode(errors="replace"))


def _audit(connection: Connection, row: AccessKeyRow, event: str, actor: str) -> None:
    """The platform has no chain, so only a school's keys are entries."""
    if row.school:
        details = {"key_id": row.key_id, "role": row.role, "holder": row.holder}
        audit.append(connection, row.school, f"key.{event}", actor, **details)
