"""The states that a PDF has been saved in."""

import hashlib
import re
from collections.abc import Sequence

from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.pdf_utils.rw_common import PdfHandler
from pyhanko.sign.validation import DocumentSecurityStore, EmbeddedPdfSignature

from engross.evidence.pdf.values import value_of
from engross.schemas.errors import VerificationFailed

_END_OF_REVISION = re.compile(rb"%%EOF(?:\r\n|\r|\n)?")
_PADDING = re.compile(rb"[ \t\r\n]{0,64}")


def ends_of_revisions(reader: PdfFileReader, pdf: bytes) -> list[int]:
    """The length that the file had after each time it was saved."""
    ends = []
    for revision in range(reader.xrefs.total_revisions):
        marker = _END_OF_REVISION.search(pdf, reader.xrefs.get_xref_container_info(revision).end_location)
        if marker is None:
            raise VerificationFailed("The PDF is cut short.")
        ends.append(marker.end())
    return ends


def revisions_by_digest(pdf: bytes, ends: Sequence[int]) -> dict[str, int]:
    """The revision that each earlier file ended in. White space after a `%%EOF` may be either file's."""
    found, running, position = {}, hashlib.sha256(), 0
    for revision, end in enumerate(ends):
        marker = pdf.rindex(b"%%EOF", 0, end) + len(b"%%EOF")
        padding = _PADDING.match(pdf, marker)
        assert padding is not None
        for length in range(marker, padding.end() + 1):
            running.update(memoryview(pdf)[position:length])
            position = length
            found[f"sha256:{running.hexdigest()}"] = revision
    return found


def has_validation_data(revision: PdfHandler, signature: EmbeddedPdfSignature) -> bool:
    entry = DocumentSecurityStore.sig_content_identifier(signature.pkcs7_content)
    return bool(value_of(revision.root, "/DSS", "/VRI", entry))
