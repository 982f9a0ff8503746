"""What signing and verifying both need to know about certificates."""

from datetime import UTC, datetime, timedelta

from asn1crypto import x509 as asn1
from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa

from engross.schemas.digests import digest_of
from engross.schemas.errors import InvalidRequest

CLOCK_SKEW = timedelta(minutes=1)


def read_certificates(content: bytes, source: str = "the file") -> list[bytes]:
    """Every certificate of a PEM or DER file, as DER. `source` names the file in errors."""
    try:
        if b"-----BEGIN" in content:
            return [der(certificate) for certificate in x509.load_pem_x509_certificates(content)]
        return [der(x509.load_der_x509_certificate(content))]
    except ValueError, x509.InvalidVersion:
        raise InvalidRequest(
            f"{source} holds no readable certificate. Give a PEM file (-----BEGIN CERTIFICATE-----) or DER."
        ) from None


def der(certificate: x509.Certificate) -> bytes:
    return certificate.public_bytes(serialization.Encoding.DER)


def as_asn1(certificate: x509.Certificate) -> asn1.Certificate:
    """The form that pyHanko takes."""
    return asn1.Certificate.load(der(certificate))


def identity_of(certificate: x509.Certificate) -> str:
    """Subject and fingerprint: how records and reports name a signer."""
    return f"{certificate.subject.rfc4514_string()} ({digest_of(der(certificate))})"


def names_of(certificate: x509.Certificate) -> list[str]:
    """What to call the holder, best first."""
    kinds = (x509.NameOID.COMMON_NAME, x509.NameOID.ORGANIZATION_NAME)
    names = [str(part.value) for kind in kinds for part in certificate.subject.get_attributes_for_oid(kind)]
    return [*names, f"certificate {certificate.fingerprint(hashes.SHA256()).hex()[:16]}"]


def unfitness(certificate: x509.Certificate, moment: datetime) -> str | None:
    """Why the certificate cannot sign a contract at that moment, if it cannot."""
    if moment > certificate.not_valid_after_utc:
        return f"expired on {in_utc(certificate.not_valid_after_utc)}"
    if moment < certificate.not_valid_before_utc:
        return f"is not valid until {in_utc(certificate.not_valid_before_utc)}"
    for extension in certificate.extensions:
        if isinstance(extension.value, x509.KeyUsage) and not extension.value.content_commitment:
            return "lacks the key usage nonRepudiation, which validators require of a document's signer"
    return None


def has_signed(certificate: x509.Certificate, message: bytes, signature: bytes) -> bool:
    """Check a plain SHA-256 signature: PKCS#1 v1.5 for RSA, DER-encoded ECDSA for a curve."""
    key = certificate.public_key()
    try:
        if isinstance(key, rsa.RSAPublicKey):
            key.verify(signature, message, padding.PKCS1v15(), hashes.SHA256())
        elif isinstance(key, ec.EllipticCurvePublicKey):
            key.verify(signature, message, ec.ECDSA(hashes.SHA256()))
        else:
            return False
    except InvalidSignature:
        return False
    return True


def in_utc(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
