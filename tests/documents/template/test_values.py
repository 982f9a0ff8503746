"""Data is text, a missing value is an error, and arithmetic is exact."""

import decimal
import traceback

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engross.documents import tree
from engross.schemas.errors import BadInput, InvalidRequest, InvalidTemplate
from support.templates import blocks_of, make_template, plain, printed, refusal, sketch

EVERYWHERE = make_template(
    "# <{{ v }}>\n\n{{ v }}.\n\n- {{ v }}.\n\n| A |\n|-|\n| {{ v }}. |\n\n"
    '{% signature "s" %}{{ v }}.{% endsignature %}'
)
MARKUP = [
    *"*_`|<>[]()#-&\\\n !",
    "{{ 2+3 }}",
    "{% keep %}",
    "<b>",
    "&amp;",
    "␂0␃",
    "\ufdd00\ufdd1",
    "1. ",
    "a",
]


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.sampled_from(MARKUP), max_size=12).map("".join))
def test_no_value_becomes_markup(value):
    heading, paragraph, bullets, table, signature = blocks_of(EVERYWHERE, {"v": value})
    assert plain(heading.text) == f"<{value}>"
    texts = [paragraph.text, bullets.items[0].blocks[0].text, *table.rows[0], signature.caption]
    assert texts == [[tree.Span(f"{value}.")]] * 4


def test_a_right_to_left_value_cannot_reorder_the_words_around_it():
    assert sketch("{{ v }}, 12", {"v": "\u202eليلى"}) == ["\u2068ليلى\u2069, 12"]


def test_windows_line_ends_in_a_value_are_single_breaks():
    assert printed("v", {"v": "a\r\nb\rc"}) == "a\nb\nc"


DATA = {"note": None, "rows": [{"fee": 1, "title": "A"}, {"fee": None}], "tags": ["a", None], "none_yet": []}


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ("{{ absent }}", "absent"),
        ("{{ absent.inner.most }}", "absent"),
        ("{% if absent %}a{% endif %}", "absent"),
        ("{% for a in absent %}{% endfor %}", "absent"),
        ("{{ note }}", "note"),
        ("{{ note | upper }}", "note"),
        ("{{ note | string }}", "note"),
        ("{{ 'a' ~ note }}", "note"),
        ("{{ note | date }}", "note"),
        ("{{ note + 1 }}", "note"),
        ("{{ absent > 1 }}", "absent"),
        ("{% for row in rows %}{{ row.title }}{% endfor %}", "rows[1].title"),
        ("{% for row in rows %}{{ row.fee | money('INR') }}{% endfor %}", "rows[1].fee"),
        ("{% for k, v in rows[1].items() %}{{ v }}{% endfor %}", "rows[1].fee"),
        ("{{ rows | sum(attribute='fee') }}", "rows[1].fee"),
        ("{{ rows | map(attribute='title') | join }}", "rows[1].title"),
        ("{% for tag in tags %}{{ tag }}{% endfor %}", "tags[1]"),
        ("{{ tags | join(', ') }}", "tags[1]"),
        ("{{ none_yet | first }}", "none_yet[0]"),
    ],
)
def test_a_missing_or_null_value_is_an_error_that_names_field_and_line(body, field):
    assert f"  {field}: is missing or null, and body.md, line 3" in refusal(
        InvalidRequest, f"a\n\n{body}", DATA
    )


def test_a_template_can_ask_whether_a_value_is_there():
    tests = ["absent is defined", "absent.inner is defined", "note is defined", "note", "note is not none"]
    assert [printed(f"'yes' if {test} else 'no'", DATA) for test in tests] == ["no"] * len(tests)
    assert printed("note | default('n/a') ~ absent | default('!')", DATA) == "n/a!"


@pytest.mark.parametrize(
    "expression", ["true", "none", "rows", "rows[0]", "rows | map(attribute='fee')", "self"]
)
def test_nothing_but_text_and_numbers_is_printed(expression):
    assert "text or a number" in refusal(InvalidRequest, f"{{{{ {expression} }}}}", DATA)


@pytest.mark.parametrize(
    "expression",
    [
        "secret | money('INR')",
        "1 | money(secret)",
        "secret | date",
        "'2027-01-01' | date(secret ~ 'Y')",
        "secret * 2",
        "secret > 1",
        "fees[secret]",
        "fees[secret | upper]",
        "fees[secret].inner",
        "[fees] | sum(attribute=secret)",
        "[1] | map(secret) | join",
        "1 | words(language=secret)",
        "1 | round(0, secret)",
    ],
)
def test_no_error_holds_a_value(expression):
    data = {"secret": "Zq" + "xj", "fees": {"a": 1}}
    with pytest.raises(BadInput) as caught:
        printed(expression, data)
    assert "body.md, line 1" in str(caught.value)
    assert "zqxj" not in "".join(traceback.format_exception(caught.value)).lower()
    assert caught.value.__context__ is None


def test_a_value_of_the_wrong_kind_is_named():
    message = refusal(InvalidRequest, "{{ rows[0].fee | money('INR') }}", {"rows": [{"fee": "12,500"}]})
    assert "rows[0].fee: must be a number, for body.md, line 1" in message


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("0.1 + 0.2", "0.3"),
        ("0.10000000000000000001 - 0.1", "0.00000000000000000001"),
        ("(fee * 0.09) | round(2)", "9.05"),
        ("(as_text * 9 / 100) | round(2)", "9.05"),
        ("as_text + as_text", "201.0"),
        ("1 / 8", "0.125"),
        ("2.5 | round", "3"),
        ("-2.5 | round", "-3"),
        ("-0.001 | round(2)", "0.00"),
        ("1250 | round(-2)", "1300"),
        ("2.01 | round(1, 'ceil') ~ ' ' ~ 2.09 | round(1, 'floor')", "2.1 2.0"),
        ("-7 // 2 ~ ' ' ~ -7 % 2", "-4 1"),
        ("1.1 ** 2", "1.21"),
        ("big * 10 + 1", "1" + "0" * 39 + "1"),
        ("[0.1, '0.2', 3] | sum", "3.3"),
        ("[] | sum", "0"),
        ("'yes' if fee == 100.50 else 'no'", "yes"),
        ("'ab' + ' ' + as_text", "ab 100.50"),
        ("'_' * 3", "___"),
        ("['a', 'b', 'c'][one] ~ 'abcd'[one:3]", "bbc"),
        ("range(one, 4) | join('-')", "1-2-3"),
        ("{1: 'first'}[one]", "first"),
    ],
)
def test_numbers_are_decimal_and_round_half_up(expression, result):
    data = {"fee": 100.5, "as_text": "100.50", "one": 1, "big": 10**39}
    with decimal.localcontext(prec=3, rounding=decimal.ROUND_DOWN):
        assert printed(expression, data) == result


def test_a_calculation_with_no_result_is_an_error():
    assert "line 1: divides by zero" in refusal(InvalidRequest, "{{ 1 / n }}", {"n": 0})
    assert "round it first" in refusal(InvalidTemplate, "{{ 1 / 3 }}")


def test_a_field_named_like_a_method_is_the_field():
    assert printed("order.items ~ order.keys", {"order": {"items": "a", "keys": "b"}}) == "ab"


def test_filters_on_text_and_lists_work_together():
    rows = [{"term": "B", "fee": 2}, {"term": "A", "fee": 5}, {"term": "B", "fee": 4, "paid": True}]
    body = (
        "{% for term, group in rows | groupby('term') %}"
        "{{ term.lower() }}={{ group | sum('fee') }} {% endfor %}"
        "{{ rows | selectattr('paid', 'defined') | length }} {{ (rows | max(attribute='fee')).term }} "
        "{{ rows | map(attribute='term') | unique | sort(reverse=true) | join('/') }} "
        "{{ rows | selectattr('fee', '>', 2) | map(attribute='fee') | map('money', 'USD') | last }} "
        "{{ ' ann lee ' | trim | title | replace('Lee', 'Li') }} {{ 'a b'.split() | reverse | first }}"
    )
    assert sketch(body, {"rows": rows}) == ["a=5 b=6 1 A B/A $4.00 Ann Li b"]


def test_a_value_of_nothing_but_direction_controls_prints_nothing():
    assert sketch("{{ v }} a {{ v }}", {"v": "\u202e"}) == ["a"]
