"""A contract's way to completion: asking for it, and the changes that every side shares."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

from sqlalchemy import Connection, bindparam, delete, insert, update
from sqlmodel import col, select

from engross.schemas.base import new_id, now
from engross.schemas.digests import digest_of
from engross.schemas.jobs import Completion
from engross.schemas.parties import MessageKind
from engross.storage import audit, blobs, events, queries
from engross.storage.contracts import jobs
from engross.storage.queries import add, fetch, fetch_first, fields_of
from engross.storage.tables import CompletionRow, JobRow, MessageRow, PartyRow, SigningLinkRow

UNANSWERED = ("waiting", "invited")
_ENDINGS = {"expired": "expired_unsigned", "withdrawn": "withdrawn"}

_OF_JOB = select(CompletionRow).filter_by(job_id=bindparam("job_id"))
_PARTIES = select(PartyRow).filter_by(job_id=bindparam("job_id")).order_by(col(PartyRow.position))
_WAKE = update(CompletionRow).where(col(CompletionRow.job_id).in_(bindparam("job_ids")))


def request_invitations(connection: Connection, jobs: Sequence[JobRow], actor: str) -> None:
    """Have each job's parties invited once it is signed. A job that was ever invited is left alone."""
    named = col(JobRow.job_id).in_([job.job_id for job in jobs])
    locking = select(JobRow).where(named).order_by(JobRow.job_id).with_for_update(key_share=True)
    locked = fetch(connection, locking)
    known = set(connection.scalars(select(CompletionRow.job_id).join(JobRow).where(named)))
    requests = [
        {
            "job_id": job.job_id,
            "school": job.school,
            "requested_by": actor,
            "wake_at": now() if job.status == "signed" else None,
        }
        for job in locked
        if job.job_id not in known and job.status != "erased"
    ]
    if requests:
        connection.execute(insert(CompletionRow), requests)


def on_release(connection: Connection, jobs: Sequence[JobRow]) -> None:
    """In the transaction that releases these jobs, let the invitations that wait for them fall due."""
    connection.execute(_WAKE, {"job_ids": [job.job_id for job in jobs], "wake_at": now()})


@dataclass
class Case:
    """A job with its parties, in one transaction. Its methods keep it as the tables are."""

    connection: Connection
    job: JobRow
    terms: CompletionRow
    parties: list[PartyRow]

    @classmethod
    def of(cls, connection: Connection, job: JobRow) -> Self | None:
        """None for a job that nobody asked to invite."""
        terms = fetch_first(connection, _OF_JOB, job_id=job.job_id)
        return cls(connection, job, terms, fetch(connection, _PARTIES, job_id=job.job_id)) if terms else None

    @classmethod
    def locked(cls, connection: Connection, school: str, job_id: str) -> Self | None:
        job = jobs.by_id(connection, school, job_id, lock=True)
        return cls.of(connection, job) if job else None

    @property
    def newest(self) -> str:
        """The digest of the newest revision."""
        return self.job.revision_digest or self.job.signed_digest or ""

    @property
    def is_in_force(self) -> bool:
        return self.job.status == "signed" and not (self.job.voided_at or self.job.superseded_by)

    @property
    def is_overdue(self) -> bool:
        return self.terms.expires_at is not None and self.terms.expires_at <= now()

    def in_state(self, *states: str) -> list[PartyRow]:
        return [party for party in self.parties if party.state in states]

    def party(self, field: str) -> PartyRow | None:
        return next((party for party in self.parties if party.field == field), None)

    def change(self, party: PartyRow, **values: object) -> PartyRow:
        changed = queries.change(self.connection, PartyRow, party, **values)
        self.parties = [changed if each.field == party.field else each for each in self.parties]
        return changed

    def change_terms(self, **values: object) -> None:
        self.terms = queries.change(self.connection, CompletionRow, self.terms, **values)

    def change_job(self, **values: object) -> None:
        self.job = jobs.change(self.connection, self.job, **values)

    def wake(self) -> None:
        """Workers look for this, so the workflow runs even if the caller never signals it."""
        self.change_terms(wake_at=now())

    def tell(self, event: str, **details: object) -> None:
        events.record(self.connection, self.job, event, completion=self.job.completion, **details)

    def new_link(self, party: PartyRow) -> str:
        """Returns the token, of which only the digest is kept."""
        token = secrets.token_urlsafe(32)
        link = fields_of(party, "school", "job_id", "field", "invitation")
        add(self.connection, SigningLinkRow, token_digest=digest_of(token.encode()), **link)
        return token

    def post(self, party: PartyRow, kind: MessageKind) -> None:
        """Put a message in the outbox, in place of one of its kind that still waits."""
        self.unpost(party, kind)
        about = fields_of(party, "school", "job_id", "field")
        add(self.connection, MessageRow, message_id=new_id("msg"), kind=kind, **about)
        self.change(party, delivery="pending")

    def unpost(self, party: PartyRow, *kinds: MessageKind) -> None:
        waiting = delete(MessageRow).filter_by(job_id=party.job_id, field=party.field)
        self.connection.execute(waiting.where(col(MessageRow.kind).in_(kinds)))

    def stop_asking(self, party: PartyRow, **values: object) -> PartyRow:
        self.unpost(party, "invitation", "reminder", "code")
        if party.delivery == "pending":
            values |= {"delivery": "none", "problem": None}
        return self.change(party, remind_at=None, code_digest=None, **values)

    def pass_the_turn(self) -> None:
        """Invite each party who need no longer wait."""
        for party in self.in_state("waiting"):
            earlier = self.parties[: party.position]
            if not self.terms.in_order or all(each.state == "signed" for each in earlier):
                self.ask(party)

    def ask(self, party: PartyRow) -> None:
        party = self.change(party, state="invited", invited_at=now(), remind_at=self.next_reminder())
        if self.terms.mail and party.email and party.name:
            self.post(party, "invitation")

    def next_reminder(self) -> datetime | None:
        seconds = self.terms.remind_seconds
        return now() + timedelta(seconds=seconds) if seconds else None

    def close(self, completion: Completion) -> None:
        """End the wait for those who have not answered. Answers that are stored are still sealed."""
        for party in self.in_state(*UNANSWERED):
            self.stop_asking(party, state="expired" if completion == "expired" else "withdrawn")
        self.change_job(completion=completion)
        self.wake()

    def end(self, completion: Completion, actor: str = audit.SERVICE, **details: object) -> None:
        """Withdraw the invitations, or let them expire."""
        fields = [party.field for party in self.in_state(*UNANSWERED)]
        self.close(completion)
        self.tell(completion, fields=fields)
        event = _ENDINGS[completion]
        audit.append_for(self.connection, self.job, event, actor=actor, fields=fields, **details)


def end_links(connection: Connection, job: JobRow, cause: str, actor: str = audit.SERVICE) -> JobRow:
    """For a locked job that was voided or superseded. One that everyone has answered still completes."""
    case = Case.of(connection, job) if job.completion else None
    if case is None:
        return job
    _empty_outbox(connection, job)
    if job.completion == "awaiting" and case.in_state(*UNANSWERED):
        case.end("withdrawn", actor, cause=cause)
    return case.job


def forget_contacts(connection: Connection, job: JobRow) -> None:
    """Names and addresses go with the contract's data, as soon as nobody needs to be reached."""
    if job.completion in (None, "awaiting"):
        return
    if not blobs.is_kept(connection, job.school, job.input_digest or "", job.job_id, "input"):
        posted = select(MessageRow.field).filter_by(job_id=job.job_id)
        done = update(PartyRow).filter_by(job_id=job.job_id).where(col(PartyRow.field).not_in(posted))
        connection.execute(done.values(name=None, email=None))


def needs_its_pdf(connection: Connection, job: JobRow) -> bool:
    """Whether someone may still sign, or has and is still to be sealed."""
    case = Case.of(connection, job) if job.completion else None
    return bool(case and case.in_state(*UNANSWERED, "answered"))


def forget(connection: Connection, job: JobRow, role: str) -> None:
    """Retention has ended a use. With the signed PDF go the parties' words, and what they were asked."""
    if role == "input":
        forget_contacts(connection, job)
    elif role == "signed" and job.completion:
        cleared: dict[str, object] = {"name": None, "email": None, "reason": None, "choices": []}
        _empty_outbox(connection, job)
        connection.execute(update(PartyRow).filter_by(job_id=job.job_id).values(cleared))


def erase(connection: Connection, job: JobRow) -> None:
    """Links stay, as digests, so that their holders learn that the contract was withdrawn."""
    for table in (MessageRow, PartyRow):
        connection.execute(delete(table).filter_by(job_id=job.job_id))
    cleared = dict.fromkeys(["title", "school_name", "contact", "requested_by", "problem"])
    wake_at = now() if job.completion == "awaiting" else None
    connection.execute(update(CompletionRow).filter_by(job_id=job.job_id).values(wake_at=wake_at, **cleared))


def _empty_outbox(connection: Connection, job: JobRow) -> None:
    connection.execute(delete(MessageRow).filter_by(job_id=job.job_id))
    unsent = update(PartyRow).filter_by(job_id=job.job_id, delivery="pending")
    connection.execute(unsent.values(delivery="none", problem=None))
