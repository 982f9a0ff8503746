"""Keys kept in files: PKCS#12 and PEM."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.serialization import pkcs12

from engross.documents.signing.certificates import read_certificates
from engross.documents.signing.credential import Credential, SignBytes, unsupported_key
from engross.schemas.errors import InvalidRequest, InvalidSigningKey


def open_key_file(path: str | Path, password: str | None, extra: Sequence[x509.Certificate]) -> Credential:
    """Load a key once; `extra` are certificates kept apart from it."""
    source, content = str(path), _read(path)
    read = _read_pem if b"-----BEGIN" in content else _read_pkcs12
    try:
        key, certificates = read(source, content, password.encode() if password else None)
    except UnsupportedAlgorithm:
        raise unsupported_key(source) from None
    return Credential.assemble(source, _signing_with(source, key), [*certificates, *extra])


def certificates_in(path: str | Path | None) -> list[x509.Certificate]:
    return [] if path is None else _certificates(str(path), _read(path))


def _read(path: str | Path) -> bytes:
    try:
        return Path(path).expanduser().read_bytes()
    except OSError as error:
        raise InvalidSigningKey(f"{path} cannot be read ({error.strerror}). Check the path.") from None


def _certificates(source: str, content: bytes) -> list[x509.Certificate]:
    try:
        return [x509.load_der_x509_certificate(each) for each in read_certificates(content, source)]
    except InvalidRequest as error:
        raise InvalidSigningKey(str(error)) from None


def _read_pkcs12(
    source: str, content: bytes, password: bytes | None
) -> tuple[object, list[x509.Certificate]]:
    try:
        key, certificate, others = pkcs12.load_key_and_certificates(content, password)
    except ValueError:
        fault = "the password is wrong" if password else "it needs a password"
        raise InvalidSigningKey(
            f"{source} cannot be opened: {fault}, or it is neither PKCS#12 nor PEM. Check the password."
        ) from None
    if key is None:
        raise InvalidSigningKey(f"{source} holds no private key. Export it again, with the key.")
    return key, [certificate, *others] if certificate else others


def _read_pem(source: str, content: bytes, password: bytes | None) -> tuple[object, list[x509.Certificate]]:
    if b"PRIVATE KEY-----" not in content:
        raise InvalidSigningKey(f"{source} holds no private key. Give the key's file, not the certificate's.")
    try:
        key = serialization.load_pem_private_key(content, password)
    except TypeError:
        remedy = "is not encrypted. Give no password" if password else "is encrypted. Give its password"
        raise InvalidSigningKey(f"{source} {remedy}.") from None
    except ValueError:
        raise InvalidSigningKey(
            f"{source} cannot be opened: the password is wrong, or the key is damaged. Check the password."
        ) from None
    return key, _certificates(source, content) if b"CERTIFICATE-----" in content else []


def _signing_with(source: str, key: object) -> SignBytes:
    if isinstance(key, rsa.RSAPrivateKey):
        return partial(key.sign, padding=padding.PKCS1v15(), algorithm=hashes.SHA256())
    if isinstance(key, ec.EllipticCurvePrivateKey):
        return partial(key.sign, signature_algorithm=ec.ECDSA(hashes.SHA256()))
    raise unsupported_key(source)
