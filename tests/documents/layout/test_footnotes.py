"""Footnotes, the table of contents and bookmarks: each leads to the right page."""

import random
import re

import pymupdf
import pytest

from engross.documents.reading import html_of
from engross.schemas.errors import InvalidTemplate
from support.pages import PROSE, cells, find, measured, words_of
from support.random_documents import WORDS
from support.templates import page_texts, refusal

A5 = '[page]\nsize = "A5"'


def test_notes_are_numbered_by_their_marks_and_stand_at_the_foot():
    pdf = measured("[^b]: Bee.\n\nOne[^a] two[^b][^a]\n\n[^a]: Ay *{{ x }}*.", {"x": "[^b]"})
    assert page_texts(pdf)[0].replace(" SIGN", "") == "One1 two2,1 For the school 1 Ay [^b]. 2 Bee."
    assert find(pdf, "Bee.").bottom == pytest.approx(841.89 - 56.69, abs=3)
    html = html_of(pdf)
    assert re.findall(r'href="#(\w+)"', html)[:2] == re.findall(r'<aside [^>]* id="(\w+)"', html)


def test_each_turn_of_a_loop_has_its_own_note_and_a_mark_left_out_takes_its_note_along():
    body = "{% for n in [7, 8, 9] %}\nRow{% if n != 8 %}[^n]{% endif %}\n\n[^n]: Note{{ n }}\n\n{% endfor %}"
    assert page_texts(measured(body))[0].replace(" SIGN", "").endswith("1 Note7 2 Note9")


@pytest.mark.parametrize("seed", range(12))
def test_wherever_a_mark_is_its_note_begins_on_that_page_and_nothing_is_lost(seed):
    chance, parts, count = random.Random(seed), [], 12
    for n in range(count):
        text = f"{PROSE * chance.randint(1, 9)}\n\nmark{n}x [^{n}] {PROSE}"
        around = chance.choice(
            [
                text,
                f"{{% table 1, 3 %}}{cells([PROSE, text])}{{% endtable %}}",
                f'{{% columns %}}{{% language "fr" %}}{text}{{% endlanguage %}}'
                f"{{% column %}}{PROSE}{{% endcolumns %}}",
                f"| a |\n|-|\n| mark{n}x [^{n}] |",
            ]
        )
        parts.append(f"{around}\n\n[^{n}]: note{n}x {PROSE * chance.choice([0, 0, 1, 3, 30])}")
    body = "\n\n".join(parts)
    words = words_of(measured(body, settings=A5))
    pages = {word.text: word.page for word in words}
    assert [pages[f"note{n}x"] for n in range(count)] == [pages[f"mark{n}x"] for n in range(count)]
    assert [word.text for word in words].count("fees.") == body.count("fees.")


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("One\n\ntwo[^a]", "line 3: this footnote has no text"),
        ("One\n\n[^a]: Text", "line 3: nothing calls this footnote"),
        ("One[^a]\n\n[^a]: Text\n\n[^a]: Other", "line 5: the footnote [^a] has a text already"),
        ("One[^a]\n\n{% if false %}\n[^a]: Text\n{% endif %}", "line 1: this data leaves the footnote [^a]"),
        ("One[^a]\n\n[^a]: # Title", "line 3: a footnote holds only paragraphs"),
        ("One[^a]\n\n[^a]: See[^a]", "line 3: a footnote holds only paragraphs"),
        ("{% contents %}\n{% contents %}", "line 2: the document has a table of contents already"),
        ("![a[^a]](images/a.png)\n\n[^a]: Text", "line 1: an image's description is not printed"),
        ("{% contents depth=0 %}", "line 1: depth: write a whole number"),
    ],
)
def test_a_mistake_names_its_line(body, fault):
    assert fault in refusal(InvalidTemplate, body)


@pytest.mark.parametrize("seed", range(12, 26))
def test_notes_and_contents_in_any_script_and_size_pass_measure(seed):
    chance = random.Random(seed)
    style = f'[style]\nfont_size = "{chance.choice([5, 10, 24])}pt"\nline_height = {chance.choice([1.2, 3])}'
    part = "## {{ each[0] }}[^a]\n\n{{ each[1] }}[^b]\n\n[^a]: {{ each[2] }}\n\n[^b]: {{ each[3] }}"
    body = f"{{% contents %}}\n{{% for each in texts %}}\n{part}\n\n{{% endfor %}}"
    words = [*filter(str.strip, WORDS), "7", "12", "ليلى"]
    texts = [[" ".join(chance.choices(words, k=chance.randint(1, 3))) for _ in range(4)] for _ in range(15)]
    pdf = measured(body, {"texts": texts}, settings=style, language=chance.choice(["en", "ar", "he"]))
    assert html_of(pdf).count("<aside") == 30


def test_the_contents_and_bookmarks_give_each_heading_its_page():
    clauses = "".join(
        f"## {{% clause %}} Part{n}\n\n{PROSE * 3}\n\n### Inner{n}\n\nText\n\n" for n in range(40)
    )
    pdf = measured("# Title\n\n{% contents depth=2 %}\n\n" + clauses, settings=A5)
    pages = {word.text: word.page for word in words_of(pdf)}
    assert " ".join(page_texts(pdf)).startswith(
        "Title " + " ".join(f"{n + 1}. Part{n} {pages[f'Part{n}']}" for n in range(40))
    )
    assert pymupdf.open(stream=pdf).get_toc() == [
        [1, "Title", 1],
        *(
            entry
            for n in range(40)
            for entry in ([2, f"{n + 1}. Part{n}", pages[f"Part{n}"]], [3, f"Inner{n}", pages[f"Inner{n}"]])
        ),
    ]
    assert f"<p>40. Part39 {pages['Part39']}</p>" in html_of(pdf)
