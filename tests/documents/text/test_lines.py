import random

import pytest

from engross.documents.tree import Span, Style
from engross.schemas.errors import LayoutFault
from support.fonts import bar_font
from support.random_documents import WORDS
from support.typesetting import passage


def broken(words, width, **settings):
    return [line.text.rstrip(" ") for line in passage(words, **settings).lines(width)]


def broken_at(letters, words, **settings):
    """In a font whose every letter is ten points wide."""
    return broken(words, 10 * letters, first=bar_font("".join(set(words) - {" "})), **settings)


def test_lines_break_at_spaces_and_after_hyphens():
    assert broken_at(9, "the half-term fee") == ["the half-", "term fee"]


def test_a_line_that_fits_exactly_is_not_broken():
    assert broken_at(7, "one two six ten") == ["one two", "six ten"]


def test_an_amount_and_words_tied_by_a_no_break_space_stay_whole():
    assert broken_at(10, "pay ₹1,500.00 to Dr\xa0Rao") == ["pay", "₹1,500.00", "to Dr\xa0Rao"]


def test_a_word_longer_than_the_line_wraps():
    assert broken_at(4, "a bcdefghij") == ["a", "bcde", "fghi", "j"]


def test_a_change_of_style_is_no_place_to_break():
    spans = [Span("to "), Span("Li", Style(bold=True)), Span("'s")]
    assert broken(spans, passage(spans).width - 1) == ["to", "Li's"]


def test_japanese_breaks_between_letters_but_not_before_a_full_stop():
    assert broken_at(4, "契約する。学校", language="ja") == ["契約す", "る。学校"]


def test_thai_breaks_between_its_words():
    assert broken_at(6, "ภาษาไทยมาก", language="th") == ["ภาษา", "ไทยมาก"]


def test_a_long_word_never_breaks_inside_a_syllable():
    assert set(broken("क्षि" * 9, passage("क्षि").width * 3.5)) == {"क्षि" * 3}


def test_a_width_that_holds_no_letter_is_a_fault():
    with pytest.raises(LayoutFault, match="too narrow"):
        broken("W", 3)


def test_any_text_at_any_width_keeps_every_character_in_order_and_within_the_width():
    choose = random.Random(3)
    for _ in range(300):
        words, width = " ".join(choose.choices(WORDS, k=12)), choose.uniform(30, 300)
        lines = passage(words).lines(width)
        assert "".join(line.text for line in lines).replace(" ", "") == "".join(words.split())
        assert all(line.width <= width + 1e-6 for line in lines)
