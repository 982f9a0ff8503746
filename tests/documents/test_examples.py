"""The manual's two contracts keep every promise, and `measure` notices when a part of them is broken."""

import re
from functools import cache
from io import BytesIO
from pathlib import Path

import pymupdf
import pytest
from pypdf import PdfReader, PdfWriter
from pypdf.generic import DecodedStreamObject

from engross.documents import Template, measure, render
from engross.documents.authoring.comparing import compare
from engross.documents.reading import html_of
from engross.evidence.pdf import verify_pdf
from engross.schemas.errors import LayoutFault
from support import keys
from support.pages import PROSE, cells, measured
from support.sealing import sealed
from support.signing import signer_for, stock_verdicts
from support.templates import png
from support.verapdf import violations

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
NAMES = ("admission", "bilingual")


@cache
def example(name):
    return Template.load(EXAMPLES / name)


@cache
def pdf_of(name):
    return render(example(name), example(name).samples["standard"])


@cache
def everything_in_a_table():
    """On a landscape page, under a header row that is repeated with its picture and code."""
    head = (
        "{% row header=true %}{% cell %}![Crest](images/a.png){% endcell %}"
        '{% cell %}{% qr "A", width="15mm" %}{% endcell %}{% endrow %}'
    )
    rows = cells(
        [("rows=2 header=true", "## Title[^a]"), PROSE * 30],
        ['- [x] <u>a</u> {% blank %}[^a]\n\n{% choice "c" by="parent" %}Yes{% endchoice %}'],
        ["", '{% signature "parent" %}Parent{% endsignature %}'],
    )
    body = (
        f"{{% contents %}}{{% landscape %}}{{% table 1, 1 %}}{head}{rows}{{% endtable %}}{{% endlandscape %}}"
    )
    return measured(f"{body}\n\n[^a]: {PROSE * 40}", files={"images/a.png": png()})


@pytest.fixture(scope="module")
def finished():
    signer = signer_for(keys.issue())
    return {
        "admission": sealed(signer, signer.sign(pdf_of("admission")), "parent"),
        "bilingual": sealed(signer, signer.sign(pdf_of("bilingual"))),
        "table": sealed(signer, signer.sign(everything_in_a_table()), "parent", c=True),
    }


def test_they_can_be_signed_and_sealed(finished):
    for pdf in finished.values():
        found = verify_pdf(pdf, [keys.root().der])
        assert (found.ok, len(found.signers)) == (True, 2)
        assert list(stock_verdicts(pdf).values()) == [True, True]
    assert 'type="checkbox" disabled checked' in html_of(finished["table"])


def test_they_are_archival_and_accessible(finished):
    assert violations({**finished, **{f"unsigned {name}": pdf_of(name) for name in NAMES}}) == {}


@pytest.mark.parametrize("name", NAMES)
def test_the_html_has_the_letters_of_the_pages(name):
    assert measure(pdf_of(name)).page_count > 1
    body = html_of(pdf_of(name)).partition("<footer>")[0]
    with pymupdf.open(stream=pdf_of(name)) as document:
        drawn = [page.get_text(clip=page.rect + (0, 56, 0, -56)) for page in document]  # noqa: RUF005
    letters = [
        sorted(filter(str.isalnum, text))
        for text in (re.sub("<[^>]*>", "", body), "".join(drawn).replace("SIGN", ""))
    ]
    assert letters[0] == letters[1]


def broken(pdf, page, pattern, replacement):
    writer = PdfWriter(clone_from=PdfReader(BytesIO(pdf)))
    content, count = re.subn(
        pattern, replacement, writer.pages[page]["/Contents"].get_data(), count=1, flags=re.S
    )
    assert count
    (stream := DecodedStreamObject()).set_data(content)
    writer.pages[page].replace_contents(stream)
    writer.write(file := BytesIO())
    return file.getvalue()


TEXT = rb"1 0 0 1 \S+ \S+ Tm[^\n]*\n"


@pytest.mark.parametrize(
    ("name", "page", "pattern", "replacement", "fault"),
    [
        ("bilingual", 0, rb"(0 0 0 rg )(\d+ \d+ \d+ 1 re ){120}", rb"\1", "QR code does not read back"),
        ("bilingual", 0, rb"1 0 0 1 56.69 [67]\d\.\d+ Tm[^\n]*\n", b"", "footnote is missing"),
        (
            "bilingual",
            0,
            rb"(/Link<</MCID \d+>>BDC\n(?:[^\n]* (?:Tf|rg)\n)*" + TEXT + b")" + TEXT,
            rb"\1",
            "heading's page",
        ),
        ("bilingual", 1, rb"1 0 0 1 \S+ (\S+) Tm", rb"1 0 0 1 835 \1 Tm", "outside the page"),
        ("admission", 0, rb"1 0 0 1 \S+ (\S+) Tm", rb"1 0 0 1 440 \1 Tm", "overlaps"),
        ("admission", 1, rb"\d\.\d\d Ts", rb"16 Ts", "overlaps"),
    ],
    ids=["code", "footnote", "contents", "landscape", "header", "raised"],
)
def test_measure_notices_what_is_broken(name, page, pattern, replacement, fault):
    with pytest.raises(LayoutFault, match=fault):
        measure(broken(pdf_of(name), page, pattern, replacement))


def test_measure_notices_a_code_that_says_something_else():
    pdf = pdf_of("bilingual").replace(b"0113".hex().encode(), b"0114".hex().encode())
    with pytest.raises(LayoutFault, match="QR code does not read back"):
        measure(pdf)


def test_measure_notices_a_footnote_on_another_page():
    with pytest.raises(LayoutFault, match="footnote does not begin below its mark"):
        measured(f"One[^a] two[^b]\n\n[^a]: {PROSE * 60}\n\n[^b]: Late")


@pytest.mark.parametrize(
    ("name", "file", "old", "new"),
    [
        ("admission", "body.md", b"<s>Rs 500</s>", b"Rs 500"),
        ("admission", "template.toml", b'align = "justify"', b'align = "start"'),
        ("bilingual", "body.md", b'verify/" ~', b'verily/" ~'),
        ("bilingual", "body.md", b"{% cell %}English", b"{% cell shade=false %}English"),
    ],
    ids=["strike", "justification", "code", "shade"],
)
def test_diff_shows_a_change_that_moves_no_word(name, file, old, new):
    files = dict(example(name).files)
    diff = compare(files, {**files, file: files[file].replace(old, new)})
    assert diff.wording
    assert diff.pictures
