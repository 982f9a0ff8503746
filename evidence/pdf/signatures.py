"""One signature or timestamp in a PDF: does it match the bytes that it covers?"""

from asn1crypto import parser
from pyhanko.sign.fields import MDPPerm
from pyhanko.sign.validation import EmbeddedPdfSignature, SignatureCoverageLevel
from pyhanko.sign.validation.generic_cms import (
    extract_tst_data_iter,
)

from engross.documents.signing.containers import Timestamp, check_signed_data, check_timestamp, digests_of
from engross.documents.signing.hanko import WITNESS_ENTRY
from engross.evidence.pdf.values import value_of
from engross.schemas.errors import VerificationFailed
from engross.schemas.evidence import Attestation, printable


def is_document_timestamp(signature: EmbeddedPdfSignature) -> bool:
    """Known by its subfilter, since some services give it the type `/Sig`."""
    return bool(signature.sig_object["/SubFilter"] == "/ETSI.RFC3161")


def locks(signature: EmbeddedPdfSignature, field: str) -> bool:
    """Whether the signature forbids filling in that field afterwards."""
    by_name = signature.fieldmdp is not None and signature.fieldmdp.is_locked(field)
    return by_name or signature.docmdp_level == MDPPerm.NO_CHANGES


def attestation_of(signature: EmbeddedPdfSignature) -> Attestation | None:
    said = value_of(signature.sig_object, WITNESS_ENTRY)
    if said is None:
        return None
    name = value_of(said, "/Name")
    return Attestation.model_validate(
        {
            "method": str(said["/Method"]),
            "name": None if name is None else printable(str(name)),
            "answered_at": str(said["/Answered"]),
        }
    )


def check_signature(signature: EmbeddedPdfSignature) -> list[Timestamp]:
    """Raise unless the signature and its timestamps are genuine. Whose they are is not judged here."""
    what = f'The signature in the field "{signature.field_name}"'
    if signature.evaluate_signature_coverage() < SignatureCoverageLevel.ENTIRE_REVISION:
        raise VerificationFailed(f"{what} leaves out part of the file that it signs.")
    container = signature.pkcs7_content
    if any(container[parser.peek(container) :]):
        raise VerificationFailed(f"{what} has had bytes added after it.")
    if is_document_timestamp(signature):
        return [check_timestamp(what, signature.signed_data, signature.compute_digest)]
    check_signed_data(what, signature.signed_data, "data", signature.compute_digest)
    value = signature.signer_info["signature"].native
    return [
        check_timestamp(f'The timestamp of the field "{signature.field_name}"', token, digests_of(value))
        for token in extract_tst_data_iter(signature.signer_info, signed=False)
    ]
