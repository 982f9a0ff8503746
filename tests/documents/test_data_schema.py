"""Defaults, numeric strings and validation."""

import copy
import json
from decimal import Decimal

import pytest

from engross.documents.data_schema import DataSchema
from engross.schemas.data import normalize, parse
from engross.schemas.errors import InvalidRequest, InvalidTemplate
from support.templates import agreement

NUMBER = {"type": "number"}


def apply(schema, value):
    """`schema` and `value` are those of the field `v`."""
    defs = {"amount": NUMBER, "tree": {"properties": {"n": NUMBER, "next": {"$ref": "#/$defs/tree"}}}}
    whole = json.dumps({"properties": {"v": schema}, "$defs": defs}).encode()
    return DataSchema(whole).apply(normalize({"v": value}))["v"]


def problems(schema, value):
    with pytest.raises(InvalidRequest) as caught:
        apply(schema, value)
    return caught.value.problems


def test_all_problems_come_at_once_by_path_and_without_values():
    course = {"code": "Zqxj", "fee": "Zqxj", "room": "Zqxj"}
    data = {"reference": "Zqxj", "agreed_on": "Zqxj", "student": ["Zqxj"], "grade": 7341, "courses": [course]}
    with pytest.raises(InvalidRequest) as caught:
        agreement().schema.apply(normalize(data))
    fields = "agreed_on courses[0].fee courses[0].room courses[0].title grade guardian student"
    assert " ".join(sorted(field for field, _ in caught.value.problems)) == fields
    assert "Zqxj" not in str(caught.value)
    assert "7341" not in str(caught.value)


@pytest.mark.parametrize(
    ("schema", "value", "fault"),
    [
        ({"enum": ["a", 1.5]}, "Zqxj", 'must be one of ["a", 1.5]'),
        ({"pattern": "^a"}, "Zqxj", "must match the pattern ^a"),
        (
            {"anyOf": [{"type": "string", "format": "date"}, {"type": "null"}]},
            "Zqxj",
            "must be a date such as",
        ),
        ({"oneOf": [{}, {}]}, "Zqxj", "rule at properties/v/oneOf"),
        ({"not": {}}, "Zqxj", "rule at properties/v/not"),
        ({"propertyNames": {"maxLength": 1}}, {"Zqxj": 1}, "rule at properties/v/propertyNames"),
        ({"uniqueItems": True}, ["Zqxj", "Zqxj"], "same item twice"),
        ({"format": "gstin"}, "29AAATN0142G1ZW", "check digit"),
    ],
)
def test_each_kind_of_problem_is_put_in_words(schema, value, fault):
    [(field, words)] = problems(schema, value)
    assert field == "v"
    assert fault in words
    assert "Zqxj" not in words


def test_the_count_of_problems_is_bounded():
    assert len(problems({"items": NUMBER}, ["x"] * 5000)) == 100


@pytest.mark.parametrize(
    ("schema", "value", "result"),
    [
        (NUMBER, " 100.50 ", Decimal("100.5")),
        ({"type": "integer"}, "007", 7),
        ({"$ref": "#/$defs/amount"}, "1", 1),
        ({"allOf": [NUMBER]}, "1", 1),
        ({"anyOf": [NUMBER, {"type": "null"}]}, "1", 1),
        ({"type": "string"}, "00731", "00731"),
        ({"type": ["number", "string"]}, "007", "007"),
        ({"prefixItems": [{"type": "string"}], "items": NUMBER}, ["1", "2"], ["1", 2]),
        (
            {"patternProperties": {"^a": {}}, "additionalProperties": NUMBER},
            {"a": "1", "b": "2"},
            {"a": "1", "b": 2},
        ),
        ({"$ref": "#/$defs/tree"}, {"next": {"next": {"n": "3"}}}, {"next": {"next": {"n": 3}}}),
    ],
)
def test_a_numeric_string_is_a_number_only_where_the_schema_wants_one(schema, value, result):
    assert repr(apply(schema, value)) == repr(normalize({"v": result})["v"])


@pytest.mark.parametrize("text", ["1,250", "1.250,50", "₹100", "", "NaN", "1e999", "1_000", "१२", "9" * 41])
def test_an_ambiguous_number_is_not_guessed(text):
    assert "no separators" in problems(NUMBER, text)[0][1]


def test_bounds_and_multiples_are_exact():
    schema = DataSchema(b'{"properties": {"v": {"multipleOf": 0.01, "maximum": 123456789012345678.07}}}')
    for good in ("19.99", "123456789012345678.07"):
        assert schema.apply(parse(f'{{"v": {good}}}')) == {"v": Decimal(good)}
    for bad in ("19.9900000000000000000001", "123456789012345678.08"):
        with pytest.raises(InvalidRequest):
            schema.apply(parse(f'{{"v": {bad}}}'))


def test_defaults_fill_nested_gaps_and_leave_the_given_data_alone():
    row = {"properties": {"n": {"type": "number", "default": 1.5}, "note": {"default": "-"}}}
    schema = DataSchema(
        json.dumps({"properties": {"rows": {"items": row}, "one": {**row, "default": {}}}}).encode()
    )
    data = normalize({"rows": [{"n": "2", "note": None}, {}]})
    before, filled = copy.deepcopy(data), {"n": Decimal("1.5"), "note": "-"}
    assert schema.apply(data) == {"one": filled, "rows": [{"n": 2, "note": None}, filled]}
    assert data == before


def test_a_default_in_one_of_several_branches_is_not_applied():
    assert apply({"anyOf": [{"properties": {"a": {"default": 1}}}, {"required": ["b"]}]}, {"b": "x"}) == {
        "b": "x"
    }


def test_a_gstin_from_ladakh_is_valid():
    valid = [digit for digit in "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ" if _is_gstin(f"38AAATN0142G1Z{digit}")]
    assert len(valid) == 1
    assert _is_gstin("27AAPFU0939F1ZV")


def _is_gstin(text):
    try:
        return apply({"format": "gstin"}, text) == text
    except InvalidRequest:
        return False


def test_a_ref_never_reads_another_file(tmp_path):
    (other := tmp_path / "other.json").write_text("{}")
    with pytest.raises(InvalidTemplate, match="inside the file"):
        DataSchema(json.dumps({"$ref": other.as_uri()}).encode())


@pytest.mark.parametrize("schema", [b"[]", b'{"type": "text"}', b'{"pattern": "("}', b'{"$ref": "#/none"}'])
def test_a_broken_schema_is_the_templates_mistake(schema):
    with pytest.raises(InvalidTemplate, match=r"schema\.json"):
        DataSchema(schema)


def test_a_pattern_that_would_backtrack_for_ever_gives_an_answer():
    assert problems({"pattern": r"^(a+)+\1b$"}, "a" * 200)
