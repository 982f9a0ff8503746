import json
import random
import re
import tomllib

import pytest

from engross.documents import Template
from engross.documents.authoring.checking import check
from engross.documents.authoring.word import convert
from engross.schemas.errors import InvalidRequest, LimitExceeded
from support.templates import blocks_of, sketch
from support.word import BULLETS, PICTURE, paragraph, png, run, table, word_file


def converted(*blocks, **parts):
    return convert(word_file(*blocks, **parts), "Fee Agreement")


def printed(*blocks, data=None):
    return sketch(converted(*blocks).files["body.md"].decode(), data)[:-1]


def test_an_agreement_becomes_a_template_that_passes_its_check():
    draft = converted(
        paragraph(PICTURE, align="center"),
        paragraph("Fee agreement", style="H1"),
        paragraph("Between ", run("{{ Parent’s", "b"), run(" Name }}"), " and us, on {{ on | date }}."),
        table(
            ["Course", "Fee"],
            ["{%tr for course in courses %}", ""],
            ["{{ course.title }}", "{{ course.fee | money(“INR”) }}"],
            ["{%tr endfor %}", ""],
        ),
        paragraph("{% if bus %}"),
        paragraph(
            "The bus stops at ", f'<w:fldSimple w:instr="MERGEFIELD stop">{run("«stop»")}</w:fldSimple>'
        ),
        paragraph("{% endif %}"),
    )

    assert check(draft.files).findings == []
    assert draft.files["images/picture-1.png"] == png()
    assert b"![The crest](images/picture-1.png){width=30mm}" in draft.files["body.md"]
    assert b"Between **{{ parents_name }}** and" in draft.files["body.md"]
    settings = tomllib.loads(draft.files["template.toml"].decode())
    assert [settings[key] for key in ("name", "title", "language")] == [
        "fee-agreement",
        "Fee agreement",
        "en-IN",
    ]
    assert (settings["page"]["size"], settings["page"]["margin"]) == ("216mm x 279mm", "25mm 20mm 25mm 20mm")
    fields = json.loads(draft.files["schema.json"])["properties"]
    assert {name: field.get("format", field["type"]) for name, field in fields.items()} == {
        "parents_name": "string",
        "on": "date",
        "courses": "array",
        "bus": "boolean",
        "stop": "string",
    }
    assert fields["courses"]["items"]["properties"]["fee"] == {"type": "number"}


def test_a_list_carries_on_or_starts_again_as_it_did_in_word():
    assert printed(
        paragraph("Pay", item=(1, 0)),
        paragraph("in cash", item=(BULLETS, 1)),
        paragraph("An aside."),
        paragraph("Attend", item=(1, 0)),
        paragraph("Another aside."),
        paragraph("Uniform", item=(2, 0)),
    ) == [
        [["1.", "Pay", [["•", "in cash"]]]],
        "An aside.",
        [["2.", "Attend"]],
        "Another aside.",
        [["1.", "Uniform"]],
    ]


def test_lists_that_are_made_by_styles_nest_and_count_apart():
    items = (("Pay", "decimal"), ("in cash", "bullet"), ("Attend", "decimal"))
    assert printed(*(paragraph(text, style=style) for text, style in items)) == [
        [["1.", "Pay", [["•", "in cash"]]], ["2.", "Attend"]]
    ]


def test_numbered_headings_become_clauses():
    assert printed(paragraph("Fees", style="H2", item=(1, 0)), paragraph("Pay", item=(1, 1))) == [
        "## 1. Fees",
        [["1.1", "Pay"]],
    ]


def test_merged_cells_keep_their_columns():
    def cell(text, merge):
        return f"<w:tc><w:tcPr>{merge}</w:tcPr>{paragraph(text)}</w:tc>"

    assert printed(
        table(
            [cell("Term", '<w:gridSpan w:val="2"/>'), "Fee"],
            [cell("One", '<w:vMerge w:val="restart"/>'), "a|b", "10"],
            [cell("", "<w:vMerge/>"), "c", "20"],
        )
    ) == [{"table": [["Term", "", "Fee"], ["One", "a|b", "10"], ["", "c", "20"]]}]


def test_what_is_not_carried_over_is_listed_and_never_becomes_wording():
    draft = converted(
        paragraph("Pay ", run("never", "strike"), run("secret", "vanish"), run("soon", 'u w:val="single"')),
        paragraph(f"<w:ins>{run('Added')}</w:ins>", '<w:r><w:footnoteReference w:id="2"/></w:r>'),
        paragraph("{% if open %}"),
        footer1=("ftr", paragraph("Lakeview, Pune")),
        footnotes=("footnotes", f'<w:footnote w:id="2">{paragraph("By cheque.")}</w:footnote>'),
    )

    body, listed = draft.files["body.md"].decode(), "\n".join(draft.left_out)
    assert body.startswith("Pay soon\n\nAdded (1)\n")
    assert "(1) By cheque." in body
    for remark in ("“never”", "“secret”", "Underlining", "Tracked", "“Lakeview, Pune”", "body.md, line"):
        assert remark in listed


def test_a_letterhead_and_a_footer_stay_on_their_pages():
    page_number = f'<w:fldSimple w:instr="PAGE">{run("7")}</w:fldSimple>'
    draft = converted(
        paragraph("Pay"),
        section='<w:headerReference w:type="first" r:id="header1"/>'
        '<w:footerReference w:type="default" r:id="footer1"/><w:titlePg/>',
        header1=("hdr", paragraph("Lakeview*", "<w:r><w:br/></w:r>", "Ref. {{ Our ref }}")),
        footer1=("ftr", paragraph("Trust E-12") + paragraph("Page ", page_number)),
    )

    page = tomllib.loads(draft.files["template.toml"].decode())["page"]
    assert page["header"] == r"{% if page == 1 %}Lakeview\*<br>Ref. {{ our_ref }}{% else %}{% endif %}"
    assert page["footer"].startswith("{% if page == 1 %}{% else %}Trust E-12{% endif %}<br>Page {{")
    assert "“Page 7” was left out" in "".join(draft.left_out)
    assert check(draft.files).ok


@pytest.mark.parametrize(
    ("captions", "fields"),
    [("Parent     Principal", ["party1", "school"]), ("Name     Last school", ["school"])],
)
def test_lines_to_sign_on_become_fields_where_one_is_the_schools(captions, fields):
    draft = converted(paragraph("Pay"), paragraph("________   ________"), paragraph(captions))
    assert re.findall(r'signature "(\w+)"', draft.files["body.md"].decode()) == fields


def test_a_blank_that_is_not_taken_as_a_field_is_listed():
    draft = converted(paragraph("<<Bus stop>>, «Our ref», [Phone] and Date: _____"), table(["{Fee}"]))

    assert list(json.loads(draft.files["samples/example.json"])) == ["bus_stop"]
    listed = re.findall("“(.*)” is printed as it stands", "\n".join(draft.left_out))
    assert listed == ["«Our ref»", "[Phone]", "Date: _____", "{Fee}"]


def test_any_text_in_any_mix_of_styles_is_printed_as_it_stood():
    chance = random.Random(4)
    bits = [*'*_`#<>[]()\\|~!-+=.:{%&"', " ", " ", "1.", "fee", "é", "&amp;", "<br>", "{#", "http://a.b", "₹"]
    paragraphs = [
        [
            ("".join(chance.choices(bits, k=chance.randint(1, 3))), chance.choice(["", "", "b", "i", "bi"]))
            for _ in range(chance.randint(1, 5))
        ]
        for _ in range(400)
    ]
    paragraphs = [runs for runs in paragraphs if "".join(text for text, _ in runs).strip()]

    draft = converted(*(paragraph(*(run(text, *marks) for text, marks in runs)) for runs in paragraphs))

    for runs, block in zip(paragraphs, blocks_of(Template(draft.files))[:-1], strict=True):
        wanted = [
            (letter, "b" in marks, "i" in marks) for text, marks in runs for letter in text if letter != " "
        ]
        found = [
            (c, span.style.bold, span.style.italic) for span in block.text for c in span.text if c != " "
        ]
        assert found == wanted, runs


@pytest.mark.parametrize("content", [b"", b"\xd0\xcf\x11\xe0 an old .doc", word_file("<w:p>"), word_file()])
def test_a_file_that_is_no_readable_agreement_is_refused(content):
    with pytest.raises(InvalidRequest, match="Word document"):
        convert(content, "x")


def test_a_small_file_that_unpacks_to_too_much_is_refused():
    with pytest.raises(LimitExceeded, match="unpacks"):
        converted(" " * 17_000_000)
