"""A font as one document uses it."""

import hashlib
import unicodedata
from functools import lru_cache

from engross.documents.pdf.file import File, utf16
from engross.documents.pdf.truetype import ASCENT, DESCENT, Outline, font_program, outline_of
from engross.documents.text.fonts import Font
from engross.documents.text.shaping import Glyph, Shape
from engross.schemas.errors import LimitExceeded

_MOST_CODES = 0xFFFE
_CMAP_SECTION = 100

_utf16_of = lru_cache(maxsize=4096)(utf16)

_TO_UNICODE = """/CIDInit /ProcSet findresource begin
12 dict begin
begincmap
/CIDSystemInfo <</Registry (Adobe) /Ordering (UCS) /Supplement 0>> def
/CMapName /Adobe-Identity-UCS def
/CMapType 2 def
1 begincodespacerange
<0000> <FFFF>
endcodespacerange
{}endcmap
CMapName currentdict /CMap defineresource pop
end
end"""


class EmbeddedFont(dict[Glyph, str]):
    """Maps a glyph to what shows it inside `[<…>]TJ`.

    Codes are given out in order of first use, so no earlier document can have a say in them.
    """

    def __init__(self, font: Font, resource_name: str) -> None:
        self.resource_name = resource_name
        self._font = font
        self._codes: dict[Shape, str] = {}

    def __missing__(self, glyph: Glyph) -> str:
        shape = glyph.shape
        shown = self._codes.get(shape)
        if shown is None:
            shown = self._codes[shape] = f"{len(self._codes) + 1:04x}"
        if unicodedata.category(shape.character) == "Co":
            # PDF/A asks for the meaning of a private-use character, and it has no other.
            shown = f">]TJ/Span<</ActualText<feff{utf16(shape.character)}>>>BDC[<{shown}>]TJ EMC[<"
        if glyph.advance != shape.width:
            shown += f">{shape.width - glyph.advance}<"
        self[glyph] = shown
        return shown

    def write(self, file: File) -> int:
        if len(self._codes) > _MOST_CODES:
            raise LimitExceeded(f"The document uses more than {_MOST_CODES:,} different glyphs of one font.")
        font = self._font
        widths = [0, *[shape.width for shape in self._codes]]
        outlines = [Outline(), *[outline_of(font, shape.drawing) for shape in self._codes]]
        program, box = font_program(outlines, widths)
        subset_tag = "".join([chr(65 + byte % 26) for byte in hashlib.sha256(program).digest()[:6]])
        name = f"/{subset_tag}+{font.name}"
        program_number = file.add_deflated(f"/Length1 {len(program)}", program)
        descriptor = file.add(
            f"<</Type/FontDescriptor/FontName{name}/Flags 4/FontBBox[{' '.join(map(str, box))}]"
            f"/ItalicAngle {font.italic_angle}/Ascent {ASCENT}/Descent {DESCENT}/CapHeight 700/StemV 80"
            f"/FontFile2 {program_number} 0 R>>"
        )
        # An object of its own, so that a reader who only checks the font need not parse it.
        width_list = file.add(f"[0[{' '.join(map(str, widths))}]]")
        glyphs = file.add(
            f"<</Type/Font/Subtype/CIDFontType2/BaseFont{name}/FontDescriptor {descriptor} 0 R"
            "/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>/CIDToGIDMap/Identity"
            f"/W {width_list} 0 R>>"
        )
        return file.add(
            f"<</Type/Font/Subtype/Type0/BaseFont{name}/Encoding/Identity-H/DescendantFonts[{glyphs} 0 R]"
            f"/ToUnicode {file.add_deflated('', self._to_unicode().encode())} 0 R>>"
        )

    def _to_unicode(self) -> str:
        pairs = [f"<{code}> <{_utf16_of(shape.character)}>\n" for shape, code in self._codes.items()]
        sections = (pairs[start : start + _CMAP_SECTION] for start in range(0, len(pairs), _CMAP_SECTION))
        return _TO_UNICODE.format("".join(f"{len(s)} beginbfchar\n{''.join(s)}endbfchar\n" for s in sections))
