"""Reading PDFs and bundles that anyone may have made. These calls run in a child, under its limits."""

from collections.abc import Sequence
from importlib import import_module

from engross.schemas.evidence import Verification


def warm_up() -> None:
    import_module("engross.evidence.bundle")


def verify(content: bytes, trusted: Sequence[bytes]) -> Verification:
    from engross.evidence import bundle

    return bundle.verify(content, trusted)


def page_texts(pdf: bytes) -> list[str]:
    """Without signature boxes and white space, so that a signed PDF reads as the unsigned one does."""
    import pymupdf

    with pymupdf.open(stream=pdf, filetype="pdf") as document:
        pages = (pymupdf.TextPage(page.get_displaylist(annots=False).get_textpage()) for page in document)
        return ["".join(page.extractText().split()) for page in pages]
