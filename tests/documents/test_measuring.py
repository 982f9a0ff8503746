"""Each check of `measure`, on a PDF that is broken in that one way."""

from functools import cache
from io import BytesIO

import pymupdf
import pytest
from pypdf import PdfWriter
from pypdf.generic import NameObject, NumberObject, RectangleObject, TextStringObject

from engross.documents import measure, render
from engross.documents.assets import builtin_font
from engross.schemas.errors import LayoutFault
from support import keys
from support.signing import sign_with_stock_pyhanko, signer_for
from support.templates import SIGNED_BY_SCHOOL, agreement, courses, make_template


@cache
def good():
    return render(agreement(), agreement().samples["short"] | {"courses": courses(30)})


def with_text(*placed, font="embedded", words="Zqxj confidential"):
    """The good PDF with words added to its last page, each at a point from the top left."""
    document = pymupdf.open(stream=good())
    document[-1].insert_font("embedded", fontbuffer=builtin_font("NotoSans-Regular.ttf"))
    for point in placed:
        document[-1].insert_text(point, words, fontname=font, fontsize=10)
    return document.tobytes()


def changed(change):
    """The good PDF after `change(writer, school, guardian)`."""
    writer = PdfWriter(clone_from=BytesIO(good()))
    change(writer, *(field.get_object() for field in writer.root_object["/AcroForm"]["/Fields"]))
    writer.write(file := BytesIO())
    return file.getvalue()


def moved(field, corners):
    return changed(lambda _, *fields: fields[field].update({NameObject("/Rect"): RectangleObject(corners)}))


def only_fault(pdf):
    with pytest.raises(LayoutFault) as caught:
        measure(pdf)
    assert "Zqxj" not in str(caught.value)
    assert len({fault for _, fault in caught.value.problems}) == 1, str(caught.value)
    return ": ".join(caught.value.problems[0])


def test_pages_are_counted_and_the_means_of_breaking_a_pdf_break_nothing_themselves():
    for pdf in (good(), with_text((60, 700), (60, 711)), changed(lambda *_: None)):
        assert measure(pdf).page_count == 2


@pytest.mark.parametrize("point", [(560, 700), (-20, 700), (60, 3), (60, 845), (60, 5000), (9000, 700)])
def test_text_outside_the_page_is_found(point):
    assert "text lies outside the page" in only_fault(with_text(point))


def test_text_cut_off_by_the_crop_box_is_found():
    crop = {NameObject("/CropBox"): RectangleObject([0, 50, 595, 841])}
    assert "outside the page" in only_fault(changed(lambda writer, *_: writer.pages[0].update(crop)))


@pytest.mark.parametrize("shift", [(0, 0), (3, 0), (60, 0), (0, 4), (30, -3)])
def test_overlapping_text_is_found_with_its_page_and_place(shift):
    fault = only_fault(with_text((72, 700), (72 + shift[0], 700 + shift[1])))
    assert fault.startswith("page 2, ")
    assert fault.endswith("mm from the top: text overlaps other text")


def test_a_box_in_place_of_a_character_is_found_but_the_replacement_character_is_text():
    assert "a character has no glyph" in only_fault(with_text((60, 700), words="Zqxj 5中0"))
    assert measure(with_text((60, 700), words="Zqxj 5\ufffd0")).page_count == 2


def test_a_font_that_is_not_embedded_is_found():
    assert "the font Helvetica is not embedded" in only_fault(with_text((60, 700), font="helv"))


def test_a_font_whose_program_was_removed_is_found():
    def strip(writer, *_):
        font = next(iter(writer.pages[0]["/Resources"]["/Font"].values())).get_object()
        del font["/DescendantFonts"][0].get_object()["/FontDescriptor"]["/FontFile2"]

    with pytest.raises(LayoutFault, match=r"NotoSans\S* is not embedded"):
        measure(changed(strip))


@pytest.mark.parametrize(
    "change",
    [
        lambda writer, school, _: school.update({NameObject("/T"): TextStringObject("other")}),
        lambda writer, school, _: school.update({NameObject("/FT"): NameObject("/Tx")}),
        lambda writer, *_: writer.pages[-1]["/Annots"].pop(0),
        lambda writer, *_: writer.root_object.pop("/AcroForm"),
    ],
    ids=["renamed", "not a signature", "on no page", "in no form"],
)
def test_a_missing_signature_field_is_found(change):
    assert '"school": is missing' in only_fault(changed(change))


def test_a_body_whose_logic_leaves_out_the_schools_signature_does_not_pass():
    template = make_template("Text{% if signed %}" + SIGNED_BY_SCHOOL + "{% endif %}")
    assert measure(render(template, {"signed": True})).page_count == 1
    assert '{% signature "school" %}' in only_fault(render(template, {"signed": False}))


def test_a_field_that_the_form_lists_but_no_page_shows_is_found():
    pdf = changed(lambda writer, *_: writer.pages[-1]["/Annots"].pop())
    assert '"guardian": is missing' in only_fault(pdf)


@pytest.mark.parametrize(
    ("field", "corners", "fault"),
    [
        (0, [500, 100, 690, 156], '"school" is off the page'),
        (1, [60, -30, 250, 26], '"guardian" is off the page'),
        (0, [0, 0, 0, 0], '"school" has no area'),
        (1, [50, 740, 240, 796], '"guardian" is on top of text'),
    ],
)
def test_a_misplaced_signature_field_is_found(field, corners, fault):
    assert fault in only_fault(moved(field, corners))


def test_signature_fields_on_top_of_each_other_are_found():
    pdf = changed(lambda _, school, guardian: guardian.update({NameObject("/Rect"): school["/Rect"]}))
    assert '"school" and the signature field "guardian" overlap' in only_fault(pdf)


def test_a_turned_page_raises_no_false_alarm():
    turn = {NameObject("/Rotate"): NumberObject(180)}
    assert measure(changed(lambda writer, *_: writer.pages[-1].update(turn))).page_count == 2


@pytest.mark.parametrize("pdf", [b"", b"not a PDF", "half"])
def test_a_damaged_file_is_a_fault_and_not_a_crash(pdf):
    with pytest.raises(LayoutFault, match="damaged"):
        measure(good()[: len(good()) // 2] if pdf == "half" else pdf)


@pytest.mark.parametrize(
    "name",
    [
        "(ليلى عبد الرحمن).",
        "רחוב הדקל 128, דירה 45",
        "क्षितिज त्रिपाठी",
        "শ্রীকৃষ্ণ",
        "ஸ்ரீ கௌரி",
        "Nguyễn Z̀́̂̃a̖̗̘l̀́go",
        "AVA To.fjord",
    ],
)
def test_no_script_and_no_watermark_raises_a_false_alarm(name):
    rows = [{"code": name, "title": f"{name} " * 12, "fee": 1}] * 3
    data = agreement().samples["short"] | {"student": f"{name} " * 9, "guardian": name, "courses": rows}
    assert measure(render(agreement(), data, watermark="PREVIEW")).page_count in (1, 2)


def test_a_signed_file_raises_no_false_alarm():
    signed = signer_for(keys.issue()).sign(good())
    assert measure(signed).page_count == 2
    assert measure(sign_with_stock_pyhanko(signed, keys.issue("Meera Valsan"))).page_count == 2
