"""Drawing an annex's pages: each a picture, under blank glyphs that a search and a screen reader find."""

import hashlib
import unicodedata
from functools import cached_property

from engross.documents.annexes.prepared import AnnexPage, Word
from engross.documents.layout.annexes import Sheet
from engross.documents.pdf import watermark as watermarks
from engross.documents.pdf.file import File, text_string
from engross.documents.pdf.fonts import EmbeddedFont
from engross.documents.pdf.structure import Structure
from engross.documents.text.fonts import EM, REGULAR, load_font
from engross.documents.text.lines import Line
from engross.documents.text.shaping import Glyph, Shape
from engross.documents.tree import Design

_WIDTH = EM // 2
"""Of every letter. A word is stretched to the length that it has in the picture."""


def _width_of(character: str) -> int:
    """A reader would take any room that a mark has for a space."""
    return 0 if unicodedata.category(character) in ("Mn", "Cf") else _WIDTH


class _Blanks(dict[str, str]):
    """The code of each character in a font that draws nothing."""

    def __init__(self, file: File, design: Design) -> None:
        self.number = file.reserve()
        self.font = EmbeddedFont(load_font(design.files[design.fonts.regular[0]], REGULAR), "/F0")

    def __missing__(self, character: str) -> str:
        width = _width_of(character)
        self[character] = self.font[Glyph(Shape(character, (), width), width, True, 0, 0)]
        return self[character]


class AnnexWriter:
    """Adds nothing to a file that has no annex."""

    def __init__(self, file: File, structure: Structure, design: Design, watermark: Line | None) -> None:
        self._file = file
        self._structure = structure
        self._design = design
        self._watermark = watermark
        self._pictures: dict[AnnexPage, int] = {}

    @cached_property
    def _blanks(self) -> _Blanks:
        return _Blanks(self._file, self._design)

    def write(self, sheet: Sheet, parent: int) -> int:
        """Returns the number of the page's object."""
        page, number = sheet.page, self._file.reserve()
        key, marked = self._structure.add_page()
        size = "{:.2f} {:.2f}".format(*page.size)
        figure = sheet.tag.add("Figure")
        figure.entries = (
            f"/Alt{text_string(f'{sheet.title} ({sheet.number}/{sheet.count})')}"
            f"/A<</O/Layout/Placement/Block/BBox[0 0 {size}]>>"
        )
        content = [
            self._structure.mark(figure, number, marked),
            "q {:.2f} 0 0 {:.2f} 0 0 cm /I0 Do Q\nEMC\nq BT /F0 1 Tf 3 Tr\n".format(*page.size),
        ]
        for passage in page.passages:
            tag = sheet.tag.add("P")
            tag.entries = f"/EngrossText{text_string(passage.text)}"
            content += [self._structure.mark(tag, number, marked), *map(self._show, passage.words), "EMC\n"]
        content.append("ET Q\n")
        if self._watermark:
            content.append(watermarks.watermark_operators(self._watermark, page.size))
        characters = sum([len(word.text) for passage in page.passages for word in passage.words])
        self._file.put(
            number,
            f"<</Type/Page/Parent {parent} 0 R/MediaBox[0 0 {size}]/StructParents {key}/Tabs/S"
            f"/Contents {self._file.add_deflated('', ''.join(content).encode())} 0 R"
            f"/Resources<</Font {self._blanks.number} 0 R/XObject<</I0 {self._picture(page)} 0 R>>"
            f"{watermarks.RESOURCES if self._watermark else ''}>>"
            f"/EngrossAnnex<</Page {sheet.number}/Pages {sheet.count}/Characters {characters}"
            f"/Picture({hashlib.sha256(page.picture.content).hexdigest()})>>>>",
        )
        return number

    def finish(self) -> None:
        if self._pictures:
            self._file.put(self._blanks.number, f"<</F0 {self._blanks.font.write(self._file)} 0 R>>")

    def _show(self, word: Word) -> str:
        text, x, y, cos, sin, length, size = word
        stretch = length * EM / (sum(map(_width_of, text)) or _WIDTH)
        return (
            f"{stretch * cos:.3f} {stretch * sin:.3f} {-size * sin:.2f} {size * cos:.2f} {x:.2f} {y:.2f} Tm"
            f"<{''.join(map(self._blanks.__getitem__, text))}>Tj\n"
        )

    def _picture(self, page: AnnexPage) -> int:
        if page not in self._pictures:
            width, height, is_grey, is_jpeg, content = page.picture
            self._pictures[page] = self._file.add_stream(
                f"/Type/XObject/Subtype/Image/Width {width}/Height {height}/BitsPerComponent 8"
                f"/ColorSpace/Device{'Gray' if is_grey else 'RGB'}"
                f"/Filter/{'DCT' if is_jpeg else 'Flate'}Decode",
                content,
            )
        return self._pictures[page]
