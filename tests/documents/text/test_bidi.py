import pytest

from engross.documents.text.bidi import is_written_rtl, isolated
from support.typesetting import passage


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


def test_text_without_letters_follows_the_language():
    assert [passage("12.", language=language).rtl for language in ("ar", "en")] == [True, False]
    assert [is_written_rtl(tag) for tag in ("he", "ur-PK", "hi", "zz")] == [True, True, False, False]
