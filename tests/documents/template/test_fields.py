"""A misspelt name drops nothing in silence, whether it is in the template or in the data."""

import pytest

from engross.documents import Template, render
from engross.documents.data_schema import DataSchema
from engross.documents.template.uses import uses_of
from engross.schemas.data import normalize
from engross.schemas.errors import InvalidRequest, InvalidTemplate
from support.templates import make_template, refusal, sketch, template_files

NUMBER = {"type": "number"}
PRICED = {"type": "object", "properties": {"fee": NUMBER, "discount": NUMBER}}
ROWS = {"type": "array", "items": PRICED}
SCHEMA = {"type": "object", "properties": {**PRICED["properties"], "bus": PRICED, "rows": ROWS, "more": ROWS}}
GUARDS = [
    "{% if NAME is defined %}less {{ NAME }}{% endif %}",
    "{% if NAME is not none %}x{% endif %}",
    "{{ fee - NAME | default(0) }}",
    "{{ NAME.default(0) }}",
    "{% set off = NAME %}{{ off | d(0) }}",
    "{% with off = bus.NAME %}{{ off if off is defined }}{% endwith %}",
    "{{ bus['NAME'] | default(0) }}",
    "{{ (bus | default({})).NAME | default(0) }}",
    "{% if 'NAME' in bus %}x{% endif %}",
    "{{ rows[-1].NAME | default(0) }}{{ rows[0].fee }}",
    "{{ rows[fee].NAME | default(0) }}",
    "{% for row in rows if row.NAME is defined %}x{% endfor %}",
    "{% for row in rows %}{{ loop.previtem.NAME | default(0) }}{% endfor %}",
    "{% set all = rows + more %}{% for row in all %}{{ row.NAME | default(0) }}{% endfor %}",
    "{% for row in [bus] %}{{ row.NAME | default(0) }}{% endfor %}",
    "{% for row in (rows if fee else []) %}{{ row.NAME | default(0) }}{% endfor %}",
    "{% if fee %}{% set x = bus %}{% else %}{% set x = {} %}{% endif %}{{ x.NAME | default(0) }}",
    "{% for fee, some in rows | groupby('fee') %}{{ some[0].NAME | default(0) }}{% endfor %}",
    "{% for group in rows | groupby('fee') %}{{ (group.list | first).NAME | default(0) }}{% endfor %}",
    "{{ rows | map(attribute='NAME', default=0) | sum }}",
    "{{ rows | map(attribute='NAME') | select('defined') | sum }}",
    "{{ rows | map(attribute='NAME') | map('default', 0) | sum }}",
    "{{ rows | selectattr('NAME', 'defined') | length }}",
]


@pytest.mark.parametrize("use", GUARDS)
def test_a_guard_does_not_hide_a_misspelt_name(use):
    assert make_template(use.replace("NAME", "discount"), schema=SCHEMA).mistakes == []
    wrong = use.replace("NAME", "discont")
    fault = refusal(InvalidTemplate, f"Title\n\n{wrong}", schema=SCHEMA)
    assert "body.md, line 3" in fault
    assert "discont is not a field in schema.json; did you mean discount?" in fault
    header = f'[page]\nheader = "{wrong}"'
    assert "template.toml, line 5" in refusal(InvalidTemplate, "Title", schema=SCHEMA, settings=header)


@pytest.mark.parametrize(
    ("body", "schema"),
    [
        ("{{ fee - rebate | default(0) }}", PRICED),
        ("{{ fee }}{% if rebate is defined %}{{ discount }}{% endif %}", PRICED),
        ("{% if discont is defined %}{{ discount }}{% endif %}", {"type": "object"}),
        ("{{ discont | default(0) }}", PRICED | {"additionalProperties": NUMBER}),
        ("{% if a is defined %}{{ a }}{% endif %}", {"additionalProperties": False}),
    ],
)
def test_nor_one_that_is_meant_for_another_field(body, schema):
    assert "is not a field" in refusal(InvalidTemplate, body, schema=schema)


def test_an_optional_field_that_is_merely_undeclared_still_prints():
    body = "{{ fee }} {{ discount }}{% if note is defined %} {{ note }}{% endif %}"
    assert sketch(body, {"fee": 2, "discount": 1, "note": "Hi"}, schema=PRICED) == ["2 1 Hi"]


def problems(data, schema=SCHEMA, body="Text", **options):
    """As admission finds them, which the renderer must agree with."""
    files, found = template_files(body, schema=schema, **options), []
    for each in (DataSchema(files["schema.json"], lambda: uses_of(files)), Template(files).schema):
        try:
            each.admit(normalize(data))
            found.append({})
        except InvalidRequest as error:
            found.append(dict(error.problems))
    assert found[0] == found[1]
    return found[0]


def test_a_field_that_nothing_declares_or_reads_is_refused_with_the_nearest_name():
    fault = "is not a field of the schema; did you mean discount?"
    data = {"discont": 1, "bus": {"discont": None}, "rows": [{}, {"discont": 1}]}
    body = "{% for row in rows | sort(attribute='fee') %}{{ row.fee }}{% endfor %}{{ bus.fee if bus }}"
    assert problems(data, body=body) == dict.fromkeys(["bus.discont", "discont", "rows[1].discont"], fault)
    assert problems({"discont": 1}, PRICED | {"additionalProperties": False}) == {"discont": fault}
    assert problems({"discont": 1}, {"type": "object"}, "{{ discount | default(0) }}") == {"discont": fault}
    assert problems({"fee": "x", "other": 1}).keys() == {"fee", "other"}
    with pytest.raises(InvalidRequest, match="discont"):
        render(make_template("Text", schema=SCHEMA), data)


@pytest.mark.parametrize(
    "schema",
    [
        {"additionalProperties": True},
        {"additionalProperties": {"additionalProperties": NUMBER}},
        {"unevaluatedProperties": True},
        {"patternProperties": {"^a": True}},
        {"required": ["a"]},
        {"anyOf": [PRICED, {"properties": {"a": {"properties": {"b": NUMBER}}}}]},
        {"dependentSchemas": {"fee": {"properties": {"a": {}}}}},
        {"properties": {"a": {"enum": [{"b": 1}]}}},
        {"properties": {"a": {"$ref": "#x"}}, "$defs": {"x": {"$anchor": "x", "properties": {"b": {}}}}},
    ],
)
def test_a_field_that_the_schema_provides_for_is_accepted(schema):
    assert problems({"a": {"b": 1}}, schema) == {}


@pytest.mark.parametrize(
    "body",
    [
        "{{ a.b }}",
        "{{ a[key] }}",
        "{% for name in a %}{{ name }}{% endfor %}",
        "{% for name, value in a.items() %}{{ value }}{% endfor %}",
        "{% set x = a %}{{ x | values | sum }}",
        "{% if key in a %}x{% endif %}",
        "{% set ns = namespace(x=a) %}{{ ns.x.b }}",
    ],
)
def test_so_is_one_that_the_template_reads(body):
    assert problems({"a": {"b": 1}}, {"type": "object"}, body) == {}
    assert problems({"a": {"b": 1}, "c": 1}, {"type": "object"}, body).keys() == {"c"}


@pytest.mark.parametrize(
    "body", ["{{ rows[fee].fee }}", "{{ (rows + more) | sum(attribute='fee') }}", "{{ 1 if rows == [] }}"]
)
def test_reading_a_list_is_not_reading_every_field_of_its_rows(body):
    assert problems({"rows": [{"discont": 1}]}, body=body).keys() == {"rows[0].discont"}


def test_a_footer_reads_too():
    assert problems({"a": 1}, {"type": "object"}, settings='[page]\nfooter = "{{ a }}"') == {}


def test_a_lost_character_is_refused_wherever_it_is():
    data = {"a": "Ren\ufffde", "b": [{"c": ["", "\ufffd"]}], "d": {"\ufffd": 1}}
    found = problems(data, {"additionalProperties": True, "properties": {"e": {"default": "\ufffd"}}})
    assert found.keys() == {"a", "b[0].c[1]", "d", "e"}
    assert all("U+FFFD" in fault and "Ren" not in fault for fault in found.values())
