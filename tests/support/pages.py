"""A body as its PDF, and what a reader finds where on its pages."""

from typing import NamedTuple

import pymupdf

from engross.documents import measure, render
from support.templates import SIGNED_BY_SCHOOL, make_template

PROSE = (
    "The parent acknowledges that the school, acting reasonably and in the interests of all pupils, may vary "
    "the curriculum, timetable and premises without any corresponding abatement of the registration fees. "
)


class Word(NamedTuple):
    page: int
    left: float
    top: float
    right: float
    bottom: float
    text: str


def measured(body, data=None, **options):
    """It has the school's signature at its end, and has passed `measure`."""
    pdf = render(make_template(body + SIGNED_BY_SCHOOL, **options), data or {})
    measure(pdf)
    return pdf


def words_of(pdf):
    with pymupdf.open(stream=pdf) as document:
        return [Word(page.number + 1, *word[:5]) for page in document for word in page.get_text("words")]


def find(pdf, text):
    [word] = (word for word in words_of(pdf) if word.text == text)
    return word


def fills_of(pdf, page=1):
    with pymupdf.open(stream=pdf) as document:
        return [drawing["rect"] for drawing in document[page - 1].get_drawings()]


def cells(*rows):
    """Each cell is its text, or its options and its text."""

    def cell(given):
        options, text = ("", given) if isinstance(given, str) else given
        return f"{{% cell {options} %}}{text}{{% endcell %}}"

    return "".join(f"{{% row %}}{''.join(map(cell, row))}{{% endrow %}}\n" for row in rows)
