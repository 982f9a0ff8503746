"""A private key that is known to be fit for signing, with its certificates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from engross.documents.signing.certificates import has_signed, unfitness
from engross.schemas.errors import InvalidSigningKey

SignBytes = Callable[[bytes], bytes]

MIN_RSA_BITS = 2048
MIN_CURVE_BITS = 256


@dataclass(frozen=True)
class Credential:
    source: str
    """Names the key in errors. Never holds a password."""
    sign: SignBytes
    chain: list[x509.Certificate]
    """The key's own certificate, then each issuer in turn."""

    @classmethod
    def assemble(cls, source: str, sign: SignBytes, certificates: Sequence[x509.Certificate]) -> Credential:
        """Find the key's certificate and its issuers among `certificates`, whatever their order."""
        if not certificates:
            raise InvalidSigningKey(
                f"{source} comes without a certificate. Supply the key's certificate too."
            )
        probe = b"engross: which certificate belongs to this key?"
        signature = sign(probe)
        own = [certificate for certificate in certificates if has_signed(certificate, probe, signature)]
        if not own:
            raise InvalidSigningKey(
                f"{source}: the key does not belong to the certificate. Supply the one issued for this key."
            )
        # A renewal may keep the key, which leaves the old certificate beside the new.
        now = datetime.now(UTC)
        leaf = max(own, key=lambda each: (unfitness(each, now) is None, each.not_valid_after_utc))
        _check_strength(source, leaf)
        credential = cls(source, sign, _chain_from(leaf, certificates))
        credential.check_fit(now)
        return credential

    def check_fit(self, moment: datetime) -> None:
        if fault := unfitness(self.chain[0], moment):
            raise InvalidSigningKey(
                f"{self.source}: the certificate {fault}. Use a current document-signing certificate."
            )


def unsupported_key(source: str) -> InvalidSigningKey:
    return InvalidSigningKey(
        f"{source}: this kind or size of key cannot sign an archival PDF. "
        f"Use RSA of at least {MIN_RSA_BITS} bits, or ECDSA on P-256, P-384 or P-521."
    )


def _check_strength(source: str, certificate: x509.Certificate) -> None:
    key = certificate.public_key()
    strong_rsa = isinstance(key, rsa.RSAPublicKey) and key.key_size >= MIN_RSA_BITS
    strong_curve = isinstance(key, ec.EllipticCurvePublicKey) and key.key_size >= MIN_CURVE_BITS
    if not (strong_rsa or strong_curve):
        raise unsupported_key(source)


def _chain_from(leaf: x509.Certificate, certificates: Sequence[x509.Certificate]) -> list[x509.Certificate]:
    chain = [leaf]
    for child in chain:
        if child.issuer != child.subject:
            chain += [
                each
                for each in dict.fromkeys(certificates)
                if each.subject == child.issuer and each not in chain
            ]
    return chain
