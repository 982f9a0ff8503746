"""A contract that a party has signed with a certificate of their own, and sent back."""

from collections.abc import Sequence

from engross.evidence.checks import run_steps
from engross.evidence.pdf import PdfChecks
from engross.evidence.pdf.signatures import locks
from engross.evidence.trust import Trust
from engross.schemas.digests import digest_of
from engross.schemas.errors import VerificationFailed
from engross.schemas.evidence import Signatory, Verification

_MOST_NEW_REVISIONS = 3
"""A signature, its validation data and a timestamp. More would use up the room of later parties."""


def check_returned(newest: bytes, returned: bytes, field: str, trusted: Sequence[bytes]) -> Signatory:
    """Raise `VerificationFailed` unless `returned` is `newest` with that field's signature and ticks alone.

    Whether `trusted` vouches for the certificate is reported, and is for the caller to weigh.
    """
    if not returned.startswith(newest):
        raise VerificationFailed(
            "The file does not extend the newest revision of the contract. Download the contract again, and "
            "sign it with a program that appends its signature and does not save the file anew."
        )
    checks = PdfChecks(Trust(trusted), Verification())
    for step in run_steps(checks.integrity(lambda: returned)):
        if step.outcome == "failed":
            raise VerificationFailed(f"{step.detail} Download the contract again, tick, sign, and save once.")
    revisions = checks.revisions()
    before, after = revisions[digest_of(newest)], revisions.get(digest_of(returned))
    if after is None or after - before > _MOST_NEW_REVISIONS:
        raise VerificationFailed("More was appended than one signature needs. Sign the contract afresh.")

    added = [(party, signature) for party, signature in checks.parties if signature.signed_revision > before]
    if [signature.field_name for _, signature in added] != [field] or not checks.is_schools_field(field):
        raise VerificationFailed(
            f'The file must add one signature, in the contract\'s own field "{field}". Sign there.'
        )
    [(party, signature)] = added
    if party.attestation:
        raise VerificationFailed("The signature speaks for someone else. Sign with the party's own key.")
    others = checks.unsigned_fields()
    names = [*others, *(choice.name for other in others for choice in checks.ticks(other))]
    if any(locks(signature, name) for name in names):
        raise VerificationFailed(
            "The signature locks the document, and others have yet to sign. Sign again without locking it."
        )
    return party
