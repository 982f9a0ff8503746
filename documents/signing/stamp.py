"""What a reader sees of the signature: who signed, and when.

It is real text in an embedded font, as PDF/A and PDF/UA require and pyHanko's own stamps are not.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple
from datetime import UTC, datetime, tzinfo
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

from pyhanko.pdf_utils import generic
from pyhanko.pdf_utils.writer import BasePdfFileWriter

from engross.documents.assets import BUILTIN_FONTS, builtin_font
from engross.documents.pdf.file import File
from engross.documents.pdf.resources import Resources
from engross.documents.text.fonts import NoGlyphError
from engross.documents.text.lines import Line
from engross.documents.text.passages import Composer
from engross.documents.tree import Span

# In points, for the usual field. The drawing is scaled to fit any other.
WIDTH, HEIGHT, INSET = 190, 56, 2
_NOTE_SIZE, _TOP_BASELINE, _BOTTOM_BASELINE = 7.0, 46, 6
_NAME_MIDDLE, _LEADING = 28, 1.25
_NAME_SIZES = ((11.0, 1), (9.0, 2), (6.5, 3))
"""Each size, and how many lines of it there is room for."""


def zone_of(widget: generic.DictionaryObject) -> tzinfo:
    """The template's time zone, which the renderer leaves on the widget."""
    name = widget.get("/EngrossTimeZone")
    return ZoneInfo(name) if name else UTC


def draw_stamp(
    update: BasePdfFileWriter, widget: generic.DictionaryObject, names: Sequence[str], moment: datetime
) -> None:
    """Show the first of `names` that the built-in fonts can draw whole. The last must be such a one."""
    lines = [
        (_TOP_BASELINE, _note("Digitally signed by")),
        *next(filter(None, map(_name_lines, names))),
        (_BOTTOM_BASELINE, _note(stated(moment))),
    ]
    draw(update, widget, lines)


def stated(moment: datetime) -> str:
    offset = f"{moment:%z}"
    zone = f"UTC{offset[:3]}:{offset[3:]}" if moment.utcoffset() else "UTC"
    return f"{moment:%Y-%m-%d %H:%M:%S} {zone}"


def draw(
    update: BasePdfFileWriter,
    widget: generic.DictionaryObject,
    lines: Sequence[tuple[float, Line]],
    paths: str = "",
) -> None:
    """Make the widget's appearance of lines on their baselines, and of any further operators."""
    file = _AppendedObjects(update)
    resources = Resources(file)
    left, bottom, right, top = map(float, widget["/Rect"])
    width, height = abs(right - left), abs(top - bottom)
    scale = min(width / WIDTH, height / HEIGHT)
    text = "".join(_shown(line, baseline, resources) for baseline, line in lines)
    resources.write("")
    form = file.add_deflated(
        f"/Type/XObject/Subtype/Form/BBox[0 0 {width:.2f} {height:.2f}]/Resources {resources.number} 0 R",
        f"{scale:.3f} 0 0 {scale:.3f} 0 0 cm 0.1 g BT\n{text}ET{paths}".encode(),
    )
    widget["/AP"] = _Spelt(f"<</N {form} 0 R>>".encode())


def _note(text: str) -> Line:
    return composer().passage([Span(text)], _NOTE_SIZE).lines(WIDTH)[0]


def _name_lines(name: str) -> list[tuple[float, Line]]:
    with suppress(NoGlyphError):
        for size, room in _NAME_SIZES:
            lines = composer().passage([Span(name.strip())], size, bold=True).lines(WIDTH - 2 * INSET)
            if len(lines) <= room:
                first = _NAME_MIDDLE - size / 3 + (len(lines) - 1) * size * _LEADING / 2
                return [(first - index * size * _LEADING, line) for index, line in enumerate(lines)]
    return []


def _shown(line: Line, baseline: float, resources: Resources) -> str:
    shown, x = "", float(INSET)
    for run in line.left_to_right():
        font = resources.fonts[run.font]
        glyphs = "".join(map(font.__getitem__, reversed(run.glyphs) if run.level % 2 else run.glyphs))
        shown += f"{font.resource_name} {run.size} Tf 1 0 0 1 {x:.2f} {baseline:.2f} Tm[<{glyphs}>]TJ\n"
        x += run.width
    return shown


@cache
def composer() -> Composer:
    return Composer([list(map(builtin_font, chain)) for chain in astuple(BUILTIN_FONTS)], "en")


class _Spelt(generic.PdfObject):
    """An object that is already in PDF's syntax."""

    def __init__(self, source: bytes) -> None:
        self._source = source

    def write_to_stream(self, stream: Any, handler: Any = None, container_ref: Any = None) -> None:
        stream.write(self._source)


class _AppendedObjects(File):
    """Lets the renderer's font embedding write into the signature's revision."""

    def __init__(self, update: BasePdfFileWriter) -> None:
        self._update = update

    def reserve(self) -> int:
        return int(self._update.allocate_placeholder().idnum)

    def put(self, number: int, source: str) -> None:
        self._update.add_object(_Spelt(source.encode()), idnum=number)

    def add(self, source: str) -> int:
        return int(self._update.add_object(_Spelt(source.encode())).idnum)

    def add_stream(self, entries: str, content: bytes) -> int:
        source = f"<<{entries}/Length {len(content)}>>\nstream\n".encode() + content + b"\nendstream"
        return int(self._update.add_object(_Spelt(source)).idnum)
