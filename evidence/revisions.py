"""The states that a PDF has been saved in."""

import re

from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.pdf_utils.rw_common import PdfHandler
from pyhanko.sign.validation import DocumentSecurityStore, EmbeddedPdfSignature

from engross.evidence.values import value_of
from engross.schemas.errors import VerificationFailed

_END_OF_REVISION = re.compile(rb"%%EOF(?:\r\n|\r|\n)?")


def ends_of_revisions(reader: PdfFileReader, pdf: bytes) -> list[int]:
    """The length that the file had after each time it was saved."""
    ends = []
    for revision in range(reader.xrefs.total_revisions):
        marker = _END_OF_REVISION.search(pdf, reader.xrefs.get_xref_container_info(revision).end_location)
        if marker is None:
            raise VerificationFailed("The PDF is cut short.")
        ends.append(marker.end())
    return ends


def has_validation_data(revision: PdfHandler, signature: EmbeddedPdfSignature) -> bool:
    entry = DocumentSecurityStore.sig_content_identifier(signature.pkcs7_content)
    return bool(value_of(revision.root, "/DSS", "/VRI", entry))
