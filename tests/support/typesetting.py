"""Small documents and designs for the tests of layout and PDF."""

import subprocess
from dataclasses import astuple
from io import BytesIO

import pymupdf
from pypdf import PdfReader

from engross.documents.assets import BUILTIN_FONTS, builtin_font
from engross.documents.layout.strips import Words
from engross.documents.text.passages import composer_for
from engross.documents.tree import (
    Design,
    Document,
    FontFiles,
    Heading,
    Paragraph,
    Signature,
    Span,
    Style,
    Table,
)
from engross.documents.typesetter import Typesetter
from support.programs import installed

A4 = (595.28, 841.89)


def design(size=A4, margin=56.0, language="en-IN", first=None, fallback=None, files=None, **others):
    """`first` and `fallback` are font files to put before and after the built-in ones."""
    before, after = ["first"] if first else [], ["fallback"] if fallback else []
    fonts = FontFiles(*([*before, *chain, *after] for chain in astuple(BUILTIN_FONTS)))
    builtin = {name: builtin_font(name) for chain in astuple(BUILTIN_FONTS) for name in chain}
    files = builtin | {"first": first, "fallback": fallback} | (files or {})
    return Design(language, size, (margin,) * 4, fonts, files, **others)


def text(words, **style):
    return [Span(words, Style(**style))]


def paragraph(words, **style):
    return Paragraph(text(words, **style))


def heading(words, level=2):
    return Heading(level, text(words))


def signature(name, caption=None):
    return Signature(name, text(caption or f"For {name}"))


def table(header, rows, aligns=None, widths=None):
    cells = [[text(cell) for cell in row] for row in rows]
    return Table([text(cell) for cell in header], cells, aligns or [None] * len(header), widths)


def page_numbers(page, pages):
    return text(f"{page} of {pages}")


def pages_of(blocks, header=None, footer=None, **settings):
    return Typesetter(design(**settings)).lay_out(Document("Test", blocks, header, footer)).pages


def pdf_of(blocks, header=None, footer=None, watermark=None, title="Test", **settings):
    return Typesetter(design(**settings)).typeset(
        Document(title, blocks, header, footer), watermark=watermark
    )


def marks(placed, kind=Words):
    """The marks of one kind, each with its distance from the top of the page."""
    return [(top + mark.y, mark) for top, strip in placed for mark in strip.marks if type(mark) is kind]


def lines(placed):
    return [mark.line.text.rstrip() for _, mark in marks(placed)]


def poppler_text(pdf):
    program = installed("pdftotext", "poppler-utils")
    found = subprocess.run([program, "-", "-"], input=pdf, capture_output=True, check=True).stdout.decode()
    # Poppler wraps right-to-left text in embedding controls of its own.
    return found.translate(dict.fromkeys(range(0x202A, 0x202D)))


def picture_of(pdf, page=0):
    """One pixel for each point."""
    return pymupdf.open(stream=pdf)[page].get_pixmap()


def extracted(pdf):
    """The text as each of three unrelated readers finds it."""
    return {
        "poppler": poppler_text(pdf),
        "mupdf": "".join(page.get_text() for page in pymupdf.open(stream=pdf)),
        "pypdf": "\n".join(page.extract_text() for page in PdfReader(BytesIO(pdf)).pages),
    }


def passage(words, size=10, **settings):
    chosen = design(**settings)
    files = tuple(tuple(chosen.files[path] for path in chain) for chain in astuple(chosen.fonts))
    return composer_for(files, chosen.language).passage(
        text(words) if isinstance(words, str) else words, size
    )


def image_file(image, kind="PNG", **options):
    file = BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()
