"""Is a CMS signature or an RFC 3161 timestamp genuine? Whose it is, is not judged here.

`what` names it in errors, and `digest` gives the digest of the covered bytes under a named algorithm.
"""

from engross.documents.signing import preload  # noqa: F401  # isort: skip

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from asn1crypto import cms
from pyhanko.sign.validation.generic_cms import extract_certs_for_validation, validate_sig_integrity

from engross.schemas.errors import VerificationFailed

STRONG_DIGESTS = {"sha256", "sha384", "sha512", "sha3_256", "sha3_384", "sha3_512"}


@dataclass(frozen=True)
class Timestamp:
    time: datetime
    certificate: bytes
    token: cms.SignedData


def check_timestamp(what: str, token: cms.SignedData, digest: Callable[[str], bytes]) -> Timestamp:
    content = token["encap_content_info"]["content"]
    certificate = check_signed_data(what, token, "tst_info", digests_of(bytes(content)))
    imprint = content.parsed["message_imprint"]
    if imprint["hashed_message"].native != digest(_strong(what, imprint["hash_algorithm"])):
        raise VerificationFailed(f"{what} was made for other bytes.")
    return Timestamp(content.parsed["gen_time"].native, certificate, token)


def check_signed_data(what: str, signed: cms.SignedData, kind: str, digest: Callable[[str], bytes]) -> bytes:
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


def digests_of(content: bytes) -> Callable[[str], bytes]:
    return lambda algorithm: hashlib.new(algorithm, content).digest()
