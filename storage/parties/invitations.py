"""What a school does: invite, see who is outstanding, correct an address and withdraw."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection
from sqlmodel import col, select

from engross.schemas.base import now
from engross.schemas.contracts import Caller
from engross.schemas.errors import InvalidRequest, NotAllowed, NotFound
from engross.schemas.jobs import Job
from engross.schemas.parties import (
    MAX_REMINDERS,
    Contact,
    InvitationRequest,
    Party,
    Progress,
    Roster,
    Signatory,
)
from engross.storage import audit, blobs
from engross.storage.contracts import jobs
from engross.storage.contracts.jobs import Jobs
from engross.storage.database import Database
from engross.storage.parties.completions import UNANSWERED, Case, request_invitations
from engross.storage.queries import add, add_if_absent, fetch
from engross.storage.schools import settings_of
from engross.storage.tables import CompletionRow, JobRow, MessageRow, PartyRow

_ANSWERED = ("answered", "signed")


class Sent(NamedTuple):
    progress: Progress
    tokens: dict[str, str | None]
    """By the field of each party who was invited. None unless the link was asked for."""


class Invitations:
    def __init__(self, database: Database, records: Jobs) -> None:
        self._database = database
        self._jobs = records

    def signable(self, school: str, key: str) -> Job:
        with self._database.read() as connection:
            job = jobs.find(connection, school, key)
            require_signable(job)
            return self._jobs.record(connection, job)

    def request(self, school: str, job_id: str, actor: str) -> None:
        with self._database.write() as connection:
            request_invitations(connection, [jobs.find(connection, school, job_id)], actor)

    def invite(
        self, caller: Caller, job_id: str, roster: Roster, request: InvitationRequest, public_url: str | None
    ) -> Sent:
        """Invite everyone who has not signed. Their earlier links end."""
        with self._database.write() as connection:
            case = enrol(connection, jobs.find(connection, caller.school, job_id, lock=True), roster)
            case.change_terms(public_url=public_url)
            tokens = open_round(case, request, caller.actor)
            for party in case.in_state(*UNANSWERED):
                if lack := _lack_of(case, party):
                    raise InvalidRequest(lack)
            return Sent(_progress(connection, [case.job])[0], tokens)

    def invite_as_requested(self, school: str, job_id: str, roster: Roster) -> None:
        """Nobody is there to be refused, so a party who cannot be reached is outstanding, with the reason."""
        with self._database.write() as connection:
            requested = Case.locked(connection, school, job_id)
            if requested is None or (actor := requested.terms.requested_by) is None:
                return
            case = enrol(connection, requested.job, roster)
            open_round(case, InvitationRequest(), actor)
            for party in case.in_state(*UNANSWERED):
                if lack := _lack_of(case, party):
                    case.change(party, delivery="failed", problem=lack)
                    case.tell("undeliverable", field=party.field)

    def correct(self, caller: Caller, key: str, contact: Contact, *, show_link: bool) -> Sent:
        """Invite one party again, under the same deadline."""
        with self._database.write() as connection:
            case = _awaiting(connection, caller.school, key)
            party = _renew(case, apply(case, contact), show_link)
            if lack := _lack_of(case, party):
                raise InvalidRequest(lack)
            if not (show_link or case.terms.mail):
                raise InvalidRequest(
                    "This contract's links are not mailed. Ask for the new one with --show-link."
                )
            token = case.new_link(party) if show_link else None
            case.pass_the_turn()
            case.wake()
            _record_invitation(case, [party], caller.actor)
            return Sent(_progress(connection, [case.job])[0], {party.field: token})

    def withdraw(self, caller: Caller, key: str) -> Progress:
        with self._database.write() as connection:
            job = jobs.find(connection, caller.school, key, lock=True)
            case = Case.of(connection, job)
            if case and case.terms.requested_by:  # Nobody has been invited yet.
                case.change_terms(requested_by=None)
            elif job.completion != "withdrawn":
                case = _awaiting(connection, caller.school, key)
                if not case.in_state(*UNANSWERED):
                    raise NotAllowed(
                        f"Everyone has signed job {job.job_id}. Withdraw it with `engross void`."
                    )
                case.end("withdrawn", caller.actor)
            return _progress(connection, [case.job if case else job])[0]

    def progress(self, school: str, key: str) -> Progress:
        with self._database.read() as connection:
            job = jobs.find(connection, school, key)
            # No transaction holds the reads together, so a change in between calls for another look.
            while True:
                found, before = _progress(connection, [job])[0], job
                job = jobs.find(connection, school, job.job_id)
                if (job.completion, job.revision_digest) == (before.completion, before.revision_digest):
                    return found

    def outstanding(self, school: str, limit: int, before: str | None) -> list[Progress]:
        """Newest first."""
        query = select(JobRow).filter_by(school=school, completion="awaiting")
        if before:
            query = query.where(JobRow.job_id < before)
        with self._database.read() as connection:
            rows = fetch(connection, query.order_by(col(JobRow.job_id).desc()).limit(limit))
            return _progress(connection, rows)


def require_signable(job: JobRow) -> None:
    if job.status != "signed":
        raise NotAllowed(f"Job {job.job_id} is {job.status}. Parties sign only after the school has.")
    if job.voided_at:
        raise NotAllowed(f"Job {job.job_id} was voided, so nobody can sign it.")
    if job.superseded_by:
        raise NotAllowed(f"Job {job.job_id} was superseded. Use {job.superseded_by} instead.")
    if job.completion == "completed":
        raise NotAllowed(f"Job {job.job_id} is completed: everyone has signed.")


def enrol(connection: Connection, job: JobRow, roster: Roster) -> Case:
    """Record a locked job's parties, unless they are known. What the school has corrected stays."""
    require_signable(job)
    if not blobs.is_kept(connection, job.school, job.signed_digest or "", job.job_id, "signed"):
        raise NotFound(f"The PDF of job {job.job_id} was deleted when its retention period ended.")
    if not roster.signatories:
        raise NotAllowed(
            f"Job {job.job_id} has no signature field but the school's, so there is nobody to invite. "
            'Add one to its template, such as {% signature "guardian" %}.'
        )
    add_if_absent(connection, CompletionRow, job_id=job.job_id, school=job.school)
    case = Case.of(connection, job)
    assert case is not None
    if not case.parties:
        case.parties = [_add_party(connection, job, *each) for each in enumerate(roster.signatories)]
        case.change_terms(**{k: v for k, v in roster._asdict().items() if k != "signatories"})
    return case


def open_round(case: Case, request: InvitationRequest, actor: str) -> dict[str, str | None]:
    """Begin a wait with a new deadline, for everyone who has not answered. Returns their tokens."""
    settings = settings_of(case.connection, case.job.school)
    period = request.expires_in or timedelta(days=settings.sign_within_days)
    pause = request.remind_every or timedelta(days=settings.remind_every_days)
    if request.remind_every and period / pause > MAX_REMINDERS:
        raise InvalidRequest(f"That is more than {MAX_REMINDERS} reminders. Remind less often.")
    case.change_terms(
        requested_by=None,
        problem=None,
        failures=0,
        retry_at=None,
        mail=request.mail,
        in_order=case.terms.in_order if request.in_order is None else request.in_order,
        require_code=settings.require_code or bool(request.require_code),
        expires_at=now() + period,
        remind_seconds=pause.total_seconds(),
        wake_at=now(),
    )
    for contact in request.contacts:
        apply(case, contact)
    parties = [_renew(case, party, request.show_link) for party in _unsigned(case)]
    case.change_job(completion="awaiting")
    case.pass_the_turn()
    _record_invitation(case, parties, actor)
    return {party.field: case.new_link(party) if request.show_link else None for party in parties}


def apply(case: Case, contact: Contact) -> PartyRow:
    """The party whom `contact` means, with its name and address."""
    party = named(case, contact.field)
    is_changed = party.address_changed or contact.email not in (None, party.email)
    values = {"name": contact.name or party.name, "email": contact.email or party.email}
    return case.change(party, address_changed=is_changed, **values)


def named(case: Case, field: str | None) -> PartyRow:
    """One of those who have yet to sign."""
    unsigned = _unsigned(case)
    found = [party for party in unsigned if field in (None, party.field)]
    if len(found) != 1:
        fields = ", ".join(party.field for party in unsigned)
        raise InvalidRequest(
            f"field: say which party is meant, with --field. These have yet to sign: {fields}."
        )
    return found[0]


def _unsigned(case: Case) -> list[PartyRow]:
    if parties := [party for party in case.parties if party.state not in _ANSWERED]:
        return parties
    raise NotAllowed(f"Everyone has signed job {case.job.job_id}.")


def _add_party(connection: Connection, job: JobRow, position: int, signatory: Signatory) -> PartyRow:
    values = signatory._asdict() | {"choices": [choice.model_dump() for choice in signatory.choices]}
    return add(connection, PartyRow, school=job.school, job_id=job.job_id, position=position, **values)


def _renew(case: Case, party: PartyRow, show_link: bool) -> PartyRow:
    """Links of an earlier invitation end here, and with them what was known of who could see them."""
    return case.change(
        case.stop_asking(party),
        state="waiting",
        invitation=party.invitation + 1,
        link_shown=show_link,
        mailed=False,
        codes=0,
        delivery="none",
        **dict.fromkeys(["invited_at", "answered_at", "reason", "problem"]),
    )


def _lack_of(case: Case, party: PartyRow) -> str | None:
    """The command line, the console and HTTP all show this, so it names none of their controls."""
    lacks_address = not party.email and (case.terms.require_code or not party.link_shown)
    lacks = [what for what, holds in (("name", not party.name), ("usable address", lacks_address)) if holds]
    if not lacks:
        return None
    remedy = f"Give {'both' if len(lacks) > 1 else 'one'} when you invite them"
    if party.name and not case.terms.require_code:
        remedy += ", or ask to be shown their link and pass it on yourself"
    return (
        f"The contract gives no {' or '.join(lacks)} for {party.field}. {remedy}. For later contracts, the "
        f'template can take them from the data: {{% signature "{party.field}" name=… email=… %}}.'
    )


def _record_invitation(case: Case, parties: Sequence[PartyRow], actor: str) -> None:
    terms = case.terms
    assert terms.expires_at is not None
    audit.append_for(
        case.connection,
        case.job,
        "invited",
        actor=actor,
        fields=[party.field for party in parties],
        expires_at=terms.expires_at.isoformat(),
        in_order=terms.in_order,
        mail=terms.mail,
        require_code=terms.require_code,
        link_shown=any(party.link_shown for party in parties),
        address_changed=any(party.address_changed for party in parties),
    )


def _awaiting(connection: Connection, school: str, key: str) -> Case:
    job = jobs.find(connection, school, key, lock=True)
    require_signable(job)
    case = Case.of(connection, job)
    if case is None or job.completion != "awaiting":
        state = job.completion or "not invited"
        raise NotAllowed(f"Job {job.job_id} is {state}, so it awaits nobody. See `engross invite --help`.")
    return case


def _progress(connection: Connection, rows: Sequence[JobRow]) -> list[Progress]:
    """The tables are read in the order in which work moves through them, so none is missed on its way."""
    ids = [job.job_id for job in rows]
    all_terms = fetch(connection, select(CompletionRow).where(col(CompletionRow.job_id).in_(ids)))
    parties = defaultdict(list)
    in_order = select(PartyRow).where(col(PartyRow.job_id).in_(ids)).order_by(col(PartyRow.position))
    for party in fetch(connection, in_order):
        parties[party.job_id].append(Party.model_validate(party))
    posted = select(MessageRow.job_id).where(col(MessageRow.job_id).in_(ids))
    failing = set(connection.scalars(posted.where(MessageRow.attempts > 0)))
    by_job = {terms.job_id: terms for terms in all_terms}

    def progress(job: JobRow) -> Progress:
        known: dict[str, Any] = {"job_id": job.job_id, "key": job.key, "completion": job.completion}
        if (terms := by_job.get(job.job_id)) is None:
            return Progress(**known)
        people = parties[job.job_id]
        is_signing = bool(terms.requested_by) or any(party.state == "answered" for party in people)
        is_mailing = any(party.delivery == "pending" for party in people) and job.job_id not in failing
        is_busy = job.status == "signed" and ((is_signing and not terms.problem) or is_mailing)
        return Progress(
            **known, expires_at=terms.expires_at, parties=people, problem=terms.problem, is_busy=is_busy
        )

    return [progress(job) for job in rows]
