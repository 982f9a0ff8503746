"""The morning after: `list --failed` and `replay`."""

import asyncio
import json

import pytest

from engross.schemas.digests import short
from engross.schemas.errors import LayoutFault
from engross.schemas.jobs import JobFilter
from support.runs import forget, handle_of
from support.site import AGREEMENT, SCHOOL, sample
from support.stand_ins import HookedRenderer
from support.troubles import agreement_with_rare_font, blob_name, fail, outcomes, raising

FAULT = LayoutFault("A fault that has since been put right.")


def failing(site, times=1):
    return site.worker(renderer=HookedRenderer(site, before_measure=raising(*[FAULT] * times)))


async def test_jobs_that_lacked_a_font_are_summed_up_and_moved_to_a_version_that_has_it(working, tmp_path):
    site, southgate = working, working.engross.acting("southgate")
    await southgate.schools.create()
    await southgate.templates.store(agreement_with_rare_font(tmp_path / "fixed"))
    broken = await southgate.templates.store(AGREEMENT)
    site.stores.versions.publish(site.caller.model_copy(update={"school": "southgate"}), broken.version)
    failed = [await fail(site, "a"), await fail(site, "b"), await fail(site, "c", "southgate")]
    signed = await site.issue("fine")

    summary = (await site.cli("list", "--failed", "--all-schools")).out.split("\n\n")[1]
    template = f"agreement@{short(broken.version)}"
    assert [line.split()[:4] for line in summary.splitlines()[1:]] == [
        ["2", "MissingGlyph", SCHOOL, template],
        ["1", "MissingGlyph", "southgate", template],
    ]

    fixed = await site.publish(tmp_path / "fixed")
    pinned = await site.cli("replay", "a")
    assert (pinned.code, pinned.out.splitlines()[-1]) == (1, "1 failed")
    assert len(pinned.out.splitlines()) == 4

    move = "replay", "--error", "MissingGlyph", "--to-version", short(fixed.version)
    entries = site.entries()
    dry = await site.cli(*move, "--dry-run")
    assert (dry.code, dry.out.splitlines()[-1]) == (0, "2 would replay")
    assert site.entries() == entries

    done = await site.cli(*move, "--all-schools", "--json")
    assert (done.code, [result["status"] for result in done.json]) == (0, ["signed"] * 3)
    job = await site.contracts.status("a")
    assert (job.job_id, job.input_digest) == (failed[0].job_id, failed[0].input_digest)
    assert job.template_version == fixed.version
    assert outcomes(job, "render") == ["MissingGlyph", "MissingGlyph", "ok"]
    replays = [entry for entry in site.entries("contract.replayed") if entry["key"] == "a"]
    assert [entry["template_version"] for entry in replays] == [broken.version, fixed.version]
    assert await site.contracts.status("fine") == signed
    assert (await site.cli(*move, "--all-schools")).out == "No job matches.\n"
    assert len(site.signed_pdfs()) == 4


@pytest.mark.sqlite_only
async def test_replay_works_after_temporal_has_forgotten_the_run_and_never_signs_twice(site):
    async with failing(site):
        failed = await site.issue("k")
        await forget(site, handle_of(site, "k"))
        first = await site.cli("replay", "k", failed.job_id, "--json")
        again = await site.cli("replay", "k", "--json")

    assert (first.code, [result["status"] for result in first.json]) == (0, ["signed"])
    assert (again.code, again.json[0]["refusal"]["code"]) == (0, "NotAllowed")
    job = await site.contracts.status("k")
    assert job.attempts[: len(failed.attempts)] == failed.attempts
    assert outcomes(job, "render") == ["ok", "ok"]
    assert len(site.signed_pdfs()) == len(site.entries("contract.replayed")) == 1


async def test_of_several_replays_at_once_one_is_taken_and_the_others_report_the_job_as_it_is(site):
    async with failing(site):
        await site.issue("k")
    replay = site.engross.operations.replay
    results = [each for [each] in await asyncio.gather(*(replay("k") for _ in range(6)))]
    assert [result.status for result in results] == ["queued"] * 6
    assert sum(result.refusal is None for result in results) == 1

    async with site.worker():
        late = await site.cli("replay", "k", "--json")
    assert (late.code, late.json[0]["status"], late.json[0]["error"]) == (0, "signed", None)
    assert [entry["actor"] for entry in site.entries("contract.replayed")] == ["asha"]
    assert len(site.signed_pdfs()) == 1


async def test_a_damaged_pdf_is_drawn_afresh_and_damaged_input_is_refused_until_it_is_sent_again(site):
    async with failing(site, 2):
        pdf, data = [await site.issue(key, sample(reference=key)) for key in ("pdf", "data")]
        for digest in (pdf.output_digest, data.input_digest):
            site.stores.blobs.bucket.put_all({blob_name(digest): b"damaged"})

        for options in (["--dry-run"], []):
            result = await site.cli("replay", "--failed", "--json", *options)
            refusals = {each["key"]: each["refusal"] and each["refusal"]["code"] for each in result.json}
            assert (result.code, refusals) == (1, {"pdf": None, "data": "ContentLost"})
        assert (await site.contracts.status("pdf")).output_digest == pdf.output_digest
        assert await site.contracts.status("data") == data

        assert await site.issue("data", sample(reference="data")) == data
        assert (await site.cli("replay", "data")).code == 0
    assert len(site.signed_pdfs()) == 2


@pytest.mark.sqlite_only
async def test_a_replay_that_would_be_wrong_is_refused_with_its_reason_and_changes_nothing(site, tmp_path):
    async with site.worker():
        job, replaced = await fail(site, "k"), await fail(site, "corrected")
        await site.issue("corrected")
    folder = agreement_with_rare_font(tmp_path / "stricter")
    schema = json.loads((folder / "schema.json").read_bytes())
    (folder / "schema.json").write_text(json.dumps(schema | {"required": ["grade"]}))
    stricter = await site.engross.templates.store(folder)

    async def refusal(key, version=None):
        [result] = await site.engross.operations.replay([key], to_version=version)
        return f"{result.refusal.code}: {result.refusal.message}"

    assert "was replaced by" in await refusal(replaced.job_id)
    assert "grade" in await refusal("k", stricter.reference)
    assert "not 'invoice'" in await refusal("k", f"invoice@{stricter.version}")
    assert (await refusal("k", "0123456789")).startswith("NotFound")
    await site.engross.schools.set(require_approval=True)
    assert "only approved versions" in await refusal("k")
    assert await site.contracts.status("k") == job
    assert site.entries("contract.replayed") == []


@pytest.mark.sqlite_only
async def test_filters_select_the_same_jobs_for_list_and_replay_and_mistakes_are_named(site):
    async with site.worker():
        for key in "abc":
            job = await fail(site, key)
    await site.contracts.admit("agreement", sample(), key="d")
    await site.contracts.cancel("d")
    assert [each.key async for each in site.engross.operations.select(JobFilter(), page_size=2)] == [*"dcba"]

    for options, keys in {
        "--failed": "cba",
        "--status cancelled": "d",
        f"--failed --template agreement@{short(job.template_version)} --since 1h": "cba",
        f"--failed --since {job.admitted_at.isoformat()}": "c",
        "--failed --template invoice": "",
        "--error LayoutFault": "",
    }.items():
        for command in (["list"], ["replay", "--dry-run"]):
            result = await site.cli(*command, *options.split(), "--json")
            assert "".join(each["key"] for each in result.json) == keys, (command, options)

    for command, cause in {
        "replay": "either keys",
        "replay a --failed": "either keys",
        "replay a nowhere": "'nowhere'",
        "replay --status signed": "Only failed or cancelled",
        "replay --error MissingGlif": "no error code",
        "list --failed --status signed": "either --failed",
        "list --since yesterday": "--since yesterday must be",
        "list --since 0001-01-01T00:00+14:00": "must be a time",
    }.items():
        result = await site.cli(*command.split())
        assert (result.code, cause in result.err) == (2, True), result.err
    assert site.entries("contract.replayed") == []

    started = await site.cli("replay", "--status", "cancelled", "--no-wait")
    assert (started.code, started.out.splitlines()[-1]) == (0, "1 queued")
