"""Another PDF's pages in a contract."""

import random
from functools import cache
from io import BytesIO

import pymupdf
import pytest
from PIL import ImageChops, ImageStat
from pypdf import PdfReader

from engross.documents import Template, content, measure, render
from engross.documents.annexes import preparing
from engross.documents.authoring.checking import check
from engross.documents.authoring.comparing import compare
from engross.documents.reading import html_of
from engross.schemas.digests import digest_of
from engross.schemas.errors import InvalidTemplate, LayoutFault
from support.annexes import BODY, annexing, awkward, handbook
from support.templates import SIGNED_BY_SCHOOL, make_template, page_texts, write_files
from support.verapdf import violations

ADA = {"student": "Ada"}
TAG = '{% annex "annexes/handbook.pdf" %}\n'


@cache
def contract(pdf, body=BODY, watermark=None):
    settings = '[page]\nfooter = "Page {{ page }} of {{ pages }}"'
    return render(Template(annexing(pdf, body, settings=settings)), ADA, watermark=watermark)


def test_the_pages_stand_where_the_tag_does_and_are_counted():
    pdf = contract(handbook(), f"Before\n\n{TAG}\nAfter{SIGNED_BY_SCHOOL}")
    first, second, third, last = page_texts(pdf)
    assert measure(pdf).page_count == 4
    assert (first, second) == ("Before Page 1 of 4", "Handbook page 1 Shoes are black.")
    assert third.startswith("Handbook page 2")
    assert last.startswith("After")


def test_the_data_can_leave_an_annex_out():
    pdf = contract(handbook(), f'Terms{SIGNED_BY_SCHOOL}{{% if student == "Bo" %}}{TAG}{{% endif %}}')
    assert measure(pdf).page_count == 1


def test_each_page_looks_the_same_and_its_words_are_found_in_their_places():
    source = awkward()
    with pymupdf.open(stream=source) as original, pymupdf.open(stream=contract(source)) as made:
        for was, now in zip(original, made.pages(1), strict=True):
            pictures = [page.get_pixmap(dpi=144).pil_image().reduce(4) for page in (was, now)]
            assert pictures[0].size == pictures[1].size
            assert max(ImageStat.Stat(ImageChops.difference(*pictures)).mean) < 3
        for number, word in ((0, "timetable"), (1, "Tagore"), (1, "שלום")):
            was = original[number].search_for(word)[0] * original[number].rotation_matrix
            now = made[number + 1].search_for(word)[0]
            assert abs((was.tl + was.br) / 2 - (now.tl + now.br) / 2) < 6
    assert "Turned timetable" in PdfReader(BytesIO(contract(source))).pages[1].extract_text()


def test_a_scans_hidden_text_and_words_with_marks_can_be_searched():
    with pymupdf.open(stream=render(make_template("مسجّل في المدرسة", language="ar"), {})) as document:
        document.new_page().insert_text((72, 72), "Read by OCR", render_mode=3)
        document.insert_pdf(pymupdf.open(stream=render(make_template("विद्यार्थी का शुल्क, న్యాయం"), {})))
        source = document.tobytes()
    assert page_texts(contract(source))[1:] == ["مسجّل في المدرسة", "Read by OCR", "विद्यार्थी का शुल्क, న్యాయం"]


def test_a_party_gets_every_word_of_a_long_annex_and_a_bounded_weight_of_pictures():
    with pymupdf.open() as document:
        lines = [random.Random(line).randbytes(45).hex() for line in range(50)]
        for _ in range(16):
            document.new_page().insert_text((40, 40), lines, fontsize=10)
        html = html_of(contract(document.tobytes()))
    assert html.count(lines[-1]) == html.count("<figcaption>") == 16
    assert 0 < html.count("<img") < 16


def test_nothing_active_survives():
    pdf = contract(awkward())
    assert measure(pdf).page_count == 4
    assert list(PdfReader(BytesIO(pdf)).get_fields()) == ["school"]
    for trace in (b"/JavaScript", b"/OpenAction", b"/EmbeddedFile", b"/URI", b"app.alert"):
        assert trace in awkward()
        assert trace not in pdf


def test_it_stays_archival_and_accessible():
    pdfs = {
        "awkward": contract(awkward()),
        "first, twice and watermarked": contract(handbook(), TAG + TAG + SIGNED_BY_SCHOOL, "PREVIEW"),
    }
    assert violations(pdfs) == {}


def test_a_party_sees_its_pictures_and_words_as_text():
    html = html_of(contract(awkward(), f"{TAG}\nTerms{SIGNED_BY_SCHOOL}"))
    assert html.count('<img src="data:image/webp') == 3
    assert '<p dir="auto">&lt;b&gt;office&lt;/b&gt;</p>' in html
    assert html.index("handbook (3/3)") < html.index("<p>Terms</p>")
    assert "שלום עולם" in html
    assert "Handbook page 2<br>\nShoes are black." in html_of(contract(handbook()))


def edited(page, old, new):
    def edit(document):
        [xref] = document[page].get_contents()
        document.update_stream(xref, document.xref_stream(xref).replace(old, new, 1))

    return edit


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        (lambda document: document.delete_page(1), "missing or out of order"),
        (lambda document: document.delete_page(2), "missing or out of order"),
        (lambda document: document.delete_page(3), "last pages of an annex are missing"),
        (edited(1, b"/I0 Do", b""), "does not fill its page"),
        (edited(1, b"q 595", b"q 295"), "does not fill its page"),
        (edited(2, b"Tm<0001", b"Tm<"), "text is lost"),
        (lambda document: document.update_stream(document[1].get_images()[0][0], b"x"), "picture is damaged"),
        (lambda document: document[1].add_text_annot((9, 9), "Note"), "a field, a link or an action"),
    ],
)
def test_measure_catches_a_broken_annex(damage, fault):
    with pymupdf.open(stream=contract(handbook(pages=3))) as document:
        assert measure(document.tobytes()).page_count == 4
        damage(document)
        with pytest.raises(LayoutFault, match=fault):
            measure(document.tobytes())


def with_a_broken_page():
    with pymupdf.open(stream=handbook()) as document:
        edited(1, b"BT", b"/Gone Do ) BT")(document)
        return document.tobytes()


@pytest.mark.parametrize(
    ("pdf", "fault"),
    [
        (handbook(encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="a", owner_pw="b"), "is encrypted"),
        (handbook(encryption=pymupdf.PDF_ENCRYPT_AES_256, owner_pw="b"), "is encrypted"),
        (handbook()[:-400], "is damaged"),
        (b"", "is damaged"),
        (b"Dear parents", "is damaged"),
        (with_a_broken_page(), "is damaged on page 2"),
        (handbook(pages=preparing.MAX_PAGES + 1), "has more than 100 pages"),
    ],
    ids=range(7),
)
def test_an_unusable_pdf_is_refused_with_its_line(pdf, fault):
    with pytest.raises(InvalidTemplate, match=f"body.md, line 5: annexes/handbook.pdf {fault}"):
        Template(annexing(pdf))


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ('{% annex "annexes/handbok.pdf" %}', "did you mean annexes/handbook.pdf"),
        ('{% annex "../handbook.pdf" %}', "inside the template's folder"),
        ('{% annex "body.md" %}', "takes a .pdf file"),
        ("{% annex student %}", "one PDF in quotes"),
        (f"> {TAG}", "cannot be inside"),
    ],
)
def test_a_wrong_tag_names_its_line_and_remedy(body, fault):
    with pytest.raises(InvalidTemplate, match=f"body.md, line 3: .*{fault}"):
        Template(annexing(handbook(), f"Terms\n\n{body}"))


def test_the_stored_form_is_used_and_is_outside_the_digest(tmp_path):
    files = annexing(handbook())
    folder = write_files(tmp_path, files)
    version = Template.load(folder).version
    elsewhere = {content.prepared_path(digest_of(handbook())): preparing.prepare(handbook("As drawn there"))}

    exported = Template.load(write_files(folder, elsewhere))

    assert exported.version == version == content.version_of(content.digests_of(content.from_files(files)))
    assert "As drawn there" in page_texts(render(exported, ADA))[1]
    assert content.from_files(files | elsewhere) == content.read_folder(folder) == content.from_files(files)


def test_a_pdf_that_no_tag_names_is_no_part_of_the_version(tmp_path):
    files = annexing(handbook(), f"Terms {{# {TAG} #}} {{% raw %}}{TAG}{{% endraw %}}")
    assert "annexes/handbook.pdf" not in content.from_files(files)
    assert "annexes/handbook.pdf" not in content.read_folder(write_files(tmp_path, files))


def test_check_warns_of_a_scan_without_text():
    [finding] = check(annexing(awkward()), extremes=False).findings
    assert (finding.place, finding.severity) == ("body.md:5", "warning")
    assert "no text to search on page 3" in finding.message


def test_diff_shows_the_changed_words():
    found = compare(annexing(handbook(pages=1)), annexing(handbook("Shoes are brown.", pages=1)))
    [passage] = found.wording
    assert [file.path for file in found.files] == [passage.file] == ["annexes/handbook.pdf"]
    assert [piece.text for piece in passage.pieces if piece.change != "same"] == ["black", "brown"]
    assert [(page.side, page.number) for page in found.pictures] == [("old", 2), ("new", 2)]
