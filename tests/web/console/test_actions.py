"""The console's other buttons, as the plain forms that they are without the script."""

import pytest

from support.front import HOME, agreement_files
from support.site import sample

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
