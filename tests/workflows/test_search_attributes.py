"""What an operator finds in Temporal, without opening our database."""

import re

import pytest
from playwright.async_api import async_playwright, expect
from temporalio.api.enums.v1 import IndexedValueType
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest
from temporalio.client import WorkflowFailureError
from temporalio.service import OperatorService, RPCError, RPCStatusCode

from engross.schemas.digests import short
from engross.schemas.errors import Unavailable
from engross.workflows import ownership
from engross.workflows.contracts import render
from engross.workflows.search_attributes import KEYS
from support.programs import installed
from support.runs import handle_of
from support.site import SCHOOL, eventually, sample
from support.stand_ins import HookedRenderer
from support.troubles import Gate, fail, raising

pytestmark = pytest.mark.sqlite_only
expect.set_options(timeout=60_000)


@pytest.fixture
async def page(site, temporal):
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=installed("chromium", "chromium"),
            args=["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )
        base = f"{temporal.ui_url}/namespaces/{site.bare.namespace}/"
        yield await browser.new_page(base_url=base, viewport={"width": 1500, "height": 1100})
        await browser.close()


async def add_keywords(site, names):
    keywords = dict.fromkeys(names, IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD)
    await site.bare.operator_service.add_search_attributes(
        AddSearchAttributesRequest(namespace=site.bare.namespace, search_attributes=keywords)
    )


def forbid_adding_keywords(monkeypatch):
    """As Temporal Cloud does. The development server lets anyone."""

    async def deny(*_, **__):
        raise RPCError("Request unauthorized.", RPCStatusCode.PERMISSION_DENIED, b"")

    for call in ("list_search_attributes", "add_search_attributes"):
        monkeypatch.setattr(OperatorService, call, deny)


async def has_one(site, query):
    async def is_found():
        return (await site.bare.count_workflows(query)).count == 1

    return await eventually(is_found)


@pytest.mark.slow
async def test_in_a_browser_an_operator_finds_a_failure_reads_why_and_cancels_a_job(site, page):
    async with site.worker():
        await site.issue("signed")
        failed = await fail(site, "failed")
    query = (
        f'EngrossSchool="{SCHOOL}" AND EngrossTemplate="agreement" AND EngrossStatus="failed" '
        f'AND EngrossVersion STARTS_WITH "sha256:{short(failed.template_version)}"'
    )
    await has_one(site, query)

    await page.goto(f"workflows?query={query}")
    contracts = page.get_by_role("link", name=re.compile("^contract"))
    await expect(contracts).to_have_text([f"contract/{SCHOOL}/failed"])
    await contracts.click()
    for text in (render.summary, "MissingGlyph", "U+9AD9"):
        await expect(page.locator("body")).to_contain_text(text)

    gate = Gate()
    async with site.worker(renderer=HookedRenderer(site, before_render=gate)):
        await site.contracts.submit("agreement", sample(), key="slow")
        await gate.reached.wait()
        await page.goto(f"workflows/contract%2F{SCHOOL}%2Fslow")
        await page.get_by_role("button", name="Request Cancellation").click()
        await page.get_by_role("button", name="Confirm").click()
        assert (await site.contracts.wait("slow")).status == "cancelled"
        gate.open()


async def test_a_submitted_contract_is_found_while_it_waits_and_its_run_updates_only_the_status(site):
    await add_keywords(site, [key.name for key in KEYS.values()])
    await site.contracts.submit("agreement", sample(), key="k")
    await has_one(
        site, f'EngrossSchool="{SCHOOL}" AND EngrossTemplate="agreement" AND EngrossStatus="running"'
    )

    async with site.worker():
        await site.contracts.wait("k")
    await has_one(site, 'EngrossTemplate="agreement" AND EngrossStatus="signed"')
    events = (await handle_of(site, "k").fetch_history()).events
    updates = [event.upsert_workflow_search_attributes_event_attributes.search_attributes for event in events]
    assert [name for update in updates for name in update.indexed_fields] == ["EngrossStatus"]


async def test_a_run_that_could_not_take_up_its_job_is_not_found_as_running(site):
    site.alter(ownership.admit, attempts=1, before=raising(Unavailable("The database is away.")))
    async with site.worker():
        await site.contracts.submit("agreement", sample(), key="k")
        with pytest.raises(WorkflowFailureError):
            await handle_of(site, "k").result()

    await has_one(site, f'EngrossSchool="{SCHOOL}" AND ExecutionStatus="Failed" AND EngrossStatus IS NULL')


async def test_a_cancelled_run_that_only_waited_for_the_owner_is_not_found_as_running(site):
    gate = Gate()
    async with site.worker(renderer=HookedRenderer(site, before_render=gate)):
        await site.start_bare("k")
        await gate.reached.wait()
        second = await site.start_bare("k", workflow_id="second")
        await has_one(site, 'WorkflowId="second" AND EngrossStatus="running"')
        await second.cancel()
        await has_one(site, 'WorkflowId="second" AND ExecutionStatus="Canceled" AND EngrossStatus IS NULL')
        gate.open()
        assert (await site.contracts.wait("k")).status == "signed"


async def test_keywords_that_were_added_after_the_worker_started_do_not_stay_at_running(site, monkeypatch):
    forbid_adding_keywords(monkeypatch)
    async with site.worker():
        monkeypatch.undo()
        await add_keywords(site, [key.name for key in KEYS.values()])
        await site.issue("k")
    assert (await handle_of(site, "k").describe()).search_attributes["EngrossStatus"] == ["signed"]


async def test_a_worker_signs_on_a_cluster_that_has_no_room_for_its_search_attributes(site):
    await add_keywords(site, [f"Taken{number}" for number in range(10)])
    async with site.worker():
        assert (await site.issue("k")).status == "signed"
    assert "EngrossStatus" not in (await handle_of(site, "k").describe()).search_attributes


@pytest.mark.parametrize("added_by_an_administrator", [False, True])
async def test_a_worker_that_may_not_register_search_attributes_uses_them_if_they_are_there(
    site, monkeypatch, added_by_an_administrator
):
    if added_by_an_administrator:
        await add_keywords(site, [key.name for key in KEYS.values()])
    forbid_adding_keywords(monkeypatch)
    async with site.worker():
        assert (await (await site.start_bare("k")).result())["status"] == "signed"

    attributes = (await handle_of(site, "k").describe()).search_attributes
    assert attributes.get("EngrossStatus") == (["signed"] if added_by_an_administrator else None)
