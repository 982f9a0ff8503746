"""What a compiled template calls to make one document's blocks. Values only ever become a span's text."""

from collections.abc import Callable
from functools import partial
from itertools import groupby
from operator import attrgetter

from engross.documents import tree
from engross.documents.template import addresses, languages
from engross.documents.template.faults import Mistake, TooMuch
from engross.documents.template.footnotes import Footnotes, Note
from engross.documents.template.form import FormFields
from engross.documents.template.grids import GridBuilder
from engross.documents.template.nesting import Nesting, Within
from engross.documents.template.numbering import Format, Numbering
from engross.documents.template.values import as_text
from engross.documents.template.work import MAX_TEXT
from engross.documents.text.bidi import is_written_rtl, isolated
from engross.documents.tree import Align, Borders, Effect, Span, Style

_SPACE = " \n"
_REFERENCE = "\ufdd0"
"""Stands in for the number of a clause or a footnote, which may not be known until the end."""
UNAIMED = "\ufdd1"
"""Stands in for a link's address, whose values come after its words."""


class Builder:
    def __init__(self, rtl: bool) -> None:
        """`rtl`: some of the wording may run right to left, so every value is isolated from it."""
        self._rtl = rtl
        self._numbering = Numbering()
        self._numberings = {"": self._numbering}
        """Each language counts its own clauses."""
        self._nesting = Nesting(self._numbering)
        self._contents: dict[Numbering, tuple[tree.Contents, int]] = {}
        self._footnotes = Footnotes()
        self._grids: list[GridBuilder] = []
        self._text: list[Span] = []
        self._block: tree.Paragraph | tree.Heading | None = None
        """The block that holds the text, if it reaches the page only once it has some."""
        self._table: tree.Table | None = None
        self._row: list[tree.Text] = []
        self._form = FormFields()
        self._references: list[tuple[list[Span], int, Callable[[Style], Span]]] = []
        self._length = 0

    def finish(self) -> list[tree.Block]:
        self.end_text()
        for text, index, resolve in self._references:
            text[index] = resolve(text[index].style)
        self._form.finish()
        return self._nesting.blocks + self._footnotes.blocks()

    def literal(self, span: Span) -> None:
        """The author's own words. Two spaces that meet where logic left words out become one."""
        text = self._text
        if span.text[0] == " " and (not text or text[-1].text[-1] in _SPACE):
            span = Span(span.text[1:], span.style)
        if span.text:
            self._append(span)

    def value(self, style: Style, value: object) -> None:
        text = value if type(value) is str else as_text(value)
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        if text := isolated(text, self._rtl):
            self._append(Span(text, style))

    def new_line(self) -> None:
        """A line that logic leaves empty is dropped."""
        if self._text and self._text[-1].text != "\n":
            self._text.append(Span("\n", self._text[-1].style))

    def end_text(self) -> None:
        """Words that follow without a block of their own, as a loop can make them, get a paragraph."""
        self._close()
        self._block = tree.Paragraph(self._text)

    def end_turn(self) -> None:
        if not (self._text and self._text[-1].text == "\n"):
            self.end_text()

    def begin(self, within: Within) -> None:
        self._leave_for(within)
        self._nesting.begin(within)

    def block(self, within: Within, block: tree.Block) -> None:
        self._leave_for(within)
        self._nesting.add(block)

    def paragraph(self, within: Within, align: Align | None, joins: bool) -> None:
        """`joins`: only logic lies between this line and the one before it."""
        if joins and self._text and type(self._block) is tree.Paragraph and within == self._nesting.within:
            self.literal(Span(" ", self._text[-1].style._replace(link=None)))
        else:
            self._leave_for(within)
            self._block = tree.Paragraph(self._text, align)

    def heading(self, within: Within, align: Align | None, level: int) -> None:
        self._leave_for(within)
        self._numbering.heading(level)
        self._block = tree.Heading(level, self._text, align)
        if (listing := self._contents.get(self._numbering)) and level <= listing[1]:
            listing[0].headings.append(self._block)

    def contents(self, within: Within, depth: int) -> None:
        """It lists the headings that follow it in its own language."""
        if self._numbering in self._contents:
            raise Mistake("the document has a table of contents already; remove one")
        self._contents[self._numbering] = (contents := tree.Contents([]), depth)
        self.block(within, contents)

    def qr(self, within: Within, value: object, alt: object, width: float, align: Align | None) -> None:
        self.block(within, addresses.qr_code(value, alt, width, align))

    def landscape(self, within: Within) -> None:
        self._open(within, block := tree.Landscape([]), block.blocks)

    def language(self, within: Within, tag: str) -> None:
        self._open(within, block := tree.Language(tag, []), block.blocks)

    def speak(self, tag: str | None, count: str) -> None:
        """From here on, filters follow this language, and clauses take their numbers from this count."""
        languages.spoken.set(tag)
        self._rtl = self._rtl or (tag is not None and is_written_rtl(tag))
        self._nesting.numbering = self._numbering = self._numberings.setdefault(count, Numbering())

    def footnote(self, within: Within, label: str, line: int) -> None:
        blocks: list[tree.Block] = []
        self._open(within, None, blocks)
        tag = languages.spoken.get()
        self._footnotes.define(label, line, [tree.Language(tag, blocks)] if tag else blocks)

    def call_footnote(self, style: Style, label: str, line: int, looks_back: bool, defined: set[str]) -> None:
        if label not in defined:  # A mistake, which a stored version may have.
            return self.literal(Span(f"[^{label}]", style))
        raised = style._replace(link=None, effect=Effect(script="sup"))
        if self._text and self._text[-1] == (_REFERENCE, raised):
            self._append(Span(",", raised))
        return self._later(raised, partial(self._mark_of, self._footnotes.call(label, line, looks_back)))

    def tick_box(self) -> None:
        """The text so far is what stood between its brackets."""
        box = "☑" if any(span.text.strip() for span in self._text) else "☐"
        self._text[:] = [] if self._nesting.tick_item(box) else [Span(f"{box} ")]
        self._nesting.add(None)  # A box is printed even if it has no words.

    def aim_link(self, address: str) -> None:
        link = addresses.within_limit(address)
        for index, (words, style) in enumerate(self._text):
            if style.link == UNAIMED:
                self._text[index] = Span(words, style._replace(link=link))

    def grid(self, within: Within, widths: list[float], borders: Borders) -> None:
        self._open(within, grid := tree.Grid([], widths, borders), [])
        self._grids.append(GridBuilder(grid))

    def grid_row(self, within: Within, is_header: bool) -> None:
        self._open(within, None, [])
        self._grids[-1].row(is_header)

    def grid_cell(
        self, within: Within, columns: object, rows: object, is_header: bool, shade: tree.Colour | bool
    ) -> None:
        self._open(within, None, self._grids[-1].cell(columns, rows, is_header, shade).blocks)

    def end_grid_row(self, line: int) -> None:
        self._grids[-1].end_row(line)

    def end_grid(self, line: int) -> None:
        self._grids.pop().finish(line)

    def image(self, within: Within, image: tree.Image) -> None:
        """Its description is the text so far, or else `image.alt`."""
        alt, self._text = "".join(span.text for span in self._text).strip(), []
        self.block(within, tree.Image(image.path, alt or image.alt, image.width, image.align))

    def signature(self, within: Within, name: object, signer: object, email: object) -> None:
        """Its caption is the text that follows."""
        self._leave_for(within)
        self._nesting.add(self._form.signature(name, self._text, signer, email))
        self._block = None

    def choice(self, within: Within, name: object, by: object, line: int) -> None:
        """Its wording is the text that follows."""
        self._leave_for(within)
        self._nesting.add(self._form.choice(name, self._text, by, line))
        self._block = None

    def table(self, within: Within, has_widths: bool) -> None:
        self._row = []
        table = tree.Table(self._row, [], [], [] if has_widths else None)
        self.block(within, table)
        self._table = table

    def column(self, align: Align | None, width: float) -> None:
        table = self._open_table()
        table.aligns.append(align)
        if table.widths is not None:
            table.widths.append(width)
        self.cell()

    def row(self) -> None:
        self._row = []
        self._open_table().rows.append(self._row)

    def cell(self) -> None:
        self._close()
        self._row.append(self._text)

    def end_row(self) -> None:
        if len(self._row) != len(self._open_table().header):
            raise Mistake("this row and its header have different numbers of cells; give them the same logic")

    def number_heading(
        self, style: Style, level: int, label: str | None, format: Format | None, start: int | None
    ) -> None:
        number = self._numbering.clause(level, format, start)
        if label:
            self._numbering.name(label, number)
        self._text.append(Span(f"{number.marker} ", style))

    def name_item(self, label: str) -> None:
        self._nesting.name_item(label)

    def reference(self, style: Style, label: str, line: int) -> None:
        self._later(style, partial(self._number_of, self._numbering, label, line))

    def _later(self, style: Style, resolve: Callable[[Style], Span]) -> None:
        self._references.append((self._text, len(self._text), resolve))
        self._text.append(Span(_REFERENCE, style))

    def _number_of(self, own: Numbering, label: str, line: int, style: Style) -> Span:
        numbering = next((each for each in (own, *self._numberings.values()) if each.has(label)), own)
        return Span(isolated(numbering.reference(label, line), self._rtl), style)

    def _mark_of(self, note: Note, style: Style) -> Span:
        number = self._footnotes.number(note)
        return Span(
            isolated(str(number), self._rtl), style._replace(effect=Effect(script="sup", note=number))
        )

    def _open(self, within: Within, block: tree.Block | None, content: list[tree.Block]) -> None:
        self._leave_for(within[:-1])
        self._nesting.open(within, block, content)

    def _append(self, span: Span) -> None:
        self._length += len(span.text)
        if self._length > MAX_TEXT:
            raise TooMuch(f"prints more than {MAX_TEXT:,} characters; split the document")
        self._text.append(span)

    def _open_table(self) -> tree.Table:
        if self._table is None:
            raise Mistake("this row is printed without its table's header; put both under one condition")
        return self._table

    def _leave_for(self, within: Within) -> None:
        self.end_text()
        self._table = None
        self._nesting.enter(within)

    def _close(self) -> None:
        text = self._text
        while text and text[-1].text[-1] in _SPACE:
            last = text.pop()
            if trimmed := last.text.rstrip(_SPACE):
                text.append(Span(trimmed, last.style))
        if len(text) > 1 and not (self._references and self._references[-1][0] is text):
            runs = groupby(text, attrgetter("style"))
            text[:] = [Span("".join([span.text for span in run]), style) for style, run in runs]
        if text and self._block is not None:
            self._nesting.add(self._block)
        self._text, self._block = [], None
