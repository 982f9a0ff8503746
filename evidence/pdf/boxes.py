"""A signature's box: that nothing is drawn outside it, and that a new one hides nothing.

A reader clips an appearance to its `/BBox` and fits that to the widget's `/Rect`. So it stays inside if:

1. The widget has no flag that lets it move or grow with the view.
2. Its only appearance is one form, upright or turned by right angles.
3. Where the `/Rect` or the `/BBox` has no area, and so no scale, the form draws nothing.
4. No content restores more graphics states than it saved, which would undo the clip.
5. It uses nothing that reaches further: layers, other files, blending, overprinting or transfer functions.
"""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

from pyhanko.pdf_utils.generic import FloatObject, NumberObject, StreamObject

from engross.evidence.pdf.values import Refused, entry, items, number_of, parts, resolved, value_of

_HIDDEN, _PRINT, _READ_ONLY, _LOCKED, _LOCKED_CONTENTS = 2, 4, 64, 128, 512
_FLAGS = _HIDDEN | _PRINT | _READ_ONLY | _LOCKED | _LOCKED_CONTENTS
_FAR_REACHING = {"/OC", "/Ref", "/OPI", "/TR", "/TR2", "/HT", "/FFilter"}
_LARGEST_COORDINATE = 32_767
_CLEARANCE = 1.0
"""In points, around a new box. Smoothing spreads an edge by up to a pixel."""
_MOST_PIXELS_A_SIDE = 4_000

_CONTENT_TOKEN = re.compile(rb"%[^\r\n]*+|/?[^ \t\r\n\f\0/<>\[\](){}%]++|[<>\[\](){}]")
_CLOSING = {b"[": b"]", b"<": b">", b"{": b"}"}
_STRING_TOKEN = re.compile(rb"\\.|[()]", re.DOTALL)


class Rectangle(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @classmethod
    def of(cls, array: Any) -> Rectangle:
        x0, y0, x1, y1 = _numbers(array, 4)
        return cls(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))

    @property
    def is_point(self) -> bool:
        return self.left == self.right and self.bottom == self.top

    @property
    def has_area(self) -> bool:
        return min(self.right - self.left, self.top - self.bottom) >= 1

    def grown(self, by: float) -> Rectangle:
        return Rectangle(self.left - by, self.bottom - by, self.right + by, self.top + by)

    def meets(self, other: Rectangle) -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.bottom < other.top and other.bottom < self.top

    def holds(self, other: Rectangle) -> bool:
        across = self.left <= other.left and other.right <= self.right
        return across and self.bottom <= other.bottom and other.top <= self.top


def check_confined(widget: Any, anchors: Collection[int]) -> None:
    flags, box = value_of(widget, "/F"), Rectangle.of(entry(widget, "/Rect"))
    if flags is not None and (not isinstance(flags, NumberObject) or flags & ~_FLAGS):
        raise Refused("a signature has flags that change where or when it shows")
    if not (box.has_area or box.is_point):
        raise Refused("a signature's box is a sliver")
    appearances = value_of(widget, "/AP")
    if appearances is None and box.is_point:
        return
    form = value_of(appearances, "/N")
    if not isinstance(form, StreamObject) or len(appearances) != 1:
        raise Refused("a signature does not have exactly one appearance")
    if not (box.has_area and Rectangle.of(entry(form, "/BBox")).has_area) and _tokens(form.data):
        raise Refused("a signature draws in a box that has no size")
    if "/Matrix" in form:
        a, b, c, d, _, _ = map(abs, _numbers(entry(form, "/Matrix"), 6))
        if (a, b, c, d) not in ((1, 0, 0, 1), (0, 1, 1, 0)):
            raise Refused("a signature's appearance is skewed or scaled")
    _check_balanced(form)
    _check_resources(form, anchors)


def check_blank(pdf: bytes, page_index: int, page: Any, box: Rectangle) -> None:
    """`pdf` is the file as the school signed it, and `page` the page's dictionary before the box came."""
    if not Rectangle.of(entry(page, "/MediaBox")).holds(box):
        raise Refused("a new signature's box runs off the page")
    around = box.grown(_CLEARANCE)
    for other in items(entry(page, "/Annots")):
        taken = Rectangle.of(value_of(other, "/Rect"))
        if not taken.is_point and around.meets(taken):
            raise Refused(
                f"a new signature covers a link or another signature's box on page {page_index + 1}"
            )
    if not _is_blank(pdf, page_index, around):
        raise Refused(f"a new signature covers part of page {page_index + 1}")


def _is_blank(pdf: bytes, page_index: int, box: Rectangle) -> bool:
    """White, and not the white between the words of a line or inside a picture."""
    import pymupdf  # Slow to load, and few files have a new box.

    with pymupdf.open(stream=pdf, filetype="pdf") as document:
        page = document[page_index]
        clip = pymupdf.Rect(*box) * page.transformation_matrix
        blocks = page.get_text("dict", flags=0)["blocks"]
        taken = [*(line for block in blocks for line in block["lines"]), *page.get_image_info()]
        if any(clip.intersects(each["bbox"]) for each in taken):
            return False
        zoom = min(3, _MOST_PIXELS_A_SIDE / max(clip.width, clip.height))
        picture = page.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom), clip=clip, annots=False)
        return not picture.samples.strip(b"\xff")


def _check_resources(form: Any, anchors: Collection[int]) -> None:
    waiting, seen = [form], set()
    while waiting:
        for part in parts(waiting.pop()):
            if (number := number_of(part)) in anchors:
                raise Refused("a signature's appearance is made of a page or a field")
            if number and number not in seen:
                seen.add(number)
                waiting.append(resolved(part))
            elif isinstance(part, dict):
                _check_resource(part)


def _check_resource(resource: Any) -> None:
    is_stream = isinstance(resource, StreamObject)
    if (
        _FAR_REACHING & resource.keys()
        or (is_stream and "/F" in resource)
        or value_of(resource, "/BM") not in (None, "/Normal")
        or value_of(resource, "/OP")
        or value_of(resource, "/op")
    ):
        raise Refused("a signature's appearance uses an effect that can reach outside its box")
    if is_stream and ("/BBox" in resource or value_of(resource, "/Subtype") == "/Form"):
        _check_balanced(resource)
    for glyph in dict.values(value_of(resource, "/CharProcs") or {}):
        _check_balanced(resolved(glyph))


def _check_balanced(content: StreamObject) -> None:
    depth, brackets = 0, []
    for token in _tokens(content.data):
        depth += (token == b"q") - (token == b"Q")
        if token in _CLOSING:
            brackets.append(_CLOSING[token])
        elif brackets and token == brackets[-1]:
            brackets.pop()
        # Readers differ on where an inline image ends, on `QQ`, and on an operator between brackets.
        is_unclear = token == b"BI" or (b"Q" in token and token != b"Q") or (brackets and token in b"qQ")
        if depth < 0 or is_unclear:
            raise Refused("a signature's appearance can draw outside its box")
    if depth:
        raise Refused("a signature's appearance leaves its graphics state open")


def _tokens(content: bytes) -> list[bytes]:
    """Without comments, names and strings."""
    found, position = [], 0
    while token := _CONTENT_TOKEN.search(content, position):
        position = token.end()
        if token[0] == b"(":
            position = _end_of_string(content, position)
        elif token[0][:1] not in b"%/":
            found.append(token[0])
    return found


def _end_of_string(content: bytes, start: int) -> int:
    depth = 1
    for token in _STRING_TOKEN.finditer(content, start):
        depth += (token[0] == b"(") - (token[0] == b")")
        if not depth:
            return token.end()
    return len(content)


def _numbers(array: Any, count: int) -> list[float]:
    values = list(map(resolved, items(array)))
    if len(values) != count or not all(
        isinstance(each, NumberObject | FloatObject) and abs(float(each)) <= _LARGEST_COORDINATE
        for each in values
    ):
        raise Refused("a signature's box is not given in ordinary numbers")
    return list(map(float, values))
