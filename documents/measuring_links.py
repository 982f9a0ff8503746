"""Reading back what leads elsewhere: QR codes, the marks of footnotes, and the table of contents."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pymupdf

CODES = "/EngrossCodes"
"""In a page's dictionary: where each of its QR codes is, and what it should say."""
LINK = "/EngrossLink"
"""In a link's dictionary: it is an `/Entry` of the contents, or a footnote's first `/Call` or a `/Recall`."""

_SCAN_DPI = 300
_LARGEST_SCAN = 1_500
"""In pixels on each side."""

Box = tuple[float, float, float, float]
Word = tuple[float, float, float, float, str]


def unreadable_codes(page: pymupdf.Page, codes: Sequence[tuple[Box, str]]) -> Iterator[tuple[Box, str]]:
    import zxingcpp

    drawing = page.get_displaylist()
    for box, value in codes:
        scale = min(_SCAN_DPI / 72, _LARGEST_SCAN / max(box[2] - box[0], 1))
        scan = drawing.get_pixmap(pymupdf.Matrix(scale, scale), pymupdf.csGRAY, clip=box)
        found = []
        if scan.width and scan.height:
            pixels = memoryview(scan.samples).cast("B", (scan.height, scan.width))
            found = zxingcpp.read_barcodes(
                pixels, formats=zxingcpp.BarcodeFormats(zxingcpp.BarcodeFormat.QRCode)
            )
        if value.encode() not in [code.bytes for code in found]:
            yield box, "the QR code does not read back as its value; make it wider, or give it more room"


class Links:
    """Checks both ends of each link inside the document."""

    def __init__(self, pages: Sequence[Any], words_on: Callable[[int], list[Word]]) -> None:
        self._pages = pages
        self._indexes = {page.indirect_reference.idnum: index for index, page in enumerate(pages)}
        self._words_on = words_on

    def fault(self, link: Any, index: int, box: Box) -> str | None:
        """Of a link in that box on the page of that index."""
        page, _, _, upwards, _ = link["/Dest"]
        there = self._indexes[page.idnum]
        top = float(self._pages[there].mediabox.top) - float(upwards)
        below = _first_line(self._words_on(there), top)
        if link[LINK] == "/Entry":
            shown = sorted(word for word in self._words_on(index) if _holds(box, word))
            if not below:
                return "an entry of the contents leads to no heading"
            # The number stands at either end, where a clause's own number must not pass for it.
            number, opening = str(there + 1), str(link["/Contents"]).partition(" ")[0]
            ends = [shown[0], max(shown, key=lambda word: word[2])] if shown else []
            if not _shows(number, [word for word in ends if word[4] == number or word[4] != opening]):
                return "an entry of the contents does not give its heading's page"
        elif not _shows(str(link["/Contents"]), below):
            return "a footnote is missing"
        elif link[LINK] == "/Call" and (there != index or top < box[3]):
            return "a footnote does not begin below its mark, on the same page; shorten the notes before it"
        return None


def _shows(number: str, words: list[Word]) -> bool:
    """Where the direction changes, MuPDF may join a number to a sign or a word that lies far from it."""
    return any(number in re.findall("[0-9]+", word[4]) for word in words)


def _first_line(words: list[Word], top: float) -> list[Word]:
    """Of the text below `top`."""
    below = [word for word in words if (word[1] + word[3]) / 2 >= top - 1]
    end = min([word[3] for word in below], default=0)
    return [word for word in below if word[1] < end]


def _holds(box: Box, word: Word) -> bool:
    return box[0] <= (word[0] + word[2]) / 2 <= box[2] and box[1] <= (word[1] + word[3]) / 2 <= box[3]
