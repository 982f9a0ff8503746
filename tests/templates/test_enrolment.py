"""The built-in enrolment agreement."""

import itertools
import random
import re
from decimal import Decimal

import pytest

from engross.documents import Template, measure, render, tree
from engross.schemas.errors import InvalidTemplate
from support.templates import blocks_of, builtin, courses, page_texts, plain

OPTIONAL = ("scholarship", "transport", "media_consent", "instalments", "due_on")


def text_of(data):
    pdf = render(builtin("enrolment"), data)
    assert measure(pdf).page_count
    return " ".join(page_texts(pdf))


def standard(**changes):
    return builtin("enrolment").samples["standard"] | changes


def test_the_standard_sample_is_a_whole_agreement():
    text = text_of(standard())
    for expected in (
        "between Neem Grove School",
        "Admission number 00731",
        "Total ₹1,14,125.00",
        "in three instalments, the first by 31 May 2027.",
        "1 31 May 2027 ₹38,041.67 2 30 September 2027 ₹38,041.67 3 31 January 2028 ₹38,041.66",
        "Page 2 of 2",
        "Meera Valsan Guardian of Tara Valsan",
    ):
        assert expected in text


def test_only_the_required_fields_are_needed():
    text = text_of(builtin("enrolment").samples["minimal"])
    assert "fees in clause 1 before the first day of teaching." in text
    assert "will not publish any photograph" in text


@pytest.mark.parametrize("left_out", [*itertools.combinations(OPTIONAL, 1), OPTIONAL[:2], OPTIONAL])
def test_references_stay_right_whichever_clauses_drop_out(left_out):
    text = text_of({name: value for name, value in standard().items() if name not in left_out})
    notice = re.search(r"(\d\.\d) The Guardian may withdraw the Student", text)[1]
    assert notice == f"{6 - len({'scholarship', 'transport'} & set(left_out))}.1"
    assert f"When notice under clause {notice} ends" in text


@pytest.mark.parametrize("count", [0, 3, 11, 200])
def test_the_printed_lines_add_up_to_the_printed_total(count):
    text = text_of(
        standard(courses=[course | {"fee": "1000.005"} for course in courses(count)], instalments=1)
    )
    *lines, total = (Decimal(re.sub("[₹,]", "", amount)) for amount in re.findall(r"-?₹[\d,.]+", text))
    assert len(lines) == count + 2
    assert sum(lines) == total


def priced(currency, *fees, percent=12.5, transport=100):
    return standard(
        currency=currency,
        courses=[{"code": "C", "title": "T", "fee": fee} for fee in fees],
        scholarship={"name": "Award", "percent": percent},
        transport={"route": "North", "fee": transport},
    )


@pytest.mark.parametrize(("currency", "places"), [("JPY", 0), ("INR", 2), ("KWD", 3), ("CLF", 4)])
def test_the_printed_lines_add_up_in_every_currency(currency, places):
    pick = random.Random(currency)
    for _ in range(50):
        transport, *fees = (Decimal(pick.randrange(10**9)).scaleb(-5) for _ in range(pick.randint(2, 9)))
        data = priced(currency, *fees, percent=pick.choice([7, 12.5, 33.33]), transport=transport)
        [table] = [block for block in blocks_of(builtin("enrolment"), data) if isinstance(block, tree.Table)]
        *lines, total = (Decimal(re.sub(r"[^-\d.]", "", plain(row[-1]))) for row in table.rows)
        assert sum(lines) == total
        assert abs(lines[-1] - transport) <= Decimal("0.5").scaleb(-places)


def schedule_of(data):
    payment = next(block for block in blocks_of(builtin("enrolment"), data) if isinstance(block, tree.List))
    tables = [block for block in payment.items[0].blocks if isinstance(block, tree.Table)]
    return [list(map(plain, row)) for table in tables for row in table.rows]


def amount_in(text):
    return Decimal(re.sub(r"[^-\d.]", "", text))


@pytest.mark.parametrize(("currency", "places"), [("JPY", 0), ("INR", 2), ("KWD", 3)])
def test_the_instalments_add_up_exactly_and_differ_by_the_least_coin_at_most(currency, places):
    pick = random.Random(currency)
    for _ in range(150):
        fees = [
            Decimal(pick.randrange(10 ** pick.randint(1, 12))).scaleb(-4) for _ in range(pick.randint(1, 4))
        ]
        data = priced(currency, *fees, transport=1) | {"instalments": pick.randint(2, 12)}
        [table] = [block for block in blocks_of(builtin("enrolment"), data) if isinstance(block, tree.Table)]
        amounts = [amount_in(amount) for _, _, amount in schedule_of(data)]
        assert len(amounts) == data["instalments"]
        assert sum(amounts) == amount_in(plain(table.rows[-1][-1]))
        assert 0 <= max(amounts) - min(amounts) <= Decimal(1).scaleb(-places)


@pytest.mark.parametrize(
    ("changes", "days"),
    [
        ({"due_on": "2028-01-31"}, ["31 January 2028", "29 February 2028", "31 March 2028"]),
        ({}, ["As stated above", "1 month after the first", "2 months after the first"]),
        (
            {"due_on": "9999-12-31"},
            ["As stated above", "1 month after the first", "2 months after the first"],
        ),
        ({"instalments": 1}, []),
        ({"courses": []}, []),
    ],
)
def test_each_instalment_has_its_day(changes, days):
    course = {"code": "C", "title": "T", "fee": 900}
    monthly = {"courses": [course], "instalments": 3, "months_between_instalments": 1}
    assert [
        day for _, day, _ in schedule_of(builtin("enrolment").samples["minimal"] | monthly | changes)
    ] == days


def test_the_wording_that_rounds_to_two_places_gives_the_right_figures_or_fails():
    files = builtin("enrolment").files
    body = (
        files["body.md"].replace(b"round(currency)", b"round(2)").replace(b'"round", currency', b'"round", 2')
    )
    old = Template({**files, "body.md": body})
    for data in (priced("INR", "5.321"), priced("KWD", "5.12", "2.88"), priced("JPY", 800)):
        assert render(old, data) == render(builtin("enrolment"), data)
    for data in (priced("KWD", "5.321", "8.011"), priced("KWD", 8, transport="1.005"), priced("JPY", 804)):
        with pytest.raises(InvalidTemplate, match=r"line 2: rounds to 2 places"):
            render(old, data)


def test_the_longest_names_fit():
    name = "W" * 200
    school = {"name": name, "address": "Lane\n" * 12, "signatory": {"name": name, "title": name}}
    data = standard(school=school, student={"name": name}, guardian={"name": name}, special_terms=["Lunch."])
    assert "8.1 Lunch." in text_of(data)
