"""Reading a finished PDF back, with none of the code that laid it out.

pypdf reads the structure (pages, fonts, fields) and MuPDF the geometry (where each word landed).
A fault gives a page and a place, and never the text that is there.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from itertools import chain, combinations, islice
from typing import Any

import pymupdf
from pymupdf import mupdf
from pypdf import PdfReader
from pypdf.errors import PyPdfError

from engross.documents.annexes import measuring as annexes
from engross.documents.measuring_links import CODES, LINK, Links, unreadable_codes
from engross.schemas.errors import LayoutFault

_SCHOOL = "school"
_PARTY = "/EngrossParty"
"""Marks a tick box as a choice, and names its party's field."""
_MAX_FAULTS = 10
_TOLERANCE = 0.5
"""In points: boxes that meet by no more than this only touch."""
_TRIM = 0.2
"""Of a word's height, at top and bottom. Fonts leave room there that the next line may use."""
_KERNING = 0.25
"""Of a character's width, on each side, which its neighbour may share."""
_MM = 25.4 / 72
_NOT_DEFINED = 0
"""The glyph that a font draws as a box."""

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in points from the page's top left corner."""
Fault = tuple[str, str]
Fields = list[tuple[str, list[float]]]
"""A page's signature fields and choices: what to call each, and its rectangle as the PDF has it."""
MuPdfError: type[Exception] = mupdf.FzErrorBase
"""What PyMuPDF lets through from the library beneath it."""


@dataclass(frozen=True, slots=True)
class Measurement:
    page_count: int


def measure(pdf: bytes) -> Measurement:
    """Count the pages, and raise `LayoutFault` if anything on them is lost or misplaced."""
    try:
        # A lenient reader visits every object in order to repair the file, and a contract needs no repair.
        reader = PdfReader(BytesIO(pdf), strict=True)
        faults = list(islice(_faults(reader, pdf), _MAX_FAULTS))
    except PyPdfError, pymupdf.FileDataError, MuPdfError, LookupError, TypeError, AttributeError:
        raise LayoutFault("The PDF is damaged, and cannot be read back.") from None
    if faults:
        raise LayoutFault("The PDF is not fit to be signed:", faults)
    return Measurement(len(reader.pages))


def _faults(reader: PdfReader, pdf: bytes) -> Iterator[Fault]:
    form = _get(_get(reader.root_object, "/AcroForm"), "/Fields")
    signatures = {str(field["/T"]): field for field in form if field.get_object().get("/FT") == "/Sig"}
    choices = [field for field in form if _PARTY in field.get_object()]
    listed = {each.idnum: _signature(each["/T"]) for each in form if each.get_object().get("/FT") == "/Sig"}
    listed |= {field.idnum: _choice(field["/T"]) for field in choices}
    needs_area = {_signature(_SCHOOL), *(listed[field.idnum] for field in choices)}
    shown: list[str] = []
    checked: set[int] = set()
    with pymupdf.open(stream=pdf, filetype="pdf") as document:
        pages = list(reader.pages)
        if document.page_count != len(pages):
            yield "the file", "its count of pages differs from the pages that it holds"
            return
        # Tags move no text, and MuPDF would look up each one that it meets.
        document.xref_set_key(document.pdf_catalog(), "StructTreeRoot", "null")
        links = cache(lambda: Links(pages, cache(lambda index: _text_of(document[index]).extractWORDS())))
        for number, page in enumerate(pages, 1):
            for font in _unembedded_fonts(page, checked):
                yield f"page {number}", f"the font {font} is not embedded"
            if annexes.MARK in page:
                continue
            fields = _fields_on(page, listed)
            shown += (name for name, _ in fields)
            # A timestamp lives in a field with no area.
            fields = [(what, corners) for what, corners in fields if what in needs_area or any(corners)]
            fields += [("a QR code", _corners(code)) for code in _get(page, CODES)]
            drawn = document[number - 1]
            for box, fault in chain(_misplaced(drawn, fields), _misleading(drawn, page, number - 1, links)):
                place = f"{box[0] * _MM:.0f} mm from the left, {box[1] * _MM:.0f} mm from the top"
                yield f"page {number}, {place}", fault
    for name in dict.fromkeys([_SCHOOL, *signatures]):
        if shown.count(what := _signature(name)) != 1:
            remedy = f'the template must print {{% signature "{name}" %}} once, whatever the data'
            yield what, f"is {'repeated' if what in shown else 'missing'}; {remedy}"
    yield from annexes.faults_of_annexes(pages)
    yield from _faults_of_choices(choices, signatures, shown)


def _signature(name: str) -> str:
    return f'the signature field "{name}"'


def _choice(name: str) -> str:
    return f'the choice "{name}"'


def _faults_of_choices(choices: list[Any], signatures: dict[str, Any], shown: list[str]) -> Iterator[Fault]:
    lockers = defaultdict(list)
    for name, field in signatures.items():
        if _get(lock := _get(field.get_object(), "/Lock"), "/Action") == "/Include":
            for locked in _get(lock, "/Fields"):
                lockers[str(locked)].append(name)
    for box in (field.get_object() for field in choices):
        what, party = _choice(box["/T"]), str(box[_PARTY])
        if shown.count(what) != 1:
            yield what, "is not shown exactly once"
        if lockers.pop(box["/T"], None) != [party] or party == _SCHOOL:
            yield what, f'is not locked by the signature of "{party}" alone'
        if _get(_get(box, "/AP"), "/N").keys() != {"/Off", "/Yes"}:
            yield what, "cannot show both an empty box and a tick"
        if "/V" not in signatures.get(party, box).get_object() and not box["/V"] == box["/AS"] == "/Off":
            yield what, "is ticked before its party has signed"


def _unembedded_fonts(holder: Any, checked: set[int]) -> Iterator[str]:
    """Of a page or a form that it draws. Pages share their resources, so each is checked once."""
    resources = _get(holder, "/Resources")
    if not resources or id(resources) in checked:
        return
    checked.add(id(resources))
    for font in _entries(resources, "/Font"):
        glyphs = font["/DescendantFonts"][0].get_object() if "/DescendantFonts" in font else font
        descriptor = _get(glyphs, "/FontDescriptor")
        if not ("/CharProcs" in font or any(key.startswith("/FontFile") for key in descriptor)):
            yield str(font.get("/BaseFont", "without a name")).removeprefix("/")
    for drawn in _entries(resources, "/XObject"):
        yield from _unembedded_fonts(drawn, checked)


def _get(dictionary: Any, key: str) -> Any:
    """Empty if absent. pypdf's own `get` does not follow a reference."""
    return dictionary[key] if key in dictionary else {}  # noqa: SIM401


def _entries(resources: Any, kind: str) -> list[Any]:
    return [entry.get_object() for entry in _get(resources, kind).values()]


def _fields_on(page: Any, listed: dict[int, str]) -> Fields:
    """A widget that the form does not list is no field: nothing could sign it."""
    fields = []
    for reference in _get(page, "/Annots"):
        widget = reference.get_object()
        field = reference if "/T" in widget else widget.get("/Parent")
        if name := listed.get(getattr(field, "idnum", 0)):
            fields.append((name, _corners(widget)))
    return fields


def _corners(placed: Any) -> list[float]:
    return [float(value) for value in placed["/Rect"]]


def _misleading(
    drawn: pymupdf.Page, page: Any, index: int, links: Callable[[], Links]
) -> Iterator[tuple[Box, str]]:
    if CODES in page:
        codes = [(_box_on(drawn, _corners(code)), str(code["/Value"])) for code in page[CODES]]
        yield from unreadable_codes(drawn, codes)
    for link in (each.get_object() for each in _get(page, "/Annots")):
        if LINK in link and (fault := links().fault(link, index, box := _box_on(drawn, _corners(link)))):
            yield box, fault


def _misplaced(page: pymupdf.Page, fields: Fields) -> Iterator[tuple[Box, str]]:
    bounds = mupdf.fz_bound_page(page.this)
    sheet = (bounds.x0, bounds.y0, bounds.x1, bounds.y1)
    boxes = [(name, _box_on(page, corners)) for name, corners in fields]
    text = _text_of(page)
    words = text.extractWORDS()
    # A glyph that stands for no character is rare, and only then is it worth asking which glyphs were drawn.
    if "\ufffd" in "".join([word[4] for word in words]):
        glyphs = (glyph for span in page.get_texttrace() for glyph in span["chars"])
        yield from ((box, "a character has no glyph") for _, glyph, _, box in glyphs if glyph == _NOT_DEFINED)
    # Words are quick to check, but where the direction changes MuPDF makes one of characters that lie far
    # apart. So a page that seems at fault is judged by its characters.
    if any(_faults_among([word[:4] for word in words], boxes, sheet)):
        yield from _faults_among(_characters(text), boxes, sheet)


def _text_of(page: pymupdf.Page) -> pymupdf.TextPage:
    """`get_textpage` would also read the fields' appearances, and would leave out what is off the page."""
    text = mupdf.FzStextPage(mupdf.FzRect(mupdf.fz_infinite_rect))
    device = mupdf.fz_new_stext_device(text, mupdf.FzStextOptions(0))
    mupdf.fz_run_page_contents(page.this, device, mupdf.FzMatrix(), mupdf.FzCookie())
    mupdf.fz_close_device(device)
    return pymupdf.TextPage(text)


def _characters(text: pymupdf.TextPage) -> Iterator[Box]:
    lines = (line for block in text.extractRAWDICT()["blocks"] for line in block.get("lines", ()))
    for character in (character for line in lines for span in line["spans"] for character in span["chars"]):
        left, top, right, bottom = character["bbox"]
        if not character["c"].isspace():
            kerning = (right - left) * _KERNING
            yield left + kerning, top, right - kerning, bottom


def _faults_among(text: Iterable[Box], boxes: list[tuple[str, Box]], sheet: Box) -> Iterator[tuple[Box, str]]:
    lines = _lines(text)
    for line, words in lines:
        if not _inside(line, sheet):
            yield next(word for word in words if not _inside(word, sheet)), "text lies outside the page"
    for word in _overlapping(lines):
        yield word, "text overlaps other text"
    for name, box in boxes:
        if not _inside(box, sheet):
            yield box, f"{name} is off the page"
        elif not _meet(box, box):
            yield box, f"{name} has no area"
        elif any(_meet(box, line) and any(_meet(box, word) for word in words) for line, words in lines):
            yield box, f"{name} is on top of text"
    for (name, box), (other, other_box) in combinations(boxes, 2):
        if _meet(box, other_box):
            yield box, f"{name} and {other} overlap"


def _lines(text: Iterable[Box]) -> list[tuple[Box, list[Box]]]:
    """The words that share a height, from left to right, with the box around them; top line first."""
    heights = defaultdict(list)
    for word in text:
        heights[word[1], word[3]].append(word)
    lines = []
    for (top, bottom), words in heights.items():
        words.sort()
        trim = (bottom - top) * _TRIM
        lines.append(((words[0][0], top + trim, max([word[2] for word in words]), bottom - trim), words))
    return sorted(lines, key=lambda line: line[0][1])


def _overlapping(lines: list[tuple[Box, list[Box]]]) -> Iterator[Box]:
    for index, (line, words) in enumerate(lines):
        yield from _running_together(words)
        for later in range(index + 1, len(lines)):
            other, other_words = lines[later]
            if other[1] >= line[3]:
                break
            if _meet(line, other):
                yield from _running_together(sorted(words + other_words))


def _running_together(words: list[Box]) -> list[Box]:
    """The first word, if any, that starts before those to its left have ended."""
    reach = words[0][0]
    for word in words:
        if reach - word[0] > _TOLERANCE and word[2] - word[0] > _TOLERANCE:
            return [word]
        if word[2] > reach:
            reach = word[2]
    return []


def _box_on(page: pymupdf.Page, corners: list[float]) -> Box:
    transform = mupdf.FzMatrix()
    mupdf.pdf_page_transform(mupdf.pdf_page_from_fz_page(page.this), mupdf.FzRect(), transform)
    left, right = sorted(corners[::2])
    low, high = sorted(corners[1::2])
    box = mupdf.fz_transform_rect(mupdf.FzRect(left, low, right, high), transform)
    return box.x0, box.y0, box.x1, box.y1


def _inside(box: Box, outer: Box) -> bool:
    return max(outer[0] - box[0], outer[1] - box[1], box[2] - outer[2], box[3] - outer[3]) <= _TOLERANCE


def _meet(one: Box, other: Box) -> bool:
    return (
        min(one[2], other[2]) - max(one[0], other[0]) > _TOLERANCE
        and min(one[3], other[3]) - max(one[1], other[1]) > _TOLERANCE
    )
