"""Font files: which can be embedded, which characters they draw, and their outlines."""

import re
import unicodedata
from io import BytesIO
from typing import Any
from weakref import WeakValueDictionary

import uharfbuzz as hb
from fontTools.ttLib import TTFont

from engross.schemas.errors import InvalidTemplate

EM = 1000
"""Every font is scaled to this many units to the em, which is also PDF's unit for glyphs."""

REGULAR, BOLD = 400, 700

_OUTLINE_TABLES = {"glyf", "CFF ", "CFF2"}
_COLOUR_TABLES = {"CBDT", "sbix", "COLR", "SVG "}

# Bits of the OS/2 table's fsType. Where several usage bits are set, the least restrictive one holds.
_USAGE_BITS, _RESTRICTED = 0x000E, 0x0002
_NO_SUBSETTING_OR_OUTLINES = 0x0300


class NoGlyphError(ValueError):
    """No pinned font has the character."""

    def __init__(self, character: str) -> None:
        super().__init__(character)
        self.character = character


class Font:
    """One face at one weight. Fonts are told apart by identity, never by their internal name."""

    def __init__(self, content: bytes, weight: int) -> None:
        face = hb.Face(content)
        self.harfbuzz = hb.Font(face)
        self.harfbuzz.scale = (EM, EM)
        name = face.get_name(hb.OTNameIdPredefined.POSTSCRIPT_NAME) or ""
        self.name = re.sub(r"[^A-Za-z0-9-]", "", name)[:63] or "Unnamed"
        if face.has_var_data:
            # A variable font's default instance is often its thinnest.
            self.harfbuzz.set_variations({"wght": weight})
            self.name = f"{self.name.partition('-')[0]}-{weight}"
        self.italic_angle = round(self.harfbuzz.get_style_value(hb.StyleTag.SLANT_ANGLE))

    def draws(self, character: str) -> bool:
        """Whether the character would be seen. Some fonts map characters to blank glyphs."""
        category = unicodedata.category(character)
        if category in ("Cc", "Cs"):
            return False
        glyph = self.harfbuzz.get_nominal_glyph(ord(character))
        if category == "Zs":
            # HarfBuzz makes a space of any width from the ordinary one.
            return bool(glyph or self.harfbuzz.get_nominal_glyph(ord(" ")))
        return bool(glyph) and self.ink(glyph) != (0, 0)

    def ink(self, glyph: int) -> tuple[int, int]:
        """How far a glyph reaches above and below the baseline."""
        box = self.harfbuzz.get_glyph_extents(glyph)
        return (box.y_bearing, -box.y_bearing - box.height) if box else (0, 0)

    def trace(self, glyph: int, pen: Any) -> None:
        """Draw a glyph's outline with a fontTools pen."""
        self.harfbuzz.draw_glyph_with_pen(glyph, pen)


_loaded: WeakValueDictionary[tuple[bytes, int], Font] = WeakValueDictionary()


def load_font(content: bytes, weight: int) -> Font:
    """The same object for as long as anything uses it, so that a document embeds each font once."""
    return _loaded.get((content, weight)) or _loaded.setdefault((content, weight), Font(content, weight))


def check_font(path: str, content: bytes) -> None:
    """Refuse a font that cannot be embedded."""
    if fault := _fault(content):
        raise InvalidTemplate("A font cannot be embedded.", [(path, fault)])


def _fault(content: bytes) -> str | None:
    if content.startswith((b"wOFF", b"wOF2")):
        return "it is a web font (WOFF); use the .ttf or .otf file of the same family"
    damaged = "it is damaged or not a font; use a complete .ttf, .otf or .ttc file"
    try:
        font = TTFont(BytesIO(content), fontNumber=0, lazy=True)
        tables = font.reader.tables
        licence = font["OS/2"].fsType if "OS/2" in tables else 0
    except Exception:  # fontTools raises whatever its parsing runs into.
        return damaged
    if _COLOUR_TABLES & tables.keys():
        return "it is a colour font; use one with plain outlines, such as Noto Emoji for emoji"
    if licence & _USAGE_BITS == _RESTRICTED or licence & _NO_SUBSETTING_OR_OUTLINES:
        return "its licence (fsType) forbids embedding a subset; ask its maker for a copy that allows it"
    if not _OUTLINE_TABLES & tables.keys():
        return "it has no outlines; use a TrueType or OpenType font, not a bitmap font"
    cut_short = any(table.offset + table.length > len(content) for table in tables.values())
    return damaged if cut_short or not hb.Face(content).unicodes else None
