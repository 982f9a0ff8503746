"""Checking the parties' audit entries against the revisions of a contract.

Entries and signatures pair off in order. For each pair, the field, method, time and ticks agree, what was
shown is the file at some point before that signature, and what was released is the file just after it.
"""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from engross.evidence.pdf import PdfChecks
from engross.schemas.errors import VerificationFailed
from engross.schemas.evidence import Signatory

_Body = Mapping[str, Any]


def check_parties(bodies: Sequence[_Body], pdf: PdfChecks, digest: str, scans: Collection[str]) -> list[str]:
    """`digest` is the whole PDF's, and `scans` are those of the bundle's. Returns a sentence a party."""
    [released] = (body["signed_digest"] for body in bodies if body["event"] == "contract.signed")
    answers = [body for body in bodies if body["event"] == "contract.party_signed"]
    if [released, *(body["revision_digest"] for body in answers)][-1] != digest:
        raise VerificationFailed("The PDF is not the one that the audit entry records.")
    if [body["field"] for body in answers] != [signature.field_name for _, signature in pdf.parties]:
        raise VerificationFailed("The parties who signed the PDF are not those of the audit entries.")
    if not set(scans) <= {body.get("scan_digest") for body in answers}:
        raise VerificationFailed("No audit entry records one of the scans.")
    for body in bodies:
        if body["event"] == "contract.completed" and body.get("final_digest", digest) != digest:
            raise VerificationFailed("The PDF is not the one that was recorded as completed.")

    revisions = pdf.revisions()
    issued = previous = revisions[released]
    told = []
    for body, (party, signature) in zip(answers, pdf.parties, strict=True):
        what = f'The audit entry of "{party.field}"'
        if not previous < signature.signed_revision <= revisions.get(body["revision_digest"], -1):
            raise VerificationFailed(f"{what} records another revision than the one that they signed.")
        previous = revisions[body["revision_digest"]]
        # Nobody knows which revision was printed for a signature on paper.
        shown = released if body["method"] == "paper" and not body["shown_digest"] else body["shown_digest"]
        if not issued <= revisions.get(shown, -1) < signature.signed_revision:
            raise VerificationFailed(f"{what} records that they were shown another file than they signed.")
        if differs := _difference(body, party):
            raise VerificationFailed(f"{what} and the PDF disagree on {differs}.")
        told.append(f'"{party.field}" {_how_reached(body, scans)}.')
    return told


def _difference(body: _Body, party: Signatory) -> str | None:
    if body["method"] != party.method:
        return "how they signed"
    recorded = sorted((each["name"], each["wording"], each["ticked"]) for each in body["choices"])
    if recorded != sorted((each.name, each.wording, each.ticked) for each in party.choices):
        return "their choices"
    answered_at = datetime.fromisoformat(body["answered_at"])
    if party.attestation and abs(party.attestation.answered_at - answered_at) >= timedelta(seconds=1):
        return "when they answered"
    return None


def _how_reached(body: _Body, scans: Collection[str]) -> str:
    if body["method"] == "certificate":
        return "returned the file that they were given, signed with a certificate"
    if body["method"] == "paper":
        scan = "is the one recorded" if body.get("scan_digest") in scans else "is not in the bundle"
        return f"signed on paper, as the school recorded, and the scan {scan}"
    if body["mailed"]:
        link = (
            "was mailed and was also open to staff or a platform" if body["link_shown"] else "was only mailed"
        )
    else:
        link = "was not mailed" + ", and was open to staff or a platform" * bool(body["link_shown"])
    address = "was changed from the contract's" if body["address_changed"] else "was not changed"
    code = "a" if body["code_used"] else "no"
    return (
        f"signed the file that they were shown. Their link {link}, their address {address}, "
        f"and {code} one-time code was used"
    )
