"""Signing and checking the statements that evidence rests on: checkpoints and manifests.

The signature is over the statement's other fields as canonical JSON. One of them names the format,
so a signature of one kind is no use as another.
"""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Protocol

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm

from engross.documents.signing.certificates import has_signed
from engross.evidence.chain import encode_body
from engross.evidence.trust import Supplied, Trust
from engross.schemas.errors import InvalidSigningKey, VerificationFailed
from engross.schemas.evidence import Statement


class StatementSigner(Protocol):
    @property
    def certificates(self) -> Sequence[bytes]: ...

    def sign_bytes(self, message: bytes, /) -> bytes: ...


def sign_statement[S: Statement](kind: type[S], signer: StatementSigner, **fields: object) -> S:
    now = datetime.now(UTC).replace(microsecond=0)
    certificates = [b64encode(each).decode() for each in signer.certificates]
    draft = kind.model_validate({"at": now, **fields, "certificates": certificates, "signature": ""})
    message = _message(draft)
    signature = signer.sign_bytes(message)
    if not has_signed(author_of(draft), message, signature):  # A checkpoint that is stored stays for ever.
        raise InvalidSigningKey("The key does not belong to its certificate. Make them agree, and try again.")
    return draft.model_copy(update={"signature": b64encode(signature).decode()})


def check_statement(statement: Statement, what: str) -> None:
    """Raise unless the statement is what the key of its certificate signed. `what` names it in errors."""
    try:
        genuine = has_signed(author_of(statement), _message(statement), b64decode(statement.signature))
    except ValueError, UnsupportedAlgorithm, x509.InvalidVersion:
        genuine = False
    if not genuine:
        raise VerificationFailed(f"{what} was changed after it was signed.")


def check_author(statement: Statement, trust: Trust, what: str) -> None:
    """Raise unless the signer of a genuine statement was one to believe at the time."""
    chain = [b64decode(each) for each in statement.certificates]
    if doubt := trust.doubt_about_signer(chain[0], statement.at, Supplied.chain(chain)):
        raise VerificationFailed(f"{what} is signed with a certificate that {doubt}.")


def author_of(statement: Statement) -> x509.Certificate:
    return x509.load_der_x509_certificate(b64decode(statement.certificates[0]))


def _message(statement: Statement) -> bytes:
    # A database may hand the same instant back in another zone.
    statement = statement.model_copy(update={"at": statement.at.astimezone(UTC)})
    return encode_body(statement.model_dump(mode="json", exclude={"signature"}))
