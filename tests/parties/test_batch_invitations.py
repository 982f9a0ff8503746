"""Inviting the parties of a whole batch, from each door."""

import json

import pytest

from support.front import HOME, serving
from support.parties import FATHER, MOTHER, reaching, sign, token_in, trip
from support.sheets import read_results, write_csv


def command(folder, *students):
    rows = write_csv(folder, *(json.dumps(trip(student=name)) for name in students), name="rows.jsonl")
    return "batch", "trip", rows, "--key-column", "student", "--out", folder / "out", "--json"


@pytest.mark.slow
async def test_running_again_invites_nobody_twice_and_delivers_the_newest_revision(
    working, mailbox, tmp_path
):
    assert (await working.cli(*command(tmp_path, "Asha"))).code == 0
    assert mailbox.received == []
    for _ in range(2):  # Asha's contract was signed earlier, and Bela's is new.
        assert (await working.cli(*command(tmp_path, "Asha", "Bela"), "--invite")).code == 0
        assert len(mailbox.to(MOTHER)) == 2

    for address in (MOTHER, FATHER):
        await mailbox.message(address, 2)
        for message in mailbox.to(address)[:2]:
            await sign(working.engross.parties.link(token_in(message)))
    lines = read_results(tmp_path / "out" / "results-trip.csv")
    files = {line["job_id"]: tmp_path / "out" / line["file"] for line in lines}
    for job_id in files:
        await reaching(working, "completed", job_id)
    inodes = []
    for _ in range(2):
        assert (await working.cli(*command(tmp_path, "Asha", "Bela"), "--invite")).code == 0
        inodes.append([file.stat().st_ino for file in files.values()])
    assert inodes[0] == inodes[1]
    for job_id, file in files.items():
        assert file.read_bytes() == await working.contracts.download(job_id)
        assert file.read_bytes() != await working.contracts.download(job_id, issued=True)


@pytest.mark.sqlite_only
@pytest.mark.parametrize("door", ["command", "http", "console"])
async def test_a_signed_batch_is_invited_but_for_its_void_and_corrected_contracts(working, mailbox, door):
    batch = await working.contracts.submit_many("trip", {key: trip(student=key) for key in ("void", "old")})
    await working.engross.batches.wait(batch_id := batch.batch_id)
    await working.contracts.void("void", "Left")
    await working.contracts.submit("trip", trip(), key="new", supersedes="old")
    await working.contracts.wait("new")

    async with serving(working) as front:
        if door == "command":
            assert (await working.cli("batches", "invite", batch_id)).code == 0
        elif door == "http":
            await (await front.api()).post(f"/v1/batches/{batch_id}/invite")
        else:
            console, page = await front.console(), f"{HOME}/batches/{batch_id}"
            assert f"{page}/invite" in (await console.get(page)).text
            await console.post(f"{page}/invite")
    found = [await working.engross.parties.wait(key) for key in ("void", "old", "new")]
    assert [(each.completion, each.problem) for each in found] == [
        (None, None),
        (None, None),
        ("awaiting", None),
    ]
    assert len(mailbox.to(MOTHER)) == 1


@pytest.mark.sqlite_only
async def test_a_batch_that_is_sent_with_invite_needs_no_further_call(working, mailbox):
    async with serving(working) as front:
        body = {"template": "trip", "contracts": {"k1": trip()}, "invite": True}
        await (await front.api()).post("/v1/batches", json=body)
        await mailbox.message(MOTHER)
    assert (await working.contracts.status("k1")).completion == "awaiting"
