import json
from datetime import date

import openpyxl
import pytest

from engross.schemas.batches import BatchOptions
from support.sheets import write_csv
from support.site import SCHOOL

pytestmark = pytest.mark.sqlite_only
BY_ROLL = BatchOptions(key_column="Roll")


@pytest.fixture
def template(tmp_path):
    fields = {
        "roll": {"type": "string"},
        "name": {"type": "string"},
        "at": {"type": "string", "format": "date-time"},
    }
    (folder := tmp_path / "note").mkdir()
    (folder / "template.toml").write_text(
        'name = "note"\ntitle = "Note"\nlanguage = "en"\ntimezone = "Asia/Kolkata"\n'
    )
    (folder / "schema.json").write_text(json.dumps({"type": "object", "properties": fields}))
    (folder / "body.md").write_text('{{ name }}\n\n{% signature "school" %}School{% endsignature %}\n')
    (folder / "samples").mkdir()
    (folder / "samples" / "a.json").write_text('{"name": "Ada"}')
    return folder


async def test_a_time_is_read_in_the_zone_of_the_stored_template(site, template, tmp_path):
    sheet = write_csv(tmp_path, "Roll,Name,At", "1,Ada,2027-03-01 09:30")
    with await site.engross.batches.check(template, sheet, BY_ROLL) as batch:
        assert [json.loads(item.data)["at"] for item in batch.items] == ["2027-03-01T09:30:00+05:30"]


async def test_contracts_under_keys_as_they_were_typed_are_kept(working, template, tmp_path):
    """Release 0.1.0 derived its keys, and filled its data, from the cell with all its characters."""
    begun = {"\u202a55\u202c": "Ada", "７": "Ira", "9": "Omar", "9\u200e": "Omar Li"}
    jobs = []
    await working.publish(template)
    for roll, name in begun.items():
        key = working.stores.schools.derive_key(SCHOOL, json.dumps(["batch", "note", "", roll]))
        jobs.append(await working.issue(key, {"roll": roll, "name": name}, "note"))
    rows = [f"{roll},{name}" for roll, name in begun.items()]
    sheet = write_csv(tmp_path, "Roll,Name", *rows, "12,Wen", "\u200e12,Wen")
    with await working.engross.batches.check(template, sheet, BY_ROLL) as batch:
        assert [each.job_id for each in batch.outcomes()] == [*(job.job_id for job in jobs), None]
        assert (batch.progress.signed + batch.progress.pending, list(batch.findings())) == (5, [])


async def test_check_finds_what_only_drawing_shows_and_tells_the_values(site, template, tmp_path):
    rows = ["1,Ada,31/03/2027 9:30", "2,Tara 🎒,", "3,,2027-03-01 09:30", "4,Ada,2027-03-31 09:30"]
    sheet = write_csv(tmp_path, "Contract key,Name,At", *rows)
    checked = await site.cli("batch", template, sheet, "--check", "--json")
    assert (checked.code, checked.json["pending"], checked.json["refused"]) == (2, 2, 2)
    glyph, missing, repeat = checked.json["findings"]
    assert [each["row"] for each in (glyph, missing, repeat)] == [3, 4, 5]
    assert ("font" in glyph["message"], "name" in missing["message"]) == (True, True)
    assert "same data as row 2" in repeat["message"]
    read = {"at": "2027-03-31T09:30:00+05:30", "name": "Ada"}
    assert checked.json["values"][0] == {"rows": [2], "name": "1", "data": read}
    assert read["at"] in (await site.cli("batch", template, sheet, "--check")).out
    assert (await site.contracts.list(), await site.engross.batches.list()) == ([], [])


async def test_a_rehearsal_out_of_time_leaves_the_rest_as_they_were(site, template, tmp_path):
    sheet = write_csv(tmp_path, "Roll,Name", "1,🎒")
    with await site.engross.batches.check(template, sheet, BY_ROLL) as batch:
        await site.engross.batches.rehearse(batch, seconds=0)
        assert batch.progress.pending == 1


async def test_a_blank_sheet_is_read_back_without_options(site, template, tmp_path):
    course = {"type": "object", "properties": {"code": {"type": "string"}, "fee": {"type": "number"}}}
    fields = {
        "name": {"type": "string"},
        "courses": {"type": "array", "items": course},
        "born": {"type": "string", "format": "date"},
        "house": {"enum": ["=1+1", 'red, "dark"']},
        "bus": {"type": "boolean"},
    }
    (template / "schema.json").write_text(json.dumps({"type": "object", "properties": fields}))
    out = tmp_path / "rows.xlsx"
    assert (await site.cli("template", "sheet", template, "--out", out)).code == 0
    book = openpyxl.load_workbook(out)
    sheet = book.active
    columns = {cell.value: cell.column_letter for cell in sheet[1]}
    assert {name: sheet.column_dimensions[at].number_format for name, at in columns.items()} == {
        **dict.fromkeys(["Contract key", "name", "courses.code", "house", "bus"], "@"),
        "courses.fee": "General",
        "born": "yyyy-mm-dd",
    }
    offered = [
        [(cell.value, cell.data_type) for (cell,) in book["Choices"][rule.formula1.partition("!")[2]]]
        for rule in sheet.data_validations.dataValidation
    ]
    assert sorted(offered) == [[("=1+1", "s"), ('red, "dark"', "s")], [("yes", "s"), ("no", "s")]]

    first = {
        "Contract key": "007",
        "name": "Ada",
        "born": date(2012, 3, 31),
        "bus": "no",
        "courses.code": "01",
    }
    for row in (first, {"courses.code": "02", "courses.fee": 900}):
        sheet.append({columns[name]: value for name, value in row.items()})
    book.save(out)
    checked = await site.cli("batch", template, out, "--check", "--json")
    courses = [{"code": "01"}, {"code": "02", "fee": "900"}]
    read = {"name": "Ada", "born": "2012-03-31", "bus": False, "courses": courses}
    assert (checked.code, checked.json["values"]) == (0, [{"rows": [2, 3], "name": "007", "data": read}])
    assert (await site.cli("template", "sheet", template, "--out", out)).code == 2
