"""Counting with dates."""

import random
from datetime import date, timedelta

import pytest

from engross.schemas.errors import InvalidRequest, InvalidTemplate
from support.templates import blocks_of, make_template, plain, printed, refusal


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ('"2027-12-15" | add_days(30)', "2028-01-14"),
        ('"2028-03-01" | add_days(-1)', "2028-02-29"),
        ('"2027-01-31" | add_months(1)', "2027-02-28"),
        ('"2027-01-31" | add_months("13")', "2028-02-29"),
        ('"2027-01-31" | add_months(-2) | date', "30 November 2026"),
        ('"2027-03-01" | days_until("2027-02-01")', "-28"),
        ('"2027-01-15" | months_until("2027-03-14")', "1"),
        ('"2012-08-23" | years_until("2027-08-22")', "14"),
        ('"2012-08-23" | years_until("2027-08-23")', "15"),
        ('"2012-02-29" | years_until("2027-02-28")', "15"),
        ('"2027-08-22" | years_until("2012-08-23")', "-14"),
        ('"2027-08-22" | years_until("2027-08-21")', "0"),
        ('("2027-01-01" | days_until("2027-01-04")) / 2', "1.5"),
    ],
)
def test_a_sum_with_dates(expression, result):
    assert printed(expression) == result


def test_an_instant_is_counted_on_the_templates_clock():
    london = {"settings": 'timezone = "Europe/London"'}
    assert printed('"2027-03-27T09:00:00Z" | add_days(1)', **london) == "2027-03-28T09:00:00+01:00"
    assert printed('"2027-06-30T23:30:00Z" | add_months(1) | date', **london) == "1 August 2027"
    assert printed('"2027-06-30" | days_until("2027-06-30T23:30:00Z")', **london) == "1"


def test_a_difference_is_the_most_that_can_be_added_without_passing_the_end():
    template = make_template(
        "{% set n = a | months_until(b) %}{{ a | add_days(a | days_until(b)) }} "
        "{{ a | add_months(n) }} {{ a | add_months(n + 1) }} {{ n + b | months_until(a) }}"
    )
    pick = random.Random(1)
    for _ in range(500):
        a, b = sorted(str(date(2023, 1, 1) + timedelta(pick.randrange(900))) for _ in "ab")
        by_days, reached, passed, both_ways = plain(blocks_of(template, {"a": a, "b": b})[0].text).split()
        assert reached <= by_days == b < passed
        assert both_ways == "0"


@pytest.mark.parametrize(
    ("expression", "data", "said"),
    [
        (
            "on | add_days(1)",
            {"on": "31/03/2027"},
            "on: must be a date such as 2027-03-31, for body.md, line 1",
        ),
        ("on | add_days(1)", {"on": "9999-12-31"}, "on: must be a date that stays within"),
        ("on | add_months(n)", {"on": "2027-03-31", "n": 10**30}, "on: must be a date that stays within"),
        ("on | add_months(n)", {"on": "2027-03-31", "n": "1.5"}, "n: must be a whole number"),
        ("on | years_until(end)", {"on": "2027-03-31"}, "end: is missing"),
    ],
)
def test_unfit_data_is_named(expression, data, said):
    assert said in refusal(InvalidRequest, f"{{{{ {expression} }}}}", data)


@pytest.mark.parametrize("use", ["add_days", "add_days(1.5)", 'add_months("one")', 'years_until("today")'])
def test_a_wrong_argument_is_a_mistake_before_any_data(use):
    with pytest.raises(InvalidTemplate, match=r"body\.md, line 2"):
        make_template(f"Pay\n{{{{ on | {use} }}}}")
