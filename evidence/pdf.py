"""Verifying a signed contract, offline.

1. `pdf`: the file is a PDF whose first signature is in the field `school`.
2. `signature`: that signature, and its timestamp if it has one, match the bytes that they cover.
3. `additions`: whatever follows is a genuine signature or timestamp, or data for validating one.
4. `trust`: the school's certificate was one to believe when it signed.

Other parties' signatures must be genuine. Whether each is trusted is reported, and decides nothing.
"""

import re
from collections.abc import Sequence
from io import BytesIO
from typing import Any
from xml.etree import ElementTree

from asn1crypto import crl, ocsp
from cryptography import x509
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign.diff_analysis import DEFAULT_DIFF_POLICY, DiffResult, ModificationLevel
from pyhanko.sign.validation import DocumentSecurityStore, EmbeddedPdfSignature

from engross.documents.signing.certificates import identity_of, in_utc, names_of
from engross.documents.signing.hanko import SCHOOL_FIELD
from engross.evidence.signatures import Timestamp, check_signature, is_document_timestamp
from engross.evidence.steps import Check, printable, run_steps
from engross.evidence.trust import Supplied, Trust
from engross.schemas.digests import digest_of
from engross.schemas.errors import LimitExceeded, VerificationFailed
from engross.schemas.evidence import Level, Signatory, Verification

MAX_PDF_BYTES = 256 * 1024 * 1024
MAX_REVISIONS = 64

_END_OF_REVISION = re.compile(rb"%%EOF(?:\r\n|\r|\n)?")


def verify_pdf(pdf: bytes, trusted: Sequence[bytes]) -> Verification:
    """`trusted` are DER certificates: authorities, or the signers' own."""
    if len(pdf) > MAX_PDF_BYTES:
        raise LimitExceeded(f"The file is larger than {MAX_PDF_BYTES >> 20} MiB, so it is not a contract.")
    result = Verification()
    checks = PdfChecks(pdf, Trust(trusted), result)
    result.steps = run_steps({**checks.integrity(), "trust": checks.trust})
    return result


class PdfChecks:
    """The steps, in order. Each relies on those before it, and notes its findings in `result`."""

    def __init__(self, pdf: bytes, trust: Trust, result: Verification) -> None:
        self._pdf, self._trust, self._result = pdf, trust, result

    def integrity(self) -> dict[str, Check]:
        return {"pdf": self.read, "signature": self.signature, "additions": self.additions}

    def read(self) -> str:
        if not self._pdf.startswith(b"%PDF-"):
            raise VerificationFailed("The file is not a PDF.")
        self._reader = PdfFileReader(BytesIO(self._pdf))
        revisions = range(self._reader.xrefs.total_revisions)
        if len(revisions) > MAX_REVISIONS:
            raise VerificationFailed(f"The PDF has been added to more than {MAX_REVISIONS} times.")
        if not self._reader.embedded_signatures:
            raise VerificationFailed("The PDF is not signed.")
        self._school, *self._later = self._reader.embedded_signatures
        if self._school.field_name != SCHOOL_FIELD or is_document_timestamp(self._school):
            raise VerificationFailed(f'The first signature of the PDF is not in the field "{SCHOOL_FIELD}".')
        self._ends = [self._end_of(revision) for revision in revisions]
        return f'The file is a PDF, signed in the field "{SCHOOL_FIELD}".'

    def signature(self) -> str:
        self._timestamps = check_signature(self._school)
        self.certificate: bytes = self._school.signer_cert.dump()
        signed = self._school.signed_revision
        if signed:
            self._result.output_digest = digest_of(self._pdf[: self._ends[signed - 1]])
        self._result.revision_digests = [digest_of(self._pdf[:end]) for end in self._ends[signed:]]
        if self._timestamps:
            return "The school's signature and its timestamp match the bytes that they cover."
        return "The school's signature matches the bytes that it covers."

    def additions(self) -> str:
        if self._pdf[self._ends[-1] :].strip():
            raise VerificationFailed("Bytes were added after the end of the PDF.")
        later = [(signature, check_signature(signature)) for signature in self._later]
        for signature in (self._school, *self._later):
            self._check_changes_since(signature)
        self._check_purpose_of_revisions()
        self._result.level = self._level()
        school, self._doubt = self._judge(self._school, self._timestamps)
        others = [self._judge(*each)[0] for each in later if not is_document_timestamp(each[0])]
        self._result.signers = [school, *others]
        return " ".join(["Nothing was changed after signing.", *map(_describe_other, others)])

    def trust(self) -> str:
        school = self._result.signers[0]
        if self._doubt:
            raise VerificationFailed(
                f"The certificate of {school.name} {self._doubt}. The signer is {school.identity}."
            )
        clock = "a trusted timestamp" if school.time_is_proved else "the signer's own clock"
        return f"{school.name} is trusted, and signed on {in_utc(school.signed_at)} by {clock}."

    def _end_of(self, revision: int) -> int:
        table = self._reader.xrefs.get_xref_container_info(revision)
        marker = _END_OF_REVISION.search(self._pdf, table.end_location)
        if marker is None:
            raise VerificationFailed("The PDF is cut short.")
        return marker.end()

    def _check_changes_since(self, signature: EmbeddedPdfSignature) -> None:
        changes = DEFAULT_DIFF_POLICY.review_file(
            self._reader, signature.signed_revision, signature.fieldmdp, signature.docmdp_level
        )
        signed_fields = {each.field_name for each in self._later}
        if not (
            isinstance(changes, DiffResult)
            and changes.modification_level <= ModificationLevel.FORM_FILLING
            and changes.changed_form_fields <= signed_fields
        ):
            raise VerificationFailed(f'The document was changed after "{signature.field_name}" was signed.')

    def _check_purpose_of_revisions(self) -> None:
        """pyHanko lets any revision change the metadata, or add objects that nothing uses."""
        signed = {signature.signed_revision for signature in self._later}
        before = self._reader.get_historical_resolver(self._school.signed_revision)
        description = _description(before)
        for revision in range(self._school.signed_revision + 1, len(self._ends)):
            after = self._reader.get_historical_resolver(revision)
            if revision not in signed and _validation_data(after) == _validation_data(before):
                raise VerificationFailed("The PDF was saved again with a change that is not a signature.")
            if _description(after) != description:
                raise VerificationFailed("The title or description of the PDF was changed after signing.")
            before = after

    def _level(self) -> Level:
        if not self._timestamps:
            return "B-B"
        entry = DocumentSecurityStore.sig_content_identifier(self._school.pkcs7_content)
        if entry not in _validation_data(self._reader)[0]:
            return "B-T"
        for signature in filter(is_document_timestamp, self._later):
            if entry in _validation_data(self._reader.get_historical_resolver(signature.signed_revision))[0]:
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
        long_term = signature is self._school and self._result.level in ("B-LT", "B-LTA")
        doubt = self._trust.doubt_about_signer(certificate, moment, supplied, needs_revocation_data=long_term)
        parsed = x509.load_der_x509_certificate(certificate)
        signatory = Signatory(
            field=printable(signature.field_name),
            name=printable(names_of(parsed)[0]),
            identity=identity_of(parsed),
            signed_at=moment,
            time_is_proved=bool(proved),
            trusted=doubt is None,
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


def _validation_data(revision: Any) -> tuple[set[str], int]:
    """Which signatures the security store has data for, and how many items it holds."""
    store = revision.root["/DSS"] if "/DSS" in revision.root else {}
    items = sum(len(store[kind]) for kind in ("/Certs", "/OCSPs", "/CRLs") if kind in store)
    return set(store["/VRI"] if "/VRI" in store else ()), items


def _description(revision: Any) -> list[object]:
    """What a reader shows about the document, from both of the places that can hold it."""
    info = revision.trailer_view["/Info"] if "/Info" in revision.trailer_view else {}
    described: list[object] = [
        info[key] if key in info else None for key in ("/Title", "/Author", "/Subject")
    ]
    if "/Metadata" in revision.root:
        packet = ElementTree.fromstring(revision.root["/Metadata"].data)
        for name in ("title", "creator", "description"):
            found = packet.iter(f"{{http://purl.org/dc/elements/1.1/}}{name}")
            described.append("".join(text.strip() for each in found for text in each.itertext()))
    return described


def _describe_other(signer: Signatory) -> str:
    if signer.trusted:
        return f'{signer.name}, who is trusted, signed the field "{signer.field}".'
    return f'The field "{signer.field}" was signed in the name of {signer.name}, whom no trusted certificate confirms.'
