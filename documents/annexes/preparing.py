"""Reading an annex with MuPDF. Only pixels and characters are taken, so nothing active can come along."""

import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from io import BytesIO
from itertools import batched
from math import sqrt
from typing import Any

import deflate
import pymupdf
from PIL import Image, ImageChops

from engross.documents.annexes.prepared import AnnexPage, Passage, Picture, Word, pack
from engross.documents.measuring import MuPdfError

MAX_PAGES = 100
MAX_FILE_BYTES = 32 * 1024 * 1024
MAX_CHARACTERS = 50_000
"""On one page."""

_PIXELS_PER_POINT = 200 / 72
_MAX_PIXELS = 8_000_000
"""An A3 page fits. A larger one is drawn more coarsely."""
_SIDES = (3, 14_400)
"""The least and the most that PDF/A allows, in points."""
_LOSSLESS_BYTES = 300_000
"""A page that takes more is a photograph or a scan, which JPEG suits."""
_SIXTEEN_GREYS = [round(value / 17) * 17 for value in range(256)]
_LINES_IN_A_PASSAGE = 20
_NOT_TEXT = ("Cc", "Cs", "Co", "Cn")
_DAMAGED = "is damaged or not a PDF; open it in a PDF reader, and print it to a new PDF"


class UnusableAnnex(Exception):
    """Its message follows the file's name, and gives the remedy."""


@lru_cache(maxsize=4)
def prepare(pdf: bytes) -> bytes:
    if len(pdf) > MAX_FILE_BYTES:
        raise UnusableAnnex(f"is larger than {MAX_FILE_BYTES >> 20} MiB; compress its pictures")
    was_shown = pymupdf.TOOLS.mupdf_display_errors()
    pymupdf.TOOLS.mupdf_display_errors(False)
    try:
        with pymupdf.open(stream=pdf, filetype="pdf") as document:
            return pack(_pages(document))
    except RuntimeError, ValueError, MuPdfError:
        raise UnusableAnnex(_DAMAGED) from None
    finally:
        pymupdf.TOOLS.mupdf_display_errors(was_shown)


def _pages(document: Any) -> list[AnnexPage]:
    if document.needs_pass or document.metadata["encryption"]:
        raise UnusableAnnex("is encrypted; save a copy that has no password or restrictions")
    if not (document.is_pdf and document.page_count):
        raise UnusableAnnex(_DAMAGED)
    if document.page_count > MAX_PAGES:
        raise UnusableAnnex(f"has more than {MAX_PAGES} pages; annex only those that the contract needs")
    if document.xref_get_key(document.pdf_catalog(), "NeedsRendering")[1] == "true":
        raise UnusableAnnex("is an XFA form, which holds no pages; print it to a new PDF from Adobe Reader")
    pages = [_page(page) for page in document]
    # MuPDF mends what it can, and a file that was cut short would lose pages without a word.
    if document.is_repaired:
        raise UnusableAnnex(_DAMAGED)
    return pages


def _page(page: Any) -> AnnexPage:
    width, height = page.rect.width, page.rect.height
    if not _SIDES[0] <= min(width, height) <= max(width, height) <= _SIDES[1]:
        raise UnusableAnnex(f"has a page, {page.number + 1}, of no paper size; print it to a new PDF")
    pymupdf.TOOLS.reset_mupdf_warnings()
    # Turned upright, with its notes and the values in its form drawn on it.
    drawing = page.get_displaylist()
    scale = min(_PIXELS_PER_POINT, sqrt(_MAX_PIXELS / (width * height)))
    pixels = drawing.get_pixmap(pymupdf.Matrix(scale, scale), pymupdf.csRGB, alpha=False)
    if "error" in pymupdf.TOOLS.mupdf_warnings():
        raise UnusableAnnex(
            f"is damaged on page {page.number + 1}; check that page, and print it to a new PDF"
        )
    text = pymupdf.TextPage(drawing.get_textpage(pymupdf.TEXT_MEDIABOX_CLIP))
    passages = list(_passages(text.extractRAWDICT()["blocks"], height))
    if sum(len(passage.text) for passage in passages) > MAX_CHARACTERS:
        raise UnusableAnnex(f"has over {MAX_CHARACTERS:,} characters on page {page.number + 1}; leave it out")
    picture = _picture(Image.frombytes("RGB", (pixels.width, pixels.height), pixels.samples))
    return AnnexPage((round(width, 2), round(height, 2)), picture, passages)


def _picture(image: Image.Image) -> Picture:
    red, green, blue = image.split()
    is_grey = not any(ImageChops.difference(green, other).getbbox() for other in (red, blue))
    content = bytes(deflate.zlib_compress((green.point(_SIXTEEN_GREYS) if is_grey else image).tobytes()))
    if len(content) > _LOSSLESS_BYTES:
        (green if is_grey else image).save(file := BytesIO(), "JPEG", quality=80)
        if file.tell() < len(content):
            return Picture(*image.size, is_grey, True, file.getvalue())
    return Picture(*image.size, is_grey, False, content)


def _passages(blocks: list[Any], height: float) -> Iterator[Passage]:
    for block in blocks:
        for lines in batched(block.get("lines", ()), _LINES_IN_A_PASSAGE, strict=False):
            texts, words = [], list[Word]()
            for line in lines:
                characters = [
                    {**character, "size": span["size"]}
                    for span in line["spans"]
                    for character in span["chars"]
                    if _is_text(character["c"])
                ]
                texts.append("".join([character["c"] for character in characters]).strip())
                words += _words(characters, line["dir"], height)
            if any(texts):
                yield Passage("\n".join(filter(None, texts)), words)


def _is_text(character: str) -> bool:
    return unicodedata.category(character) not in _NOT_TEXT and character not in "\ufeff\ufffd"


def _words(characters: list[Any], direction: tuple[float, float], height: float) -> Iterator[Word]:
    """Each with the space that follows it."""
    cos, sin = direction

    def along(character: Any) -> float:
        x, y = character["origin"]
        return float(x * cos + y * sin)

    def reach(character: Any) -> float:
        left, top, right, bottom = character["bbox"]
        return float(max(left * cos, right * cos) + max(top * sin, bottom * sin))

    # MuPDF has put right-to-left text in reading order, and a reader will do so again.
    if any(unicodedata.bidirectional(character["c"]) in ("R", "AL") for character in characters):
        # A mark stays with its letter, and the parts of a ligature, which share a place, turn round.
        letters: list[list[Any]] = []
        for character in characters:
            if letters and unicodedata.combining(character["c"]):
                letters[-1].insert(0, {**letters[-1][-1], "c": character["c"]})
            else:
                letters.append([character])
        letters.reverse()
        letters.sort(key=lambda letter: along(letter[-1]))
        characters = [character for letter in letters for character in letter]
    start = 0
    for end, last in enumerate(characters, 1):
        if last["c"] == " " or end == len(characters):
            word, start = characters[start:end], end
            (x, y), size = word[0]["origin"], max(word[0]["size"], 1)
            length = max(max(map(reach, word)) - along(word[0]), 0.1)
            numbers = (round(number, 3) for number in (x, height - y, cos, -sin, length, size))
            yield Word("".join([character["c"] for character in word]), *numbers)
