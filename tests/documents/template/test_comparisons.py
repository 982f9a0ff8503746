"""Text that spells a number is that number, and still prints as it was typed."""

import random
from decimal import Decimal

import pytest

from engross.schemas.errors import InvalidRequest, InvalidTemplate
from support.templates import blocks_of, make_template, plain, printed, refusal, sketch

DATA = {
    "fees": ["900.00", "1000.00", 950, "900"],
    "due": "0.00",
    "roll": "00731",
    "rows": [
        {"grade": "10", "n": "b"},
        {"grade": "KG", "n": "c"},
        {"grade": 9, "n": "a"},
        {"grade": "9", "n": "D"},
    ],
}


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("fees | max", "1000.00"),
        ("fees | min", "900.00"),
        ("fees | sort | join(' ')", "900.00 900 950 1000.00"),
        ("fees | unique | join(' ')", "900.00 1000.00 950"),
        ("fees | select('>', '920') | join(' ')", "1000.00 950"),
        ("fees | reject('in', [900]) | join(' ')", "1000.00 950"),
        ("[due, roll] | select | join", "00731"),
        ("rows | selectattr('grade', 'eq', 9) | join(attribute='n')", "aD"),
        ("rows | sort(attribute='grade,n', reverse=true) | join(attribute='n')", "cbDa"),
        ("rows | groupby('grade') | join(' ', 'grouper')", "9 10 KG"),
        ("(rows | groupby('grade'))[0].list | length", "2"),
        ("(rows | groupby('house', default='none'))[0].grouper", "none"),
        ("(rows | max(attribute='n')).n", "D"),
        ("{'10': 1, '9': 2} | items | sort | map('first') | join(' ')", "9 10"),
        ("[] | max | default('none')", "none"),
        ("due or 'nothing'", "nothing"),
        ("roll and due", "0.00"),
        ("due | default('nothing', true)", "nothing"),
        ("[roll, '+915550100142'] | sort | join(' ')", "00731 +915550100142"),
        ("'0' + roll + '/' + '0' * 2", "000731/00"),
        ("'20' + 'th'", "20th"),
    ],
)
def test_filters_take_it_for_a_number_and_give_it_back_as_typed(expression, result):
    assert printed(expression, DATA) == result


@pytest.mark.parametrize(
    "truth",
    [
        "due == 0 and due == '0' and not due != 0",
        "due < fees[0] < fees[1] <= 1000",
        "not (2 < 1 < absent)",
        "1000 in fees and '950.0' in fees and 9 not in fees",
        "'73' in roll and '731.0' not in roll",
        "1 in {'1': 'a'} and '01' not in {'1': 'a'}",
        "[due, {'a': due}] == [0, {'a': 0}]",
        "due is number and due is string and 'KG' is not number",
        "'KG' != 0 and '2027-03-01' < '2027-11-01'",
        "not due",
    ],
)
def test_conditions_take_it_for_a_number(truth):
    assert printed(f"'yes' if {truth} else 'no'", DATA) == "yes"


def test_zero_is_false_in_every_kind_of_condition():
    assert sketch("{% if due %}a{% elif due %}b{% endif %}{{ 2 if due }}.", DATA) == ["."]
    assert sketch("{% for x in [due, 1] if x %}{{ x }}{% endfor %}", DATA) == ["1"]


@pytest.mark.parametrize("expression", ["[900, x] | max", "['900', x] | min", "1 if '900' > x"])
def test_a_number_is_neither_above_nor_below_other_text(expression):
    assert "x: must be a number" in refusal(InvalidRequest, f"{{{{ {expression} }}}}", {"x": "1,000"})


@pytest.mark.parametrize("expression", ["due + '0.50'", "'+91' + roll", "'2.5' * 2"])
def test_a_number_in_quotes_is_neither_added_nor_joined_on_a_guess(expression):
    assert "join with ~" in refusal(InvalidTemplate, f"{{{{ {expression} }}}}", DATA)


def test_no_result_depends_on_whether_numbers_came_as_text():
    lists = [
        "x | sort",
        "x | unique",
        "[x | max, x | min]",
        "x | select",
        "x | reject('le', x[0])",
        "[x[0] or x[1]]",
    ]
    truths = ["x[0] == x[1]", "x[0] < x[1] <= x[2]", "x[0] in x[1:]", "x[0]", "x[:2] > x[2:]"]
    lines = [f"{{{{ ({each}) | map('number', 2) | join(' ') }}}}." for each in lists]
    template = make_template("\n\n".join([*lines, *(f"{{{{ 1 if {each} else 0 }}}}" for each in truths)]))
    pick = random.Random(1)
    for _ in range(200):
        numbers = [Decimal(pick.choice(["0", "-2", "-10", "9", "10", "9.5", "100"])) for _ in range(4)]
        typed = [pick.choice([n, str(n), f"{n:.2f}", f" {n:+07.1f}"]) for n in numbers]
        first, second = (
            [plain(block.text) for block in blocks_of(template, {"x": x})] for x in (numbers, typed)
        )
        assert first == second, typed
