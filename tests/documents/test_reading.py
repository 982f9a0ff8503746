"""The HTML that a party reads has the text of the PDF that they sign, in the order in which it is read."""

import random
import re
import sys
from base64 import b64decode
from html.parser import HTMLParser
from io import BytesIO

import pytest
from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject

from engross.documents import render, tree
from engross.documents.reading import form_of, html_of
from engross.documents.text.bidi import CONTROLS
from engross.schemas.errors import InvalidRequest
from support import keys, sealing
from support.other_programs import issued_by_first_release
from support.random_documents import WORDS, RandomDocument
from support.signing import signer_for
from support.templates import agreement, courses, make_template, page_texts, png
from support.typesetting import paragraph, pdf_of

SENTENCES = {
    "en": "The fee (₹1,20,500.00) is due by 31 May; see clause 3.1, K&M <office> and “Zoë”.",
    "hi": "क्षितिज त्रिपाठी का शुल्क (₹12,500) 31 मई तक देय है। श्रीमती द्विवेदी सहमत हैं।",
    "bn": "শ্রীকান্ত চৌধুরী ৩১ মে তারিখের মধ্যে কোর্স ফি দেবেন।",
    "ta": "கௌசல்யா மே 31-க்குள் கட்டணம் செலுத்துவார்.",
    "ar": "يدفع ولي الأمر (ليلى عبد الرحمن) مبلغ 1,250.50 درهم قبل ٣١ مايو، إلى Neem Grove - الفرع الأول.",
    "he": "ההורה (שָׁלוֹם כהן) ישלם 1,250 ₪ עד 31 במאי, לבית הספר Neem Grove ברחוב הדקל 7.",
}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text, self.elements, self._open = "", [], []
        self.feed(html)
        assert self._open == []

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        self._open += [tag] * (tag not in ("br", "img", "input"))

    def handle_endtag(self, tag):
        assert self._open.pop() == tag

    def handle_data(self, data):
        self.text += data * ("footer" not in self._open)

    def all(self, tag):
        return [attributes for each, attributes in self.elements if each == tag]


def read(pdf):
    return " ".join(Page(html_of(pdf)).text.split())


def letters(text):
    return "".join(CONTROLS.sub("", text).split())


def as_the_first_release_wrote_it(pdf):
    """Without the levels of its runs."""
    writer = PdfWriter(clone_from=BytesIO(pdf))
    for page in writer.pages:
        (stream := DecodedStreamObject()).set_data(
            re.sub(rb"/EngrossLevel\d+ MP\n", b"", page["/Contents"].get_data())
        )
        page.replace_contents(stream)
    writer.write(file := BytesIO())
    return file.getvalue()


def text_in(part):
    match part:
        case list():
            return "".join(map(text_in, part))
        case tree.Span() | tree.Paragraph() | tree.Heading():
            return part.text if isinstance(part.text, str) else text_in(part.text)
        case tree.Item():
            return part.marker + text_in(part.blocks)
        case tree.Table():
            return text_in([part.header, part.rows])
    return text_in(
        next(
            (
                getattr(part, each)
                for each in ("blocks", "items", "columns", "caption")
                if hasattr(part, each)
            ),
            [],
        )
    )


@pytest.mark.parametrize("seed", range(25))
def test_any_mix_of_blocks_and_scripts_reads_back_letter_for_letter(seed):
    document = RandomDocument(seed)
    assert letters(read(pdf_of(document.blocks, language=document.language))) == letters(
        text_in(document.blocks)
    )


@pytest.mark.parametrize("written", [bytes, as_the_first_release_wrote_it])
@pytest.mark.parametrize("language", ["en", "ar"])
@pytest.mark.parametrize("script", SENTENCES)
def test_wrapped_text_reads_back_word_for_word(script, language, written):
    text = " ".join([SENTENCES[script]] * 9)
    assert read(written(pdf_of([paragraph(text)], language=language))) == text


@pytest.mark.parametrize("written", [bytes, as_the_first_release_wrote_it])
@pytest.mark.parametrize("language", ["en", "ar"])
@pytest.mark.parametrize(
    "value", ["Tara Valsan", "ليلى عبد الرحمن", "רחוב הדקל 7", "+91 80 5550-0142", "2027-28"]
)
@pytest.mark.parametrize(
    "wording", ["The pupil **{}**, of class 9, agrees.", "يوافق الطالب **{}**، من الصف 9."]
)
def test_a_value_reads_back_in_its_place_whichever_way_it_runs(wording, value, language, written):
    pdf = render(make_template(wording.format("{{ x }}"), language=language), {"x": value})
    assert read(written(pdf)) == wording.format(value).replace("**", "")


@pytest.mark.parametrize("language", ["en", "ar"])
def test_the_order_of_mixed_words_is_worked_out_where_a_file_has_no_levels(language):
    words = [word for word in WORDS if any(map(str.isalnum, word))]
    texts = [" ".join(random.Random(seed).choices(words, k=2 + seed % 20)) for seed in range(100)]
    pdf = as_the_first_release_wrote_it(pdf_of(list(map(paragraph, texts)), language=language))
    assert letters(read(pdf)) == letters("".join(texts))


def test_a_contract_of_the_first_release_is_read():
    pdf = issued_by_first_release()
    assert [(each.name, each.signed) for each in form_of(pdf).fields] == [
        ("school", True),
        ("guardian", False),
    ]
    words = read(pdf).split()
    printed = iter(" ".join(page_texts(pdf)).split())
    assert len(words) > 30
    assert all(word in printed for word in words)  # In this order, among the footers and the stamp.


def test_the_structure_is_kept_and_data_stays_text():
    body = """# Title

A *slanted*, **heavy** [link](https://a.example/?a=1&b=2) {{ x }}<br>below

1. One
   - inner

> Quoted

| Code | Fee |
|---|---|
| A | |

![The {{ x }}](images/logo.png){width=30mm}
"""
    value = '"><script>alert(1)</script>'
    settings = '[page]\nfooter = "Fees are final · {{ page }}"'
    template = make_template(
        body + "\n{% pagebreak %}\nEnd", files={"images/logo.png": png()}, settings=settings
    )
    page = Page(html := html_of(render(template, {"x": value})))
    expected = "article h1 p em strong a br ol li span div p ul li span div p blockquote p"
    expected += " div table tr th th tr td td figure img p footer p"
    assert [tag for tag, _ in page.elements] == expected.split()
    assert value in page.text
    assert html.count("Fees are final") == 1
    assert page.all("a")[0]["href"] == "https://a.example/?a=1&b=2"
    assert page.all("article")[0] == {"class": "contract", "lang": "en-IN", "dir": "ltr"}
    [image] = page.all("img")
    assert image["alt"] == f"The {value}"
    red, green, _ = Image.open(BytesIO(b64decode(image["src"].partition(",")[2]))).getpixel((5, 5))[:3]
    assert (red > 240, green < 15) == (True, True)


def test_pictures_past_their_limit_are_described():
    noise = Image.frombytes("RGB", (500, 500), random.Random(1).randbytes(750_000))
    noise.save(file := BytesIO(), "JPEG", quality=95)
    body = "{% for _ in range(30) %}\n![Noise](images/a.jpg){width=9mm}\n{% endfor %}"
    page = Page(html := html_of(render(make_template(body, files={"images/a.jpg": file.getvalue()}), {})))
    assert len(html) < 3_000_000
    assert len(page.all("img")) + len(page.all("figcaption")) == 30


def test_a_paragraph_that_runs_against_the_document_says_so():
    page = Page(html_of(pdf_of([paragraph(SENTENCES["en"]), paragraph(SENTENCES["ar"])], language="ar")))
    assert [each.get("dir") for each in (*page.all("article"), *page.all("p"))] == ["rtl", "ltr", None]


def test_ticks_and_signatures_are_read_as_they_stand():
    signer = signer_for(keys.issue())
    pdf = sealing.sealed(signer, signer.sign(sealing.unsigned()), swimming=True)
    form = form_of(pdf)
    assert (form.title, form.language, form.direction) == ("A letter", "en-IN", "ltr")
    assert [(each.name, each.signed) for each in form.fields] == [
        ("school", True),
        ("guardian", True),
        ("student", False),
    ]
    assert [
        (each.name, each.by, each.wording, each.ticked) for field in form.fields for each in field.choices
    ] == [
        ("photos", "guardian", "The School may photograph Tara Valsan.", False),
        ("swimming", "guardian", "Tara Valsan may swim.", True),
        ("rules", "student", "I will keep the rules.", False),
    ]
    assert ["checked" in each for each in Page(html_of(pdf)).all("input")] == [False, True, False]


def test_the_work_grows_with_the_rows_and_no_faster():
    def calls(rows):
        pdf, count = render(agreement(), agreement().samples["short"] | {"courses": courses(rows)}), [0]
        sys.setprofile(lambda *_: count.__setitem__(0, count[0] + 1))
        try:
            html = html_of(pdf)
        finally:
            sys.setprofile(None)
        assert re.findall(r"C\d{5}", html) == [each["code"] for each in courses(rows)]
        return count[0]

    assert calls(400) < 4.2 * calls(100)


@pytest.mark.parametrize("function", [form_of, html_of])
@pytest.mark.parametrize(
    "damage", [lambda pdf: b"", lambda pdf: pdf[:900], lambda pdf: pdf.replace(b"/Catalog/", b"/Catalog(")]
)
def test_a_damaged_file_is_refused(function, damage):
    with pytest.raises(InvalidRequest, match="damaged"):
        function(damage(sealing.unsigned()))
