"""What follows an engine: reading its PDF back and signing it."""

from io import BytesIO

import pymupdf
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.sign import fields, signers


def read_back(pdf):
    """The count of pages, after fetching every word's box. Nothing is checked."""
    with pymupdf.open(stream=pdf) as document:
        for page in document:
            page.get_text("words")
        return document.page_count


def stock_signer(key_file):
    """pyHanko with its defaults, and the key file read once. The signature is invisible."""
    signer = signers.SimpleSigner.load_pkcs12(key_file)

    def sign(pdf):
        metadata = signers.PdfSignatureMetadata(field_name="school")
        return signers.sign_pdf(IncrementalPdfFileWriter(BytesIO(pdf)), metadata, signer).getvalue()

    return sign


def with_field(pdf):
    """engross signs a field that the renderer made, and no other engine here makes one."""
    writer, file = IncrementalPdfFileWriter(BytesIO(pdf)), BytesIO()
    fields.append_signature_field(writer, fields.SigFieldSpec("school", box=(56, 56, 246, 112)))
    writer.write(file)
    return file.getvalue()
