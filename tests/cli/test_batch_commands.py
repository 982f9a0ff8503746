"""`engross batches`, on a batch that `engross batch` or a program began."""

import pytest

from support.sheets import HEADER, pupil, write_csv
from support.site import sample

pytestmark = pytest.mark.sqlite_only


async def test_a_sheets_batch_is_named_listed_fetched_and_deleted(working, tmp_path):
    rows, first, later = (
        write_csv(tmp_path, HEADER, pupil(1), pupil(2, "lots")),
        tmp_path / "a",
        tmp_path / "b",
    )
    command = "batch", "agreement", rows, "--key-column", "Roll", "--json"
    assert (await working.cli(*command, "--check")).json["batch_id"] is None
    issued = await working.cli(*command, "--out", first)
    batch_id = issued.json["batch_id"]
    assert (issued.code, f"Batch {batch_id} is running" in issued.err) == (2, True)

    assert [each["batch_id"] for each in (await working.cli("batches", "list", "--json")).json] == [batch_id]
    assert "1 signed, 1 refused" in (await working.cli("batches", "status", batch_id)).out
    assert (await working.cli("batches", "fetch", batch_id, "--out", later)).code == 2
    assert len(list(later.glob("*.pdf"))) == 1
    for file in (*first.glob("*.pdf"), *first.glob("*.csv")):
        assert (later / file.name).read_bytes() == file.read_bytes()
    assert "Give a folder" in (await working.cli("batches", "fetch", batch_id, "--out", rows)).err

    assert (await working.cli("batches", "delete", batch_id)).code == 0
    assert "has no batch" in (await working.cli("batches", "status", batch_id)).err


async def test_a_programs_batch_is_stopped_and_resumed(site, tmp_path):
    batch_id = (await site.contracts.submit_many("agreement", {"k": sample()})).batch_id
    assert f"engross batches resume {batch_id}" in (await site.cli("batches", "stop", batch_id)).err
    async with site.worker():
        assert (await site.cli("batches", "status", batch_id, "--wait", "--json")).json["state"] == "stopped"
        assert (await site.cli("batches", "resume", batch_id, "--out", tmp_path / "out")).code == 0
    [pdf] = tmp_path.glob("out/*.pdf")
    assert pdf.read_bytes() == await site.contracts.download("k")
