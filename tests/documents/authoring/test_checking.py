import json

import pytest

from engross.documents.authoring.checking import check
from engross.documents.authoring.extremes import MANY_ROWS, ExtremeSamples
from engross.documents.content import builtin_folder, read_folder
from support.templates import AGREEMENT, SIGNED_BY_SCHOOL, agreement, builtin, template_files

TEXT = {"type": "string"}
ROWS = {
    "type": "array",
    "items": {"type": "object", "properties": {"fee": {"type": "number"}}, "required": ["fee"]},
}
SCHEMA = {
    "type": "object",
    "required": ["name", "rows"],
    "properties": {"name": TEXT, "note": TEXT, "rows": {"$ref": "#/$defs/rows"}, "bus": {"type": "boolean"}},
    "$defs": {"rows": ROWS},
}
SAMPLE = {"name": "Ada", "note": "Hello", "rows": [{"fee": 1}]}


def findings(body, sample=SAMPLE, schema=SCHEMA, **options):
    files = {"samples/one.json": json.dumps(sample)} if sample else {}
    report = check(template_files(body + SIGNED_BY_SCHOOL, schema=schema, files=files, **options))
    return [f"{finding.place}: {finding.message}" for finding in report.findings]


@pytest.mark.parametrize("folder", [AGREEMENT, builtin_folder("enrolment"), builtin_folder("invoice")])
def test_the_templates_that_ship_have_no_findings(folder):
    report = check(read_folder(folder))
    assert report.findings == []
    assert report.page_counts.keys() == {path.stem for path in folder.glob("samples/*.json")}


@pytest.mark.parametrize(
    ("use", "field"),
    [
        ("{{ nmae }}", "nmae is not a field in schema.json; did you mean name?"),
        ("{% if false %}{{ name.first }}{% endif %}", "name.first is not"),
        ("{% if gone is defined %}x{% endif %}", "gone is not"),
        ("{% for row in rows | sort(attribute='fee') %}{{ row.cost }}{% endfor %}", "rows[].cost is not"),
        ("{{ rows | sum(attribute='cost') }}", "rows[].cost is not"),
        ("{% set one = rows | first %}{{ one['cost'] }}", "rows[].cost is not"),
    ],
)
def test_a_field_that_the_schema_lacks_is_found_once_at_its_line(use, field):
    [finding] = findings(f"Title\n\n{use}")
    assert finding.startswith(f"body.md:3: {field}")


def test_the_footer_is_checked_too_and_names_that_the_template_binds_are_no_fields():
    body = "{% set n = namespace(a=1) %}{% for i in range(2) %}{{ loop.index }}{{ i }}{{ n.a }}{% endfor %}"
    [finding] = findings(body, settings='[page]\nfooter = "{{ page }} {{ reference }}"')
    assert finding.startswith("template.toml:5: reference is not")


@pytest.mark.parametrize(
    ("body", "extreme"),
    [
        ("{{ note }}", "no optional field"),
        ("{{ rows[0].fee }}", "no rows"),
        ("{% if bus is defined %}🎒{% endif %}", "every optional field"),
        ("{% if name | length > 100 %}{{ 1 / 0 }}{% endif %}", "the longest texts"),
        ("{% if rows | length > 50 %}{{ 1 / 0 }}{% endif %}", "many rows"),
    ],
)
def test_stretching_finds_a_fault_that_the_sample_does_not_meet(body, extreme):
    [finding] = findings(body)
    assert finding.startswith(f"body.md:1: with samples/one.json and {extreme}")


def test_a_signature_that_only_some_data_gets_is_found():
    body = "Text\n\n{% if rows %}" + SIGNED_BY_SCHOOL + "{% endif %}"
    files = template_files(body, schema=SCHEMA, files={"samples/one.json": json.dumps(SAMPLE)})
    [finding] = check(files).findings
    assert "no rows" in finding.message
    assert "is missing" in finding.message
    assert check(files, extremes=False).ok


def test_an_unguarded_optional_field_of_an_optional_object_is_found():
    schema = {"properties": {"bus": {"properties": {"stop": TEXT}}}}
    [finding] = findings("{{ bus.stop if bus is defined }}", {"bus": {"stop": "Mill"}}, schema)
    assert "no optional field in an object or row: bus.stop" in finding


@pytest.mark.parametrize("schema", [{"type": "object"}, {"required": ["fee"], "properties": {"fee": TEXT}}])
def test_a_loose_schema_is_a_warning(schema):
    files = {"samples/one.json": '{"fee": "5"}'}
    body = "{{ fee | default(0) | number }}" + SIGNED_BY_SCHOOL
    [finding] = check(template_files(body, schema=schema, files=files)).findings
    assert (finding.place, finding.severity) == ("body.md:1", "warning")


def test_a_missing_or_unfit_sample_is_a_finding():
    assert findings("Text", sample=None)[0].startswith("samples: has no sample")
    assert findings("Text", sample={"rows": []}) == ["samples/one.json: name: is missing"]


def test_an_optional_field_that_could_not_be_tried_is_a_warning():
    schema = {
        "type": "object",
        "properties": {"name": TEXT, "pin": {"type": "string", "pattern": "^[0-9]{6}$"}},
    }
    files = template_files(SIGNED_BY_SCHOOL, schema=schema, files={"samples/one.json": "{}"})
    report = check(files)
    assert report.ok
    assert [finding.message.split(";")[0] for finding in report.findings] == ["pin was not tried"]


def test_extremes_fit_the_schema_and_are_extreme():
    for template in (agreement(), builtin("enrolment"), builtin("invoice")):
        extreme_samples = ExtremeSamples(template.schema, template.samples.values())
        for sample in template.samples.values():
            for _, data, _ in extreme_samples.extremes(sample):
                template.schema.apply(data)

    template = builtin("enrolment")
    minimal = template.samples["minimal"]
    made = {change: data for change, data, _ in ExtremeSamples(template.schema, [minimal]).extremes(minimal)}
    assert made["every optional field"].keys() == template.schema.shape.properties.keys()
    assert len(made["the longest texts and largest numbers"]["school"]["signatory"]["name"]) == 200
    assert len(made["many rows"]["courses"]) == MANY_ROWS


def test_a_recursive_schemas_extreme_sample_has_a_finite_depth():
    schema = {"type": "object", "properties": {"parts": {"type": "array", "items": {"$ref": "#"}}}}
    assert findings("Text", sample={"parts": []}, schema=schema) == []
