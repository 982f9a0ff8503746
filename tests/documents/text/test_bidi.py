import random

import pymupdf
import pytest

from engross.documents.text.bidi import is_written_rtl, isolated, levels_of, stretches_of
from support.typesetting import extracted, paragraph, passage, pdf_of


def seen(words, width=1000, **settings):
    """Each line's characters from left to right."""
    return [
        "".join(glyph.shape.character for run in line.left_to_right() for glyph in run.left_to_right())
        for line in passage(words, **settings).lines(width)
    ]


def backwards(words):
    return words[::-1]


def test_numbers_within_hebrew_still_read_left_to_right():
    assert seen("רחוב הדקל 128, דירה 45") == [f"45 {backwards('דירה')} ,128 {backwards('רחוב הדקל')}"]


def test_a_wrapped_paragraph_keeps_its_first_words_on_its_first_line():
    assert seen("אאא בבב גגג דדד", width=45) == ["בבב אאא", "דדד גגג"]


def test_a_value_does_not_draw_the_number_after_it_into_its_own_direction():
    name = "אבג"
    assert seen(f"by {isolated(name, rtl=False)}, 12 March") == [f"by {backwards(name)}, 12 March"]


def test_a_value_at_the_start_does_not_turn_the_paragraph_round():
    assert not passage(f"{isolated('ليلى', rtl=False)}, guardian").rtl
    assert passage("ليلى, guardian").rtl


@pytest.mark.parametrize(
    "control", ["\u202e", "\u202b", "\u2067", "\u2069\u202e", "\n\u202e", "א\n"], ids=ascii
)
def test_no_control_in_a_value_can_reverse_the_words_after_it(control):
    assert seen(f"Dear {isolated('Eve' + control, rtl=False)} 12 of 1,500 is due.")[-1].endswith(
        " 12 of 1,500 is due."
    )


def test_a_phone_number_keeps_its_order_in_a_right_to_left_template():
    assert "+972 3 555" in seen(f"טל {isolated('+972 3 555', rtl=True)}", language="he")[0]


@pytest.mark.parametrize("name", ["ליאת בן-דוד", "ليلى عبد-الرحمن"])
def test_a_hyphenated_name_is_copied_as_it_was_given_by_every_reader(name):
    assert {words.strip() for words in extracted(pdf_of([paragraph(name)])).values()} == {name}


@pytest.mark.parametrize("value", ["ליאת בן-דוד", "ג'ורג' כהן", "مدرسة 12 الأولى", "רחוב הדקל 128, דירה 45"])
def test_a_value_with_digits_or_punctuation_is_found_by_a_search(value):
    pdf = pdf_of([paragraph(f"Signed for {isolated(value, rtl=False)} today.")])
    assert pymupdf.open(stream=pdf)[0].search_for(value)


def test_leaving_out_the_inside_of_phrases_changes_no_level():
    pick = random.Random(1)
    letters = "aZé  אבבليي\u064e1٢,-+$()\u200c\u202b\u202e\u202c\u2067\u2068\u2069"
    for _ in range(2000):
        line, rtl = "".join(pick.choices(letters, k=pick.randint(1, 14))), pick.random() < 0.5
        levels = [level for level, count in stretches_of(line, rtl) for _ in range(count)]
        assert levels == levels_of(line, rtl), ascii(line)


def test_text_without_letters_follows_the_language():
    assert [passage("12.", language=language).rtl for language in ("ar", "en")] == [True, False]
    assert [is_written_rtl(tag) for tag in ("he", "ur-PK", "hi", "zz")] == [True, True, False, False]
