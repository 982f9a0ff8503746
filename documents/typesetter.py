"""From a document's blocks to its PDF: lay out, then draw."""

from functools import cached_property

from engross.documents.layout.images import Bitmap, check_image, load_image
from engross.documents.layout.pages import EDGE, MAX_PAGES, Layout, lay_out
from engross.documents.layout.strips import Strip, Words
from engross.documents.pdf.document import write_pdf
from engross.documents.text.fonts import NoGlyphError, check_font
from engross.documents.text.lines import Line
from engross.documents.text.passages import Composer, composer_for
from engross.documents.tree import Design, Document, Span

__all__ = ["MAX_PAGES", "NoGlyphError", "Typesetter", "check_font", "check_image"]

_LABEL_SIZE = 7.0


class Typesetter:
    """Sets the documents of one template version. Its fonts must have passed `check_font`."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._bitmaps: dict[bytes, Bitmap] = {}

    def lay_out(self, document: Document) -> Layout:
        return lay_out(document, self._design, self._composer, self._bitmap)

    def typeset(self, document: Document, *, watermark: str | None = None) -> bytes:
        layout = self.lay_out(document)
        line = None
        if watermark and watermark.strip():
            (line,) = self._composer.passage(
                [Span(" ".join(watermark.split()))], _LABEL_SIZE, bold=True
            ).unbroken
            self._label(layout, line)
        return write_pdf(layout, self._design, document.title, line)

    def _label(self, layout: Layout, line: Line) -> None:
        """The watermark is a drawing, so the word also goes at the top edge, where a search finds it."""
        design = self._design
        for page in layout.pages:
            x = (page.size[0] - line.width) / 2
            if x > 0 and design.margins[0] >= EDGE:
                label = Strip(EDGE, [Words(x, EDGE - 4, line, design.look.muted_colour, None)])
                page.header.insert(0, (0, label))

    @cached_property
    def _composer(self) -> Composer:
        fonts, files = self._design.fonts, self._design.files
        chains = (fonts.regular, fonts.bold, fonts.italic, fonts.bold_italic)
        return composer_for(
            tuple(tuple(files[path] for path in chain) for chain in chains), self._design.language
        )

    def _bitmap(self, path: str) -> Bitmap:
        content = self._design.files[path]
        if content not in self._bitmaps:
            self._bitmaps[content] = load_image(path, content)
        return self._bitmaps[content]
