"""The table of contents. Its page numbers have a column of their own, so adding them moves nothing."""

from collections.abc import Sequence

from engross.documents import tree
from engross.documents.layout.frame import Frame
from engross.documents.layout.strips import Anchor, Entry, Fill, Strip, Tag, Words, stacked

# In ems.
_NUMBER_WIDTH = 3.0
_INDENT = 1.5


def title_of(heading: tree.Heading) -> tree.Text:
    """Its text, without the marks of its footnotes."""
    return [span for span in heading.text if not (span.style.effect and span.style.effect.note)]


def contents_strips(contents: tree.Contents, frame: Frame, parent: Tag) -> list[Strip]:
    look, size = frame.look, frame.look.font_size
    levels = sorted({heading.level for heading in contents.headings})
    strips, table = [], None
    for heading in contents.headings:
        title = [tree.Span(text, style._replace(link=None)) for text, style in title_of(heading)]
        passage = frame.composer.passage(title, size)
        if not passage.width:
            continue
        table = table or parent.add("TOC")
        tag, indent = table.add("TOCI").add("Link"), levels.index(heading.level) * _INDENT * size
        inner = frame.part(indent, frame.width - indent - _NUMBER_WIDTH * size)
        strip = stacked(inner.lines(passage, size, look.line_height, look.text_colour, frame.start, tag))
        last = [mark for mark in strip.marks if isinstance(mark, Words)][-1]
        start = last.line.width + size / 2
        leader = max(inner.width - start, 0)
        target, words = ("heading", id(heading)), tree.one_line(title)
        strip.marks += [
            Fill(inner.left_of(start, leader), last.y, leader, 0.4, look.rule_colour),
            Entry(frame.x, 0, frame.width, strip.height, target, words, tag, last.y, frame.rtl),
        ]
        strip.gap = size * 0.2
        strips.append(strip)
    return strips


def number_entries(pages: Sequence[Sequence[Strip]], frame: Frame) -> None:
    numbers = {
        mark.target: number
        for number, strips in enumerate(pages, 1)
        for strip in strips
        for mark in strip.marks
        if isinstance(mark, Anchor)
    }
    look = frame.look
    for strip in (strip for strips in pages for strip in strips):
        for entry in [mark for mark in strip.marks if isinstance(mark, Entry)]:
            [line] = frame.composer.passage([tree.Span(str(numbers[entry.target]))], look.font_size).unbroken
            x = entry.x if entry.rtl else entry.x + entry.width - line.width
            strip.marks.append(Words(x, entry.y + entry.baseline, line, look.text_colour, entry.tag))
