"""Justified and hyphenated lines, the effects within a line, and numbers that are never broken."""

import random
from itertools import groupby

import pytest

from engross.documents import render
from engross.documents.reading import form_of, html_of
from support.pages import PROSE, cells, fills_of, find, measured, words_of
from support.templates import builtin, page_texts
from support.typesetting import passage

JUSTIFIED = '[style]\nalign = "justify"'
LEFT, RIGHT = 56.69, 538.58
ARABIC = "يدفع ولي الأمر الرسوم المقررة قبل بداية العام الدراسي إلى Neem Grove في الموعد. "


def edges(pdf):
    words = [word for word in words_of(pdf) if word.top < find(pdf, "For").top - 70]
    lines = [list(line) for _, line in groupby(words, lambda word: round(word.bottom))]
    return [(min(word.left for word in line), max(word.right for word in line)) for line in lines]


@pytest.mark.parametrize(
    ("body", "settings"),
    [
        (PROSE * 4 + "End.", JUSTIFIED),
        (f'{{% align "justify" %}}{PROSE * 4}End.{{% endalign %}}', ""),
        (ARABIC * 7, JUSTIFIED),
    ],
    ids=["style", "tag", "arabic"],
)
def test_every_line_but_the_last_reaches_both_margins(body, settings):
    *full, (left, right) = edges(measured(body, settings=settings))
    assert len(full) > 2
    assert full == [pytest.approx((LEFT, RIGHT), abs=0.6)] * len(full)
    assert right - left < RIGHT - LEFT - 5


def test_a_line_that_the_author_ends_is_not_stretched():
    assert edges(measured(f"Two words\\\n{PROSE * 2}", settings=JUSTIFIED))[0][1] < 120


@pytest.mark.parametrize("seed", range(10))
def test_at_any_width_no_letter_is_lost_and_no_line_is_too_long(seed):
    width = random.Random(seed).uniform(75, 300)
    lines = passage(PROSE * 3).justified(width, hyphenate=True)
    assert "".join(line.text for line in lines).replace("\xad", "") == PROSE * 3
    assert max(line.width for line in lines) < width + 0.1


@pytest.mark.parametrize(
    ("word", "language", "is_divided"),
    [
        ("responsibility", "en-IN", True),
        ("Aufnahmegebühren", "de", True),
        ("Venkataraman", "en-IN", False),
        ("responsibility@school", "en-IN", False),
        ("responsibility", "sw", False),
    ],
)
def test_only_ordinary_words_of_a_language_with_patterns_are_hyphenated(word, language, is_divided):
    text = passage(f"{word} " * 5, language=language)
    assert any("\xad" in line.text for line in text.justified(text.width * 0.35, True)) == is_divided
    assert not any("\xad" in line.text for line in text.justified(text.width * 0.35, False))


def test_a_word_breaks_at_its_soft_hyphen_which_is_drawn_only_there():
    lines = passage("Schul\xadgeld\xadver\xadein\xadba\xadrung Auf\xadlage", language="de").lines(52)
    assert [line.text.strip() for line in lines] == ["Schulgeld\xad", "vereinba\xad", "rung Auf\xad", "lage"]
    assert (
        lines[0].runs[-1].glyphs[-1].shape.drawing == passage("-").unbroken[0].runs[0].glyphs[0].shape.drawing
    )


def test_the_html_joins_hyphenated_words_again():
    pdf = measured(f"{{% columns 1, 3 %}}{PROSE * 2}{{% column %}}{{% endcolumns %}}", settings=JUSTIFIED)
    assert any(word.text[-1] in "-\xad" for word in words_of(pdf))
    assert (PROSE * 2).strip() in html_of(pdf)


def test_text_is_underlined_struck_raised_and_lowered():
    pdf = measured("base <u>under</u> <s>struck</s> <sup>up</sup> <sub>down</sub>")
    base, under, struck, up, down = (find(pdf, text) for text in ("base", "under", "struck", "up", "down"))
    line, strike = fills_of(pdf)[1:3]
    assert (line.x0, line.x1, strike.x0) == pytest.approx((under.left, under.right, struck.left), abs=0.2)
    assert base.top < strike.y0 < line.y0 - 3 < base.bottom
    assert up.bottom < base.bottom - 3
    assert down.top > base.top + 3
    assert "<p>base <u>under</u> <s>struck</s> <sup>up</sup> <sub>down</sub></p>" in html_of(pdf)


def test_words_that_are_struck_out_are_no_part_of_a_choice():
    body = (
        '{% choice "a" by="b" %}I do <s>not</s> agree.{% endchoice %}{% signature "b" %}B{% endsignature %}'
    )
    assert form_of(measured(body)).fields[0].choices[0].wording == "I do agree."


def test_a_blank_is_a_line_of_its_length():
    pdf = measured('Name {% blank "1in" %} here')
    assert fills_of(pdf)[1].width == pytest.approx(72, abs=0.2)
    assert find(pdf, "Name").right < fills_of(pdf)[1].x0 < find(pdf, "here").left - 72


AMOUNT = "₹10,00,00,000.00"
WORDY = "Telecommunications"


@pytest.mark.parametrize(
    "body",
    [
        f"|{'h|' * 7}\n|{'-|' * 7}\n|{f'{WORDY}|' * 4}{f'{AMOUNT}|' * 3}",
        f"|{'h|' * 7}\n|{'-|' * 7}\n|{WORDY}|{f'{AMOUNT}|' * 6}",
        f"{{% widths 9, 1 %}}\n|h|h|\n|-|-|\n|{PROSE}|{AMOUNT}|",
        f"{{% table 9, 1 %}}{cells([PROSE, AMOUNT])}{{% endtable %}}",
    ],
    ids=["words give way", "the size gives way", "shares give way", "in a form"],
)
def test_a_number_is_not_broken_while_anything_else_can_give_way(body):
    assert [word.text for word in words_of(measured(body))].count(AMOUNT) == body.count(AMOUNT)


def test_an_invoice_for_ten_crore_keeps_its_amounts_whole():
    invoice = builtin("invoice")
    sample = invoice.samples["standard"]
    item = {
        **sample["items"][0],
        "rate": 100_000_000,
        "quantity": 1,
        "gst_percent": 18,
        "discount_percent": 0,
    }
    text = page_texts(render(invoice, {**sample, "items": [item]}))[0]
    assert [word for word in text.split() if word.startswith("10,00,0") and word != "10,00,00,000.00"] == []
    assert "10,00,00,000.00" in text
