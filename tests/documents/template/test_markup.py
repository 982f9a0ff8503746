"""The Markdown that a body may use, and the refusal of all that it may not."""

import pytest

from engross.documents import tree
from engross.schemas.errors import InvalidTemplate
from support.templates import blocks_of, make_template, png, refusal, sketch

LOGO = {"images/our logo.png": png()}


def test_every_block_reaches_the_tree():
    body = (
        "Title\n===\n\n### Part\n\nOne\ntwo  \nthree<br>four &amp; \\*five\\* <!-- unseen -->\n\n"
        "> Quoted\n> - a\n>   - b\n\n***\n\n7) seven\n8) eight\n\n"
        "{% pagebreak %}\n\n{% raw %}{{ x }}{% endraw %}"
    )
    assert sketch(body) == [
        "# Title",
        "### Part",
        "One two\nthree\nfour & *five*",
        {"quote": ["Quoted", [["•", "a", [["–", "b"]]]]]},
        tree.Rule(),
        [["7)", "seven"], ["8)", "eight"]],
        tree.PageBreak(),
        "{{ x }}",
    ]


def test_styles_nest_and_links_keep_their_target():
    body = (
        "***a*** <small>[b **c**](https://school.example/x)</small> [d][1] <me@school.example>\n\n[1]: tel:12"
    )
    [paragraph] = blocks_of(make_template(body))
    assert [span for span in paragraph.text if span.text != " "] == [
        ("a", tree.Style(bold=True, italic=True)),
        ("b ", tree.Style(small=True, link="https://school.example/x")),
        ("c", tree.Style(bold=True, small=True, link="https://school.example/x")),
        ("d", tree.Style(link="tel:12")),
        ("me@school.example", tree.Style(link="mailto:me@school.example")),
    ]


def test_columns_keep_their_places_and_may_be_indented():
    body = (
        "{% columns 1, 2, 1.5 %}\n{% if x %}Gone{% endif %}\n{% column %}\n"
        '    {% align "right" %}\n        # B\n\n        b\n    {% endalign %}\n'
        "{% column %}\nC\n{% endcolumns %}\nEnd"
    )
    assert sketch(body, {"x": False}) == [{"columns": [[], ["# B", "b"], ["C"]]}, "End"]
    columns = blocks_of(make_template(body), {"x": False})[0]
    assert columns.widths == [1, 2, 1.5]
    assert [block.align for column in columns.columns for block in column] == ["right", "right", None]


def test_an_image_has_a_description_a_width_and_an_alignment():
    body = '{% align "center" %}\n![Logo of {{ name }}](./images/our%20logo.png){width=1in}\n{% endalign %}'
    assert sketch(body, {"name": "Oak"}, files=LOGO) == [
        tree.Image("images/our logo.png", "Logo of Oak", 72, "center")
    ]
    assert sketch("![](<images/our logo.png>)", files=LOGO)[0].alt == "our logo"


def test_a_caption_keeps_its_lines_and_a_loop_can_name_signatures():
    body = (
        '{% for name in names %}\n{% signature "guardian" ~ loop.index %}\n  - {{ name }}\n'
        "  {% if loop.first %}\n  First\n  {% endif %}\n  Guardian\n{% endsignature %}\n{% endfor %}"
    )
    assert sketch(body, {"names": ["A", "B"]}) == [
        {"guardian1": "- A\nFirst\nGuardian"},
        {"guardian2": "- B\nGuardian"},
    ]


def test_a_signature_cannot_appear_twice():
    body = '{% for n in [1, 2] %}\n{% signature "school" %}x{% endsignature %}\n{% endfor %}'
    assert "body.md, line 2: a second signature" in refusal(InvalidTemplate, body)


@pytest.mark.parametrize(
    ("markup", "reason"),
    [
        ("`code`", "backticks"),
        ("```\ncode\n```", "block of code"),
        ("    code", "indent less"),
        ("~~struck~~", "strikethrough"),
        ("<div>text</div>", "HTML"),
        ("a <b>bold</b> word", "HTML"),
        ("a <small>word", "</small>"),
        ("a word</small>", "</small>"),
        ("*a <small>b* c</small>", "</small>"),
        ("<!-- note --> text", "HTML"),
        ("<!-- {{ x }} -->", "{# a comment #}"),
        ("[Note]: important", "never used"),
        ('[a](https://school.example "title")', "title"),
        ("[a](javascript:alert(1))", "must start with"),
        ("[a](file:///etc/passwd)", "must start with"),
        ("[a]({{ x }})", "data cannot choose"),
        ("[a](https://school.example{{ x }})", "data cannot choose"),
        ("<https://school.example/{{ x }}>", "data cannot choose"),
        ("![a](images/{{ x }}.png)", "data cannot choose"),
        ("![a](../secret.png)", "not a font or image in the template's folder"),
        ("![a](/etc/passwd)", "not a font or image in the template's folder"),
        ("![a](https://school.example/logo.png)", "not a font or image in the template's folder"),
        ("![a](images/our_logo.png)", "did you mean images/our logo.png"),
        ("![a](<images/our logo.png>){width=30}", "a length is"),
        ("![a](<images/our logo.png>) and text", "stands alone"),
        ("text and ![a](<images/our logo.png>)", "stands alone"),
        ("| a | b |", "not in a table"),
        ("| a | b |\n|---|", "not in a table"),
        ("| a | {% pagebreak %} |\n|-|-|", "only text"),
        ("**a\n{% if x %}\nb\n{% endif %}\nc**", "across a line of logic"),
        ("{% widths 1, 2 %}\n\ntext", "before a table"),
        ("{% widths 1, 2 %}\n| a |\n|-|", "each of 1 columns"),
        ("{% columns 1, 0 %}a{% column %}b{% endcolumns %}", "above 0"),
        ('{% align "middle" %}a{% endalign %}', '"left", "center", "right" or'),
        ("{% keep %}{% pagebreak %}{% endkeep %}", "cannot break inside"),
        ("{% signature %}a{% endsignature %}", "takes a name"),
        ('{% signature "a.b" %}a{% endsignature %}', "takes a name"),
        ('{% signature "a" %}{% pagebreak %}{% endsignature %}', "cannot stand in a caption"),
        ("{% keep %}a", "endkeep"),
        ("{% if x %}a{% endfor %}", "endfor"),
        ("{{ x ", "end of print statement"),
        ("{% if x %}{{ x | mony('INR') }}{% endif %}", "did you mean money"),
        ("{{ x | safe }}", "no filter named safe"),
        ("{{ x is defind }}", "did you mean defined"),
        ("{{ x | money }}", "currency"),
        ("{{ x | money('RUPEES') }}", "currency code"),
        ("{% include 'template.toml' %}", "include takes a .md file"),
        ("{% extends 'a' %}", "{% extends %} is not supported"),
        ("{% import 'a' as b %}", "{% import %} is not supported"),
        ("{% macro m() %}{% endmacro %}", "{% macro %} is not supported"),
        ("{% set a %}b{% endset %}", "with a body"),
        ("{% for a in x recursive %}{% endfor %}", "recursive"),
        ("{% for loop in x %}{% endfor %}", "loop"),
        ("␂", "U+2402"),
        ("&#x2402;0&#x2403; {{ x }}", "prints nothing"),
    ],
)
def test_what_is_not_supported_is_refused_on_loading_with_its_line(markup, reason):
    with pytest.raises(InvalidTemplate) as caught:
        make_template("{# A note. #}\nIntro\n\n" + markup, files=LOGO)
    [(place, fault)] = caught.value.problems
    assert place == "body.md, line 4"
    assert reason in fault


def test_a_cell_with_no_column_is_refused_and_not_dropped():
    body = "| a | b |\n|-|-|\n{% for n in [1] %}\n| 1 | 2 | lost |\n{% endfor %}"
    assert "line 4: this row has more cells" in refusal(InvalidTemplate, body)
    assert sketch("| a | b |\n|-|-|\n| 1 \\| 2 |") == [{"table": [["a", "b"], ["1 | 2", ""]]}]


def test_an_unreadable_image_is_refused_on_loading():
    assert "images/a.png" in refusal(InvalidTemplate, "![a](images/a.png)", files={"images/a.png": b"text"})
