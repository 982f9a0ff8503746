"""The part of the page's width that blocks are set in, and how lines sit in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from engross.documents.layout.images import Bitmap
from engross.documents.layout.strips import Strip, Tag, Words, avoid_lone_lines
from engross.documents.text.bidi import starts_rtl
from engross.documents.text.lines import too_narrow
from engross.documents.text.passages import Composer, Passage
from engross.documents.tree import Align, Block, Choice, Colour, Heading, Look, Paragraph

SLACK_BEFORE: dict[Align, float] = {"left": 0.0, "center": 0.5, "right": 1.0}
"""The share of a line's unused width that goes to its left."""

_MIDDLE_OF_TEXT = 0.35
"""Half the height of a capital, in ems: this level is centred in a line."""


@dataclass(slots=True)
class Frame:
    x: float
    width: float
    room: float
    """The height of an empty page's body."""
    look: Look
    composer: Composer
    bitmap: Callable[[str], Bitmap]
    rtl: bool

    def __post_init__(self) -> None:
        if self.width < 0:
            raise too_narrow()

    @property
    def start(self) -> Align:
        """The side that a line begins on."""
        return "right" if self.rtl else "left"

    def part(self, offset: float, width: float) -> Frame:
        """A narrower frame, `offset` from the starting side."""
        x = self.left_of(offset, width)
        return Frame(x, width, self.room, self.look, self.composer, self.bitmap, self.rtl)

    def facing(self, blocks: Sequence[Block]) -> Frame:
        """This frame, turned to the direction of the wording that the blocks open with."""
        if not blocks or not isinstance(first := blocks[0], Paragraph | Heading | Choice):
            return self
        text = first.wording if isinstance(first, Choice) else first.text
        rtl = starts_rtl("".join([span.text for span in text]), self.composer.rtl)
        return self if rtl == self.rtl else replace(self, rtl=rtl)

    def speaking(self, language: str) -> Frame:
        composer = self.composer.speaking(language)
        return replace(self, composer=composer, rtl=composer.rtl)

    def left_for(self, width: float, align: Align | None) -> float:
        """Of a picture."""
        return self.x + (self.width - width) * SLACK_BEFORE.get(align or self.start, float(self.rtl))

    def left_of(self, offset: float, width: float) -> float:
        return self.x + (self.width - offset - width if self.rtl else offset)

    def lines(
        self,
        passage: Passage,
        size: float,
        leading: float,
        colour: Colour,
        align: Align | None,
        tag: Tag | None,
    ) -> list[Strip]:
        """A strip for each line of the passage."""
        above, below = line_box([passage], size, leading)
        if align == "justify":
            align, lines = None, passage.justified(self.width, self.look.hyphenate)
        else:
            lines = passage.lines(self.width)
        slack = SLACK_BEFORE[align or ("right" if passage.rtl else "left")]
        strips = []
        for line in lines:
            words = Words(self.x + (self.width - line.width) * slack, above, line, colour, tag)
            strips.append(Strip(above + below, [words], is_filler=not line.text.strip()))
        avoid_lone_lines(strips)
        return strips


def line_box(passages: Sequence[Passage], size: float, leading: float) -> tuple[float, float]:
    """A line's height above and below its baseline. It grows for text that would touch its neighbours."""
    above = size * (leading / 2 + _MIDDLE_OF_TEXT)
    below = size * (leading / 2 - _MIDDLE_OF_TEXT)
    for passage in passages:
        if passage.above > above:
            above = passage.above
        if passage.below > below:
            below = passage.below
    return above, below
