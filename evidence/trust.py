"""Whether a certificate was one to believe at a given moment.

1. Only the verifier's own certificates confer trust. Those found in a file merely fill in a chain.
2. A trusted authority vouches for what it issued. Any other trusted certificate vouches for itself alone.
3. A certificate is judged at the moment of signing, so that expiry and rotation undo nothing.
4. Nothing is fetched. Revocation is judged by the data that the file carries.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from asn1crypto import crl, ocsp
from asn1crypto import x509 as asn1
from cryptography import x509
from pyhanko_certvalidator import CertificateValidator, ValidationContext
from pyhanko_certvalidator.errors import (
    InsufficientRevinfoError,
    PathBuildingError,
    RevokedError,
    ValidationError,
)

from engross.documents.signing.certificates import CLOCK_SKEW, in_utc, unfitness
from engross.documents.signing.hanko import complete
from engross.schemas.errors import InvalidRequest


@dataclass
class Supplied:
    """What a file brings along to help judge its certificates."""

    certificates: list[asn1.Certificate] = field(default_factory=list)
    ocsps: list[ocsp.OCSPResponse] = field(default_factory=list)
    crls: list[crl.CertificateList] = field(default_factory=list)

    @classmethod
    def chain(cls, certificates: Iterable[bytes]) -> Supplied:
        return cls([asn1.Certificate.load(each) for each in certificates])


class Trust:
    def __init__(self, trusted: Sequence[bytes]) -> None:
        self._named = set(trusted)
        try:
            self._authorities = list(filter(_is_authority, Supplied.chain(self._named).certificates))
        except ValueError, TypeError:
            raise InvalidRequest("A trusted certificate is not DER. Use `read_certificates`.") from None

    def names(self, certificate: bytes) -> bool:
        """The verifier trusts this very certificate, not just its issuer."""
        return certificate in self._named

    def doubt_about_signer(
        self, certificate: bytes, moment: datetime, supplied: Supplied, *, needs_revocation_data: bool = False
    ) -> str | None:
        """Why the certificate is not to be believed, as the end of a sentence about it. None if it is."""
        unfit = unfitness(x509.load_der_x509_certificate(certificate), moment)
        return unfit or self._doubt_about_issuer(certificate, moment, supplied, needs_revocation_data)

    def believes_timestamper(self, certificate: bytes, moment: datetime, supplied: Supplied) -> bool:
        parsed = asn1.Certificate.load(certificate)
        purposes = parsed.extended_key_usage_value
        return (
            purposes is not None
            and "time_stamping" in purposes.native
            and parsed.not_valid_before <= moment <= parsed.not_valid_after
            and self._doubt_about_issuer(certificate, moment, supplied, False) is None
        )

    def _doubt_about_issuer(
        self, certificate: bytes, moment: datetime, supplied: Supplied, needs_revocation_data: bool
    ) -> str | None:
        if self.names(certificate):
            return None
        mode = (
            "hard-fail"
            if needs_revocation_data
            else "soft-fail"
            if supplied.ocsps or supplied.crls
            else "none"
        )
        context = ValidationContext(
            trust_roots=self._authorities,
            other_certs=supplied.certificates,
            ocsps=supplied.ocsps,
            crls=supplied.crls,
            moment=moment,
            revocation_mode=mode,
            retroactive_revinfo=True,
            time_tolerance=CLOCK_SKEW,
        )
        validator = CertificateValidator(asn1.Certificate.load(certificate), validation_context=context)
        try:
            complete(validator.async_validate_path())
        except RevokedError as error:
            return f"was revoked, itself or through its issuer, on {in_utc(error.revocation_dt)}"
        except InsufficientRevinfoError:
            if needs_revocation_data:
                return "lacks the revocation data that its level promises"
            # Data that says nothing about that moment, such as a later revocation, is as good as none.
            return self._doubt_about_issuer(certificate, moment, Supplied(supplied.certificates), False)
        except PathBuildingError, ValidationError:
            return "has no valid chain to a trusted certificate"
        return None


def _is_authority(certificate: asn1.Certificate) -> bool:
    # The oldest roots predate the extension that marks an authority.
    return bool(certificate.ca or (certificate.basic_constraints_value is None and certificate.self_issued))
