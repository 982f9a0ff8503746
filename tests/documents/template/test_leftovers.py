"""Markup that is mistyped or not drawn is a mistake, while the punctuation of legal wording prints."""

import json
import random

import pytest

from engross.documents import Template
from engross.schemas.errors import InvalidTemplate
from support.templates import make_template, refusal, sketch, template_files

SCHEMA = {"properties": {"student": {"properties": {"name": {}}}, "a": {}}}
IN_A_LINE = [
    *("{ student.name }}", "{student.name}}", "student.name }}", "{ { student.name } }", "{ other }}"),
    *("{student.name}", "{ a | money('INR') }", "{{ a }}}", "{ {a} }", "{ a['b'] }"),
    *("{ % if a %}", "% endif %}", "{ endif %}", "{ if a > 1 %}", "% else %", "{endfor}", "{ pagebreak }"),
    *("{ # note #}", "{# one } lost {# two #}", "{{ a }", "{% if a }", "{{a} }", "{% if a % }x{% endif %}"),
    *("final.[^1]", "final.^[But see 2.]", "![Our logo](images/our logo.png)", "[a](https://a.example/b c)"),
    *("==marked==", "++under++", "m^2^", "H~2~O", "$$x + y$$", "\\newpage", "{.note}", "{: .note}"),
    *("**bold **", "**Fee:**due", "a **word", "&nbps;", "<!-- open", "<p align=“a b”, c>", "<br"),
    *("Ren\ufffde", "&#xFFFD;", "&#0;", '{{ "\\ufffd" }}'),
]
BLOCKS = [
    *("[^1]: Except as the Act requires.", "[^1]: Except", "See[^a]"),
    *("> [!NOTE]\n> Text", "[TOC]", "*[GST]: a tax on goods", "::: warning", "#Fees", "| a[^1] |\n|-|"),
    '{% signature "a" %}{ a }}{% endsignature %}',
]
ORDINARY = [
    *("[sic]", "[T]he [he][she] [2019] [1]", "{1, 2}", "{1, {2, 3}}", "{up to 10%}", "{5 %}"),
    *("clause [x] of [ ] day", "State of Kerala } ss.", "{see Annex A}", "{Name}", "5% if late, 10% for two"),
    *("Fee** and tax**", "** Subject to change", "****1234", "R&D; AT&T;", "a < b and c > d", "#1 School"),
    *("C++ and C++", "~5 km or ~6 km", "2^10", "$$", "x == y == z", "Name: ________", "Section 2[a](i"),
]


@pytest.mark.parametrize("markup", [*(f"Text {each} text" for each in IN_A_LINE), *BLOCKS])
def test_markup_that_would_be_printed_is_a_mistake_at_its_line(markup):
    with pytest.raises(InvalidTemplate) as caught:
        make_template("{# A\nnote. #}\n{% if a -%}\nIntro\n{%- endif %}\n\n" + markup, schema=SCHEMA)
    assert {place for place, _ in caught.value.problems} == {"body.md, line 7"}


@pytest.mark.parametrize("markup", IN_A_LINE)
def test_so_it_is_in_a_footer(markup):
    settings = f"[page]\nfooter = {json.dumps(f'Text {markup} text')}"
    assert "template.toml, line 5" in refusal(InvalidTemplate, "Text", settings=settings, schema=SCHEMA)


@pytest.mark.parametrize("body", ["One\n{ % if a %}\nx\n{% endif %}", "{% if a %}x\n% endif %}\n\nMore"])
def test_a_mistyped_tag_is_blamed_and_not_its_partner(body):
    assert "line 2: this tag is mistyped" in refusal(InvalidTemplate, body)


@pytest.mark.parametrize("wording", ORDINARY)
def test_ordinary_punctuation_prints(wording):
    assert sketch(wording, schema=SCHEMA) == [wording]


def test_a_value_may_stand_in_braces():
    assert sketch("{ {{ a }} } {1, {2, {{ a }}}} {of {{ a }}%}", {"a": 3}) == ["{ 3 } {1, {2, 3}} {of 3%}"]


def test_a_backslash_before_each_sign_prints_any_of_it():
    chance = random.Random(1)
    printable = [each for each in IN_A_LINE + ORDINARY if "\ufffd" not in each]
    for _ in range(100):
        text = " ".join(chance.sample(printable, 3))
        escaped = "".join(f"\\{c}" if c.isascii() and not (c.isalnum() or c == " ") else c for c in text)
        assert sketch(escaped, schema=SCHEMA) == [text]
    assert sketch("- \\[x] a\\[^1] \\{ a \\}\\}", schema=SCHEMA) == [[["•", "[x] a[^1] { a }}"]]]


def test_a_stored_version_loads_with_every_mistake_listed():
    files = template_files("One\ntwo[^1]\n\n{ a }}")
    files["template.toml"] = files["template.toml"].replace(b"A letter", "A \ufffd".encode())
    places = [place for place, _ in Template(files, strict=False).mistakes]
    assert places == ["body.md, line 2", "body.md, line 4", "template.toml, line 2"]
