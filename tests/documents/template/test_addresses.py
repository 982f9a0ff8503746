"""Links and QR codes for one contract: the data fills them in, and cannot send them elsewhere."""

import random
from urllib.parse import parse_qs, unquote, urlsplit

import pymupdf
import pytest
import zxingcpp

from engross.documents.reading import html_of
from engross.schemas.errors import InvalidRequest, InvalidTemplate, LimitExceeded
from support.pages import measured
from support.templates import blocks_of, make_template, refusal, sketch

PIECES = [
    "/",
    "../",
    "?",
    "#",
    "&am=1",
    "@other.example",
    "\\",
    " ",
    "\n",
    "%2F",
    ")",
    "é",
    "ليلى",
    "=",
    "+",
    "a",
]
ADDRESS = "https://school.example/v/{}/x?n={}&k=1"


def test_any_value_stays_in_its_own_part_of_an_address():
    link = f"[**Check** {{{{ v }}}}]({ADDRESS.format('{{ v }}', '{{ v }}')})"
    code = '{% qr "' + ADDRESS.format('" ~ v ~ "', '" + (v | urlencode) + "') + '" width="60mm" %}'
    template, chance = make_template(f"{link}\n\n{code}"), random.Random(1)
    for _ in range(25):
        value = "".join(chance.choices(PIECES, k=4))
        paragraph, qr = blocks_of(template, {"v": value})
        [address] = {qr.value, *(span.style.link for span in paragraph.text)}
        parts = urlsplit(address)
        assert (parts.netloc, parts.fragment) == ("school.example", "")
        assert list(map(unquote, parts.path.split("/"))) == ["", "v", value, "x"]
        assert parse_qs(parts.query) == {"n": [value], "k": ["1"]}


def test_a_link_reaches_the_pdf_and_the_html():
    pdf = measured("[Pay](upi://pay?pa=school@bank&tn={{ v }})", {"v": "A 1"})
    assert [link["uri"] for link in pymupdf.open(stream=pdf)[0].get_links()] == [
        "upi://pay?pa=school@bank&tn=A%201"
    ]
    assert 'href="upi://pay?pa=school@bank&amp;tn=A%201"' in html_of(pdf)


@pytest.mark.parametrize("value", ["upi://pay?pa=a@b&am=1.50", "శ్రీ ليلى é", "007", "AB 12"])
def test_a_code_is_drawn_as_vectors_and_scans_as_its_value(value):
    pdf = measured('{% qr v, width="30mm" alt="Pay here" %}', {"v": value})
    page = pymupdf.open(stream=pdf)[0]
    assert not page.get_images()
    assert page.get_drawings()[1]["rect"].width == pytest.approx(30 * 72 / 25.4, abs=0.1)
    assert [code.text for code in zxingcpp.read_barcodes(page.get_pixmap(dpi=150).pil_image())] == [value]
    assert '<img src="data:image/png;base64,' in html_of(pdf)
    assert 'alt="Pay here"' in html_of(pdf)


@pytest.mark.parametrize(
    "markup",
    [
        *("[a]({{ v }})", "[a](https://{{ v }}/)", "[a](https://school.example{{ v }})", "[a](tel:{{ v }})"),
        *("[a](https://school.example:{{ v }}/)", "[a](mailto:{{ v }})", "[a](https:///{{ v }})"),
        *("<https://school.example/{{ v }}>", '{% qr "https://" ~ v %}', '{% qr "https://a.example" + v %}'),
        "[a](https://a.example/{% if v %}b{% endif %})",
    ],
)
def test_data_cannot_choose_the_scheme_or_host(markup):
    assert "line 1: data cannot choose" in refusal(InvalidTemplate, markup, {"v": "x"})


@pytest.mark.parametrize(
    ("kind", "markup", "value", "fault"),
    [
        (InvalidRequest, "[a](https://a.example/b/{{ v }}/c)", "..", "v: must be more than one or two dots"),
        (LimitExceeded, "[a](https://a.example/{{ v }})", "x" * 2000, "line 1: makes a link"),
        (InvalidTemplate, '{% qr v, width="10mm" %}', "x" * 200, "line 1: this QR code is too dense"),
        (InvalidRequest, "{% qr v %}", "", "text that is not empty"),
        (InvalidTemplate, '{% qr v, width="wide" %}', "x", "line 1: width: a length is"),
        (InvalidTemplate, "{% qr %}", "x", "line 1: qr takes one value"),
        (InvalidRequest, "{% qr v %}", "a\x18", "no control character"),
    ],
    ids=range(7),
)
def test_what_cannot_be_followed_is_refused(kind, markup, value, fault):
    assert fault in refusal(kind, markup, {"v": value})


def test_urlencode_escapes_a_value_for_an_address_that_is_made_elsewhere():
    assert sketch('{{ "a b&c" | urlencode }}') == ["a%20b%26c"]
