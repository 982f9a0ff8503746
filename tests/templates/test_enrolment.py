"""The built-in enrolment agreement."""

import itertools
import re
from decimal import Decimal

import pytest

from engross.documents import measure, render
from support.templates import builtin, courses, page_texts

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
        "in three equal instalments, the first by 31 May 2027.",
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
    text = text_of(standard(courses=[course | {"fee": "1000.005"} for course in courses(count)]))
    *lines, total = (Decimal(re.sub("[₹,]", "", amount)) for amount in re.findall(r"-?₹[\d,.]+", text))
    assert len(lines) == count + 2
    assert sum(lines) == total


def test_the_longest_names_fit():
    name = "W" * 200
    school = {"name": name, "address": "Lane\n" * 12, "signatory": {"name": name, "title": name}}
    data = standard(school=school, student={"name": name}, guardian={"name": name}, special_terms=["Lunch."])
    assert "8.1 Lunch." in text_of(data)
