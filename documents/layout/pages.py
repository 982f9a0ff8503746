"""Filling pages with strips, under a header and above a footer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from engross.documents import tree
from engross.documents.layout.contents import number_entries
from engross.documents.layout.filling import Placed, fill_page
from engross.documents.layout.flow import Flow
from engross.documents.layout.footnotes import Notes
from engross.documents.layout.frame import Frame
from engross.documents.layout.images import Bitmap
from engross.documents.layout.running import running_strips
from engross.documents.layout.strips import Strip, Tag
from engross.documents.text.passages import Composer
from engross.documents.tree import Align, Design, Document, Running
from engross.schemas.errors import LimitExceeded

__all__ = ["EDGE", "MAX_PAGES", "Layout", "Page", "Placed", "lay_out"]

MAX_PAGES = 2_000

EDGE = 18.0
"""Headers and footers keep this far from the paper's edge, which printers cannot reach."""

_RUNNING_GAP = 8.0

Size = tuple[float, float]
_Parts = list[Strip]
_Margins = tuple[tuple[float, float], tuple[float, float]]
"""Top and bottom: of the first page, which may have a letterhead, and of the others."""


@dataclass(slots=True)
class Page:
    header: Placed
    body: Placed
    footer: Placed
    size: Size


@dataclass(slots=True)
class Layout:
    pages: list[Page]
    structure: Tag


def lay_out(
    document: Document, design: Design, composer: Composer, bitmap: Callable[[str], Bitmap]
) -> Layout:
    top, right, bottom, left = design.margins
    sections = _sections(document.blocks, design.page_size)
    frames = {
        size: Frame(left, size[0] - left - right, size[1], design.look, composer, bitmap, composer.rtl)
        for size, _ in sections
    }
    margins: _Margins = ((top, bottom), (top, bottom))
    # A header or footer that outgrows its margin takes room from the body, which can add pages and so
    # change the footer. The margins only ever grow, so this ends.
    while True:
        pages, structure = _bodies(sections, frames, margins)
        places = [frames[page.size] for page in pages]
        headers = _running(document.header, places, places[0].start)
        footers = _running(document.footer, places, "center")
        needed = (_grown(margins[0], headers[:1], footers[:1]), _grown(margins[1], headers[1:], footers[1:]))
        if needed == margins:
            break
        margins = needed

    for index, (page, header, footer) in enumerate(zip(pages, headers, footers, strict=True)):
        top, bottom = margins[index > 0]
        page.header += [(_inset(part, top), part) for part in header]
        page.footer += [(page.size[1] - _inset(part, bottom) - part.height, part) for part in footer]
    return Layout(pages, structure)


def _sections(blocks: list[tree.Block], size: Size) -> list[tuple[Size, list[tree.Block]]]:
    """Each run of blocks on one size of page."""
    sections: list[tuple[Size, list[tree.Block]]] = [(size, [])]
    for block in blocks:
        if type(block) is tree.Landscape:
            sections += [((max(size), min(size)), block.blocks), (size, [])]
        else:
            sections[-1][1].append(block)
    return sections


def _bodies(
    sections: list[tuple[Size, list[tree.Block]]], frames: dict[Size, Frame], margins: _Margins
) -> tuple[list[Page], Tag]:
    structure, flow, notes = Tag("Document", []), Flow(), None
    size, closing = sections[-1]
    if closing and isinstance(last := closing[-1], tree.Footnotes):
        notes = Notes(last.notes, frames[size])
    pages: list[Page] = []
    for size, blocks in sections:
        frame = replace(frames[size], room=size[1] - margins[1][0] - margins[1][1])
        flow.strips = []
        flow.add(blocks, frame, structure)
        if notes:
            notes.frame = frame
        pages += [
            Page([], body, [], size) for body in _paginate(flow.strips, size, margins, len(pages), notes)
        ]
    if notes:
        structure.content += notes.tags()
    if flow.has_contents:
        number_entries([[strip for _, strip in page.body] for page in pages], frame)
    return pages or [Page([], [], [], size)], structure


def _paginate(
    strips: list[Strip], size: Size, margins: _Margins, count: int, notes: Notes | None
) -> Iterator[Placed]:
    """`count` pages come before these."""
    fillers = next(
        (index for index, strip in enumerate(reversed(strips)) if not strip.is_filler), len(strips)
    )
    start = 0
    while start < len(strips) - fillers or (notes and notes.waiting):
        top, bottom = margins[count > 0]
        count += 1
        if count > MAX_PAGES:
            raise LimitExceeded(f"The document has more than {MAX_PAGES:,} pages. Split it into several.")
        page, start = fill_page(strips, start, top, size[1] - bottom, notes)
        yield page


def _running(running: Running | None, frames: list[Frame], align: Align) -> list[_Parts]:
    """The header or footer of each page."""
    if running is None:
        return [[Strip(0, [])]] * len(frames)
    return [running_strips(running(page, len(frames)), frame, align) for page, frame in enumerate(frames, 1)]


def _grown(margins: tuple[float, float], headers: list[_Parts], footers: list[_Parts]) -> tuple[float, float]:
    return max(margins[0], _margin_for(headers)), max(margins[1], _margin_for(footers))


def _margin_for(running: list[_Parts]) -> float:
    tallest = max([parts[0].height for parts in running], default=0)
    return EDGE + tallest + _RUNNING_GAP if tallest else 0.0


def _inset(strip: Strip, margin: float) -> float:
    """From the paper's edge to a header or footer, which is centred in its margin if there is room."""
    return max(EDGE, (margin - strip.height) / 2)
