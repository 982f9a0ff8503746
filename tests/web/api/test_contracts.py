"""Contracts, previews and events over HTTP."""

import asyncio
import json

import pytest
import structlog
from openapi_spec_validator import validate

from engross.schemas.digests import digest_of
from engross.web.api import examples
from support.front import HOME, problem
from support.site import AGREEMENT, sample
from support.templates import page_texts


async def test_one_key_gives_one_job_its_pdf_and_its_evidence_and_other_data_is_a_conflict(front, working):
    issuer, key = await front.api("issuer"), 'प्रवेश/10"42'
    answers = await asyncio.gather(*(issuer.issue(key) for _ in range(5)))
    [(status, address)] = {(answer.status_code, answer.headers["location"]) for answer in answers}
    job = (await issuer.get(address, params={"wait": 60})).json()

    assert (status, job["status"]) == (202, "signed")
    assert job == (await working.cli("status", key, "--json")).json
    pdf = await issuer.get(f"{address}/pdf")
    assert digest_of(pdf.content) == job["signed_digest"]
    assert pdf.headers["content-disposition"] == 'attachment; filename="10-42.pdf"'
    for content in (pdf.content, (await issuer.get(f"{address}/evidence")).content):
        finding = (await issuer.post("/v1/verifications", content=content)).json()
        assert (finding["ok"], finding["job"]["job_id"]) == (True, job["job_id"])
    assert (await issuer.get(f"{address}/audit")).json()["moments"][0]["actor"] == issuer.key.key_id

    assert (await issuer.issue(key, dict(reversed(sample().items())))).json() == job
    assert problem(await issuer.issue(key, sample(student="Another")), 409)["code"] == "KeyConflict"
    assert len(working.signed_pdfs()) == 1


@pytest.mark.sqlite_only
async def test_a_job_can_be_cancelled_replayed_superseded_and_voided(front, site):
    operator = await front.api()
    await operator.issue("first")
    assert (await operator.get("/v1/contracts/first?wait=0.2")).json()["status"] == "queued"
    problem(await operator.get("/v1/contracts/first/pdf"), 409)
    assert (await operator.post("/v1/contracts/first/cancel")).json()["status"] == "cancelled"

    async with site.worker():
        assert (await operator.post("/v1/contracts/first/replay")).status_code == 202
        assert (await operator.get("/v1/contracts/first?wait=60")).json()["status"] == "signed"
        problem(await operator.post("/v1/contracts/first/replay"), 409)
        second = await operator.finished("second", sample(grade=5), supersedes="first")
    assert (await operator.get("/v1/contracts/first")).json()["superseded_by"] == second["job_id"]
    assert problem(await operator.post("/v1/contracts/second/void"), 422)["errors"][0]["field"] == "reason"
    assert (await operator.post("/v1/contracts/second/void", json={"reason": "Left"})).json()["voided_at"]
    console = await front.console()
    for key, heading, why in (("first", "superseded", second["job_id"]), ("second", "void", "Left")):
        pdf = (await operator.get(f"/v1/contracts/{key}/pdf")).content
        finding = (await operator.post("/v1/verifications", content=pdf)).json()
        assert (finding["intact"], finding["trusted"], finding["ok"]) == (True, True, False)
        assert why in finding["steps"][-1]["detail"]
        page = (await console.post(f"{HOME}/verify", files={"file": ("a.pdf", pdf)})).text
        assert all(said in page for said in ("notice bad", f"Genuine, but {heading}", why))


async def test_cursors_walk_every_matching_job_once(front):
    issuer = await front.api("issuer")
    for key in ("a%1", "B-1", "b-2", "b-3", "b-4", "b-5"):
        await issuer.issue(key)
    await issuer.post("/v1/contracts/b-3/cancel")

    async def keys(**query):
        page = (await issuer.get("/v1/contracts", params={"limit": 2, **query})).json()
        rest = await keys(**query | {"cursor": page["next_cursor"]}) if page["next_cursor"] else []
        return [job["key"] for job in page["items"]] + rest

    assert await keys(search="b-", status="queued") == ["b-5", "b-4", "b-2", "B-1"]
    assert await keys(search="%") == ["a%1"]
    assert await keys(template="invoice") == await keys(since="2999-01-01T00:00:00Z") == []
    for address in ("/v1/contracts?cursor=%00", "/v1/templates/a%00b", "/v1/contracts?since=monday"):
        problem(await issuer.get(address), 422)


@pytest.mark.sqlite_only
async def test_numbers_are_exact_and_a_preview_is_unsigned_watermarked_and_not_stored(front, site):
    issuer, course = await front.api("issuer"), {"code": "M1", "title": "Geometry", "fee": 0}
    body = json.dumps({"template": "agreement", "data": sample(courses=[course])})
    before = site.blobs(), site.entries()

    # As a float this is 1.005, which would round up.
    preview = await issuer.post("/v1/previews", content=body.replace(": 0", ": 1.00499999999999999999"))
    [text] = page_texts(preview.content)
    assert "₹1.00" in text
    assert "PREVIEW" in text
    assert b"/ByteRange" not in preview.content
    assert (site.blobs(), site.entries()) == before

    async def status_with(fee):
        content, headers = body.replace(": 0", f": {fee}"), {"Idempotency-Key": "k"}
        return (await issuer.post("/v1/contracts", content=content, headers=headers)).status_code

    assert [await status_with(fee) for fee in ("0.1", "1.0e-1", "0.10000000000000000001")] == [202, 202, 409]


@pytest.mark.sqlite_only
async def test_refusals_name_the_field_bind_nothing_and_no_data_reaches_an_answer_or_the_log(
    front, site, monkeypatch
):
    issuer, marker = await front.api("issuer"), "Marker7Q"
    bad_fee = sample(courses=[{"code": marker, "title": marker, "fee": marker}])

    def raw(text, key="k"):
        return issuer.post("/v1/contracts", content=text, headers={"Idempotency-Key": key} if key else {})

    def break_down(*_):
        raise ValueError(marker)

    with structlog.testing.capture_logs() as log:
        by_field = {
            "courses[0].fee": await issuer.issue("k", bad_fee),
            "data": await raw(json.dumps({"template": "agreement", "data": marker})),
            "data.fee": await raw('{"template": "agreement", "data": {"fee": NaN}}'),
            "verison": await issuer.issue("k", verison=marker),
            "Idempotency-Key": await raw("{}", key=None),
            "status": await issuer.get("/v1/contracts", params={"status": marker, "search": marker}),
        }
        others = [await raw(text) for text in (f'{{"a": {marker}}}', f'["{marker}"]', b"\xff", "")]
        others += [await raw("{}", key=key) for key in ("k" * 201, b"\xff")]
        others += [await issuer.issue("k", template=path) for path in (str(AGREEMENT), "../agreement", ".")]
        await issuer.get(f"/v1/{marker}")
        monkeypatch.setattr(site.stores.admission, "bind", break_down)
        crash = await issuer.issue("k")

    for field, answer in by_field.items():
        assert [fault["field"] for fault in problem(answer, 422)["errors"]] == [field]
    assert {problem(answer, 422)["code"] for answer in others} == {"InvalidRequest"}
    assert problem(crash, 500)["code"] == "InternalError"
    assert marker not in str([answer.text for answer in (*by_field.values(), *others, crash)]) + str(log)
    assert {"route": "/v1/contracts", "status": 422, "key_id": issuer.key.key_id}.items() <= log[0].items()
    assert await site.contracts.list() == []
    problem(await issuer.post("/v1/previews", json={"template": str(AGREEMENT), "data": sample()}), 404)


@pytest.mark.sqlite_only
async def test_the_openapi_document_is_valid_and_its_example_works(front):
    document, issuer = (await front.nobody.get("/openapi.json")).json(), await front.api("issuer")
    validate(document)
    operation = document["paths"]["/v1/contracts"]["post"]
    example = operation["requestBody"]["content"]["application/json"]["example"]

    answer = await issuer.post("/v1/contracts", json=example, headers={"Idempotency-Key": "k"})
    assert answer.status_code == 202
    assert examples.JOB.keys() <= answer.json().keys()
    assert operation["x-roles"] == ["issuer", "operator"]
    for path, operations in document["paths"].items():
        assert {"security" in each for each in operations.values()} == {not path.startswith("/v1/signing/")}
