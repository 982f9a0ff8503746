"""A block in another language has its own direction, dates, numbers, tag and count of clauses."""

from itertools import pairwise

import pytest

from engross.documents.reading import html_of
from engross.documents.text.bidi import CONTROLS
from engross.schemas.errors import InvalidTemplate
from support.pages import PROSE, find, measured, words_of
from support.templates import refusal, sketch


def spoken(tag, text):
    return f'{{% language "{tag}" %}}\n{text}\n{{% endlanguage %}}\n'


def beside(one, other):
    return f"{{% columns %}}\n{one}\n{{% column %}}\n{other}{{% endcolumns %}}\n"


def test_each_language_counts_and_refers_to_its_own_clauses():
    first, second = '## {% clause "a" %} A', '## {% clause %} B\n\n1. See {% ref "a" %}'
    body = beside(first, spoken("ar", first)) + beside(spoken("en-GB", second), spoken("ar", second))
    assert CONTROLS.sub("", str(sketch(body)).encode().decode("unicode-escape")) == str(
        [
            {"columns": [["## 1. A"], [{"ar": ["## 1. A"]}]]},
            {"columns": [[{tag: ["## 2. B", [["2.1", "See 1"]]]}] for tag in ("en-GB", "ar")]},
        ]
    )


def test_filters_follow_the_block_and_return_after_it():
    text = '{{ "2027-03-01" | date }} {{ [123456.5] | map("number", 1) | first }} {{ "i".upper() }}'
    body = spoken("de", f"{spoken('tr', text)}\n{text}") + text
    assert sketch(body) == [
        {"de": [{"tr": ["1 Mart 2027 123.456,5 İ"]}, "1. März 2027 123.456,5 I"]},
        "1 March 2027 1,23,456.5 I",
    ]


def test_a_block_may_open_an_item_of_a_list():
    body = '1. a\n2. {% language "fr" %}b{% endlanguage %} more\n3. c'
    assert sketch(body) == [[["1.", "a"], ["2.", {"fr": ["b"]}, "more"], ["3.", "c"]]]


def test_words_are_tried_in_the_language_of_their_block():
    assert "two" in str(sketch(spoken("en", "{{ 2 | words }}"), language="ar"))
    assert "line 2" in refusal(InvalidTemplate, spoken("ar", "{% if false %}{{ 2 | words }}{% endif %}"))


def test_a_block_has_its_own_direction_and_tag():
    pdf = measured(spoken("ar", "{{ n }}") + "{{ n + 1 }}", {"n": 41})
    assert find(pdf, "41").left > 500 > 100 > find(pdf, "42").left
    assert '<section lang="ar" dir="rtl">' in html_of(pdf)


def test_long_translations_run_on_across_pages_with_even_lines():
    pdf = measured(
        f"{PROSE * 9}\n\n" + beside(f"Start {PROSE * 30}", spoken("fr", f"## Début\n\n{PROSE * 40}"))
    )
    assert find(pdf, "Start").page == find(pdf, "Début").page == 1
    words = words_of(pdf)
    assert [word.text for word in words].count("fees.") == 79
    tops = sorted({round(word.top, 1) for word in words if word.page == 2 and word.left < 290})
    assert {round(below - above) for above, below in pairwise(tops)} == {14}


@pytest.mark.parametrize("tag", ['"Arabic"', "", "x", '"ar", "en"'])
def test_a_language_is_one_tag_written_out(tag):
    assert "line 2" in refusal(InvalidTemplate, f"a\n{{% language {tag} %}}b{{% endlanguage %}}")
