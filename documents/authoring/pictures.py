"""Pages as PNG pictures, and with the words that two PDFs do not share marked."""

from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from itertools import chain, groupby, islice
from operator import attrgetter
from typing import NamedTuple

import pymupdf
from PIL import ImageChops

from engross.documents.authoring.checking import with_samples
from engross.documents.rendering import render
from engross.documents.template import Template
from engross.schemas.errors import InvalidRequest
from engross.schemas.templates import Files, MarkedPage, Side

MAX_PAGES = 50
_PAGE_PIXELS, _TILE_PIXELS = 1200, 400
"""Along the longer side, so that no page size can make a huge picture."""
_COLOURS = {"old": (0.9, 0.1, 0.1), "new": (0.0, 0.65, 0.2)}


class Printed(NamedTuple):
    template: Template
    pdf: bytes


class _Mark(NamedTuple):
    """A word or an image, and where it is."""

    content: str
    page: int
    box: tuple[float, ...]


def of_pages(pdf: bytes) -> list[bytes]:
    try:
        with _open(pdf) as document:
            return [_png(page) for page in islice(document, MAX_PAGES)]
    except pymupdf.FileDataError:
        raise InvalidRequest("The file is not a PDF that can be drawn.") from None


def of_samples(files: Files) -> tuple[bytes, list[bytes]]:
    """The tile, and the pages of one sample after another."""
    template = with_samples(files)
    tile, pages = b"", list[bytes]()
    for data in template.samples.values():
        with _open(render(template, data, strict=False)) as document:
            tile = tile or _png(document[0], _TILE_PIXELS)
            pages += map(_png, islice(document, MAX_PAGES - len(pages)))
        if len(pages) == MAX_PAGES:
            break
    return tile, pages


def of_changes(sample: str, old: Printed, new: Printed) -> Iterator[MarkedPage]:
    """Words are compared as a sequence, so text that only moved is not marked."""
    with _open(old.pdf) as before, _open(new.pdf) as after:
        removed, added = list[_Mark](), list[_Mark]()
        for were, are in zip(_marks(before, old.template), _marks(after, new.template), strict=True):
            # Lines first, because comparing all the words of a long document takes quadratic time.
            for old_lines, new_lines in _unshared(_lines(were), _lines(are), _line_content):
                words = list(chain(*old_lines)), list(chain(*new_lines))
                for gone, come in _unshared(*words, attrgetter("content")):
                    removed += gone
                    added += come
        if not (removed or added):
            removed = added = _restyled(before, after)
        yield from _marked(sample, "old", before, removed)
        yield from _marked(sample, "new", after, added)


def _unshared[T](old: list[T], new: list[T], key: Callable[[T], str]) -> Iterator[tuple[list[T], list[T]]]:
    matcher = SequenceMatcher(None, list(map(key, old)), list(map(key, new)))
    for change, start, end, new_start, new_end in matcher.get_opcodes():
        if change != "equal":
            yield old[start:end], new[new_start:new_end]


def _lines(marks: list[_Mark]) -> list[list[_Mark]]:
    return [list(line) for _, line in groupby(marks, lambda mark: (mark.page, round(mark.box[3])))]


def _line_content(line: list[_Mark]) -> str:
    return " ".join(mark.content for mark in line)


def _open(pdf: bytes) -> pymupdf.Document:
    """MuPDF would draw a flag of its own in an empty signature field. A stamp is drawn as the file has it."""
    document = pymupdf.open(stream=pdf, filetype="pdf")
    for number in range(len(document)):
        for xref, kind, _ in document.page_annot_xrefs(number):
            if kind == pymupdf.PDF_ANNOT_WIDGET:
                document.xref_set_key(xref, "Subtype", "/Stamp")
    return document


def _marks(document: pymupdf.Document, template: Template) -> tuple[list[_Mark], list[_Mark]]:
    """Those of the body, and apart from them those of headers and footers, which interrupt it."""
    top, _, bottom, _ = template.design.margins
    body, running = list[_Mark](), list[_Mark]()
    for number, page in enumerate(document.pages()):
        images = [(*image["bbox"], image["digest"].hex()) for image in page.get_image_info(hashes=True)]
        for found in (*page.get_text("words"), *images):
            is_body = top <= (found[1] + found[3]) / 2 <= page.rect.height - bottom
            (body if is_body else running).append(_Mark(found[4], number, found[:4]))
    return body, running


def _restyled(before: pymupdf.Document, after: pymupdf.Document) -> list[_Mark]:
    """Where the words are the same, the part of each page that looks different."""
    marks = []
    for number in range(min(len(before), len(after), MAX_PAGES)):
        old, new = (_pixels(document[number]).pil_image() for document in (before, after))
        if box := ImageChops.difference(old, new.resize(old.size)).getbbox():
            scale = before[number].rect.width / old.width
            marks.append(_Mark("", number, tuple(edge * scale for edge in box)))
    return marks


def _marked(sample: str, side: Side, document: pymupdf.Document, marks: list[_Mark]) -> Iterator[MarkedPage]:
    for number in sorted({mark.page for mark in marks})[:MAX_PAGES]:
        page = document[number]
        shape = page.new_shape()
        for mark in marks:
            if mark.page == number:
                shape.draw_rect(pymupdf.Rect(mark.box) + (-1.5, 0, 1.5, 0))  # noqa: RUF005
        shape.finish(width=0, fill=_COLOURS[side], fill_opacity=0.3, even_odd=False)
        shape.commit()
        yield MarkedPage(sample=sample, side=side, number=number + 1, png=_png(page))


def _png(page: pymupdf.Page, pixels: int = _PAGE_PIXELS) -> bytes:
    return bytes(_pixels(page, pixels).tobytes("png"))


def _pixels(page: pymupdf.Page, pixels: int = _PAGE_PIXELS) -> pymupdf.Pixmap:
    zoom = pixels / max(page.rect.width, page.rect.height)
    return page.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom))
