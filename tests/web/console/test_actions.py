"""The console's other buttons, as the plain forms that they are without the script."""

import asyncio
import io
import zipfile

import pytest

from engross.web.console.open_batches import MAX_PER_SCHOOL
from engross.web.limits import Rates
from support.front import HOME, agreement_files, serving
from support.site import eventually, sample

pytestmark = pytest.mark.sqlite_only


async def after(console, path, **options):
    """The page that a form leads to."""
    answer = await console.post(f"{HOME}/{path}", **options)
    assert answer.status_code == 303, answer.text
    page = await console.get(answer.headers["location"])
    assert page.status_code == 200, page.text
    return page


async def test_a_bad_version_is_rolled_back_and_what_failed_on_it_is_replayed(front, working):
    console, templates = await front.console(), working.engross.templates
    picky = await templates.store(agreement_files("## Terms", "{% if grade is defined %}\n中\n{% endif %}\n"))
    working.stores.versions.publish(working.caller, picky.version)
    for key in ("first", "second"):
        assert (await working.issue(key, sample(grade=4))).status == "failed"

    assert "Rolled back" in (await after(console, "templates/agreement/rollback")).text
    assert "Replay 2 jobs" in (await console.get(f"{HOME}/contracts?status=failed")).text
    await after(console, "contracts/replay?status=failed&search=first", data={"to_version": "published"})
    assert [(await working.contracts.wait(key)).status for key in ("first", "second")] == ["signed", "failed"]
    assert (await console.get(f"{HOME}/contracts/first/evidence")).content.startswith(b"PK")
    assert (
        "Sent in error"
        in (await after(console, "contracts/first/void", data={"reason": "Sent in error"})).text
    )


async def test_a_job_is_cancelled_and_a_copy_is_started_and_discarded(front, site):
    console = await front.console(holder="asha")
    await site.contracts.admit("agreement", sample(), key="k")
    await after(console, "contracts/k/cancel")
    assert (await site.contracts.status("k")).status == "cancelled"

    editor = await after(console, "drafts", data={"template": "invoice", "name": "fees"})
    assert "name = &#34;fees&#34;" in editor.text
    [draft] = await site.engross.drafts.list()
    await after(console, f"drafts/{draft.draft_id}/discard")
    assert await site.engross.drafts.list() == []


async def test_open_batches_are_few_and_go_when_closed_or_old(front, site):
    console, held = await front.console(), front.app.state.runs
    sheet = b"Reference,Agreed on,Student,Guardian,Code,Title,Fee\nR1,2027-03-01,Ada,Wen,M1,Geometry,10\n"
    form = {"data": {"template": "agreement", "key_column": "Reference"}, "files": {"file": ("a.csv", sheet)}}

    for _ in range(MAX_PER_SCHOOL):
        await after(console, "batches", **form)
    assert (await console.post(f"{HOME}/batches", **form)).status_code == 429
    newest, *others = held.of("northfield")
    await after(console, f"batches/{newest.run_id}/close")
    assert held.of("northfield") == others

    async with serving(site, Rates(batch_seconds=0)) as forgetful:
        assert (await (await forgetful.console()).post(f"{HOME}/batches", **form)).status_code == 303
        await eventually(lambda: asyncio.to_thread(lambda: forgetful.app.state.runs.of("northfield") == []))


async def test_a_finished_batch_keeps_no_data_and_serves_no_contract_that_was_erased(front, working):
    console = await front.console()
    rows = [f"R{number},2027-03-01,Ada,Wen,M1,Geometry,10" for number in (1, 2)]
    sheet = "\n".join(["Reference,Agreed on,Student,Guardian,Code,Title,Fee", *rows]).encode()
    fields = {"template": "agreement", "key_column": "Reference"}
    await after(console, "batches", data=fields, files={"file": ("a.csv", sheet)})
    [run] = front.app.state.runs.of("northfield")
    await after(console, f"batches/{run.run_id}/start")
    await eventually(lambda: asyncio.to_thread(lambda: run.state == "ended"))
    erased, kept = run.batch.outcomes()
    await working.engross.erasure.erase(erased.job_id)

    archive = zipfile.ZipFile(
        io.BytesIO((await console.get(f"{HOME}/batches/{run.run_id}/results.zip")).content)
    )
    assert archive.namelist() == ["results-agreement.xlsx", "results-agreement.csv", kept.file]
    assert archive.read(kept.file) == await working.contracts.download(kept.job_id)
    assert zipfile.ZipFile(io.BytesIO(archive.read("results-agreement.xlsx"))).testzip() is None
    spool = run.batch.items._spool._file
    spool.seek(0)
    assert b"Geometry" not in spool.read()
