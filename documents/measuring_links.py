"""Reading back what leads elsewhere: QR codes, the marks of footnotes, and the table of contents."""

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
_LEADING = 72.0
"""In points: how far below a link's destination the middle of its first line may lie."""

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
            if not shown or str(there + 1) not in (shown[0][4], max(shown, key=lambda word: word[2])[4]):
                return "an entry of the contents does not give its heading's page"
        elif str(link["/Contents"]) not in [word[4] for word in below]:
            return "a footnote is missing"
        elif link[LINK] == "/Call" and (there != index or top < box[3]):
            return "a footnote does not begin below its mark, on the same page; shorten the notes before it"
        return None


def _first_line(words: list[Word], top: float) -> list[Word]:
    """Of the text below `top`."""
    below = [word for word in words if top - 1 <= (word[1] + word[3]) / 2 <= top + _LEADING]
    end = min([word[3] for word in below], default=0)
    return [word for word in below if word[1] < end]


def _holds(box: Box, word: Word) -> bool:
    return box[0] <= (word[0] + word[2]) / 2 <= box[2] and box[1] <= (word[1] + word[3]) / 2 <= box[3]
