"""The wording decides a paragraph's direction, and no value reorders anything."""

import random

import pymupdf
import pytest

from engross.documents import render
from engross.schemas.errors import InvalidRequest
from support.templates import blocks_of, make_template, refusal
from support.typesetting import passage

MARKS = "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
HEBREW = "הוא התלמיד"


def page_of(body, data, **options):
    return pymupdf.open(stream=render(make_template(body, **options), data))[0]


@pytest.mark.parametrize("language", ["en", "he"])
@pytest.mark.parametrize(
    ("body", "settings"),
    [
        ("@", ""),
        ("# @", ""),
        ("1. @", ""),
        ("> @", ""),
        ("| a |\n|---|\n| @ |", ""),
        ('{% signature "school" %}@{% endsignature %}', ""),
        ("a", '[page]\nheader = "@"'),
        ("a", '[page]\nfooter = "@"'),
    ],
)
def test_a_value_that_opens_the_wording_stands_where_that_wording_begins(language, body, settings):
    for wording, name, is_rtl in ((HEBREW, "Ira", True), ("is the pupil", "ליאת", False)):
        text, toml = (each.replace("@", f"{{{{ name }}}} {wording}") for each in (body, settings))
        page = page_of(text, {"name": name}, language=language, settings=toml)
        value, word = page.search_for(name)[0], page.search_for(wording.split()[-1])[0]
        assert (value.x0 > word.x0) == is_rtl


def test_a_list_item_has_its_marker_where_its_wording_begins():
    page = page_of(f"7. {{{{ name }}}} {HEBREW}\n8. {{{{ name }}}} is the pupil", {"name": "Ira"})
    hebrew, english = sorted(page.search_for("Ira"), key=lambda box: box.y0)
    assert page.search_for("7")[0].x0 > hebrew.x1
    assert page.search_for("8")[0].x1 < english.x0


def test_the_letter_of_a_clause_number_does_not_decide_the_direction():
    body = f'{{% ref "a" %}} {HEBREW}\n\n# {{% clause %}} A\n\n1. B\n   1. {{% clause "a" %}}C'
    assert passage(blocks_of(make_template(body))[0].text).rtl


@pytest.mark.parametrize("language", ["en", "he"])
def test_pasted_direction_marks_change_nothing(language):
    body = "Phone {{ x }}, 12.\n\nטל {{ 'No. ' ~ x }} 3.\n\n{{ keyed | keys | first }}"
    template, pick = make_template(body, language=language), random.Random(language)
    for value in ("+91 55501 00142", "Ira 12-14", "דירה 45") * 10:
        pasted = "".join(character + pick.choice(["", "", *MARKS]) for character in ["", *value])
        first, second = (blocks_of(template, {"x": x, "keyed": {x: 1}}) for x in (value, pasted))
        assert first == second


def test_names_that_differ_only_by_a_mark_are_refused():
    assert "direction mark" in refusal(InvalidRequest, "{{ x | length }}", {"x": {"a": 1, "a\u200f": 2}})
