import pytest

from engross.documents.assets import builtin_font, builtin_font_paths
from engross.documents.tree import Look
from engross.documents.typesetter import NoGlyphError, check_font
from engross.schemas.errors import InvalidTemplate
from support.fonts import bar_font, collection_of
from support.typesetting import extracted, paragraph, pdf_of, picture_of, signature, text


def bar_width(font, **style):
    """In thousandths of an em, as drawn for 中."""
    look = Look(font_size=100, text_colour=(0, 0, 0))
    picture = picture_of(
        pdf_of([paragraph("中", **style)], fallback=font, look=look, size=(200, 200), margin=20)
    )
    return 10 * sum(picture.pixel(x, 90)[0] < 128 for x in range(200))


def test_every_built_in_font_can_be_embedded():
    names = [path.rpartition("/")[2] for path in builtin_font_paths()]
    assert len(names) == 16
    for name in names:
        check_font(name, builtin_font(name))


@pytest.mark.parametrize(
    "font",
    [
        bar_font("中", 300),
        bar_font("中", 300, cff=True),
        collection_of(bar_font("中", 300), bar_font("中", 900)),
    ],
    ids=["ttf", "otf", "ttc"],
)
def test_a_pinned_font_draws_its_own_outlines_in_any_format(font):
    check_font("fonts/bars", font)
    assert bar_width(font) == 300


def test_a_variable_font_is_set_to_regular_or_bold_and_not_left_at_its_thinnest():
    font = bar_font("中", 100, variable=True)
    assert (bar_width(font), bar_width(font, bold=True)) == (400, 700)


def test_two_fonts_with_one_internal_name_never_mix():
    thin, thick = bar_font("中", 200), bar_font("中", 700)
    assert [bar_width(font) for font in (thin, thick, thin)] == [200, 700, 200]


def test_a_pinned_font_reaches_the_body_the_footer_and_a_caption():
    names = "髙橋 美咲 박서윤 🎒"
    blocks = [paragraph(names), signature("school", names)]
    pdf = pdf_of(blocks, footer=lambda *_: text(names), fallback=bar_font(names.replace(" ", "")))
    for found in extracted(pdf).values():
        assert sorted(found.replace("SIGN", "").split()) == sorted(names.split() * 3)


@pytest.mark.parametrize(
    ("words", "missing"),
    [
        ("5中0", "中"),
        ("Welcome, Tara 🎒", "🎒"),
        ("박서윤", "박"),
        ("bell\x07", "\x07"),
        ("null\x00", "\x00"),
        ("half \ud83c", "\ud83c"),
        ("a\u0e49", "\u0e49"),
        ("中\ufe00", "中"),
    ],
    ids=ascii,
)
def test_a_character_that_no_font_has_stops_the_render(words, missing):
    with pytest.raises(NoGlyphError) as raised:
        pdf_of([paragraph(words)])
    assert raised.value.character == missing


def test_a_blank_glyph_does_not_count_as_having_the_character():
    font = bar_font("x", blank="中é")
    with pytest.raises(NoGlyphError):
        pdf_of([paragraph("中")], first=font)
    assert b"NotoSans-Regular" in pdf_of([paragraph("é")], first=font)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (bar_font("a", licence=0x0002), "licence"),
        (bar_font("a", licence=0x0100), "licence"),
        (bar_font("a", licence=0x0200), "licence"),
        (bar_font("a", colour=True), "Noto Emoji"),
        (b"wOF2" + bytes(60), "web font"),
        (builtin_font("NotoSans-Regular.ttf")[:200_000], "damaged"),
        (b"<html>Not found</html>", "not a font"),
        (b"", "not a font"),
    ],
    ids=["restricted", "no subsetting", "bitmaps only", "colour", "woff", "cut short", "html", "empty"],
)
def test_a_font_that_cannot_be_embedded_is_refused_with_the_reason(content, reason):
    with pytest.raises(InvalidTemplate, match=f"fonts/school.ttf: .*{reason}"):
        check_font("fonts/school.ttf", content)


@pytest.mark.parametrize("licence", [0x0004, 0x0008, 0x0006])
def test_a_licence_to_embed_for_printing_or_editing_is_enough(licence):
    font = bar_font("中", 500, licence=licence)
    check_font("fonts/school.ttf", font)
    assert bar_width(font) == 500
