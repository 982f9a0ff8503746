"""The promises about the page, from a template and data to the finished PDF."""

import hashlib
import json
import os
import re
import subprocess
import sys
from io import BytesIO

import pymupdf
import pytest
from PIL import Image

from engross.documents import Template, measure, render, renderer_build
from engross.schemas.data import serialize
from engross.schemas.errors import InvalidRequest, MissingGlyph
from support import keys
from support.fonts import bar_font
from support.signing import signer_for
from support.templates import (
    SIGNED_BY_SCHOOL,
    agreement,
    builtin,
    courses,
    make_template,
    page_texts,
    write_files,
)
from support.typesetting import picture_of, poppler_text

FILLER = "{% for n in range(lines) %}\nFiller {{ n }}\\\n{% endfor %}\n\n"
NAMED_EVERYWHERE = '{{ name }} and **{{ name }}**\n\n{% signature "school" %}{{ name }}{% endsignature %}'
NAMED_FOOTER = '[page]\nfooter = "{{ name }}"\n'


def contract(**changes):
    return render(agreement(), agreement().samples["short"] | changes)


def checked_pages(pdf):
    pages = page_texts(pdf)
    assert measure(pdf).page_count == len(pages)
    return pages


def test_the_agreement_prints_its_data():
    [page] = checked_pages(contract())
    assert "made on 1 March 2027 between Lakeview Academy and Wen Li, on behalf of Ada Li." in page
    assert "Total ₹40,500.49 In words: forty thousand, five hundred rupees and forty-nine paise." in page
    assert "photograph" not in page
    assert "3. The school may photograph" in checked_pages(contract(media_consent=True))[0]


@pytest.mark.parametrize("count", [0, 3, 11, 200, 2000])
def test_every_row_appears_once_and_every_page_has_its_header_and_number(count):
    pages = checked_pages(contract(courses=courses(count)))
    assert re.findall(r"C\d{5}", " ".join(pages)) == [course["code"] for course in courses(count)]
    assert ("No course has been chosen yet." in pages[0]) == (count == 0)
    for number, page in enumerate(pages, 1):
        assert f"SS-0001 · Page {number} of {len(pages)}" in page
        assert ("Code Course Fee" in page) == bool(re.search(r"C\d{5}", page))


@pytest.mark.parametrize("name", ["Wolfeschlegelsteinhausen" * 30, "Maria Fernanda " * 100])
def test_a_long_name_wraps_and_loses_nothing(name):
    text = "".join(checked_pages(contract(guardian=name))).replace(" ", "")
    assert text.count(name.replace(" ", "")) == 2


def test_a_row_taller_than_a_page_continues_with_each_line_once():
    terms = [f"Term {number}" for number in range(1, 151)]
    pages = checked_pages(contract(courses=[{"code": "A", "title": "\n".join(terms), "fee": 1}]))
    assert len(pages) > 2
    assert re.findall(r"Term \d+", " ".join(pages)) == terms


def test_a_heading_is_never_stranded():
    template = make_template(FILLER + "## Refunds\n\nRepaid " + "in full " * 60 + SIGNED_BY_SCHOOL)
    landed = set()
    for lines in range(30, 71):
        pages = page_texts(render(template, {"lines": lines}))
        landed |= {number for number, page in enumerate(pages) if "Refunds" in page}
        assert any("Refunds Repaid in full" in page for page in pages)
    assert landed == {0, 1}


def test_signatures_cross_a_page_break_whole_with_their_names_and_closing_text():
    guardian = '{% signature "guardian" %}Meera Valsan{% endsignature %}'
    template = make_template(FILLER + "Both parties agree." + SIGNED_BY_SCHOOL + guardian)
    counts = set()
    for lines in range(30, 71):
        pdf = render(template, {"lines": lines})
        pages = checked_pages(pdf)
        counts.add(len(pages))
        assert "Both parties agree. For the school Meera Valsan" in pages[-1]
        document = pymupdf.open(stream=pdf)
        assert [widget.field_name for widget in document[-1].widgets()] == ["school", "guardian"]
    assert counts == {1, 2}


@pytest.mark.parametrize("name", ["क्षितिज त्रिपाठी", "ليلى عبد الرحمن", "K&M Stationers", "₹4,500", "Ζωή Жук"])
def test_a_name_is_copied_as_given_from_body_bold_caption_and_footer(name):
    pdf = render(make_template(NAMED_EVERYWHERE, settings=NAMED_FOOTER), {"name": name})
    assert poppler_text(pdf).count(name) == 4


def test_arabic_looks_the_same_after_signing():
    pdf = contract(guardian="ليلى عبد الرحمن")
    before, after = (picture_of(file) for file in (pdf, signer_for(keys.issue()).sign(pdf)))
    top = len(before.samples) // 4
    assert len(set(before.samples[:top])) > 2
    assert before.samples[:top] == after.samples[:top]


def test_numbers_in_a_hebrew_address_keep_their_digits_in_order():
    pdf = render(make_template("{{ address }}"), {"address": "רחוב הדקל 128, דירה 45"})
    page = pymupdf.open(stream=pdf)[0]
    spans = [span for line in page.get_text("rawdict")["blocks"][0]["lines"] for span in line["spans"]]
    by_place = sorted((c["origin"][0], c["c"]) for span in spans for c in span["chars"])
    assert "".join(character for _, character in by_place) == "45 הריד ,128 לקדה בוחר"


def test_markup_in_data_is_printed_as_it_is():
    note = '<b>Asha *R* {{ 2+3 }} <img src="logo.png"/>'
    pdf = contract(student=note, courses=[{"code": "a | b", "title": f"{note}\n| c |", "fee": 1}])
    [page] = checked_pages(pdf)
    assert f"on behalf of {note}." in page
    assert f"a | b {note} | c | ₹1.00" in page
    assert b"/Subtype/Image" not in pdf


@pytest.mark.parametrize(
    ("name", "code_point"), [("髙橋 美咲", "U+9AD9"), ("박서윤", "U+BC15"), ("Tara 🎒", "U+1F392")]
)
def test_a_character_needs_a_pinned_font_or_is_refused_by_field(name, code_point):
    with pytest.raises(MissingGlyph) as caught:
        contract(courses=[*courses(2), {"code": "A", "title": name, "fee": 1}])
    assert caught.value.problems == [("courses[2].title", f"holds {code_point}")]
    assert str(caught.value).isascii()
    assert caught.value.__context__ is None

    settings = NAMED_FOOTER + '[fonts]\nfallback = ["fonts/extra.ttf"]'
    font = bar_font("".join(character for character in name if not character.isascii()))
    pdf = render(
        make_template(NAMED_EVERYWHERE, settings=settings, files={"fonts/extra.ttf": font}), {"name": name}
    )
    assert checked_pages(pdf)[0].count(name) == 4


def test_a_character_of_the_templates_own_is_refused_by_line():
    with pytest.raises(MissingGlyph, match=r"body\.md, line 3: holds U\+4E2D"):
        render(make_template("One\n\n5中0"), {})


@pytest.mark.parametrize("language", ["ar", "bn", "de-CH", "el", "fr", "he", "hi", "ru", "sv", "ta", "ur"])
def test_the_built_in_fonts_have_all_that_the_filters_print(language):
    body = "{{ -1234567.5 | money('INR') }} {{ 1 | money('EUR') }} {{ at | date('full') }} {{ at | time }}"
    template = make_template(body + SIGNED_BY_SCHOOL, language=language)
    assert "2027" in checked_pages(render(template, {"at": "2027-03-31T19:00:00Z"}))[0]


def jpeg(mode, size, background, left_half, orientation=1):
    image, exif = Image.new(mode, size, background), Image.Exif()
    image.paste(left_half, (0, 0, size[0] // 2, size[1]))
    exif[0x0112] = orientation
    image.save(file := BytesIO(), "JPEG", exif=exif, quality=95)
    return file.getvalue()


@pytest.mark.parametrize(
    ("photo", "inked", "colour", "white"),
    [
        (jpeg("RGB", (60, 40), "white", "red", orientation=6), (70, 20), (1, 0, 0), (20, 100)),
        (jpeg("CMYK", (32, 32), (0, 0, 0, 0), (255, 0, 0, 0)), (20, 40), (0, 1, 1), (60, 40)),
    ],
    ids=["turned by EXIF", "CMYK"],
)
def test_a_photo_prints_as_a_viewer_shows_it(photo, inked, colour, white):
    options = {"settings": '[page]\nmargin = "0pt"', "files": {"images/a.jpg": photo}}
    picture = picture_of(render(make_template("![A photo](images/a.jpg){width=80pt}", **options), {}))
    assert tuple(round(level / 255) for level in picture.pixel(*inked)) == colour
    assert min(picture.pixel(*white)) > 240


def test_every_spelling_of_the_same_data_gives_the_same_bytes():
    data = {"reference": "1", "agreed_on": "2027-03-01", "student": "Zoë", "guardian": "B", "grade": 9}
    data["courses"] = [{"code": "A", "title": "B", "fee": 100.5}]
    other = dict(reversed(data.items())) | {"student": "Zoe\u0308", "grade": "9.0", "media_consent": False}
    other["courses"] = [{"fee": "100.50", "title": "B", "code": "A"}]
    assert render(agreement(), data) == render(agreement(), json.dumps(other, indent=2).encode())
    assert render(agreement(), data) != render(agreement(), data | {"grade": 8})


@pytest.mark.parametrize("data", [b"{", b"[]", b'{"a": NaN}', "text", None])
def test_data_that_is_no_json_object_is_refused(data):
    with pytest.raises(InvalidRequest):
        render(agreement(), data)


@pytest.mark.parametrize(
    ("zone", "locale", "seed"), [("Pacific/Kiritimati", "tr_TR.UTF-8", "1"), ("XYZ+11", "C", "2")]
)
def test_the_bytes_are_the_same_under_another_time_zone_locale_and_hash_seed(tmp_path, zone, locale, seed):
    body = (
        "{{ at | date('full') }} {{ at | time('full') }} {{ name | upper }} {{ 1234.5 | money('INR') }}\n\n"
    )
    files = dict(builtin("enrolment").files)
    files["body.md"] = body.encode() + files["body.md"]
    files["schema.json"] = b"{}"
    data = builtin("enrolment").schema.apply(builtin("enrolment").samples["standard"])
    data |= {"at": "2027-03-31T19:00:00Z", "name": "Iris ليلى क्षितिज"}
    folder = write_files(tmp_path / "template", files)
    script = (
        "import hashlib, sys; from engross.documents import Template, render, renderer_build;"
        "pdf = render(Template.load(sys.argv[1]), sys.stdin.buffer.read());"
        "print(hashlib.sha256(pdf).hexdigest(), renderer_build())"
    )
    environment = os.environ | {"TZ": zone, "LC_ALL": locale, "PYTHONHASHSEED": seed, "PYTHONTZPATH": ""}
    environment |= {"SOURCE_DATE_EPOCH": seed, "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-c", script, folder]
    there = subprocess.run(command, input=serialize(data), env=environment, capture_output=True, check=True)
    contract(guardian="क्षमा ليال")
    here = hashlib.sha256(render(Template(files), data)).hexdigest()
    assert there.stdout.decode().split() == [here, renderer_build()]
