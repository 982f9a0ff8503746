"""Blocks, one below the other, as strips."""

from collections.abc import Sequence
from itertools import accumulate, groupby

from engross.documents import tree
from engross.documents.layout.annexes import sheets_of
from engross.documents.layout.bands import DIVISIBLE, Band, Box
from engross.documents.layout.contents import contents_strips, title_of
from engross.documents.layout.frame import Frame
from engross.documents.layout.grids import grid_strips
from engross.documents.layout.strips import (
    Anchor,
    Code,
    Details,
    Field,
    Fill,
    Hold,
    Mark,
    Picture,
    Strip,
    Tag,
    TickBox,
    Words,
    height_of,
    hold,
    keep_together,
    side_by_side,
    stacked,
)
from engross.documents.layout.tables import table_strips
from engross.documents.text.passages import Passage
from engross.schemas.errors import InvalidTemplate

SIGNATURE_WIDTH, SIGNATURE_HEIGHT = 190.0, 56.0

_GUTTER = 18.0
_HAIRLINE = 0.6
_HEADING_LEADING = 1.25


class Flow:
    """Lays out one document."""

    def __init__(self) -> None:
        self.strips: list[Strip] = []
        self.has_contents = False
        self._gap = 0.0
        self._starts_page = False
        self._open_headings: list[int] = []
        self._signatures: set[str] = set()

    def add(self, blocks: Sequence[tree.Block], frame: Frame, parent: Tag) -> None:
        for signing, group in groupby(blocks, lambda block: isinstance(block, tree.Signature)):
            if signing:
                self._signature_row([b for b in group if isinstance(b, tree.Signature)], frame, parent)
            else:
                for block in group:
                    self._block(block, frame, parent)

    def apart(self, blocks: Sequence[tree.Block], frame: Frame, parent: Tag) -> list[Strip]:
        """The strips of a column, a cell or a footnote, which the caller places."""
        outside = self.strips, self._gap, self._starts_page
        self.strips, self._gap, self._starts_page = [], 0.0, False
        self.add(blocks, frame, parent)
        strips = self.strips
        if self._starts_page or any(strip.starts_page for strip in strips):
            raise InvalidTemplate("A page break cannot be inside columns. Put it before or after them.")
        self.strips, self._gap, self._starts_page = outside
        return strips

    def _block(self, block: tree.Block, frame: Frame, parent: Tag) -> None:
        gap = frame.look.paragraph_gap
        match block:
            case tree.Paragraph():
                self._paragraph(block, frame, parent)
            case tree.Heading():
                self._heading(block, frame, parent)
            case tree.List():
                self._list(block, frame, parent)
            case tree.Table():
                self._emit(table_strips(block, frame, parent), gap * 1.2, gap * 1.5)
            case tree.Quote():
                self._quote(block, frame, parent)
            case tree.Rule():
                rule = Fill(frame.x, 0, frame.width, _HAIRLINE, frame.look.rule_colour)
                self._emit([Strip(_HAIRLINE, [rule], is_filler=True)], gap * 1.2, gap * 1.2)
            case tree.Image():
                self._image(block, frame, parent)
            case tree.Columns():
                self._columns(block, frame, parent)
            case tree.Choice():
                self._choice(block, frame.facing([block]), parent)
            case tree.Keep():
                start = len(self.strips)
                self.add(block.blocks, frame, parent)
                keep_together(self.strips[start:], frame.room)
            case tree.PageBreak() | tree.Annex():
                self.strips += sheets_of(block, parent) if isinstance(block, tree.Annex) else ()
                self._starts_page = True
            case _:
                self._rarer_block(block, frame, parent)

    def _rarer_block(self, block: tree.Block, frame: Frame, parent: Tag) -> None:
        gap = frame.look.paragraph_gap
        match block:
            case tree.Grid():
                self._emit_beside(grid_strips(block, frame, parent, self.apart), gap * 1.2, gap * 1.5)
            case tree.Language():
                self.add(block.blocks, frame.speaking(block.tag), parent.add_with("Sect", Details(block.tag)))
            case tree.Contents():
                self.has_contents = True
                self._emit(contents_strips(block, frame, parent), 0, gap * 1.5)
            case tree.QrCode():
                side = min(block.width, frame.width, frame.room * 0.9)
                code = Code(frame.left_for(side, block.align), 0, side, side, block, parent.add("Figure"))
                self._emit([Strip(side, [code])], 0, gap)

    def _emit_beside(self, strips: list[Strip], before: float, after: float) -> None:
        """For columns and cells, which may open with a signature."""
        if strips and any(isinstance(mark, Field) for mark in strips[0].marks):
            self._hold_closing_text()
        self._emit(strips, before, after)

    def _emit(self, strips: list[Strip], before: float, after: float) -> None:
        """Of the gaps that two neighbours ask for, the larger is used."""
        if strips:
            strips[0].gap = max(self._gap, before)
            strips[0].starts_page = self._starts_page
            self.strips += strips
            self._gap, self._starts_page = after, False

    def _paragraph(self, block: tree.Paragraph, frame: Frame, parent: Tag) -> None:
        look = frame.look
        passage = frame.composer.passage(block.text, look.font_size)
        if passage.width:
            tag = parent.add("P")
            align = block.align or (look.align if look.align == "justify" else None)
            lines = frame.lines(passage, look.font_size, look.line_height, look.text_colour, align, tag)
            self._emit(lines, 0, look.paragraph_gap)

    def _heading(self, block: tree.Heading, frame: Frame, parent: Tag) -> None:
        look = frame.look
        size = look.heading_sizes[block.level - 1]
        passage = frame.composer.passage(block.text, size, bold=True)
        if not passage.width:
            return
        # PDF/UA allows no skipped level, so a heading is tagged by its depth among those above it.
        self._open_headings = [*(level for level in self._open_headings if level < block.level), block.level]
        tag = parent.add(f"H{len(self._open_headings)}")
        align = None if block.align == "justify" else block.align
        lines = frame.lines(passage, size, _HEADING_LEADING, look.accent_colour, align, tag)
        title = tree.one_line(title_of(block))
        lines[0].marks.append(Anchor(frame.x, 0, ("heading", id(block)), title, len(self._open_headings)))
        hold(lines, Hold.FIRM)
        self._emit(lines, look.paragraph_gap + size * 0.55, look.paragraph_gap * size / 18)

    def _list(self, block: tree.List, frame: Frame, parent: Tag) -> None:
        if not block.items:
            return
        look = frame.look
        size = look.font_size
        sides = [frame.facing(item.blocks) for item in block.items]
        markers = [_marker(item, side) for item, side in zip(block.items, sides, strict=True)]
        marker_width = max(marker.width for marker in markers)
        indent = max(marker_width + size * 0.6, size * 1.5)
        tag = parent.add("OL" if block.ordered else "UL")
        for index, (item, side, marker) in enumerate(zip(block.items, sides, markers, strict=True)):
            if not index or side is not sides[index - 1]:
                margin, body = side.part(0, marker_width), side.part(indent, frame.width - indent)
            if index or parent.role == "LBody":
                self._gap *= 0.5
            item_tag = tag.add("LI")
            label = margin.lines(
                marker, size, look.line_height, look.text_colour, side.start, item_tag.add("Lbl")
            )
            start = len(self.strips)
            self.add(item.blocks, body, item_tag.add("LBody"))
            if len(self.strips) == start:
                self._emit(label, 0, look.paragraph_gap)
            elif label:
                put_beside(self.strips[start], label[0])

    def _quote(self, block: tree.Quote, frame: Frame, parent: Tag) -> None:
        frame = frame.facing(block.blocks)
        indent, bar = frame.look.font_size * 1.3, 2.0
        start = len(self.strips)
        self.add(block.blocks, frame.part(indent, frame.width - indent), parent.add("BlockQuote"))
        for index, strip in enumerate(self.strips[start:]):
            gap = strip.gap if index else 0
            strip.marks.append(
                Fill(frame.left_of(0, bar), -gap, bar, gap + strip.height, frame.look.rule_colour)
            )

    def _image(self, block: tree.Image, frame: Frame, parent: Tag) -> None:
        bitmap = frame.bitmap(block.path)
        aspect = bitmap.height / bitmap.width
        # Some of the page is left for a heading.
        width = min(block.width or bitmap.natural_width, frame.width, frame.room * 0.9 / aspect)
        x = frame.left_for(width, block.align)
        picture = Picture(x, 0, width, width * aspect, bitmap, block.alt, parent.add("Figure"))
        self._emit([Strip(picture.height, [picture])], 0, frame.look.paragraph_gap)

    def _columns(self, block: tree.Columns, frame: Frame, parent: Tag) -> None:
        shares = block.widths or [1.0] * len(block.columns)
        widths = [(frame.width - _GUTTER * (len(shares) - 1)) * share / sum(shares) for share in shares]
        offsets = accumulate((width + _GUTTER for width in widths), initial=0.0)
        columns = [
            self.apart(blocks, frame.part(offset, width), parent.add("Div"))
            for blocks, width, offset in zip(block.columns, widths, offsets, strict=False)
        ]
        gap = max((column[0].gap for column in columns if column), default=0)
        # A translation runs on as the body's text does. Other columns stay on one page if they can.
        translates = any(isinstance(each, tree.Language) for blocks in block.columns for each in blocks)
        is_tall = max(map(height_of, columns)) > frame.room * (DIVISIBLE if translates else 1)
        strips = [Band(list(map(Box, columns))).strip()] if is_tall else side_by_side(columns)
        if translates and all(column[-1].hold is Hold.FIRM for column in columns if column):
            hold(strips, Hold.FIRM)
        self._emit_beside(strips, gap, frame.look.paragraph_gap)

    def _choice(self, block: tree.Choice, frame: Frame, parent: Tag) -> None:
        look = frame.look
        side = look.font_size
        tag = parent.add("P")
        box_tag, indent = tag.add("Form"), side * 1.7
        passage = frame.composer.passage(block.wording, side)
        wording = frame.part(indent, frame.width - indent)
        lines = wording.lines(passage, side, look.line_height, look.text_colour, None, tag)
        x, y = frame.left_of(0, side), lines[0].marks[0].y - side * 0.85
        # The page draws the empty box, so that it is there in a reader that shows no fields.
        lines[0].marks += [
            TickBox(x, y, side, side, block.name, block.by, tree.one_line(block.wording), box_tag),
            *(Fill(x, edge, side, _HAIRLINE, look.text_colour) for edge in (y, y + side - _HAIRLINE)),
            *(Fill(edge, y, _HAIRLINE, side, look.text_colour) for edge in (x, x + side - _HAIRLINE)),
        ]
        lines[0].is_filler = False
        keep_together(lines, frame.room)
        self._emit(lines, 0, look.paragraph_gap)

    def _signature_row(self, blocks: list[tree.Signature], frame: Frame, parent: Tag) -> None:
        """Signatures that follow one another stand side by side, as many as fit."""
        across = max(int((frame.width + _GUTTER) // (SIGNATURE_WIDTH + _GUTTER)), 1)
        width = (frame.width - _GUTTER * (across - 1)) / across
        gap = frame.look.paragraph_gap * 1.6
        self._hold_closing_text()
        start = len(self.strips)
        for first in range(0, len(blocks), across):
            boxes = [
                self._signature(block, frame.part(index * (width + _GUTTER), width), parent)
                for index, block in enumerate(blocks[first : first + across])
            ]
            self._emit(side_by_side(boxes), gap, gap)
        keep_together(self.strips[start:], frame.room)

    def _signature(self, block: tree.Signature, frame: Frame, parent: Tag) -> list[Strip]:
        if block.name in self._signatures:
            raise InvalidTemplate(f'The signature "{block.name}" appears twice. Give each its own name.')
        self._signatures.add(block.name)
        look = frame.look
        size, width = look.font_size * 0.9, min(SIGNATURE_WIDTH, frame.width)
        passage = frame.composer.passage(block.caption, size)
        description = tree.one_line(block.caption) or block.name
        x = frame.left_of(0, width)
        marks: list[Mark] = [
            Field(x, 0, width, SIGNATURE_HEIGHT, block.name, description, parent.add("Form"), block.choices),
            Fill(x, SIGNATURE_HEIGHT, width, _HAIRLINE, look.muted_colour),
        ]
        caption = frame.lines(passage, size, look.line_height, look.text_colour, frame.start, parent.add("P"))
        return [stacked([Strip(SIGNATURE_HEIGHT + 3, marks), *caption])]

    def _hold_closing_text(self) -> None:
        """Tie what comes next to the last lines of text, past any heading or rule."""
        for strip in reversed(self.strips):
            was_held, strip.hold = strip.hold is Hold.FIRM, Hold.FIRM
            has_words = strip.inner or any(isinstance(mark, Words) for mark in strip.marks)
            if has_words and not (was_held or strip.is_filler):
                return


def _marker(item: tree.Item, frame: Frame) -> Passage:
    """It runs the way of its item, where that is not the way of the template's language."""
    turn = "\N{RIGHT-TO-LEFT MARK}" if frame.rtl else "\N{LEFT-TO-RIGHT MARK}"
    text = item.marker if frame.rtl == frame.composer.rtl else turn + item.marker
    return frame.composer.passage([tree.Span(text)], frame.look.font_size)


def put_beside(strip: Strip, label: Strip) -> None:
    """Put a list's marker on the baseline of its item's first line."""
    baseline = next((mark.y for mark in strip.marks if isinstance(mark, Words)), None)
    for mark in label.marks:
        mark.y = baseline or mark.y
    strip.marks[:0] = label.marks
    strip.is_filler = False
    strip.height = max(strip.height, label.height)
