"""Headers and footers in parts, a different first page, and landscape pages."""

import pymupdf
import pytest

from engross.documents import measure, render
from engross.documents.reading import html_of
from engross.documents.template.uses import uses_of
from engross.schemas.errors import InvalidTemplate
from support.pages import PROSE, find, measured, words_of
from support.templates import SIGNED_BY_SCHOOL, make_template, page_texts, png, refusal

LOGO = {"images/logo.png": png(size=(60, 60))}
PARTS = '[page.header]\nleft = "West"\ncentre = "Middle"\nright = "{{ side }}"'


def test_parts_stand_at_the_left_centre_and_right():
    pdf = measured("Text", {"side": "East"}, settings=PARTS)
    west, middle, east = (find(pdf, text) for text in ("West", "Middle", "East"))
    assert (west.left, middle.left + middle.right, east.right) == pytest.approx((56.7, 595.3, 538.6), abs=0.3)
    assert "<footer><p>West</p>\n<p>Middle</p>\n<p>East</p>" in html_of(pdf)
    assert [use.path for use in uses_of(make_template("Text", settings=PARTS).files)] == [("side",)]


@pytest.mark.parametrize(
    "others", ['center = "{{ a }}"', 'right = "{{ a }}"', 'center = "x"\nright = "{{ a }}"']
)
def test_long_parts_wrap_and_never_meet(others):
    pdf = measured("Text", {"a": PROSE}, settings=f'[page.footer]\nleft = "{{{{ a }}}}"\n{others}')
    assert page_texts(pdf)[0].count("fees.") == 2


def test_a_letterhead_takes_room_from_the_first_page_alone():
    settings = '[page]\nheader = "Later"\nfirst_header = { left = "![Crest](images/logo.png){width=40mm}" }'
    pdf = measured(
        "One\n{% pagebreak %}\nTwo", settings=settings + '\nfooter = "Foot"\nfirst_footer = ""', files=LOGO
    )
    assert find(pdf, "One").top > 40 * 72 / 25.4 > 60 > find(pdf, "Two").top
    assert find(pdf, "Later").page == find(pdf, "Foot").page == 2
    assert [len(page.get_image_info()) for page in pymupdf.open(stream=pdf)] == [1, 0]


def test_a_landscape_section_has_wide_pages_of_its_own():
    body = "One\n{% landscape %}\nTwo[^a]\n{% pagebreak %}\nThree\n{% endlandscape %}\nFour\n\n[^a]: Note"
    template = make_template(
        body + SIGNED_BY_SCHOOL, settings='[page.footer]\nright = "p{{ page }}/{{ pages }}"'
    )
    pdf = render(template, {}, watermark="Draft")
    assert measure(pdf).page_count == 4
    assert [round(page.rect.width) for page in pymupdf.open(stream=pdf)] == [595, 842, 842, 595]
    assert [round(word.right) for word in words_of(pdf) if word.text.endswith("/4")] == [539, 785, 785, 539]
    assert find(pdf, "Note").page == 2
    assert "<p>Three</p>" in html_of(pdf)


def test_an_empty_landscape_section_leaves_no_page():
    assert len(page_texts(measured("{% landscape %}{% if false %}x{% endif %}{% endlandscape %}"))) == 1


@pytest.mark.parametrize(
    ("body", "settings", "fault"),
    [
        ("a", '[page.header]\ntop = "x"', "line 4: page.header: must be a text, or a table"),
        (
            "a",
            '[page.header]\nleft = "x"\n[page.footer]\nright = "x"\nleft = "{{ a }"',
            "template.toml, line 8",
        ),
        ("a", '[page]\n\nfirst_footer = { left = "`x`" }', "template.toml, line 6"),
        ("> {% landscape %}a{% endlandscape %}", "", "line 1: {% landscape %} has pages of its own"),
    ],
)
def test_a_mistake_names_its_line(body, settings, fault):
    assert fault in refusal(InvalidTemplate, body, settings=settings)
