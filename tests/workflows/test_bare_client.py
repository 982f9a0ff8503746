"""A backend service that has only `temporalio`."""

import json

import pytest
from temporalio.api.common.v1 import Payload
from temporalio.client import WorkflowFailureError
from temporalio.common import RawValue

from engross.schemas.digests import digest_of
from support.site import SCHOOL, sample

RECORD_FIELDS = """job_id school key status template template_version input_digest renderer_build
render_started_at render_finished_at output_digest page_count signing_identity signed_digest signed_blob
attempts""".split()  # noqa: SIM905
GOOD = {"school": SCHOOL, "key": "k", "template": "agreement", "data": sample()}


async def start(site, *arguments):
    return await site.bare.execute_workflow("IssueContract", args=arguments, id="any", task_queue="contracts")


async def test_plain_json_gives_the_whole_job_record(working):
    record = await start(working, GOOD)

    assert all(record[field] for field in RECORD_FIELDS)
    assert (record["status"], record["error"], record["page_count"]) == ("signed", None, 1)
    assert [(each["step"], each["number"], each["outcome"]) for each in record["attempts"]] == [
        (step, 1, "ok") for step in ("admit", "render", "measure", "sign", "audit")
    ]
    render = record["attempts"][1]
    assert render["peak_memory"] > 10 << 20
    assert render["output_bytes"] == len(working.stores.blobs.get(SCHOOL, record["output_digest"]))
    assert record == (await working.contracts.status("k")).model_dump(mode="json")


@pytest.mark.sqlite_only
async def test_each_step_has_its_own_time_limit_and_retry_policy(working):
    await start(working, GOOD)
    history = await working.bare.get_workflow_handle("any").fetch_history()
    steps = [e.activity_task_scheduled_event_attributes for e in history.events]
    steps = [step for step in steps if step.activity_type.name]

    assert [step.activity_type.name for step in steps] == ["admit", "render", "measure", "sign", "audit"]
    assert all(step.start_to_close_timeout.seconds and step.retry_policy.maximum_attempts for step in steps)
    assert len({step.start_to_close_timeout.seconds for step in steps}) == 5


@pytest.mark.sqlite_only
async def test_an_input_of_the_wrong_shape_fails_the_workflow_and_binds_nothing(working):
    wrong = [
        ([], "one JSON object"),
        ([None], "one JSON object"),
        (["SECRET"], "must be a JSON object"),
        ([b"SECRET"], "one JSON object"),
        ([GOOD, GOOD], "one JSON object"),
        ([{}], "template: Field required"),
        ([GOOD | {"data": "SECRET"}], "data:"),
        ([GOOD | {"dta": "SECRET"}], "dta:"),
        ([GOOD | {"school": "North Field"}], "school:"),
        ([GOOD | {"key": "é" * 101}], "200 bytes"),
        ([GOOD | {"key": "a\x00b"}], "key:"),
        ([GOOD | {"template": "nothing"}], "no template 'nothing'"),
        ([GOOD | {"version": "0123456789"}], "no single version"),
        ([GOOD | {"data": None, "data_ref": digest_of(b"")}], "data_ref"),
        ([GOOD | {"data": sample(grade="SECRET")}], "grade"),
    ]
    for arguments, told in wrong:
        with pytest.raises(WorkflowFailureError) as raised:
            await start(working, *arguments)
        assert raised.value.cause.type == "InvalidRequest"
        assert told in raised.value.cause.message
        assert "SECRET" not in str(raised.value.cause.failure)

    assert await working.contracts.list() == []
    assert working.blobs() == {}
    assert (await start(working, GOOD))["status"] == "signed"


@pytest.mark.sqlite_only
async def test_numbers_stay_exact_on_their_way_through_temporal(working):
    raw = json.dumps(GOOD).replace("12500", "12500.00000000000000000001").encode()
    record = await start(working, RawValue(Payload(metadata={"encoding": b"json/plain"}, data=raw)))

    assert b"12500.00000000000000000001" in working.stores.blobs.get(SCHOOL, record["input_digest"])


async def test_data_by_reference_is_the_same_request_as_data_inline(working):
    own_upload = json.dumps(sample(), indent=3).encode()
    hexadecimal = digest_of(own_upload).removeprefix("sha256:")
    working.stores.blobs.bucket.put_all({f"{SCHOOL}/{hexadecimal[:2]}/{hexadecimal}": own_upload})

    first = await start(working, GOOD | {"data": None, "data_ref": digest_of(own_upload)})

    assert first["status"] == "signed"
    assert (
        await start(working, GOOD | {"data": None, "data_ref": await working.contracts.upload(sample())})
        == first
    )
    assert await start(working, GOOD) == first
