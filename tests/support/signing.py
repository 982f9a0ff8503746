"""Contracts to sign, and what other people's tools do to them afterwards."""

import tempfile
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import cache
from io import BytesIO
from pathlib import Path
from unittest import mock

from asn1crypto import x509
from pyhanko.pdf_utils import generic
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign import signers
from pyhanko.sign.validation import validate_pdf_signature
from pyhanko_certvalidator import ValidationContext

from engross import documents
from engross.documents.signing import open_signer
from engross.schemas.data import parse
from support import keys

AGREEMENT = Path(__file__).parents[1] / "cases" / "agreement"


@cache
def agreement():
    return documents.Template.load(AGREEMENT)


def sample(**changes):
    return parse((AGREEMENT / "samples" / "short.json").read_bytes()) | changes


@cache
def contract(**changes):
    """The agreement, rendered, with the empty fields `school` and `guardian`."""
    return documents.render(agreement(), sample(**changes))


def signer_for(key, **options):
    with tempfile.TemporaryDirectory() as folder:
        return open_signer(key.key_pem(Path(folder)), certificate=key.chain_pem(Path(folder)), **options)


@contextmanager
def clock_moved(offset):
    """Within this context, signing takes place `offset` from now."""

    class Moved(datetime):
        @classmethod
        def now(cls, tz=UTC):
            return datetime.now(tz) + offset

    with ExitStack() as patches:
        for module in ("signer", "credential"):
            patches.enter_context(mock.patch(f"engross.documents.signing.{module}.datetime", Moved))
        yield


def sign_with_stock_pyhanko(
    pdf, key, field="guardian", new_field=None, timestamper=None, change=None, **metadata
):
    """Sign as another party would, with pyHanko's default stamp of name and date."""
    with tempfile.TemporaryDirectory() as folder:
        signer = signers.SimpleSigner.load_pkcs12(key.pkcs12(Path(folder), password=None))
    description = signers.PdfSignatureMetadata(field_name=field, **metadata)
    update = IncrementalPdfFileWriter(BytesIO(pdf))
    if change:
        change(update)
    return signers.sign_pdf(update, description, signer, timestamper, new_field).getvalue()


def stock_verdicts(pdf):
    """What pyHanko's own validator, trusting the test root, says of each signature."""
    roots = [x509.Certificate.load(keys.root().der)]
    return {
        each.field_name: validate_pdf_signature(each, ValidationContext(trust_roots=roots)).bottom_line
        for each in PdfFileReader(BytesIO(pdf)).embedded_regular_signatures
    }


def appended(pdf, change):
    """The PDF with one more revision, in which `change(writer)` has been made."""
    update = IncrementalPdfFileWriter(BytesIO(pdf))
    change(update)
    update.write_in_place()
    return update.prev.stream.getvalue()


def overwrite_first_page(writer):
    page = writer.find_page_for_modification(0)[0].get_object()
    page["/Contents"] = writer.add_object(generic.StreamObject(stream_data=b"0 0 99 99 re f"))
    writer.update_container(page)


def flipped(content, position):
    return content[:position] + bytes([content[position] ^ 1]) + content[position + 1 :]
