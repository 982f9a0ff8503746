"""Messages that wait to be mailed. Each is written in the transaction that gives cause for it."""

import secrets
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import delete
from sqlmodel import col, select

from engross.schemas.base import now
from engross.schemas.errors import EngrossError
from engross.schemas.parties import CODE_LIFE, Delivery
from engross.storage.database import Database
from engross.storage.parties.agenda import retry_time
from engross.storage.parties.completions import Case
from engross.storage.parties.links import Visit, code_digest
from engross.storage.queries import change, fetch_first
from engross.storage.schools import settings_of
from engross.storage.tables import MessageRow

_PATIENCE = timedelta(days=3)


class Outgoing(NamedTuple):
    message: MessageRow
    about: Visit
    secret: str
    """The code, or else a new link's token. Only its digest is stored."""


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def take(self, school: str, job_id: str, *, is_saved: bool) -> Outgoing | None:
        """The first message that is due, which stays until its outcome is noted.

        A message that `is_saved` as a file is open to whoever can read the home, and the evidence says so.
        """
        due = select(MessageRow).filter_by(job_id=job_id).where(MessageRow.due_at <= now())
        with self._database.write() as connection:
            case = Case.locked(connection, school, job_id)
            message = fetch_first(connection, due.order_by(col(MessageRow.due_at))) if case else None
            if case is None or message is None or (party := case.party(message.field)) is None:
                return None
            if message.kind == "code":
                secret = f"{secrets.randbelow(10**6):06}"
                case.change(party, code_digest=code_digest(party, secret), code_expires_at=now() + CODE_LIFE)
            else:
                secret = case.new_link(party)
                if is_saved and message.kind != "finished":
                    case.change(party, link_shown=True)
            about = Visit("open", case.job, case.terms, party, settings_of(connection, school))
            return Outgoing(message, about, secret)

    def note_sent(self, outgoing: Outgoing, delivery: Delivery) -> bool:
        """False if the contract was erased meanwhile."""
        job, message = outgoing.about.job, outgoing.message
        sent = delete(MessageRow).filter_by(message_id=message.message_id)
        with self._database.write() as connection:
            case = Case.locked(connection, job.school, job.job_id)
            if case is None or (party := case.party(message.field)) is None:
                return False
            if connection.execute(sent).rowcount:  # Otherwise it was for an invitation that has ended.
                has_link = delivery == "mailed" and message.kind in ("invitation", "reminder")
                case.change(party, delivery=delivery, problem=None, mailed=party.mailed or has_link)
            return True

    def note_failure(self, outgoing: Outgoing, error: EngrossError) -> None:
        """Try again later, or else tell the school."""
        job, message = outgoing.about.job, outgoing.message
        waiting = select(MessageRow).filter_by(message_id=message.message_id)
        patience = CODE_LIFE if message.kind == "code" else _PATIENCE
        with self._database.write() as connection:
            case = Case.locked(connection, job.school, job.job_id)
            party = case.party(message.field) if case else None
            if case is None or party is None or not fetch_first(connection, waiting):
                return
            if error.retryable and now() < message.created_at + patience:
                attempts = message.attempts + 1
                change(connection, MessageRow, message, attempts=attempts, due_at=retry_time(attempts))
                case.change(party, problem=str(error))
            else:
                case.unpost(party, message.kind)
                case.change(party, delivery="failed", problem=str(error))
                case.tell("undeliverable", field=party.field)
