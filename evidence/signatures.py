"""One signature or timestamp in a PDF: does it match the bytes that it covers?"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from asn1crypto import cms
from pyhanko.sign.validation import EmbeddedPdfSignature, SignatureCoverageLevel
from pyhanko.sign.validation.generic_cms import (
    extract_certs_for_validation,
    extract_tst_data_iter,
    validate_sig_integrity,
)

from engross.schemas.errors import VerificationFailed

STRONG_DIGESTS = {"sha256", "sha384", "sha512", "sha3_256", "sha3_384", "sha3_512"}


@dataclass(frozen=True)
class Timestamp:
    time: datetime
    certificate: bytes
    token: cms.SignedData


def is_document_timestamp(signature: EmbeddedPdfSignature) -> bool:
    return bool(signature.sig_object_type == "/DocTimeStamp")


def check_signature(signature: EmbeddedPdfSignature) -> list[Timestamp]:
    """Raise unless the signature and its timestamps are genuine. Whose they are is not judged here."""
    what = f'The signature in the field "{signature.field_name}"'
    if signature.evaluate_signature_coverage() < SignatureCoverageLevel.ENTIRE_REVISION:
        raise VerificationFailed(f"{what} leaves out part of the file that it signs.")
    container = signature.pkcs7_content
    if any(container[len(cms.ContentInfo.load(container).dump()) :]):
        raise VerificationFailed(f"{what} has had bytes added after it.")
    if is_document_timestamp(signature):
        return [_timestamp(what, signature.signed_data, signature.compute_digest)]
    _check_signed_data(what, signature.signed_data, "data", signature.compute_digest)
    value = signature.signer_info["signature"].native
    return [
        _timestamp(f'The timestamp of the field "{signature.field_name}"', token, _digests_of(value))
        for token in extract_tst_data_iter(signature.signer_info, signed=False)
    ]


def _timestamp(what: str, token: cms.SignedData, digest: Callable[[str], bytes]) -> Timestamp:
    content = token["encap_content_info"]["content"]
    certificate = _check_signed_data(what, token, "tst_info", _digests_of(bytes(content)))
    imprint = content.parsed["message_imprint"]
    if imprint["hashed_message"].native != digest(_strong(what, imprint["hash_algorithm"])):
        raise VerificationFailed(f"{what} was made for other bytes.")
    return Timestamp(content.parsed["gen_time"].native, certificate, token)


def _check_signed_data(what: str, signed: cms.SignedData, kind: str, digest: Callable[[str], bytes]) -> bytes:
    [signer] = signed["signer_infos"]
    certificate = extract_certs_for_validation(signed).signer_cert
    actual = digest(_strong(what, signer["digest_algorithm"]))
    matches, genuine = validate_sig_integrity(signer, certificate, kind, actual)
    if not matches:
        raise VerificationFailed(f"{what} does not match: the signed bytes were changed.")
    if not genuine:
        raise VerificationFailed(f"{what} was not made by the key of its certificate.")
    return bytes(certificate.dump())


def _strong(what: str, algorithm: cms.DigestAlgorithm) -> str:
    name: str = algorithm["algorithm"].native
    if name not in STRONG_DIGESTS:
        raise VerificationFailed(f"{what} uses the digest {name}, which is not safe from forgery.")
    return name


def _digests_of(content: bytes) -> Callable[[str], bytes]:
    return lambda algorithm: hashlib.new(algorithm, content).digest()
