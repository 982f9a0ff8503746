"""Checking what a signer returned, before anyone relies on it.

A key can change under its certificate, as a key service's alias can. This check reads only the appended
bytes and never opens the PDF, so it costs a fraction of `verify`.
"""

import hashlib
import re

from asn1crypto import cms

from engross.documents.signing.containers import check_signed_data
from engross.schemas.errors import InvalidSigningKey, VerificationFailed

_BYTE_RANGE = re.compile(rb"/ByteRange\s*\[\s*0\s+(\d+)\s+(\d+)\s+(\d+)\s*\]")


def check_new_signature(pdf: bytes, signed: bytes, certificate: bytes) -> None:
    """Raise unless `signed` is `pdf` with a signature over all of it, by the key of this DER certificate."""
    found = _BYTE_RANGE.search(signed, len(pdf)) if signed.startswith(pdf) else None
    if found is None:
        raise InvalidSigningKey("The signer must append a signature to the recorded bytes, and did not.")
    gap, resumes, length = map(int, found.groups())

    def digest(algorithm: str) -> bytes:
        return hashlib.new(algorithm, signed[:gap] + signed[resumes : resumes + length]).digest()

    try:
        container = cms.ContentInfo.load(bytes.fromhex(signed[gap + 1 : resumes - 1].decode()))
        signer = check_signed_data("It", container["content"], "data", digest)
    except VerificationFailed as fault:
        raise _unsound(str(fault)) from None
    except ValueError, TypeError, LookupError:
        raise _unsound("It cannot be read.") from None
    if gap < len(pdf):
        raise _unsound("It leaves out part of the contract.")
    if signer != certificate:
        raise _unsound("It carries another certificate than the signer's.")


def _unsound(fault: str) -> InvalidSigningKey:
    return InvalidSigningKey(
        f"The new signature is not sound. {fault} Make the key and its certificate agree, then replay."
    )
