"""Filling pages with strips, under a header and above a footer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from engross.documents.layout.flow import Flow
from engross.documents.layout.frame import Frame
from engross.documents.layout.images import Bitmap
from engross.documents.layout.strips import Hold, Strip, Tag, stacked
from engross.documents.text.lines import TOLERANCE
from engross.documents.text.passages import Composer
from engross.documents.tree import Align, Design, Document, Running
from engross.schemas.errors import LayoutFault, LimitExceeded

MAX_PAGES = 2_000

EDGE = 18.0
"""Headers and footers keep this far from the paper's edge, which printers cannot reach."""

_RUNNING_SIZE = 0.8
_RUNNING_GAP = 8.0

Placed = list[tuple[float, Strip]]
"""Strips, each with the distance of its top from the page's."""


@dataclass(slots=True)
class Page:
    header: Placed
    body: Placed
    footer: Placed


@dataclass(slots=True)
class Layout:
    pages: list[Page]
    structure: Tag


def lay_out(
    document: Document, design: Design, composer: Composer, bitmap: Callable[[str], Bitmap]
) -> Layout:
    width, height = design.page_size
    top, right, bottom, left = design.margins
    frame = Frame(left, width - left - right, height, design.look, composer, bitmap, composer.rtl)
    # A header or footer that outgrows its margin takes room from the body, which can add pages and so
    # change the footer. The margins only ever grow, so this ends.
    while True:
        structure, flow = Tag("Document", []), Flow()
        flow.add(document.blocks, replace(frame, room=height - top - bottom), structure)
        bodies = list(paginate(flow.strips, top, height - bottom)) or [[]]
        headers = _running(document.header, len(bodies), frame, frame.start)
        footers = _running(document.footer, len(bodies), frame, "center")
        if _margin_for(headers) <= top and _margin_for(footers) <= bottom:
            break
        top, bottom = max(top, _margin_for(headers)), max(bottom, _margin_for(footers))

    pages = [
        Page(
            [(_inset(header, top), header)], body, [(height - _inset(footer, bottom) - footer.height, footer)]
        )
        for header, body, footer in zip(headers, bodies, footers, strict=True)
    ]
    return Layout(pages, structure)


def paginate(strips: list[Strip], top: float, bottom: float) -> Iterator[Placed]:
    start = pages = 0
    content_end = max((index + 1 for index, strip in enumerate(strips) if not strip.is_filler), default=0)
    while start < content_end:
        pages += 1
        if pages > MAX_PAGES:
            raise LimitExceeded(f"The document has more than {MAX_PAGES:,} pages. Split it into several.")
        heading = strips[start].heading
        page = [(top, heading)] if heading else []
        tops = _fill(strips, start, top + heading.height if heading else top, bottom)
        end = _best_break(strips, start, start + len(tops))
        yield [*page, *zip(tops, strips[start:end], strict=False)]
        start = end


def _fill(strips: list[Strip], start: int, y: float, bottom: float) -> list[float]:
    """The tops of as many strips as fit."""
    tops: list[float] = []
    y -= strips[start].gap
    for index in range(start, len(strips)):
        strip = strips[index]
        y += strip.gap
        if y + strip.height > bottom + TOLERANCE or (strip.starts_page and tops):
            break
        tops.append(y)
        y += strip.height
    if not tops:
        raise LayoutFault(
            "A line or a signature with its caption is taller than the room on a page. "
            "Shorten the caption, header or footer, or use smaller margins or a smaller font."
        )
    return tops


def _best_break(strips: list[Strip], start: int, end: int) -> int:
    """Of the places before `end` with the weakest hold, the last."""
    if end == len(strips) or strips[end].starts_page or strips[end - 1].hold is Hold.FREE:
        return end
    return min(range(end, start, -1), key=lambda index: strips[index - 1].hold)


def _running(running: Running | None, pages: int, frame: Frame, align: Align) -> list[Strip]:
    """The header or footer of each page."""
    if running is None:
        return [Strip(0, [])] * pages
    look = frame.look
    size = look.font_size * _RUNNING_SIZE
    passages = (frame.composer.passage(running(page, pages), size) for page in range(1, pages + 1))
    return [stacked(frame.lines(p, size, look.line_height, look.muted_colour, align, None)) for p in passages]


def _margin_for(strips: list[Strip]) -> float:
    tallest = max(strip.height for strip in strips)
    return EDGE + tallest + _RUNNING_GAP if tallest else 0.0


def _inset(strip: Strip, margin: float) -> float:
    """From the paper's edge to a header or footer, which is centred in its margin if there is room."""
    return max(EDGE, (margin - strip.height) / 2)
