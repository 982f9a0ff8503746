"""Throwaway signing keys, made on the spot.

key = issue("Northfield School")            # P-256, under the test root
signer = Pkcs12Signer(key.pkcs12(tmp_path), PASSWORD)
verify_pdf(signer.sign(pdf), [root().der])
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, pkcs12

PASSWORD = "correct horse"
DAY = timedelta(days=1)

SIGNING = ("digital_signature", "content_commitment")
ISSUING = ("digital_signature", "key_cert_sign", "crl_sign")
_OTHER_USAGES = ("key_encipherment", "data_encipherment", "key_agreement", "encipher_only", "decipher_only")


@dataclass(frozen=True)
class Key:
    private: object
    certificate: x509.Certificate
    issuer: Key | None

    @property
    def chain(self):
        return [self.certificate, *(self.issuer.chain if self.issuer else [])]

    @property
    def der(self):
        return self.certificate.public_bytes(Encoding.DER)

    def pkcs12(self, folder, password=PASSWORD):
        """Write key and chain as PKCS#12, and return the path."""
        content = pkcs12.serialize_key_and_certificates(
            None, self.private, self.certificate, self.chain[1:], _encryption(password)
        )
        return self._write(folder, "p12", content)

    def key_pem(self, folder, password=None):
        content = self.private.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, _encryption(password))
        return self._write(folder, "key", content)

    def chain_pem(self, folder):
        """Write the certificate and its issuers. For `root()`, this is a file for `--trust`."""
        return self._write(folder, "pem", b"".join(each.public_bytes(Encoding.PEM) for each in self.chain))

    def _write(self, folder, suffix, content):
        path = folder / f"{self.certificate.fingerprint(hashes.SHA256()).hex()[:8]}.{suffix}"
        path.write_bytes(content)
        return path


def _encryption(password):
    return (
        serialization.BestAvailableEncryption(password.encode()) if password else serialization.NoEncryption()
    )


@cache
def rsa_key(bits=2048):
    """One key for all tests, because making it is slow."""
    return rsa.generate_private_key(65537, bits)


@cache
def root():
    return self_signed("Test Root", usage=ISSUING, starts=-9000 * DAY, ends=9000 * DAY)


def self_signed(name, **options):
    return _certify(name, None, **options)


def issue(name="Northfield School", issuer=None, **options):
    """A key certified by `issuer`, or by the test root. `starts` and `ends` count from now."""
    return _certify(name, issuer or root(), **options)


def expired(name="Northfield School"):
    return issue(name, starts=-365 * DAY, ends=-DAY)


def not_yet_valid(name="Northfield School"):
    return issue(name, starts=DAY)


def _certify(name, issuer, private=None, starts=-DAY, ends=365 * DAY, usage=SIGNING, extensions=()):
    private = private or ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    now = datetime.now(UTC)
    builder = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer.certificate.subject if issuer else subject)
        .public_key(private.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now + starts)
        .not_valid_after(now + ends)
        .add_extension(x509.BasicConstraints(ca=usage == ISSUING, path_length=None), critical=True)
    )
    if usage:
        flags = {each: each in usage for each in (*SIGNING, *ISSUING, *_OTHER_USAGES)}
        builder = builder.add_extension(x509.KeyUsage(**flags), critical=True)
    for extension in extensions:
        builder = builder.add_extension(extension, critical=isinstance(extension, x509.ExtendedKeyUsage))
    return Key(private, builder.sign(issuer.private if issuer else private, hashes.SHA256()), issuer)
