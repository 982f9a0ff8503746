"""Storing a revision, and releasing it. A release counts only if it extends the newest revision."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, update

from engross.evidence.chain import Entry
from engross.schemas.base import now
from engross.schemas.contracts import Caller
from engross.schemas.digests import digest_of
from engross.schemas.errors import InvalidRequest, NotAllowed
from engross.schemas.evidence import Signatory
from engross.schemas.jobs import Job
from engross.schemas.parties import InvitationRequest, PaperSignature, Roster
from engross.storage import audit, blobs
from engross.storage.blobs import Blobs, Role
from engross.storage.contracts import jobs
from engross.storage.contracts.progress import remember_identity
from engross.storage.database import Database
from engross.storage.parties import invitations
from engross.storage.parties.completions import Case
from engross.storage.parties.links import ticked
from engross.storage.tables import BlobUseRow, JobRow, PartyRow

_NO_LINK = {"link_shown": False, "mailed": False, "address_changed": False, "code_used": False}


class Unsealed(NamedTuple):
    job: JobRow
    party: PartyRow
    base: str
    """The digest of the revision to append to."""


class Revisions:
    def __init__(self, database: Database, store: Blobs) -> None:
        self._database = database
        self._blobs = store

    def unsealed(self, school: str, job_id: str) -> Unsealed | None:
        """The earliest answer that is not in the file yet."""
        with self._database.read() as connection:
            job = jobs.by_id(connection, school, job_id)
            case = Case.of(connection, job) if job else None
        if case is None or not (answered := case.in_state("answered")):
            return None
        return Unsealed(case.job, min(answered, key=lambda party: party.answered_at or now()), case.newest)

    def record_seal(self, work: Unsealed, pdf: bytes, identity: str, certificates: Sequence[bytes]) -> None:
        digest = self._store(work.job, pdf)
        with self._database.write() as connection:
            case = Case.locked(connection, work.job.school, work.job.job_id)
            party = case.party(work.party.field) if case else None
            if case and party and party.answer:
                seal = {"base": work.base, "digest": digest, "size": len(pdf)}
                case.change(party, answer={**party.answer, "seal": seal})
                remember_identity(connection, work.job.school, identity, certificates)

    def release_seal(self, school: str, job_id: str) -> str | None:
        """Returns the field that is now signed. A seal on an older revision is left, to be made again."""
        with self._database.write() as connection:
            case = Case.locked(connection, school, job_id)
            if case is None:
                return None
            for party in case.in_state("answered"):
                assert party.answer is not None
                seal = party.answer.get("seal")
                if seal and seal["base"] == case.newest:
                    _release(case, party, **party.answer)
                    return party.field
            return None

    def record_paper(
        self, caller: Caller, job: Job, roster: Roster, paper: PaperSignature, scan: bytes
    ) -> None:
        digest = self._store(job, scan)
        with self._database.write() as connection:
            case = _enrolled(connection, caller, job, roster)
            party = invitations.apply(case, paper)
            if party.name is None:
                raise InvalidRequest(f"The contract gives no name for {party.field}. Give it with --name.")
            _keep(case, digest, "scan")
            _await(case, caller)
            facts = {
                "shown_digest": None,
                "consent": None,
                "choices": ticked(party, paper.choices),
                "scan_digest": digest,
                **_NO_LINK,
            }
            answer = {"mark": {"on_paper": True}, "facts": facts, "actor": caller.actor}
            case.stop_asking(party, state="answered", answered_at=now(), method="paper", answer=answer)
            case.wake()

    def record_returned(
        self, caller: Caller, job: Job, roster: Roster, base: bytes, pdf: bytes, signatory: Signatory
    ) -> None:
        """`pdf` was found to be `base` with this signature. It is next in line, since no answer waits."""
        digest, shown = self._store(job, pdf), digest_of(base)
        with self._database.write() as connection:
            case = _enrolled(connection, caller, job, roster)
            if case.newest != shown or case.in_state("answered"):
                raise NotAllowed("Another party has signed meanwhile. Download the contract, and sign that.")
            party = invitations.named(case, signatory.field)
            _await(case, caller)
            facts = {
                "shown_digest": shown,
                "consent": None,
                "choices": ticked(party, {tick.name: tick.ticked for tick in signatory.choices}),
                "certificate": signatory.identity,
                "certificate_trusted": signatory.trusted,
                **_NO_LINK,
            }
            answer = {"returned": digest, "facts": facts, "actor": caller.actor}
            case.stop_asking(party, state="answered", answered_at=now(), method="certificate", answer=answer)
            case.wake()

    def proof(self, school: str, job_id: str, entries: Sequence[Entry]) -> tuple[bytes | None, list[bytes]]:
        """The last revision and the scans that the job's entries record, whoever has signed since."""
        bodies = [json.loads(entry.body) for entry in entries if entry.body]
        signed = [body for body in bodies if body["event"] == "contract.party_signed"]
        scans = {body["scan_digest"] for body in signed if "scan_digest" in body}
        kept = (self._blobs.get_if_kept(school, digest, job_id, "scan") for digest in sorted(scans))
        newest = self._blobs.get(school, signed[-1]["revision_digest"]) if signed else None
        return newest, list(filter(None, kept))

    def _store(self, job: Job | JobRow, content: bytes) -> str:
        """Where the job's erasure will find it."""
        digest = digest_of(content)
        with self._database.write() as connection:
            if jobs.find(connection, job.school, job.job_id, lock=True).status != "signed":
                raise NotAllowed(f"Job {job.job_id} was erased.")
            blobs.announce_in_use(connection, job.school, [(job.job_id, digest)], "unreleased")
        self._blobs.upload(job.school, digest, content)
        return digest


def _enrolled(connection: Connection, caller: Caller, job: Job, roster: Roster) -> Case:
    return invitations.enrol(connection, jobs.find(connection, caller.school, job.job_id, lock=True), roster)


def _await(case: Case, caller: Caller) -> None:
    """A signature that comes uninvited, or late, begins a wait in which nobody is contacted."""
    if case.job.completion != "awaiting":
        invitations.open_round(case, InvitationRequest.model_construct(mail=False), caller.actor)


def _keep(case: Case, digest: str, role: Role) -> None:
    blobs.use(case.connection, case.job.school, [(case.job.job_id, digest)], role)


def _release(
    case: Case, party: PartyRow, seal: Mapping[str, Any], facts: Mapping[str, Any], actor: str, **_: object
) -> None:
    digest = seal["digest"]
    connection, school, job_id = case.connection, case.job.school, case.job.job_id
    # Each revision begins with the one before, so only the newest is kept.
    blobs.end_uses(connection, school, job_id, ["revision"])
    _keep(case, digest, "revision")
    # The retention period of the signed file runs from its last signature.
    connection.execute(update(BlobUseRow).filter_by(holder=job_id, role="signed").values(since=now()))
    signed = {"signed_at": now(), "revision_digest": digest, "revision_size": seal["size"]}
    party = case.change(party, state="signed", answer=None, **signed)
    case.change_terms(problem=None, failures=0, retry_at=None)
    is_last = len(case.in_state("signed")) == len(case.parties)
    blobs.end_uses(connection, school, job_id, ["unreleased"])  # None of them extends this revision.
    case.change_job(revision_digest=digest, completion="completed" if is_last else case.job.completion)
    case.tell("party_signed", field=party.field, revision_digest=digest)
    assert party.answered_at is not None
    who = {"field": party.field, "method": party.method, "answered_at": party.answered_at.isoformat()}
    audit.append_for(connection, case.job, "party_signed", "revision_digest", actor=actor, **who, **facts)
    if is_last:
        _complete(case)
    else:
        case.pass_the_turn()


def _complete(case: Case) -> None:
    case.change_terms(completed_at=now())
    case.tell("completed", final_digest=case.newest)
    audit.append_for(case.connection, case.job, "completed", final_digest=case.newest)
    for party in case.parties:
        if case.terms.mail and party.email and case.is_in_force:
            case.post(party, "finished")
