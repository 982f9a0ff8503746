"""Reading PDFs and bundles that anyone may have made. These calls run in a child, under its limits."""

from collections.abc import Sequence
from importlib import import_module
from itertools import groupby
from typing import Any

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
        return ["".join(_as_drawn(page.extractRAWDICT()["blocks"]).split()) for page in pages]


def _as_drawn(blocks: list[dict[str, Any]]) -> str:
    """Each line from left to right. Read in the file's order, a reversed phone number would look right."""
    spans = (span for block in blocks for line in block.get("lines", ()) for span in line["spans"])
    placed = ((*each["origin"], each["c"]) for span in spans for each in span["chars"])
    lines = groupby(placed, lambda character: round(character[1], 1))
    return "".join(character for _, line in lines for _, _, character in sorted(line))
