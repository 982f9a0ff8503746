"""Verifying a signed contract, offline.

1. `pdf`: the file is a PDF whose first signature is in the field `school`.
2. `signature`: that signature, and its timestamp if it has one, match the bytes that they cover.
3. `additions`: whatever follows is a genuine signature or timestamp, or data for validating one.
   `additions.py` lists what each may change.
4. `trust`: the school's certificate was one to believe when it signed.

Other parties' signatures must be genuine. Whether each is trusted is reported, and decides nothing.
One is reported as witnessed only if it says so itself and its key is the school's.
"""

from engross.documents.signing import preload  # noqa: F401  # isort: skip

from collections.abc import Callable, Sequence
from io import BytesIO

from asn1crypto import crl, ocsp
from cryptography import x509
from pyhanko.pdf_utils.misc import PdfStrictReadError
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign.fields import enumerate_sig_fields
from pyhanko.sign.validation import DocumentSecurityStore, EmbeddedPdfSignature

from engross.documents.signing.certificates import identity_of, in_utc, names_of
from engross.documents.signing.containers import Timestamp
from engross.documents.signing.hanko import SCHOOL_FIELD, WITNESS_ENTRY
from engross.evidence.checks import Check, run_steps
from engross.evidence.pdf.additions import check_additions
from engross.evidence.pdf.choices import ticks_of
from engross.evidence.pdf.revisions import ends_of_revisions, has_validation_data, revisions_by_digest
from engross.evidence.pdf.signatories import describe
from engross.evidence.pdf.signatures import attestation_of, check_signature, is_document_timestamp
from engross.evidence.pdf.values import items, value_of
from engross.evidence.trust import Supplied, Trust
from engross.schemas.digests import digest_of
from engross.schemas.errors import LimitExceeded, VerificationFailed
from engross.schemas.evidence import Level, Signatory, Tick, Verification, printable

MAX_PDF_BYTES = 256 * 1024 * 1024
MAX_REVISIONS = 64


def verify_pdf(pdf: bytes, trusted: Sequence[bytes]) -> Verification:
    """`trusted` are DER certificates: authorities, or the signers' own."""
    result = Verification()
    checks = PdfChecks(Trust(trusted), result)
    result.steps = run_steps({**checks.integrity(lambda: pdf), "trust": checks.trust})
    return result


def certificates_in(pdf: bytes) -> list[bytes]:
    """The chain that the school's signature carries, as DER. Empty if the PDF cannot be read."""
    checks = PdfChecks(Trust([]), Verification())
    run_steps(checks.integrity(lambda: pdf))
    return checks.chain


class PdfChecks:
    """The steps, in order. Each relies on those before it, and notes its findings in `result`."""

    def __init__(self, trust: Trust, result: Verification) -> None:
        self._trust, self._result = trust, result
        self.chain: list[bytes] = []
        """The school's certificates, its own first."""
        self.parties: list[tuple[Signatory, EmbeddedPdfSignature]] = []
        """Those who signed after the school, in turn."""

    def integrity(self, pdf: Callable[[], bytes]) -> dict[str, Check]:
        """`pdf` is called when its turn comes, since a bundle's earlier steps unpack it."""
        return {"pdf": lambda: self.read(pdf()), "signature": self.signature, "additions": self.additions}

    def read(self, pdf: bytes) -> str:
        self._pdf = pdf
        if len(pdf) > MAX_PDF_BYTES:
            raise LimitExceeded(f"The file is over {MAX_PDF_BYTES >> 20} MiB, more than any contract can be.")
        if not self._pdf.startswith(b"%PDF-"):
            raise VerificationFailed("The file is not a PDF.")
        try:
            self._reader = PdfFileReader(BytesIO(self._pdf))
        except PdfStrictReadError:
            raise VerificationFailed(
                "The PDF's cross-references break the standard, so readers may disagree on what it shows."
            ) from None
        if self._reader.xrefs.total_revisions > MAX_REVISIONS:
            raise VerificationFailed(f"The PDF has been added to more than {MAX_REVISIONS} times.")
        if not self._reader.embedded_signatures:
            raise VerificationFailed("The PDF is not signed.")
        self._school, *self._later = self._reader.embedded_signatures
        if self._school.field_name != SCHOOL_FIELD or is_document_timestamp(self._school):
            raise VerificationFailed(f'The first signature of the PDF is not in the field "{SCHOOL_FIELD}".')
        self._ends = ends_of_revisions(self._reader, self._pdf)
        return f'The file is a PDF, signed in the field "{SCHOOL_FIELD}".'

    def signature(self) -> str:
        self._timestamps = check_signature(self._school)
        self.chain = [each.dump() for each in (self._school.signer_cert, *self._school.other_embedded_certs)]
        signed = self._school.signed_revision
        if signed:
            self._result.output_digest = digest_of(self._pdf[: self._ends[signed - 1]])
        self._result.revision_digests = [digest_of(self._pdf[:end]) for end in self._ends[signed:]]
        if self._timestamps:
            return "The school's signature and its timestamp match the bytes that they cover."
        return "The school's signature matches the bytes that it covers."

    def additions(self) -> str:
        if self._pdf[self._ends[-1] :].strip(b" \t\r\n"):
            raise VerificationFailed("Bytes were added after the end of the PDF.")
        later = [(signature, check_signature(signature)) for signature in self._later]
        self._boxes = check_additions(self._reader, self._pdf, self._ends)
        self._result.level = self._level(self._school, self._timestamps)
        school, self._doubt = self._judge(self._school, self._timestamps)
        self.parties = [(self._party(*each), each[0]) for each in later if not is_document_timestamp(each[0])]
        others = [party for party, _ in self.parties]
        self._result.signers = [school, *others]
        if not others:
            return "Nothing was changed after signing."
        has_ticks = any(choice.ticked for party in others for choice in party.choices)
        return " ".join([f"Only signatures {'and ticks ' * has_ticks}were added.", *map(describe, others)])

    def trust(self) -> str:
        school = self._result.signers[0]
        if self._doubt:
            raise VerificationFailed(
                f"The certificate of {school.name} {self._doubt}. The signer is {school.identity}."
            )
        clock = "a trusted timestamp" if school.time_is_proved else "the signer's own clock"
        return f"{school.name} is trusted, and signed on {in_utc(school.signed_at)} by {clock}."

    def revisions(self) -> dict[str, int]:
        """By the digest of the file as it stood after each."""
        return revisions_by_digest(self._pdf, self._ends)

    def unsigned_fields(self) -> list[str]:
        return [name for name, _, _ in enumerate_sig_fields(self._reader, filled_status=False)]

    def is_schools_field(self, name: str) -> bool:
        """Whether it was in the file that the school signed."""
        signed = self._reader.get_historical_resolver(self._school.signed_revision)
        return any(
            value_of(each, "/T") == name for each in items(value_of(signed.root, "/AcroForm", "/Fields"))
        )

    def ticks(self, field: str) -> list[Tick]:
        return ticks_of(self._reader, self._school.signed_revision, field)

    def _party(self, signature: EmbeddedPdfSignature, stamps: list[Timestamp]) -> Signatory:
        party, _ = self._judge(signature, stamps)
        party.choices, party.attestation = self.ticks(signature.field_name), attestation_of(signature)
        own, school = signature.signer_cert, self._school.signer_cert
        # Anyone can write the school's name into a certificate, so a renewed key counts only if trusted.
        is_renewal = party.trusted and own.subject == school.subject
        is_schools = is_renewal or own.public_key.dump() == school.public_key.dump()
        party.witnessed = party.attestation is not None and is_schools
        return party

    def _level(self, signature: EmbeddedPdfSignature, stamps: list[Timestamp]) -> Level:
        if not stamps:
            return "B-B"
        if not has_validation_data(self._reader, signature):
            return "B-T"
        for stamp in filter(is_document_timestamp, self._later):
            if has_validation_data(self._reader.get_historical_resolver(stamp.signed_revision), signature):
                return "B-LTA"
        return "B-LT"

    def _judge(
        self, signature: EmbeddedPdfSignature, stamps: list[Timestamp]
    ) -> tuple[Signatory, str | None]:
        supplied = self._supplied(signature, stamps)
        proved = [s.time for s in stamps if self._trust.believes_timestamper(s.certificate, s.time, supplied)]
        moment = min(proved, default=signature.self_reported_timestamp)
        if moment is None:
            raise VerificationFailed(f'The signature in the field "{signature.field_name}" gives no time.')
        certificate = signature.signer_cert.dump()
        level = self._level(signature, stamps)
        is_by_school = signature is self._school or WITNESS_ENTRY in signature.sig_object
        long_term = is_by_school and level in ("B-LT", "B-LTA")
        doubt = self._trust.doubt_about_signer(certificate, moment, supplied, needs_revocation_data=long_term)
        parsed = x509.load_der_x509_certificate(certificate)
        signatory = Signatory(
            field=printable(signature.field_name),
            name=printable(names_of(parsed)[0]),
            identity=printable(identity_of(parsed)),
            signed_at=moment,
            stated_at=signature.self_reported_timestamp,
            time_is_proved=bool(proved),
            trusted=doubt is None,
            box=self._boxes.get(signature.field_name),
            level=level,
        )
        return signatory, doubt

    def _supplied(self, signature: EmbeddedPdfSignature, stamps: list[Timestamp]) -> Supplied:
        supplied = Supplied(signature.other_embedded_certs)
        supplied.certificates += [each.chosen for stamp in stamps for each in stamp.token["certificates"]]
        if "/DSS" in self._reader.root:
            store = DocumentSecurityStore.read_dss(self._reader)
            supplied.certificates += store.load_certs()
            supplied.ocsps = [ocsp.OCSPResponse.load(each.get_object().data) for each in store.ocsps]
            supplied.crls = [crl.CertificateList.load(each.get_object().data) for each in store.crls]
        return supplied
