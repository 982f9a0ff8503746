"""What was appended to a PDF after it was signed."""

import re
from typing import Any
from xml.etree import ElementTree

from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.pdf_utils.rw_common import PdfHandler
from pyhanko.sign.diff_analysis import DEFAULT_DIFF_POLICY, DiffResult, ModificationLevel
from pyhanko.sign.validation import DocumentSecurityStore, EmbeddedPdfSignature

from engross.schemas.errors import VerificationFailed

_END_OF_REVISION = re.compile(rb"%%EOF(?:\r\n|\r|\n)?")
_DUBLIN_CORE = "{http://purl.org/dc/elements/1.1/}"


def ends_of_revisions(reader: PdfFileReader, pdf: bytes) -> list[int]:
    """The length that the file had after each time it was saved."""
    ends = []
    for revision in range(reader.xrefs.total_revisions):
        marker = _END_OF_REVISION.search(pdf, reader.xrefs.get_xref_container_info(revision).end_location)
        if marker is None:
            raise VerificationFailed("The PDF is cut short.")
        ends.append(marker.end())
    return ends


def check_only_signatures_were_added(reader: PdfFileReader) -> None:
    first, *later = reader.embedded_signatures
    for index, signature in enumerate([first, *later]):
        changes = DEFAULT_DIFF_POLICY.review_file(
            reader, signature.signed_revision, signature.fieldmdp, signature.docmdp_level
        )
        if not (
            isinstance(changes, DiffResult)
            and changes.modification_level <= ModificationLevel.FORM_FILLING
            and changes.changed_form_fields <= {each.field_name for each in later[index:]}
        ):
            raise VerificationFailed(f'The document was changed after "{signature.field_name}" was signed.')

    # pyHanko's policy lets any revision rewrite the metadata, or add objects that nothing uses.
    signed = {signature.signed_revision for signature in later}
    for revision in range(first.signed_revision + 1, reader.xrefs.total_revisions):
        before, after = reader.get_historical_resolver(revision - 1), reader.get_historical_resolver(revision)
        if revision not in signed and _validation_items(after) == _validation_items(before):
            raise VerificationFailed("The PDF was saved again, with a change that is not a signature.")
        if _description(after) != _description(before):
            raise VerificationFailed("The title or description of the PDF was changed after signing.")


def has_validation_data(revision: PdfHandler, signature: EmbeddedPdfSignature) -> bool:
    entry = DocumentSecurityStore.sig_content_identifier(signature.pkcs7_content)
    return bool(_at(revision.root, "/DSS", "/VRI", entry))


def _validation_items(revision: PdfHandler) -> int:
    return sum(len(_at(revision.root, "/DSS", kind)) for kind in ("/VRI", "/Certs", "/OCSPs", "/CRLs"))


def _description(revision: PdfHandler) -> list[str]:
    """What a reader shows about the document, from both of the places that can hold it."""
    described = [_at(revision.trailer_view, "/Info", key) or "" for key in ("/Title", "/Author", "/Subject")]
    if "/Metadata" in revision.root:
        packet = ElementTree.fromstring(revision.root["/Metadata"].data)
        for name in ("title", "creator", "description"):
            found = packet.iter(_DUBLIN_CORE + name)
            described.append("".join(text.strip() for each in found for text in each.itertext()))
    return described


def _at(dictionary: Any, *path: str) -> Any:
    """Indexing follows references, which `get` would not."""
    try:
        for key in path:
            dictionary = dictionary[key]
    except KeyError:
        return ()
    return dictionary
