"""Opening a contract's PDF."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

from pypdf import PdfReader
from pypdf.errors import PyPdfError

from engross.documents.text.bidi import is_written_rtl
from engross.schemas.errors import InvalidRequest
from engross.schemas.signatures import Direction


@contextmanager
def opened(pdf: bytes) -> Iterator[Any]:
    try:
        # A lenient reader visits every object in order to repair the file, and a contract needs no repair.
        yield PdfReader(BytesIO(pdf), strict=True)
    except PyPdfError, LookupError, TypeError, ValueError, AttributeError:
        raise InvalidRequest("The file is damaged, or is not a PDF that engross made.") from None


def language_of(reader: Any) -> tuple[str, Direction]:
    language = str(reader.root_object.get("/Lang", "en"))
    return language, "rtl" if is_written_rtl(language) else "ltr"


def is_ticked(box: Any) -> bool:
    return bool(box["/V"] == "/Yes")
