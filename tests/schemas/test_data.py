import json
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engross.schemas import data
from engross.schemas.errors import InvalidRequest, LimitExceeded

numbers = st.decimals(-(10**20), 10**20, places=6) | st.integers(-(10**30), 10**30)
names = st.text("abcdefgh_", max_size=4)
values = st.recursive(
    st.none() | st.booleans() | numbers | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(names, inner, max_size=4),
    max_leaves=12,
)
documents = st.dictionaries(names, values, max_size=5)
seeded = settings(derandomize=True, max_examples=150, deadline=None)


def normal_bytes(given):
    return data.serialize(data.read(given))


@seeded
@given(documents)
def test_the_normal_form_is_its_own_normal_form(document):
    once = normal_bytes(document)
    assert normal_bytes(once) == once


@seeded
@given(documents)
def test_the_order_of_keys_changes_nothing(document):
    assert normal_bytes(dict(reversed(document.items()))) == normal_bytes(document)


@seeded
@given(numbers, numbers)
def test_numbers_have_the_same_bytes_exactly_when_they_are_equal(one, other):
    assert (normal_bytes({"n": one}) == normal_bytes({"n": other})) == (one == other)
    assert data.parse(normal_bytes({"n": one}))["n"] == one


@pytest.mark.parametrize("spelling", ["1", "1.0", "1.000", "10e-1", "0.01E2"])
def test_every_spelling_of_a_number_is_one_number(spelling):
    assert normal_bytes(f'{{"n": {spelling}}}'.encode()) == b'{"n":1}'


def test_python_values_count_as_the_json_that_they_stand_for():
    given = {"fee": 100.1, "on": date(2027, 3, 1), "rows": (Decimal("-0.00"),), "name": "Zoe\u0308"}
    assert normal_bytes(given).decode() == '{"fee":100.1,"name":"Zoë","on":"2027-03-01","rows":[0]}'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_windows_saved_it(encoding):
    assert data.parse('{\r\n"name": "Zoë"\r\n}\r\n'.encode(encoding)) == {"name": "Zoë"}


@pytest.mark.parametrize(
    ("raw", "kind", "told"),
    [
        (b'{\n"a": SECRET}', InvalidRequest, "in.json, line 2, column 6"),
        (b"", InvalidRequest, "line 1"),
        (b'["SECRET"]', InvalidRequest, "must be a JSON object"),
        (b'{"a": "SECRET", "a": 2}', InvalidRequest, "'a' appears twice"),
        (b'{"a": [1, {"b": NaN}]}', InvalidRequest, "a[1].b: is NaN"),
        (b'{"a": "SECRET\\ud800"}', InvalidRequest, "a: holds half of a surrogate pair"),
        (b'{"a": "SECRET\xe9"}', InvalidRequest, "Save it as UTF-8"),
        (b'{"a": 1e999999}', LimitExceeded, "a: has more than 40 digits"),
        (b'{"a": 1e99999999999999999999999}', LimitExceeded, "40 digits"),
        (b'{"a": ' + b"[" * 40 + b"]" * 40 + b"}", LimitExceeded, "32 levels"),
        (b'{"a": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", LimitExceeded, "32 levels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_data_is_refused_by_place_and_without_its_values(raw, kind, told):
    with pytest.raises(kind) as raised:
        data.parse(raw, "in.json")
    assert told in str(raised.value)
    assert "SECRET" not in str(raised.value)


def test_data_past_the_size_limit_is_refused():
    with pytest.raises(LimitExceeded):
        data.parse(json.dumps({"a": "x" * data.MAX_BYTES}))
    with pytest.raises(LimitExceeded):
        data.serialize({"a": "x" * data.MAX_BYTES})
