import json
import random
from io import BytesIO

import pytest
from PIL import Image

from engross.documents.authoring.comparing import compare, wording
from engross.documents.authoring.compatibility import refusals
from engross.documents.data_schema import DataSchema
from engross.schemas.data import normalize
from engross.schemas.errors import InvalidRequest
from support.templates import SIGNED_BY_SCHOOL, template_files

FILLER = "".join(f"Clause number {number} says something.\n\n" for number in range(60))


def version(body, **options):
    return template_files(body + SIGNED_BY_SCHOOL, files={"samples/one.json": "{}"}, **options)


def schema_of(field, **rest):
    return DataSchema(json.dumps({"type": "object", "properties": {"a": field}, **rest}).encode())


def marked_share(png):
    picture = Image.open(BytesIO(png)).convert("RGB")
    colours = picture.getcolors(1 << 24)
    return sum(count for count, (red, green, _) in colours if abs(red - green) > 40) / (
        picture.width * picture.height
    )


def test_a_changed_word_is_shown_in_the_text_and_marked_on_its_page_alone():
    found = compare(version(FILLER + "Pay within 30 days."), version(FILLER + "Pay within 14 days."))

    [passage] = found.wording
    assert (passage.file, passage.new_line) == ("body.md", 121)
    assert [(p.change, p.text) for p in passage.pieces if p.change != "same"] == [
        ("removed", "30"),
        ("added", "14"),
    ]
    assert [(file.path, file.change) for file in found.files] == [("body.md", "changed")]
    assert [(page.side, page.number) for page in found.pictures] == [("old", 2), ("new", 2)]
    assert all(0 < marked_share(page.png) < 0.002 for page in found.pictures)


def test_text_that_only_moved_to_another_page_is_not_marked():
    footer = '[page]\nfooter = "A footer"'
    found = compare(version(FILLER, settings=footer), version("New\n\n" * 3 + FILLER, settings=footer))
    assert [(page.side, page.number) for page in found.pictures] == [("new", 1)]


def test_page_counts_a_change_of_style_and_a_failing_sample_all_show():
    [sample] = compare(version("Text"), version("Text\n\n{% pagebreak %}\n\nMore")).samples
    assert (sample.old_pages, sample.new_pages) == (1, 2)
    assert len(compare(version("Text"), version("**Text**")).pictures) == 2
    [sample] = compare(version("Text"), version("{{ gone }}")).samples
    assert (sample.old_pages, sample.new_pages) == (1, None)
    assert "gone" in sample.error
    same = compare(version("Text"), version("Text"))
    assert same.same
    assert same.wording == same.refusals == same.pictures == []


def test_wrapping_a_paragraph_anew_changes_no_wording():
    assert list(wording("body.md", "one two\nthree\n", "one\ntwo three\n")) == []


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (schema_of({}), schema_of({}, required=["a"]), "a: is now required"),
        (schema_of({"type": "number"}), schema_of({"type": "integer"}), "a: must now be integer"),
        (schema_of({"enum": ["x", "y"]}), schema_of({"enum": ["x"]}), 'a: no longer allows ["y"]'),
        (schema_of({"maxLength": 9}), schema_of({"maxLength": 5}), "a: maxLength is now 5, and was 9"),
        (schema_of({"items": {}}), schema_of({"items": {"format": "date"}}), 'a[]: format is now "date"'),
        (schema_of({}), schema_of(False), "a: is no longer allowed"),
        (schema_of({}), schema_of({"not": {"const": 1}}), "a: has a new or changed `not` rule"),
    ],
)
def test_each_narrowing_of_the_schema_is_named_and_its_reverse_is_not(old, new, reason):
    [refusal] = refusals(old, new, {})
    assert f"{refusal.field}: {refusal.reason}".startswith(reason)
    assert refusals(new, old, {}) == []


def test_a_new_required_field_with_a_default_refuses_nothing():
    assert refusals(schema_of({}), schema_of({"default": 1}, required=["a"]), {}) == []


def test_no_schema_change_refuses_data_without_being_reported():
    chance = random.Random(7)
    rules = {
        "type": ["string", "number", "integer", ["number", "null"], "array", "object"],
        "enum": [["x", 1], ["x"], [1, 2.5]],
        "const": ["x", 1],
        "minimum": [0, 2],
        "exclusiveMaximum": [1, 3],
        "maxLength": [0, 1],
        "minItems": [0, 1],
        "required": [["b"], []],
        "additionalProperties": [False, True, {"type": "string"}],
        "properties": [{"b": {"type": "number"}}, {"b": {}}, {"b": False}],
        "items": [{"type": "string"}, {}, False],
        "anyOf": [[{"type": "string"}, {"type": "null"}], [{"type": "number"}, {"type": "string"}]],
    }
    values = ["", "x", "xy", 1, 2.5, -1, None, True, [], [1], ["x"], {}, {"b": 1}, {"b": "x"}, {"c": 1}]

    def any_schema():
        field = {key: chance.choice(rules[key]) for key in chance.sample(sorted(rules), chance.randint(0, 3))}
        schema = schema_of(field)
        return schema, {index for index, value in enumerate(values) if accepts(schema, value)}

    def accepts(schema, value):
        try:
            return bool(schema.apply(normalize({"a": value})))
        except InvalidRequest:
            return False

    schemas = [any_schema() for _ in range(120)]
    for old, before in schemas:
        assert refusals(old, old, {}) == []
        for new, after in schemas:
            assert before <= after or refusals(old, new, {}), (old.schema, new.schema)
