"""Without a key of its caller's choosing, a request that equals a live contract's is that contract."""

import asyncio
import shutil

import pytest

from engross.schemas.batches import BatchOptions
from support import keys
from support.sheets import HEADER, pupil, read_results, write_csv
from support.signing import sign_with_stock_pyhanko
from support.site import AGREEMENT, sample


def reworded(tmp_path, season):
    folder = shutil.copytree(AGREEMENT, tmp_path / season)
    (folder / "body.md").write_text((folder / "body.md").read_text().replace("Summer", season))
    return folder


async def countersign(file):
    file.write_bytes(
        await asyncio.to_thread(sign_with_stock_pyhanko, file.read_bytes(), keys.issue("Wen Li"))
    )
    return file.read_bytes()


async def batch(site, sheet, out, *more):
    return await site.cli("batch", "agreement", sheet, "--key-column", "roll", "--out", out, "--json", *more)


async def test_racing_requests_under_different_versions_make_one_job(site, tmp_path):
    versions = [await site.engross.templates.store(reworded(tmp_path, name)) for name in ("Winter", "Autumn")]
    references = ["agreement", *(version.reference for version in versions)]
    for number in range(5):
        data = sample(reference=f"R-{number}")
        jobs = await asyncio.gather(*(site.contracts.admit(each, data) for each in references * 3))
        assert len({job.job_id for job in jobs}) == 1

    assert len(await site.contracts.list()) == len(site.entries("contract.admitted")) == 5
    assert (await site.engross.audit.verify()).ok


@pytest.mark.sqlite_only
async def test_signing_the_same_data_anew_takes_a_key_or_a_void(working, tmp_path):
    winter, autumn = reworded(tmp_path, "Winter"), reworded(tmp_path, "Autumn")
    first = await working.issue("chosen")
    assert await working.issue(None, template=winter) == first

    correction = await working.issue(None, supersedes="chosen")
    assert correction.job_id != first.job_id
    assert await working.issue(None, template=winter, supersedes=first.job_id) == correction

    anew = await working.issue("another")
    await working.contracts.void("another", "The wording was wrong.")
    assert (await working.issue(None, template=autumn)).job_id not in (first.job_id, anew.job_id)
    assert len(await working.contracts.list()) == 4


@pytest.mark.sqlite_only
async def test_a_replay_cannot_sign_what_was_issued_again_meanwhile(site, tmp_path):
    stopped = await site.contracts.admit("agreement", sample())
    await site.contracts.cancel(stopped.job_id)
    live = await site.contracts.admit(reworded(tmp_path, "Winter"), sample())

    [result] = await site.engross.operations.replay([stopped.job_id])
    assert (result.status, live.job_id in result.refusal.message) == ("cancelled", True)


@pytest.mark.slow
async def test_a_sheet_under_another_term_or_none_is_signed_once_unless_asked(working, tmp_path):
    # Rows 1 and 2 have the same data, and are two contracts.
    sheet, out = write_csv(tmp_path, HEADER, pupil(1), pupil(2), pupil(3, 100)), tmp_path / "out"
    check = working.engross.batches.check
    with (
        await check("agreement", sheet, BatchOptions(key_column="Roll", term="2027-28")) as one,
        await check("agreement", sheet, BatchOptions(key_column="Roll", term="2027/28")) as other,
    ):
        await asyncio.gather(one.run(out), other.run(out))
        assert [each.job_id for each in one.outcomes()] == [each.job_id for each in other.outcomes()]
    without = (await batch(working, sheet, out)).json
    assert (without["signed_earlier"], "give --again" in without["findings"][0]["message"]) == (3, True)
    assert len(await working.contracts.list()) == len(list(out.glob("*.pdf"))) == 3

    for signed_earlier in (0, 3):
        asked = await batch(working, sheet, out, "--term", "2028", "--again")
        assert (asked.json["signed"], asked.json["signed_earlier"]) == (3, signed_earlier)
    assert len(await working.contracts.list()) == 6


@pytest.mark.sqlite_only
@pytest.mark.slow
async def test_a_batch_delivers_each_rows_current_contract_and_leaves_void_ones_out(working, tmp_path):
    rows, out = [pupil(1, 100), pupil(2, 200), pupil(3, 300), pupil(4, 400)], tmp_path / "out"
    await batch(working, write_csv(tmp_path, HEADER, *rows), out)
    first = read_results(out / "results-agreement.csv")
    await working.contracts.void(first[0]["job_id"], "The family moved.")
    data = {
        "reference": "SS-1",
        "agreed_on": "2027-03-01",
        "student": "Ada Li",
        "guardian": "Wen Li",
    }
    corrections = []
    for line, fee in ((first[1], 250), (first[2], 350)):
        courses = [{"code": "M1", "title": "Geometry", "fee": fee}]
        corrections.append(
            await working.issue(f"../{fee}", data | {"courses": courses}, supersedes=line["job_id"])
        )
    signed_by_guardian = out / first[2]["file"]
    await countersign(signed_by_guardian)

    rows[1] = pupil(2, 250)  # One corrected row is mended in the sheet, and the other is not.
    again = await batch(working, write_csv(tmp_path, HEADER, *rows), out)
    results = read_results(out / "results-agreement.csv")
    assert (again.code, again.json["signed"], again.json["void"]) == (0, 3, 1)
    assert (results[0]["status"], results[0]["file"], first[0]["job_id"] in results[0]["message"]) == (
        "void",
        "",
        True,
    )
    for line, correction in zip(results[1:3], corrections, strict=True):
        assert (out / line["file"]).read_bytes() == await working.contracts.download(correction.job_id)
    assert set(out.glob("*.pdf")) == {signed_by_guardian, *(out / line["file"] for line in results[1:])}

    respelt = await batch(working, write_csv(tmp_path, HEADER, *rows[1:]), out, "--term", "spring")
    assert respelt.json["signed_earlier"] == 3
    changed = await batch(working, write_csv(tmp_path, HEADER, pupil(2, 275)), out)
    assert (changed.code, corrections[0].job_id in changed.json["findings"][0]["message"]) == (3, True)


@pytest.mark.sqlite_only
async def test_no_command_overwrites_a_file_that_another_party_has_signed(working, tmp_path):
    data, out = AGREEMENT / "samples" / "short.json", tmp_path / "contract.pdf"
    await working.cli("issue", "agreement", data, "--key", "k", "--out", out)
    complete = await countersign(out)

    for command in (("issue", "agreement", data, "--key", "k"), ("download", "k")):
        done = await working.cli(*command, "--out", out)
        assert (done.code, f"Kept {out}" in done.err) == (0, True)
    other = AGREEMENT / "samples" / "long.json"
    for command in (("issue", "agreement", other), ("preview", "agreement", data), ("evidence", "k")):
        done = await working.cli(*command, "--out", out)
        assert (done.code, "another party's signature" in done.err) == (2, True)
    assert out.read_bytes() == complete


@pytest.mark.sqlite_only
async def test_the_command_says_when_it_answers_with_an_earlier_contract(site, tmp_path):
    data = AGREEMENT / "samples" / "short.json"
    first, second = [
        await site.cli("issue", template, data, "--no-wait", "--json")
        for template in ("agreement", reworded(tmp_path, "Winter"))
    ]

    assert first.json["job_id"] == second.json["job_id"]
    assert ("To sign it anew" in first.err, "To sign it anew" in second.err) == (False, True)
