"""Batches over HTTP."""

import csv
import io
import json
import zipfile

import pytest

from engross.web import limits
from support.front import agreement_files, problem
from support.site import eventually, sample


def body(**contracts):
    return {"template": "agreement", "contracts": contracts}


async def sent(api, **contracts):
    """The batch's address."""
    accepted = await api.post("/v1/batches", json=body(**contracts))
    assert accepted.status_code == 202, accepted.text
    return accepted.headers["location"]


async def test_a_batch_is_bound_at_once_and_then_watched_and_fetched(front, site):
    api, exact = await front.api("issuer"), sample(courses=[{"code": "M", "title": "T", "fee": 777}])
    await site.contracts.admit("agreement", sample("long"), key="taken")
    request = body(
        z=exact, taken=sample(), unfit=sample(grade=99), nan=sample(grade=float("nan")), a=sample()
    )
    content = json.dumps(request).replace("777", "1234.50000000000000000001")
    accepted = await api.post("/v1/batches", content=content)
    address, progress = accepted.headers["location"], accepted.json()["progress"]
    assert (accepted.status_code, progress["pending"], progress["conflict"]) == (202, 2, 1)
    same = json.dumps(exact).replace("777", "1234.500000000000000000010").encode()
    assert await site.contracts.admit("agreement", same, key="z") == await site.contracts.status("z")
    assert (await api.get(address, params={"wait": 0.2})).json()["state"] == "running"

    async with site.worker():
        batch = (await api.get(address, params={"wait": 60})).json()
    assert (batch["state"], batch["progress"]["signed"]) == ("done", 2)
    first = (await api.get(f"{address}/outcomes", params={"limit": 3})).json()
    last = (await api.get(f"{address}/outcomes", params={"limit": 3, "cursor": first["next_cursor"]})).json()
    states = [
        ("z", "signed"),
        ("taken", "conflict"),
        ("unfit", "refused"),
        ("nan", "refused"),
        ("a", "signed"),
    ]
    assert [(each["key"], each["state"]) for each in first["items"] + last["items"]] == states
    assert last["next_cursor"] is None

    sheet = (await api.get(f"{address}/results.csv")).content.decode("utf-8-sig")
    assert [(line["key"], line["status"]) for line in csv.DictReader(io.StringIO(sheet))] == states
    archive = zipfile.ZipFile(io.BytesIO((await api.get(f"{address}/results.zip")).content))
    assert archive.read(first["items"][0]["file"]) == await site.contracts.download("z")
    assert (await api.get("/v1/batches")).json()["items"] == [batch | {"progress": None}]
    assert (await (await front.api(school="southgate")).get("/v1/batches")).json()["items"] == []


@pytest.mark.sqlite_only
async def test_a_batch_that_nobody_watches_is_started_and_a_stopped_one_is_resumed(front, site):
    api = await front.api()
    stopped = await sent(api, stopped=sample())
    assert (await api.post(f"{stopped}/stop")).json()["state"] == "stopped"

    async def is_signed(key):
        return (await site.contracts.status(key)).status == "signed"

    async with site.worker():
        await sent(api, unwatched=sample())
        await eventually(lambda: is_signed("unwatched"))
        assert not await is_signed("stopped")
        assert (await api.post(f"{stopped}/resume")).status_code == 202
        await eventually(lambda: is_signed("stopped"))


async def test_deleting_a_stopped_batch_cancels_the_jobs_that_nobody_else_asked_for(front, site):
    api = await front.api()
    await site.contracts.admit("agreement", sample(), key="single")
    address = await sent(api, own=sample(), single=sample(), shared=sample())
    await sent(api, shared=sample())
    problem(await api.request("DELETE", address), 409)

    await api.post(f"{address}/stop")
    assert (await api.request("DELETE", address)).status_code == 204
    problem(await api.get(address), 404)
    statuses = {job.key: job.status for job in await site.contracts.list()}
    assert statuses == {"own": "cancelled", "single": "queued", "shared": "queued"}
    assert (await site.engross.audit.verify()).fault is None


async def test_a_request_that_cannot_be_used_leaves_no_batch(front, site):
    api, one = await front.api(), body(k=sample())
    for unfit in (body(), body(k=[]), one | {"template": "unheard-of"}, one | {"extra": 1}, []):
        problem(await api.post("/v1/batches", json=unfit), 422)
    for text in ('{"k": {}, "k": {}}', '{"\\ud800": []}', "{"):
        problem(
            await api.post("/v1/batches", content=f'{{"template": "agreement", "contracts": {text}}}'), 422
        )
    problem(await api.post("/v1/batches", content=b" " * (limits.BATCH_BYTES + 1)), 413)
    await site.engross.schools.set(require_approval=True)
    unapproved = await site.engross.templates.store(agreement_files("## Terms", "## Rules"))
    problem(await api.post("/v1/batches", json=one | {"template": unapproved.reference}), 409)
    assert await site.engross.batches.list() == []


@pytest.mark.sqlite_only
async def test_a_key_that_cannot_be_used_is_refused_by_its_place(front):
    api = await front.api()
    content = json.dumps(body(**{"\ud800": sample(), "a\0": sample(), "": sample(), "k": sample()}))
    address = (await api.post("/v1/batches", content=content)).headers["location"]
    found = (await api.get(f"{address}/outcomes")).json()["items"]
    assert [(each["rows"], each["state"]) for each in found] == [
        *(([number], "refused") for number in (1, 2, 3)),
        ([4], "pending"),
    ]
