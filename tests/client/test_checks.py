"""Every way in makes the same checks, and what was stored before them stays usable."""

import json
from pathlib import Path

import pytest
from temporalio.client import WorkflowFailureError

from engross.documents import content
from engross.schemas.batches import BatchOptions
from engross.schemas.errors import InvalidRequest, InvalidTemplate
from engross.worker import Source
from support.site import SCHOOL
from support.templates import SIGNED_BY_SCHOOL, page_texts, write_template

pytestmark = pytest.mark.sqlite_only

CASES = Path(__file__).parents[1] / "cases"
FEES = {"properties": {"fee": {"type": "number"}, "discount": {"type": "number"}}, "required": ["fee"]}
DATA = {"fee": 100, "discount": 40}


def letter(tmp_path, body):
    samples = {"samples/one.json": json.dumps(DATA)}
    return write_template(tmp_path / "letter", body + SIGNED_BY_SCHOOL, schema=FEES, files=samples)


def stored_unchecked(site, folder):
    manifest = site.stores.versions.stage(content.read_folder(folder))
    return site.stores.versions.commit(site.caller, "letter", manifest)


@pytest.mark.parametrize(
    ("case", "fault"),
    [
        (CASES / "misspelt-name", "did you mean discount"),
        ("Fees are final.[^1]", "footnote has no text"),
        ("Pay Ren\ufffde", "U\\+FFFD"),
        ("Pay { fee }}", "two braces"),
    ],
    ids=["name", "footnote", "damaged", "brace"],
)
async def test_a_mistake_is_refused_at_every_way_in(site, tmp_path, case, fault):
    templates, folder = site.engross.templates, case if isinstance(case, Path) else letter(tmp_path, case)
    (sheet := tmp_path / "sheet.csv").write_text("id,fee\n1,100\n")
    draft = await site.engross.drafts.open("letter", content.read_folder(folder))

    assert not (await templates.check(folder)).ok
    for attempt in (
        lambda: templates.commit(folder),
        lambda: templates.preview(folder, DATA),
        lambda: site.contracts.admit(folder, DATA),
        lambda: site.engross.batches.check(folder, sheet, BatchOptions(key_column="id")),
        lambda: site.engross.drafts.commit(draft.draft_id),
        lambda: templates.publish(stored_unchecked(site, folder).reference),
    ):
        with pytest.raises(InvalidTemplate, match=fault):
            await attempt()


async def test_an_unguarded_optional_field_stops_commit_and_publish_but_not_data_that_has_it(site, tmp_path):
    templates, folder = site.engross.templates, letter(tmp_path, "Pay {{ fee - discount }}")
    await site.contracts.admit(folder, DATA)

    assert page_texts(await templates.preview(folder, DATA))[0].count("Pay 60") == 1
    assert not (await templates.check(folder, extremes=False)).ok
    for attempt in (lambda: templates.commit(folder), lambda: templates.publish("letter")):
        with pytest.raises(InvalidTemplate, match="no optional field: discount"):
            await attempt()


@pytest.mark.parametrize("body", ["Pay { fee }}", "Pay[^1]", "Pay {{ fee - discont | default(0) }}"])
async def test_a_stored_version_with_a_mistake_opens_and_signs_nothing(working, tmp_path, body):
    templates, folder = working.engross.templates, letter(tmp_path, body)
    version = stored_unchecked(working, folder)

    job = await working.issue("k", DATA, folder)

    assert (job.status, job.error.code) == ("failed", "InvalidTemplate")
    assert "body.md, line 1" in job.error.message
    assert (await working.contracts.admit(folder, DATA, key="k")).job_id == job.job_id
    assert await templates.store(await templates.files(version.reference)) == version
    source = Source(version.version, lambda: working.stores.versions.files(SCHOOL, version.version))
    again = await working.renderer.render(source, json.dumps(DATA).encode(), checks="none")
    assert page_texts(again.pdf)[0].startswith("Pay")
    [sample] = (await templates.diff(version.reference, letter(tmp_path, "Pay {{ fee }}"))).samples
    assert (sample.old_pages, sample.new_pages) == (1, 1)


@pytest.mark.parametrize(
    ("data", "fault"),
    [
        ({"fee": 100, "discont": 40}, "discont: .*did you mean discount"),
        ({"fee": 1, "\ufffd": 1}, "U\\+FFFD"),
    ],
)
async def test_unheeded_or_damaged_data_is_refused_at_every_way_in(working, data, fault):
    folder = CASES / "misspelt-data"
    version = await working.engross.templates.store(folder)
    for attempt in (working.engross.templates.preview, working.contracts.admit):
        for template in (folder, version.reference):
            with pytest.raises(InvalidRequest, match=fault):
                await attempt(template, data)
    run = await working.start_bare("k", data, template=version.reference)
    with pytest.raises(WorkflowFailureError) as failure:
        await run.result()
    assert failure.value.cause.type == "InvalidRequest"
    assert await working.contracts.list() == []


async def test_a_batch_finds_a_lost_character_by_row_and_column(site, tmp_path):
    (sheet := tmp_path / "sheet.csv").write_text("id,v\n1,Renée\n2,Ren\ufffde\n", encoding="utf-8")
    folder = CASES / "replacement-char"
    with await site.engross.batches.check(folder, sheet, BatchOptions(key_column="id")) as batch:
        [finding] = batch.findings()
    assert finding.row == 3
    assert "U+FFFD" in finding.message


async def test_a_job_that_was_admitted_under_looser_rules_runs_and_answers_its_repeat(working, monkeypatch):
    folder, data = CASES / "misspelt-data", {"fee": 100, "roll": 7}
    version = await working.engross.templates.store(folder)
    schema = working.stores.versions.schema_of(SCHOOL, version.version)
    with monkeypatch.context() as earlier:
        earlier.setattr(schema, "admit", schema.apply)
        first = await working.contracts.admit(folder, data, key="k")

    job = await working.issue("k", data, folder)

    assert (job.job_id, job.status) == (first.job_id, "signed")
    assert page_texts(await working.contracts.download("k"))[0].startswith("Pay 100")
    assert (await working.engross.evidence.reproduce("k")).outcome == "identical"
