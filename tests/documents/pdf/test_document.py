import cProfile
import hashlib
import os
import re
import subprocess
import sys
from io import BytesIO
from pathlib import Path

import pymupdf
import pytest
from fontTools.ttLib import TTFont
from fontTools.ttLib.sfnt import calcChecksum
from PIL import Image as Pillow
from pypdf import PdfReader

from engross.documents import measure
from engross.documents.tree import Image, Item, List, Paragraph
from support.fonts import bar_font
from support.random_documents import RandomDocument
from support.typesetting import (
    extracted,
    heading,
    image_file,
    page_numbers,
    paragraph,
    pdf_of,
    picture_of,
    signature,
    table,
    text,
)
from support.verapdf import violations


def random_pdf(seed, **options):
    document = RandomDocument(seed)
    return pdf_of(document.blocks, footer=page_numbers, language=document.language, **options)


def tags(pdf):
    """The structure tree, as nested lists that start with a role. Content is `...`."""

    def outline(node):
        node = node.get_object()
        if not (isinstance(node, dict) and "/S" in node):
            return ...
        kids = node["/K"] if isinstance(node["/K"], list) else [node["/K"]]
        return [node["/S"][1:], *map(outline, kids)]

    return outline(PdfReader(BytesIO(pdf)).root_object["/StructTreeRoot"]["/K"])[1:]


def test_every_kind_of_document_is_pdf_a_and_pdf_ua():
    images = {
        "alpha": image_file(Pillow.new("RGBA", (8, 8), (9, 9, 9, 99))),
        "cmyk": image_file(Pillow.new("CMYK", (8, 8)), "JPEG"),
        "svg": b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9"><circle r="5"/></svg>',
    }
    pdfs = {f"random {seed}": random_pdf(seed) for seed in range(12)} | {
        "watermark": random_pdf(1, watermark="PREVIEW", header=page_numbers),
        "images": pdf_of([Image(path, "Logo") for path in images], files=images),
        "cff": pdf_of([paragraph("中🎒\ue000")], fallback=bar_font("中🎒\ue000", cff=True)),
        "variable": pdf_of([paragraph("中")], fallback=bar_font("中", 100, variable=True)),
        "tables": pdf_of([table(["", "b"], [["a\n" * 99, ""]] * 2), table([""], [["a"]]), table(["a"], [])]),
        "title": pdf_of([paragraph("a")], title='<K&M>\x07 "शुल्क"\n🎒' * 999),
        "empty": pdf_of([], title=""),
    }
    untagged = pdfs["cff"].replace(b"/Marked true", b"/Marked null")
    found = violations(pdfs | {"untagged": untagged})
    assert found.pop("untagged")
    assert found == {}


def test_any_document_passes_the_independent_read_back():
    for seed in range(60):
        assert measure(random_pdf(seed)).page_count >= 1


def test_the_same_document_has_the_same_bytes_after_others_and_in_another_process():
    for seed in range(8, 0, -1):
        pdf = random_pdf(seed)
    script = f"import runpy, sys; sys.stdout.buffer.write(runpy.run_path({__file__!r})['random_pdf'](1))"
    elsewhere = {
        "TZ": "Asia/Tokyo",
        "LC_ALL": "tr_TR.UTF-8",
        "PYTHONHASHSEED": "7",
        "SOURCE_DATE_EPOCH": "99",
    }
    environment = os.environ | elsewhere | {"PYTHONPATH": str(Path(__file__).parents[2])}
    fresh = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, check=True)
    assert hashlib.sha256(fresh.stdout).hexdigest() == hashlib.sha256(pdf).hexdigest()


def test_the_file_holds_no_date_and_its_id_comes_from_its_content():
    one, other = pdf_of([paragraph("ab")]), pdf_of([paragraph("ba")])
    assert not re.search(rb"Date|\(D:", one)
    assert PdfReader(BytesIO(one)).trailer["/ID"] != PdfReader(BytesIO(other)).trailer["/ID"]


def test_tags_follow_the_order_of_reading_and_skip_no_heading_level():
    link = Paragraph([*text("see "), *text("terms", link="https://a.example"), *text(".")])
    blocks = [heading("a", 2), heading("b", 5), link, List([Item("1.", [paragraph("c")])], True)]
    assert tags(
        pdf_of([*blocks, table(["d", "e"], [["", "f"]]), signature("school")], footer=page_numbers)
    ) == [
        ["H1", ...],
        ["H2", ...],
        ["P", ..., ["Link", ..., ...], ...],
        ["L", ["LI", ["Lbl", ...], ["LBody", ["P", ...]]]],
        ["Table", ["TR", ["TH", ...], ["TH", ...]], ["TR", ["TD"], ["TD", ...]]],
        ["Form", ...],
        ["P", ...],
    ]


def test_a_paragraph_over_two_pages_is_one_tag():
    assert tags(pdf_of([paragraph("a\n" * 70)])) == [["P", ..., ...]]


def test_a_wrapped_cell_is_copied_whole_before_its_neighbour():
    long = "Laboratory chemistry for students who have not worked in a laboratory before " * 3
    found = extracted(pdf_of([table(["Course", "Fee"], [[long, "900"]])]))
    assert f"{long}900" in " ".join(found["mupdf"].split())
    assert f"{long}900" in " ".join(found["pypdf"].split())


def test_a_link_covers_its_words():
    blocks = [Paragraph([*text("see the "), *text("terms", link="https://a.example/é (1)")])]
    page = pymupdf.open(stream=pdf_of(blocks))[0]
    (link,) = page.get_links()
    assert link["uri"] == "https://a.example/%C3%A9%20(1)"
    assert (link["from"] + (-1, -1, 1, 1)).contains(page.search_for("terms")[0])
    assert not link["from"].intersects(page.search_for("the")[0])


def test_a_signature_field_is_empty_described_and_carries_the_time_zone():
    pdf = pdf_of([signature("school", "For\nविद्यालय")], timezone="Asia/Kolkata")
    (field,) = (field.get_object() for field in PdfReader(BytesIO(pdf)).root_object["/AcroForm"]["/Fields"])
    assert "/V" not in field
    assert [field[key] for key in ("/FT", "/Subtype", "/T", "/TU", "/EngrossTimeZone")] == [
        *("/Sig", "/Widget", "school", "For विद्यालय", "Asia/Kolkata")
    ]


def test_a_watermark_shows_on_every_page_can_be_found_and_moves_nothing():
    blocks = [paragraph("a\n" * 70), signature("school")]
    plain, marked = pdf_of(blocks), pdf_of(blocks, watermark="PREVIEW")
    assert measure(marked).page_count == 2
    for number, (before, after) in enumerate(
        zip(*(pymupdf.open(stream=p) for p in (plain, marked)), strict=True)
    ):
        label, *others = (word[:5] for word in after.get_text("words"))
        assert label[4] == "PREVIEW"
        assert others == [word[:5] for word in before.get_text("words")]
        picture = picture_of(marked, number)
        assert 200 < min(picture.pixel(x, 420)[0] for x in range(200, 400)) < 250


@pytest.mark.parametrize("words", ["Griffin", "क्षितिज", " \u200d"])
def test_an_embedded_font_is_a_well_formed_truetype_file(words):
    document = pymupdf.open(stream=pdf_of([paragraph(words)]))
    program = document.extract_font(document.get_page_fonts(0)[0][0])[3]
    font = TTFont(BytesIO(program), checkChecksums=2)
    font.setGlyphOrder([f"g{number}" for number in range(font["maxp"].numGlyphs)])
    font.ensureDecompiled()
    assert calcChecksum(program) == 0xB1B0AFBA
    assert len(font["glyf"]) == len(font["hmtx"].metrics) <= len(words) + 1


def test_ten_times_the_rows_is_ten_times_the_work():
    def calls(rows):
        block = table(["Code", "Course"], [[f"{rows}-{row}", "Creative writing " * 9] for row in range(rows)])
        with cProfile.Profile() as profile:
            pdf_of([block], footer=page_numbers)
        return sum(entry.callcount for entry in profile.getstats())

    calls(1)
    assert calls(2000) <= 11 * calls(200)
