"""A document as blocks of plain text: what a template makes of its data, and all that layout knows.

Nothing here is parsed again, so data that reaches a `Span` can only ever be text. Lengths are points.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from engross.documents.annexes.prepared import AnnexPage

Align = Literal["left", "center", "right", "justify"]
Borders = Literal["all", "rows", "none"]
Colour = tuple[float, float, float]
"""Red, green and blue, from 0 to 1."""


class Effect(NamedTuple):
    """The rarer parts of a style, which most text is spared the cost of."""

    underline: bool = False
    strike: bool = False
    script: Literal["sup", "sub"] | None = None
    blank: float = 0.0
    """The width of each character, which is left empty for a pen."""
    note: int = 0
    """The number of the footnote that the text calls."""


class Style(NamedTuple):
    bold: bool = False
    italic: bool = False
    small: bool = False
    link: str | None = None
    effect: Effect | None = None


class Span(NamedTuple):
    """Text in one style. A newline in it is a line break."""

    text: str
    style: Style = Style()


Text = Sequence[Span]


def one_line(text: Text) -> str:
    """As plain text, which cannot show that words are struck out, and so leaves them out."""
    return " ".join(
        "".join([words for words, style in text if not (style.effect and style.effect.strike)]).split()
    )


@dataclass(slots=True)
class Paragraph:
    text: Text
    align: Align | None = None
    """None follows the direction of the text."""


@dataclass(slots=True)
class Heading:
    level: int
    text: Text
    align: Align | None = None


@dataclass(slots=True)
class Item:
    marker: str
    """As printed: a bullet, `3.` or `3.1`."""
    blocks: list[Block]


@dataclass(slots=True)
class List:
    items: list[Item]
    ordered: bool


@dataclass(slots=True)
class Quote:
    blocks: list[Block]


@dataclass(slots=True)
class Rule:
    pass


@dataclass(slots=True)
class Image:
    path: str
    """A PNG, JPEG or SVG among the template's files."""
    alt: str
    width: float | None = None
    align: Align | None = None


@dataclass(slots=True)
class Table:
    header: list[Text]
    rows: list[list[Text]]
    aligns: list[Align | None]
    widths: list[float] | None = None
    """Relative widths set by the author; None fits the columns to their content."""


@dataclass(slots=True)
class Cell:
    blocks: list[Block]
    column: int = 0
    """The first that it covers."""
    columns: int = 1
    rows: int = 1
    is_header: bool = False
    shade: Colour | bool = False
    """True is the look's own shade."""


@dataclass(slots=True)
class Row:
    cells: list[Cell]
    """Those that begin in it."""
    is_header: bool = False


@dataclass(slots=True)
class Grid:
    """A table whose cells hold blocks, and may span rows and columns."""

    rows: list[Row]
    widths: list[float]
    borders: Borders = "all"


@dataclass(slots=True)
class QrCode:
    value: str
    modules: Sequence[bytes]
    """Its rows, with 1 for a dark module, and with the quiet zone around them."""
    alt: str
    width: float
    align: Align | None = None


@dataclass(slots=True)
class Contents:
    headings: list[Heading]


@dataclass(slots=True)
class Footnotes:
    """A document's last block, if it has any notes: the paragraphs of each, in the order of their numbers."""

    notes: list[list[Block]]


@dataclass(slots=True)
class Language:
    tag: str
    blocks: list[Block]


@dataclass(slots=True)
class Landscape:
    """Blocks on pages of their own, which are wider than they are tall."""

    blocks: list[Block]


@dataclass(slots=True)
class Columns:
    """Blocks side by side."""

    columns: list[list[Block]]
    widths: list[float] | None = None


@dataclass(slots=True)
class Signature:
    """A signature field and its caption."""

    name: str
    caption: Text
    signer: str | None = None
    email: str | None = None
    """Who signs it, and their address. Neither is printed."""
    choices: list[str] = field(default_factory=list)
    """The boxes that signing it locks."""


@dataclass(slots=True)
class Choice:
    """A box for a party to tick, and what ticking it means."""

    name: str
    by: str
    """The signature field of its party."""
    wording: Text


@dataclass(slots=True)
class Keep:
    """Blocks that stay on one page if they fit on one."""

    blocks: list[Block]


@dataclass(slots=True)
class PageBreak:
    pass


@dataclass(slots=True)
class Annex:
    """The pages of another PDF."""

    title: str
    pages: Sequence[AnnexPage] = field(compare=False)


Block = (
    Paragraph
    | Heading
    | List
    | Quote
    | Rule
    | Image
    | Table
    | Columns
    | Signature
    | Choice
    | Keep
    | PageBreak
    | Annex
    | Grid
    | QrCode
    | Contents
    | Footnotes
    | Language
    | Landscape
)

Parts = dict[Align | None, list[Block]]
"""The paragraphs and images of a header or footer, by where they stand. None is the whole width."""

Running = Callable[[int, int], Text | Parts]
"""A header or footer, given the page's number and the count of pages."""


@dataclass(slots=True)
class Document:
    title: str
    blocks: list[Block]
    header: Running | None = None
    footer: Running | None = None


@dataclass(frozen=True, slots=True)
class FontFiles:
    """Paths among the template's files. A character goes to the first font that has it."""

    regular: Sequence[str]
    bold: Sequence[str]
    italic: Sequence[str]
    bold_italic: Sequence[str]


@dataclass(frozen=True, slots=True)
class Look:
    """Colours, sizes and spacing."""

    font_size: float = 10.0
    line_height: float = 1.4
    paragraph_gap: float = 7.0
    heading_sizes: tuple[float, ...] = (19.0, 13.0, 11.0, 10.0, 10.0, 10.0)
    text_colour: Colour = (0.10, 0.11, 0.13)
    accent_colour: Colour = (0.11, 0.23, 0.37)
    muted_colour: Colour = (0.36, 0.39, 0.43)
    rule_colour: Colour = (0.79, 0.82, 0.85)
    shade_colour: Colour = (0.94, 0.95, 0.97)
    border_colour: Colour = (0.36, 0.39, 0.43)
    align: Literal["start", "justify"] = "start"
    hyphenate: bool = True
    table_borders: Borders = "rows"


@dataclass(frozen=True, slots=True)
class Design:
    """What every document of one template version shares."""

    language: str
    page_size: tuple[float, float]
    margins: tuple[float, float, float, float]
    """Top, right, bottom, left."""
    fonts: FontFiles
    files: Mapping[str, bytes]
    look: Look = field(default_factory=Look)
    timezone: str | None = None
    """An IANA name. Signature fields carry it, so that a signature shows the local date."""
