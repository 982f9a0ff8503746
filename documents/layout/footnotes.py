"""Footnotes: which of them a strip calls for, and their lines at the foot of a page."""

from collections.abc import Iterable
from dataclasses import replace

from engross.documents import tree
from engross.documents.layout.flow import Flow, put_beside
from engross.documents.layout.frame import Frame
from engross.documents.layout.strips import Anchor, Details, Fill, Strip, Tag, Words

SEPARATOR = 10.0
"""The room between the body and its notes, with the rule in it."""

_SIZE = 0.82


class Notes:
    """Each note is set when it is first called for, to the width of the pages at that time."""

    def __init__(self, notes: list[list[tree.Block]], frame: Frame) -> None:
        self.frame = frame
        self.placed: set[int] = set()
        self.waiting: list[Strip] = []
        """Lines that no page has had room for yet."""
        self._notes = notes
        self._set: dict[int, tuple[float, Tag, list[Strip]]] = {}

    def called_by(self, strips: Iterable[Strip]) -> list[int]:
        """Those that are not placed yet."""
        marks = (mark for each in strips for mark in each.marks + (each.inner.marks() if each.inner else []))
        runs = (run for mark in marks if isinstance(mark, Words) for run in mark.line.runs)
        return sorted({run.effect.note for run in runs if run.effect and run.effect.note} - self.placed)

    def lines(self, numbers: Iterable[int]) -> list[Strip]:
        return [line for number in numbers for line in self._lines(number)]

    def tags(self) -> list[Tag]:
        return [self._set[number][1] for number in sorted(self.placed)]

    def rule(self) -> Strip:
        frame = self.frame
        width = frame.width / 4
        rule = Fill(frame.left_of(0, width), SEPARATOR * 0.7, width, 0.5, frame.look.muted_colour)
        return Strip(SEPARATOR, [rule])

    def _lines(self, number: int) -> list[Strip]:
        if number not in self._set or self._set[number][0] != self.frame.width:
            self._set[number] = (self.frame.width, *self._lay(number))
        return self._set[number][2]

    def _lay(self, number: int) -> tuple[Tag, list[Strip]]:
        blocks, frame = self._notes[number - 1], self.frame
        tag = Tag("Note", [], details=Details(note=number))
        if isinstance(first := blocks[0], tree.Language):
            blocks, frame = first.blocks, frame.speaking(first.tag)
            tag.details = Details(first.tag, number)
        size = frame.look.font_size * _SIZE
        look = replace(frame.look, font_size=size, paragraph_gap=size / 4)
        frame = replace(frame, look=look).facing(blocks)
        passage = frame.composer.passage([tree.Span(str(number))], size)
        indent = max(passage.width + size * 0.6, size * 1.6)
        [label] = frame.lines(passage, size, look.line_height, look.text_colour, frame.start, tag.add("Lbl"))
        lines = Flow().apart(blocks, frame.part(indent, frame.width - indent), tag) or [Strip(0, [])]
        put_beside(lines[0], label)
        lines[0].marks.append(Anchor(frame.x, 0, ("note", number)))
        lines[0].gap = size / 4
        return tag, lines
