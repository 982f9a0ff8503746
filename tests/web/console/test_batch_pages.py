"""The console's batch pages, which show the records, and so hold on every server."""

import io
import re
import zipfile

import pytest

from engross.storage.batches.deletion import MAX_UNSTARTED
from support.front import HOME, serving
from support.sheets import HEADER, pupil, write_csv
from support.troubles import RARE


@pytest.fixture
def check(tmp_path):
    async def upload(console, *rows, name="rows.csv", **fields):
        """The address of the batch's page."""
        files = {"file": (name, write_csv(tmp_path, HEADER, *rows).read_bytes())}
        fields |= {"template": "agreement", "key_column": "Roll"}
        answer = await console.post(f"{HOME}/batches", data=fields, files=files)
        assert answer.status_code == 303, answer.text
        return answer.headers["location"]

    return upload


def id_of(address):
    return address.rpartition("/")[2]


async def badge(console, address):
    return re.search(r'<h1>.*?class="badge[^>]*>([^<]*)', (await console.get(address)).text, re.DOTALL)[1]


async def issue(console, site, address):
    assert (await console.post(f"{address}/resume")).status_code == 303
    await site.engross.batches.wait(id_of(address))


@pytest.mark.sqlite_only
async def test_a_batch_is_checked_on_one_server_and_stopped_resumed_and_deleted_on_another(
    front, site, check
):
    address = await check(await front.console(), pupil(1))
    async with serving(site) as second:
        console, seen = await second.console(), []
        for button in ("resume", "stop"):
            seen.append(await badge(console, address))
            await console.post(f"{address}/{button}")
        assert [*seen, await badge(console, address)] == ["Checked", "Signing", "Stopped"]
        async with site.worker():
            await issue(console, site, address)
        assert await badge(console, address) == "Done"

        assert address in (await console.get(f"{HOME}/batches")).text
        await console.post(f"{address}/delete")
        assert (await console.get(address)).status_code == 404
    assert [job.status for job in await site.contracts.list()] == ["signed"]


async def test_the_page_lists_the_rows_to_look_at_and_says_done_only_if_there_are_none(front, working, check):
    console, unfit = await front.console(), [pupil("refused-1", "lots"), pupil("failed-1", student=RARE)]
    address = await check(console, *unfit)
    await issue(console, working, address)
    assert await badge(console, address) == "None signed"

    address = await check(console, pupil("signed-1", 1), pupil("void-1", 2), *unfit)
    await issue(console, working, address)
    signed, void, *_ = await working.engross.batches.outcomes(id_of(address))
    await working.contracts.void(void.job_id, "Left")
    assert await badge(console, address) == "Partly signed"
    assert re.findall(r"<bdi>(\w+)-1<", (await console.get(address)).text) == ["void", "refused", "failed"]
    working.engross.connection.ui_url = "https://temporal.example"
    assert "/workflows/group%2F" in (await console.get(f"{HOME}/contracts/{signed.job_id}")).text


@pytest.mark.sqlite_only
@pytest.mark.slow
async def test_checking_again_piles_up_no_batches_and_spares_those_that_were_started(front, site, check):
    console = await front.console()
    started = await check(console, pupil(1))
    await console.post(f"{started}/resume")
    await console.post(f"{started}/stop")
    other_term, _, again = [await check(console, pupil(1), term=term) for term in ("2028", "", "")]
    kept = [batch.batch_id for batch in await site.engross.batches.list()]
    assert kept == [id_of(address) for address in (again, other_term, started)]

    for number in range(MAX_UNSTARTED):
        await check(console, pupil(1), name=f"rows ({number}).csv")
    states = [batch.state for batch in await site.engross.batches.list()]
    assert states == ["checked"] * MAX_UNSTARTED + ["stopped"]
    older = re.search(r'href="([^"]*before=[^"]*)"', (await console.get(f"{HOME}/batches")).text)[1]
    assert started in (await console.get(older)).text


@pytest.mark.sqlite_only
async def test_a_finished_batch_serves_no_contract_that_was_erased(front, working, check):
    console = await front.console()
    address = await check(console, pupil("MARKED", 1), pupil(2, 2))
    await issue(console, working, address)
    erased, kept = await working.engross.batches.outcomes(id_of(address))
    await working.engross.erasure.erase(erased.job_id)

    archive = zipfile.ZipFile(io.BytesIO((await console.get(f"{address}/results.zip")).content))
    assert archive.namelist() == ["results-agreement.xlsx", "results-agreement.csv", kept.file]
    assert archive.read(kept.file) == await working.contracts.download(kept.job_id)
    assert zipfile.ZipFile(io.BytesIO(archive.read("results-agreement.xlsx"))).testzip() is None
    assert "MARKED" not in archive.read("results-agreement.csv").decode() + (await console.get(address)).text
