"""template.toml, and all else that loading checks."""

import json

import pytest

from engross.documents import Template, render
from engross.documents.assets import builtin_font
from engross.schemas.errors import InvalidRequest, InvalidTemplate
from support.templates import agreement, make_template, plain, refusal, template_files

MM = 72 / 25.4
OWN_FONT = {"fonts/own.ttf": builtin_font("NotoSansTamil-Regular.ttf")}


def test_a_template_knows_its_name_title_and_samples():
    template = agreement()
    assert (template.name, template.title) == ("agreement", "Summer school agreement")
    assert list(template.samples) == ["long", "short"]
    assert template.samples["short"]["student"] == "Ada Li"
    assert Template(template.files).version == template.version


@pytest.mark.parametrize(
    ("page", "size", "margins"),
    [
        ("", (210 * MM, 297 * MM), (20 * MM,) * 4),
        ('size = "letter"\nmargin = "1in 0.5 IN"', (612, 792), (72, 36, 72, 36)),
        ('size = "A4"\norientation = "landscape"', (297 * MM, 210 * MM), (20 * MM,) * 4),
        ('size = "10cm x 300pt"\nmargin = "1pt 2pt 3pt 0mm"', (100 * MM, 300), (1, 2, 3, 0)),
    ],
)
def test_the_page_is_set_in_any_unit(page, size, margins):
    design = make_template("a", settings=f"[page]\n{page}").design
    assert design.page_size == pytest.approx(size)
    assert design.margins == pytest.approx(margins)


def test_colours_sizes_and_spacing_are_set_under_style():
    style = (
        '[style]\nfont_size = "20pt"\nheading_sizes = ["30pt"]\nparagraph_gap = "0pt"\naccent_colour = "#F00"'
    )
    look = make_template("a", settings=style).design.look
    assert (look.font_size, look.paragraph_gap, look.accent_colour) == (20, 0, (1, 0, 0))
    assert look.heading_sizes[0] == 30
    assert min(look.heading_sizes) >= 20


def test_a_header_and_footer_are_lines_of_words_with_logic():
    header = "**{{ name }}**\n{% if page > 1 %}\nContinued\n{% endif %}\n"
    page = f'[page]\nheader = """\n{header}"""\n' + 'footer = "- {{ page }}/{{ pages }} -"'
    document = make_template("a", settings=page).document({"name": "Oak", "page": "of the data"})
    [first], [second], [footer] = (
        each[None] for each in (document.header(1, 2), document.header(2, 2), document.footer(1, 2))
    )
    assert [plain(each.text) for each in (first, second, footer)] == ["Oak", "Oak\nContinued", "- 1/2 -"]
    assert first.text[0].style.bold


def test_a_value_missing_from_a_footer_names_its_line():
    template = make_template("a", settings='[page]\nfooter = """\nOne\n{{ reference }}"""')
    with pytest.raises(InvalidRequest, match=r"reference: is missing or null, and template\.toml, line 7"):
        render(template, {})


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ('\ntimezone = "Asia/Kolkatta"', "did you mean Asia/Kolkata"),
        ('\ntimezone = "../../etc/passwd"', "not a time zone"),
        ("\nversion = 2", "not a setting"),
        ("[page]\nsize = A4", "not valid TOML"),
        ('[page]\nsize = "B7"', "A4"),
        ("[page]\nmargin = 20", '"20mm"'),
        ('[page]\nmargins = "20mm"', "did you mean margin?"),
        ('\n[page]\nmargin = "100mm"', "less than an inch"),
        ('[page]\norientation = "wide"', "landscape"),
        ('[page]\nfooter = "{{ page | nope }}"', "no filter named nope"),
        ('[page]\nfooter = "![a](a.png)"', "is not a font or image"),
        ('[style]\ntext_color = "#000"', "did you mean text_colour?"),
        ('[style]\ntext_colour = "red"', "#1c3b5e"),
        ('[style]\nfont_size = "1pt"', "from 4pt"),
        ("[style]\nline_height = 0.5", "1.2"),
        ('[fonts]\nregular = "../own.ttf"', "in the template's folder"),
        ('[fonts]\nfallback = ["fonts/Own.ttf"]', "did you mean fonts/own.ttf?"),
    ],
)
def test_a_mistake_in_the_settings_is_refused_with_its_line(settings, reason):
    message = refusal(InvalidTemplate, "a", settings=settings, files=OWN_FONT)
    assert "template.toml, line 5: " in message
    assert reason in message


def test_all_mistakes_in_the_settings_come_at_once():
    with pytest.raises(InvalidTemplate) as caught:
        make_template("a", files={"template.toml": 'name = "a@b"\nlanguage = "English"'})
    assert [fault.split(":")[0] for _, fault in caught.value.problems] == ["name", "title", "language"]


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"body.md": b"a\ncaf\xe9"}, "body.md, line 2: is not UTF-8"),
        ({"body.md": " \n"}, "body.md: is empty"),
        ({"schema.json": "{\n,}"}, "schema.json, line 2"),
        ({"samples/a.json": "{\n,}"}, "samples/a.json, line 2"),
        ({"fonts/builtin/order.json": "{}"}, "fonts/builtin: has been changed"),
    ],
)
def test_a_broken_file_is_named(files, reason):
    assert reason in refusal(InvalidTemplate, "a", files=files)


@pytest.mark.parametrize("name", ["template.toml", "body.md", "schema.json"])
def test_a_missing_file_is_named(name):
    with pytest.raises(InvalidTemplate, match=f"{name}: is missing"):
        Template({path: content for path, content in template_files("a").items() if path != name})


def test_a_font_that_cannot_be_embedded_is_refused_on_loading():
    settings = '[fonts]\nfallback = ["fonts/a.ttf"]'
    assert "fonts/a.ttf" in refusal(InvalidTemplate, "a", settings=settings, files={"fonts/a.ttf": "wOF2"})


def test_own_fonts_come_first_and_bold_stays_bold():
    fonts = make_template("a", settings='[fonts]\nregular = "fonts/own.ttf"', files=OWN_FONT).design.fonts
    assert fonts.regular[:2] == ("fonts/own.ttf", "fonts/builtin/NotoSans-Regular.ttf")
    assert (fonts.bold[0], fonts.bold[-1]) == ("fonts/builtin/NotoSans-Bold.ttf", "fonts/own.ttf")


def test_a_version_keeps_the_fonts_of_the_release_that_pinned_them():
    order = dict.fromkeys(["regular", "bold", "italic", "bold_italic"], ("Old.ttf",))
    old = {
        "fonts/builtin/order.json": json.dumps(order),
        "fonts/builtin/Old.ttf": builtin_font("NotoSans-Italic.ttf"),
    }
    template = make_template("a", files=old)
    assert [path for path in template.files if path.endswith(".ttf")] == ["fonts/builtin/Old.ttf"]
    assert b"NotoSans-Italic" in render(template, {})
