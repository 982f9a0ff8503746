import json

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
