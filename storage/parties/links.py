"""What the holder of a link does: look, ask for a code, and sign or decline."""

import hmac
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam
from sqlmodel import select

from engross.schemas.base import now
from engross.schemas.digests import digest_of
from engross.schemas.errors import InvalidRequest, LinkClosed, NotAllowed, NotFound, WrongCode
from engross.schemas.parties import DOWNLOAD_PERIOD, MAX_CODE_TRIES, MAX_CODES, Answer, LinkState, Refusal
from engross.schemas.schools import SchoolSettings
from engross.storage import audit
from engross.storage.contracts.jobs import Jobs
from engross.storage.database import Database
from engross.storage.parties.completions import Case
from engross.storage.queries import fetch_first
from engross.storage.schools import settings_of
from engross.storage.tables import CompletionRow, JobRow, PartyRow, SigningLinkRow

_LINK = select(SigningLinkRow).filter_by(token_digest=bindparam("digest"))
_JOB = select(JobRow).filter_by(job_id=bindparam("job_id"))
_WHY_CLOSED: dict[LinkState, str] = {
    "open": "",
    "waiting": "This link is waiting for an earlier party to sign.",
    "used": "This link was used already.",
    "replaced": "This link was replaced by a newer one.",
    "expired": "This link has expired.",
    "withdrawn": "This link was withdrawn.",
}


class Visit(NamedTuple):
    """A link, as things stood when it was looked up."""

    state: LinkState
    job: JobRow
    terms: CompletionRow
    party: PartyRow | None
    settings: SchoolSettings

    @property
    def school_name(self) -> str:
        return self.settings.name or self.terms.school_name or self.job.school

    @property
    def contact(self) -> str | None:
        return self.settings.contact or self.terms.contact

    @property
    def download_until(self) -> datetime | None:
        end = self.terms.completed_at or self.terms.expires_at
        return end and end + DOWNLOAD_PERIOD

    @property
    def serves_the_document(self) -> bool:
        if self.state == "used" and self.party and self.party.state != "declined":
            return self.download_until is not None and now() < self.download_until
        return self.state in ("open", "waiting")

    def refusal(self) -> LinkClosed:
        whom = f"{self.school_name} at {self.contact}" if self.contact else self.school_name
        return LinkClosed(f"{_WHY_CLOSED[self.state]} For help, ask {whom}.")


class Links:
    def __init__(self, database: Database, records: Jobs) -> None:
        self._database = database
        self._jobs = records

    def visit(self, token: str) -> Visit:
        with self._database.read() as connection:
            return _visit(connection, token)[1]

    def document(self, token: str, digest: str | None) -> bytes:
        """The newest revision, or its beginning that has this digest."""
        with self._database.read() as connection:
            case, visit = _visit(connection, token)
        if not visit.serves_the_document:
            raise visit.refusal()
        is_issued = digest == case.job.signed_digest
        pdf = self._jobs.signed_pdf(case.job.school, case.job.job_id, issued=is_issued)
        if digest is None or digest_of(pdf) == digest:
            return pdf
        sizes = {party.revision_digest: party.revision_size for party in case.parties}
        if digest not in sizes:
            raise _unknown_revision()
        return pdf[: sizes[digest]]

    def request_code(self, token: str) -> Visit:
        """A worker makes the code as it mails it. The code before ends now."""
        with self._database.write() as connection:
            case, party, visit = _open(connection, token)
            if not case.terms.require_code:
                raise NotAllowed("This link needs no code.")
            if party.codes >= MAX_CODES:
                raise NotAllowed(f"{MAX_CODES} codes were sent. Ask {visit.school_name} for a new link.")
            case.post(case.change(party, codes=party.codes + 1, code_digest=None, code_tries=0), "code")
            case.wake()
            return visit

    def answer(self, token: str, answer: Answer, consent: str) -> Visit:
        """Of answers that race, the first to lock the job counts. It is never lost once this returns."""
        mark = answer.mark

        def record(case: Case, party: PartyRow) -> None:
            revisions = {case.job.signed_digest, *(each.revision_digest for each in case.parties)}
            if answer.document_digest not in revisions:
                raise _unknown_revision()
            facts = {
                "shown_digest": answer.document_digest,
                "consent": consent,
                "choices": ticked(party, answer.choices),
                **_how_reached(case, party),
            }
            stored = {"mark": mark.model_dump(), "facts": facts, "actor": audit.SERVICE}
            case.stop_asking(party, state="answered", answered_at=now(), method=mark.method, answer=stored)
            case.wake()

        return self._once(token, answer.code, record)

    def decline(self, token: str, refusal: Refusal) -> Visit:
        def record(case: Case, party: PartyRow) -> None:
            case.stop_asking(party, state="declined", answered_at=now(), reason=refusal.reason)
            case.close("declined")
            case.tell("declined", field=party.field)
            reached = _how_reached(case, party)
            audit.append_for(case.connection, case.job, "party_declined", field=party.field, **reached)

        return self._once(token, refusal.code, record)

    def _once(self, token: str, code: str | None, record: Callable[[Case, PartyRow], None]) -> Visit:
        with self._database.write() as connection:
            case, party, _ = _open(connection, token)
            if not (fault := _fault_of_code(case, party, code)):
                record(case, party)
                return _visit(connection, token)[1]
        raise WrongCode(fault)  # Outside the transaction, so that the try stays counted.


def ticked(party: PartyRow, given: Mapping[str, bool]) -> list[dict[str, object]]:
    """Each of the party's choices, with its wording and whether they ticked it."""
    names = [choice["name"] for choice in party.choices]
    if given.keys() - set(names):
        raise InvalidRequest(
            f"choices: this party's choices are {', '.join(names) or 'none'}. Give no other."
        )
    return [{**choice, "ticked": given.get(choice["name"], False)} for choice in party.choices]


def code_digest(party: PartyRow, code: str) -> str:
    return digest_of(f"{party.job_id}/{party.field}/{party.invitation}/{code}".encode(errors="replace"))


def _unknown_revision() -> NotAllowed:
    return NotAllowed("document_digest is not this contract's. Open the link again, and read it.")


def _fault_of_code(case: Case, party: PartyRow, code: str | None) -> str | None:
    if not case.terms.require_code:
        return None
    if not code:
        return "code: this contract needs a one-time code. Ask for one, and give it with the answer."
    is_live = party.code_expires_at is not None and now() < party.code_expires_at
    if party.code_digest is None or not is_live or party.code_tries >= MAX_CODE_TRIES:
        return "code: it has expired, or was tried too often. Ask for a new one."
    if hmac.compare_digest(party.code_digest, code_digest(party, code)):
        return None
    case.change(party, code_tries=party.code_tries + 1)
    return f"code: that is not the one that was mailed. Tries left: {MAX_CODE_TRIES - party.code_tries - 1}."


def _how_reached(case: Case, party: PartyRow) -> dict[str, Any]:
    return {
        "link_shown": party.link_shown,
        # With no other way to the link, a message that is not yet noted as sent has plainly arrived.
        "mailed": party.mailed or not party.link_shown,
        "address_changed": party.address_changed,
        "code_used": case.terms.require_code,
    }


def _open(connection: Connection, token: str) -> tuple[Case, PartyRow, Visit]:
    case, visit = _visit(connection, token, lock=True)
    if visit.state != "open" or visit.party is None:
        raise visit.refusal()
    return case, visit.party, visit


def _visit(connection: Connection, token: str, *, lock: bool = False) -> tuple[Case, Visit]:
    link = fetch_first(connection, _LINK, digest=digest_of(token.encode(errors="replace")))
    query = _JOB.with_for_update(key_share=True) if lock else _JOB
    job = fetch_first(connection, query, job_id=link.job_id) if link else None
    case = Case.of(connection, job) if job else None
    if link is None or case is None:
        raise NotFound(
            "There is no such link. Check that it was copied whole, or ask the school for another."
        )
    party, settings = case.party(link.field), settings_of(connection, case.job.school)
    return case, Visit(_state(case, party, link), case.job, case.terms, party, settings)


def _state(case: Case, party: PartyRow | None, link: SigningLinkRow) -> LinkState:
    if party is None or not case.is_in_force:
        return "withdrawn"
    if link.invitation != party.invitation:
        return "replaced"
    match party.state:
        case "answered" | "signed" | "declined":
            return "used"
        case "expired" | "withdrawn":
            return party.state
        case _ if case.is_overdue:
            return "expired"
    return "waiting" if party.state == "waiting" else "open"
