"""The generated key of an embedded installation."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import pkcs12

SUBJECT = x509.Name.from_rfc4514_string("CN=engross development key,OU=For development only")


@lru_cache(maxsize=1024)
def is_development_key(key: str) -> bool:
    """Whether a setting names such a key's file. It needs no password, and does not load the signer."""
    try:
        _, certificate, _ = pkcs12.load_key_and_certificates(Path(key).expanduser().read_bytes(), None)
    except OSError, ValueError:
        return False
    return certificate is not None and certificate.subject == SUBJECT


def create_development_key() -> bytes:
    """A self-signed P-256 identity, as PKCS#12 without a password."""
    key = ec.generate_private_key(ec.SECP256R1())
    now = datetime.now(UTC)
    usage = x509.KeyUsage(
        digital_signature=True,
        content_commitment=True,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=False,
        crl_sign=False,
        encipher_only=False,
        decipher_only=False,
    )
    certificate = (
        x509.CertificateBuilder()
        .subject_name(SUBJECT)
        .issuer_name(SUBJECT)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=3650))
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(usage, critical=True)
        .sign(key, hashes.SHA256())
    )
    return pkcs12.serialize_key_and_certificates(None, key, certificate, None, serialization.NoEncryption())
