"""A TrueType font made of just the shapes that one document uses, whatever format their font had."""

import struct
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from fontTools.pens.cu2quPen import Cu2QuPen
from fontTools.pens.transformPen import TransformPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib.sfnt import calcChecksum

from engross.documents.text.fonts import EM, Font
from engross.documents.text.shaping import Drawing

ASCENT, DESCENT = 800, -200
"""The same for every font: readers take these for the height of a selection, and lines must not overlap."""

_CURVE_TOLERANCE = 0.5
_OVERLAPPING_CONTOURS = 0x40


class Outline(NamedTuple):
    """An entry of the glyf table, and what the other tables need to know of it."""

    entry: bytes = b""
    checksum: int = 0
    points: int = 0
    contours: int = 0
    left: int = 0
    bottom: int = 0
    right: int = 0
    top: int = 0


@lru_cache(maxsize=8192)
def outline_of(font: Font, drawing: Drawing) -> Outline:
    pen = TTGlyphPen(None)
    for glyph_id, x, y in drawing:
        font.trace(glyph_id, TransformPen(Cu2QuPen(pen, _CURVE_TOLERANCE), (1, 0, 0, 1, x, y)))
    glyph = pen.glyph()
    if not glyph.numberOfContours:
        return Outline()
    glyph.flags[0] |= _OVERLAPPING_CONTOURS
    entry = _padded(glyph.compile(None))
    box = (glyph.xMin, glyph.yMin, glyph.xMax, glyph.yMax)
    return Outline(entry, calcChecksum(entry), len(glyph.coordinates), glyph.numberOfContours, *box)


def font_program(outlines: Sequence[Outline], widths: Sequence[int]) -> tuple[bytes, tuple[int, ...]]:
    """The font file, with the six tables that PDF asks for, and the box around all its glyphs."""
    entries, checksums, points, contours, lefts, bottoms, rights, tops = zip(*outlines, strict=True)
    box = (min(lefts), min(bottoms), max(rights), max(tops))
    count = len(outlines)
    offsets = [0]
    for entry in entries:
        offsets.append(offsets[-1] + len(entry))
    metrics = [value for pair in zip(widths, lefts, strict=True) for value in pair]
    tables = {
        b"glyf": b"".join(entries) or bytes(4),
        b"head": struct.pack(">2I4xI2H16x4h2H3h", 0x10000, 0x10000, 0x5F0F3CF5, 3, EM, *box, 0, 8, 2, 1, 0),
        b"hhea": struct.pack(
            ">I3hH4h14xH", 0x10000, ASCENT, DESCENT, 0, max(widths), box[0], 0, box[2], 1, count
        ),
        b"hmtx": struct.pack(">" + "Hh" * count, *metrics),
        b"loca": struct.pack(f">{count + 1}I", *offsets),
        b"maxp": struct.pack(">I3H4xH16x", 0x10000, count, max(points), max(contours), 1),
    }
    directory = struct.pack(">I4H", 0x10000, len(tables), 64, 2, 32)
    start = len(directory) + 16 * len(tables)
    body, total = bytearray(), 0
    for tag, table in tables.items():
        checksum = sum(checksums) % 2**32 if tag == b"glyf" else calcChecksum(table)
        directory += struct.pack(">4s3I", tag, checksum, start + len(body), len(table))
        body += _padded(table)
        total += checksum
    adjustment = (0xB1B0AFBA - total - calcChecksum(directory)) % 2**32
    struct.pack_into(">I", body, len(tables[b"glyf"]) + 8, adjustment)
    return directory + body, box


def _padded(table: bytes) -> bytes:
    return table + bytes(-len(table) % 4)
