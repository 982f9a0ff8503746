"""Lists that renumber, clauses that number themselves, and references to them."""

import pytest

from engross.schemas.errors import InvalidTemplate
from support.templates import refusal, sketch

CLAUSES = """
See {% ref "refunds" %}, {% ref "late" %} and **{% ref "card" %}**.

{% if bursary %}
## {% clause "bursary" %} Bursary
{% endif %}
## {% clause %} Fees

1. Due in advance.
{% if bursary %}
2. Less the bursary of clause {% ref "bursary" %}.
{% endif %}
3. {% clause "late" %}Late fees are paid
   1. in cash, or
   2. otherwise:
      1. by card. {% clause "card" %}

### {% clause %} Receipts

## {% clause "refunds" %}Refunds

## Signatures

1. Plain again.
"""


def test_clauses_and_references_follow_an_optional_clause():
    with_bursary, without = (sketch(CLAUSES, {"bursary": given}) for given in (True, False))
    assert with_bursary[0] == "See 3, 2.3 and 2.3(b)(i)."
    assert with_bursary[3][1] == ["2.2", "Less the bursary of clause 1."]
    assert without == [
        "See 2, 1.2 and 1.2(b)(i).",
        "## 1. Fees",
        [
            ["1.1", "Due in advance."],
            [
                "1.2",
                "Late fees are paid",
                [["(a)", "in cash, or"], ["(b)", "otherwise:", [["(i)", "by card."]]]],
            ],
        ],
        "### 1.3 Receipts",
        "## 2. Refunds",
        "## Signatures",
        [["1.", "Plain again."]],
    ]


@pytest.mark.parametrize(
    "body",
    [
        "{% if x %}\n1. Gone\n{% endif %}\n2. A\n3. B",
        "1. A\n{% if x %}\n2. Gone\n{% endif %}\n3. B",
        "1. A\n2. {% if x %}Gone{% endif %}\n3. B",
        "1. A\n{% if x %}2. Gone{% endif %}\n3. B",
        "1. A\n\n{% if x %}\nGone\n{% endif %}\n\n2. B",
    ],
)
def test_a_list_closes_up_when_an_item_drops_out(body):
    assert sketch(body, {"x": False}) == [[["1.", "A"], ["2.", "B"]]]


def test_a_list_that_carries_on_after_other_blocks_closes_up_too():
    body = "1. A\n{% if x %}\n2. Gone\n{% endif %}\n\n## Next\n\n3. B\n"
    body += "{% keep %}\n4. C\n{% endkeep %}\n\nNew:\n\n1. D"
    assert sketch(body, {"x": False}) == [
        [["1.", "A"]],
        "## Next",
        [["2.", "B"]],
        {"keep": [[["3.", "C"]]]},
        "New:",
        [["1.", "D"]],
    ]


def test_a_list_starts_again_on_each_turn_of_a_loop_around_its_heading():
    body = "{% for n in [1, 2] %}\n## Term {{ n }}\n1. A\n2. B\n{% endfor %}"
    assert sketch(body)[1::2] == [[["1.", "A"], ["2.", "B"]]] * 2


def test_letters_go_on_past_z():
    [_, [[_, _, items]]] = sketch("# {% clause %} A\n1. B\n{% for n in range(28) %}\n   1. C\n{% endfor %}")
    assert [marker for marker, _ in items[-3:]] == ["(z)", "(aa)", "(ab)"]


def test_a_reference_to_a_dropped_clause_is_an_error():
    body = '{% if x %}\n# {% clause "bus" %} Bus\n{% endif %}\n\nSee {% ref "bus" %}.'
    assert 'line 5: refers to the clause "bus", which this data leaves out' in refusal(
        InvalidTemplate, body, {"x": False}
    )


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ('# {% clause "fees" %} A\n{% ref "fee" %}', 'line 2: no clause is named "fee"; did you mean fees?'),
        ('# {% clause "a" %} A\n# {% clause "a" %} B\n{% ref "a" %}', "line 3: refers to the clause"),
        ('- {% clause "a" %} bullet', "line 1: {% clause %} belongs in a heading"),
        ("{% ref name %}", "line 1: ref takes a name in quotes"),
    ],
)
def test_a_reference_that_cannot_be_right_is_an_error(body, reason):
    assert reason in refusal(InvalidTemplate, body)


@pytest.mark.parametrize(
    ("format", "markers", "reference"),
    [
        ("(a)", ["(c)", "(d)"], "1(d)"),
        ("(i)", ["(iii)", "(iv)"], "1(iv)"),
        ("A.", ["C.", "D."], "1.D"),
        ("1.1", ["1.3", "1.4"], "1.4"),
        ("Part I:", ["Part III:", "Part IV:"], "Part IV"),
    ],
)
def test_a_list_takes_a_format_and_starts_at_its_first_number(format, markers, reference):
    body = f'# {{% clause %}} T\n{{% numbering "{format}" %}}\n3. x\n4. {{% clause "y" %}}{{% ref "y" %}}'
    assert sketch(body)[1] == [[markers[0], "x"], [markers[1], reference]]


def test_each_format_of_heading_has_its_own_count():
    body = (
        "## {% clause start=5 %} A\n"
        '## {% clause "s" format="Schedule 1:" start=2 %} B\n1. {% ref "s" %}\n'
        '## {% clause format="Annex A" %} C\n1. x\n'
        '## {% clause format="Schedule 1:" %} D\n## {% clause %} E'
    )
    assert sketch(body) == [
        *("## 5. A", "## Schedule 2: B", [["2.1", "Schedule 2"]]),
        *("## Annex A C", [["A.1", "x"]], "## Schedule 3: D", "## 6. E"),
    ]


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ('{% numbering "(b)" %}\n1. x', "line 1: numbering: write the first number"),
        ('{% numbering "(a)" %}\n- x', "line 1: {% numbering %} belongs on the line before a numbered list"),
        ('1. {% clause "a" format="(a)" %}x', "line 1: a list takes its format from {% numbering %}"),
        ("# {% clause start=n %}", "line 1: start must be written out"),
    ],
)
def test_a_mistaken_format_names_its_line(body, fault):
    assert fault in refusal(InvalidTemplate, body)


def test_a_tick_box_takes_the_place_of_a_bullet_and_follows_a_number():
    body = "- [x] a\n- [ ]\n- [{% if t %}x{% else %} {% endif %}] c\n- {{ v }} d\n\n1. [X] e"
    for ticked, box in ((True, "☑"), (False, "☐")):
        assert sketch(body, {"t": ticked, "v": "[x]"}) == [
            [["☑", "a"], ["☐"], [box, "c"], ["•", "[x] d"]],
            [["1.", "☑ e"]],
        ]
