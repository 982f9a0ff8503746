import pytest

from engross.schemas.errors import LimitExceeded
from support.typesetting import extracted, paragraph, passage, pdf_of, text


def drawn(words):
    """The font's names for the glyphs, from left to right."""
    (line,) = passage(words).unbroken
    return [
        run.font.harfbuzz.get_glyph_name(part)
        for run in line.left_to_right()
        for glyph in run.left_to_right()
        for part, _, _ in glyph.shape.drawing
    ]


def test_the_hindi_short_i_is_drawn_before_its_conjunct():
    short_i, conjunct = drawn("क्षि")
    assert short_i.lower().startswith("ivowelsign")
    assert conjunct.startswith("kassa")


def test_arabic_letters_join_and_run_right_to_left():
    assert drawn("عبد") == ["uniFEAA", "uniFE92", "uniFECB"]


def test_brackets_are_mirrored_in_right_to_left_text():
    assert drawn("(א)") == ["parenleft", "uni05D0", "parenright"]


def test_pairs_are_kerned():
    assert passage("AV").width < passage("A").width + passage("V").width


def test_an_accent_typed_apart_is_drawn_as_the_whole_letter():
    assert drawn("e\u0301") == drawn("é") == ["eacute"]


def test_the_danda_takes_the_font_of_its_sentence():
    assert [run.font.name for run in passage("হয়েছে।").unbroken[0].runs] == ["NotoSansBengali-Regular"]


@pytest.mark.parametrize(
    "name",
    [
        "Nguyễn Thị Ánh",
        "Łukasz Øre-Şahin, Ọlábísí Ɓello",
        "Αλέξανδρος Ёлкина",
        "क्षितिज त्रिपाठी",
        "कार्तिक सिंह क्\u200dष",
        "শ্রীকান্ত চৌধুরী",
        "கௌசல்யா முருகன்",
        "ليلى عبد الرحمن",
        "مُحَمَّد عبد الله لال",
        "علی\u200cرضا",
        "שָׂרָה כהן",
        "Griffin's office",
        "K&M Stationers",
        '<b>Asha *R* {{ 2+3 }} <img src="logo.png"/> | \\ )(',
    ],
)
def test_a_name_is_copied_as_it_was_given_by_every_reader(name):
    found = extracted(pdf_of([paragraph(name)]))
    assert {reader: words.strip() for reader, words in found.items()} == dict.fromkeys(found, name)


def test_the_rupee_sign_is_drawn_and_copied_in_regular_bold_and_footer():
    pdf = pdf_of([paragraph("₹4,500"), paragraph("₹4,500", bold=True)], footer=lambda *_: text("₹4,500"))
    assert drawn("₹") == ["uni20B9"]
    assert [words.count("₹4,500") for words in extracted(pdf).values()] == [3, 3, 3]


def test_tabs_soft_hyphens_byte_order_marks_and_any_newline_are_read_as_people_mean_them():
    lines = passage("\ufeffa\tb\xadc\r\nd\re\u2028f\n\ng\n").unbroken
    assert [line.text for line in lines] == ["a bc", "d", "e", "f", "", "g"]


def test_a_space_that_the_font_lacks_is_made_from_the_ordinary_one():
    assert passage("\u3000", size=10).width == 10


@pytest.mark.parametrize("pile", ["a" + "\u0301" * 100_000, "क्" * 50_000], ids=["marks", "conjunct"])
def test_an_endless_pile_on_one_letter_is_refused(pile):
    with pytest.raises(LimitExceeded, match="combine into one letter"):
        passage(pile)
