"""The footnotes of one document, numbered in the order of their first marks."""

from dataclasses import dataclass, field

from engross.documents import tree
from engross.documents.template.faults import Mistake


@dataclass(eq=False)
class Note:
    label: str
    line: int
    """Of its first mark until it has its text, and then of that."""
    blocks: list[tree.Block] | None = None


@dataclass
class Footnotes:
    """A mark calls the next text with its label, so that each turn of a loop can have a note of its own."""

    _awaited: dict[str, Note] = field(default_factory=dict)
    _latest: dict[str, Note] = field(default_factory=dict)
    _earlier: dict[Note, Note] = field(default_factory=dict)
    """What a mark calls if no text follows it."""
    _numbers: dict[Note, int] = field(default_factory=dict)

    def call(self, label: str, line: int, looks_back: bool) -> Note:
        """`looks_back`: the template has this note's text before its marks."""
        if looks_back and label in self._latest:
            return self._latest[label]
        note = self._awaited.setdefault(label, Note(label, line))
        if label in self._latest:
            self._earlier[note] = self._latest[label]
        return note

    def define(self, label: str, line: int, blocks: list[tree.Block]) -> None:
        if label not in self._awaited and label in self._latest and self._latest[label].line != line:
            raise Mistake(f"the footnote [^{label}] has a text already; give this one another label", line)
        note = self._latest[label] = self._awaited.pop(label, Note(label, line))
        note.line, note.blocks = line, blocks

    def number(self, note: Note) -> int:
        """Asked for each mark in turn, once the whole document is built."""
        note = self._earlier.get(note, note) if note.blocks is None else note
        first = note.blocks[0] if note.blocks else None
        if not (first.blocks if isinstance(first, tree.Language) else first):
            fault = f"this data leaves the footnote [^{note.label}] without text"
            raise Mistake(f"{fault}; put its mark under the same condition as its text", note.line)
        return self._numbers.setdefault(note, len(self._numbers) + 1)

    def blocks(self) -> list[tree.Block]:
        return [tree.Footnotes([note.blocks or [] for note in self._numbers])] if self._numbers else []
