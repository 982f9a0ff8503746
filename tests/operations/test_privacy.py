"""Promise 9: contract data is in no log, metric, error message, workflow id or Temporal payload."""

import dataclasses
import json
import logging
from email import message_from_bytes, policy

import pytest
import structlog
from prometheus_client import generate_latest
from temporalio.client import Client, WorkflowFailureError
from temporalio.converter import DataConverter

from engross.schemas.digests import digest_of
from engross.schemas.errors import Unavailable
from engross.schemas.jobs import JobFilter
from engross.settings import Settings
from engross.telemetry import logs
from engross.workflows.contracts import audit, render, sign
from support.codec import Encrypting
from support.front import HOME, serving
from support.parties import TRIP, reaching, token_in, trip
from support.parties import sign as answer_through
from support.runs import handle_of
from support.site import AGREEMENT, SCHOOL, Site, eventually, sample
from support.stand_ins import HookedRenderer, HookedSigner
from support.templates import SIGNED_BY_SCHOOL, page_texts, write_template
from support.troubles import RARE, Gate, blob_name, raising

MARKER, NUMBER, DATE = "Quillfeather", "73915284", "2031-07-19"
TEMPORAL_LIMIT = 2 << 20


def marked(**changes):
    text = {name: f"{MARKER} {name}" for name in ("reference", "student", "guardian")}
    course = {"code": MARKER, "title": MARKER, "fee": int(NUMBER)}
    return {**text, "agreed_on": DATE, "courses": [course], **changes}


def leaks(haystack):
    text = haystack.decode(errors="ignore") if isinstance(haystack, bytes) else haystack
    return [needle for needle in (MARKER, NUMBER, DATE, RARE) if needle.lower() in text.lower()]


async def history_of(handle):
    return b"".join(event.SerializeToString() for event in (await handle.fetch_history()).events)


async def by_reference(site, key, data):
    return await site.bare.start_workflow(
        "IssueContract",
        {"school": SCHOOL, "key": key, "template": "agreement", "data_ref": data},
        id=f"contract/{SCHOOL}/{key}",
        task_queue="contracts",
    )


async def failure_of(handle):
    with pytest.raises(WorkflowFailureError) as raised:
        await handle.result()
    return raised.value.cause


@pytest.fixture
def worker_logs(capfd):
    """Call it for all that was written. Afterwards logging is as it was."""
    root = logging.getLogger()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(root, "handlers", [])
        yield lambda: "".join(capfd.readouterr())
    structlog.reset_defaults()


@pytest.mark.postgresql_only
async def test_a_marker_in_every_field_shows_nowhere_but_in_the_pdf(site, worker_logs, tmp_path):
    shown, codes = [], {}
    twice = {"attempts": 2, "pause": 0.01}
    for step in (render, sign):
        site.alter(step, **twice)

    async def command(*arguments):
        result = await site.cli(*arguments)
        shown.append(result.out + result.err)
        return result

    async def issue(key, data, template="agreement"):
        (tmp_path / "data.json").write_text(data if isinstance(data, str) else json.dumps(data))
        keyed = ["--key", key] if key else []
        result = await command("issue", template, tmp_path / "data.json", *keyed, "--json")
        codes[key] = (result.json["error"] or {}).get("code")

    async def issue_through(key, **parts):
        async with site.worker(**parts):
            logs.configure(site.settings)
            await site.issue(key, marked())
        codes[key] = (await site.contracts.status(key)).error.code

    def quote_the_data(*_):
        logging.getLogger("a.library").error("It broke.", exc_info=ValueError(MARKER))
        raise ValueError(MARKER)

    async def lose_the_database():
        raise Unavailable("The database is away.") from OSError(MARKER)

    def letter(name, body):
        return write_template(tmp_path / name, body + SIGNED_BY_SCHOOL, name=name)

    async with site.worker():
        await issue("signed", marked())
        await issue(None, marked(grade=7))
        await issue("schema", marked(grade=MARKER, agreed_on=MARKER, media_consent=DATE, other=MARKER))
        await issue("range", marked(grade=int(NUMBER)))
        await issue("syntax", f'{{"student": {MARKER}}}')
        await issue("digits", json.dumps(marked()).replace(NUMBER, NUMBER * 6))
        await issue("glyph", marked(student=f"{MARKER} {RARE}"))
        await issue("filter", marked(), letter("filter", '{{ student | money("INR") }}'))
        await issue("lookup", marked(), letter("lookup", "{{ courses[0][student] }}"))
        await issue("layout", marked(), write_template(tmp_path / "unsignable", "{{ student }}"))
        await issue("signed", marked(grade=1))
        await command("replay", "--failed")
        logs.configure(site.settings)
        good, bad = [await site.contracts.upload(data) for data in (marked(), marked(grade=MARKER))]
        await (await by_reference(site, "referred", good)).result()
        assert (await failure_of(await by_reference(site, "refused", bad))).type == "InvalidRequest"

        await site.engross.schools.set(signing_key=str(tmp_path / "absent.p12"))
        codes["key"] = (await site.issue("key", marked())).error.code
        await site.engross.schools.set(signing_key=None)

        damaged = await site.contracts.admit("agreement", marked(grade=2), key="damaged")
        site.stores.blobs.bucket.put_all({blob_name(damaged.input_digest): MARKER.encode()})
        codes["damaged"] = (await site.contracts.wait("damaged")).error.code

    crash = raising(KeyError(MARKER), KeyError(MARKER))
    await issue_through("renderer", renderer=HookedRenderer(site, before_render=crash))
    await issue_through("signer", signer=HookedSigner(site, quote_the_data))
    site.alter(audit, before=lose_the_database, **twice)
    await issue_through("outage")
    site.alter(audit)
    site.alter(render, timeout=0.5, **twice)
    stalled = Gate()
    async with site.worker(renderer=HookedRenderer(site, before_render=stalled)):
        codes["timeout"] = (await site.issue("timeout", marked())).error.code
        stalled.open()
        await site.contracts.admit("agreement", marked(), key="cancelled")
        await command("cancel", "cancelled")
        await site.sweep()
    await command("list", "--failed")

    assert codes == {
        None: None,
        "signed": "KeyConflict",
        **dict.fromkeys(["schema", "range", "syntax", "filter", "lookup"], "InvalidRequest"),
        "digits": "LimitExceeded",
        "glyph": "MissingGlyph",
        "layout": "LayoutFault",
        "key": "InvalidSigningKey",
        "damaged": "ContentLost",
        **dict.fromkeys(["renderer", "signer"], "InternalError"),
        "outage": "Unavailable",
        "timeout": "TimedOut",
    }
    jobs = await site.contracts.list(JobFilter())

    async def every_run():
        runs = [run async for run in site.bare.list_workflows()]
        return {job.key for job in jobs} - {run.id.split("/")[-1] for run in runs} == {"cancelled"} and runs

    runs = await eventually(every_run)
    handles = [site.bare.get_workflow_handle(run.id, run_id=run.run_id) for run in runs]
    places = {
        "histories": b"".join([await history_of(handle) for handle in handles]),
        "logs and commands": worker_logs() + "".join(shown),
        "metrics": generate_latest(),
        "records": "".join(job.model_dump_json() for job in jobs),
        "audit entries": json.dumps(site.entries(), ensure_ascii=False),
    }
    assert all("MissingGlyph" in str(content) for content in places.values())
    assert all(text in places["logs and commands"] for text in ("activity failed", "It broke."))
    assert {place: leaks(content) for place, content in places.items() if leaks(content)} == {}
    assert leaks(page_texts(await site.contracts.download("signed"))[0]) == [MARKER]


@pytest.mark.sqlite_only
async def test_nothing_sent_over_http_or_entered_on_the_signing_page_leaks(site, worker_logs):
    person = {"name": f"{MARKER} Rao", "email": f"{MARKER}@example.org"}
    data = trip(student=MARKER, mother=person, father=person)
    browser, refusals = {"Accept": "text/html"}, []
    await site.publish(TRIP)

    async def refused(sending):
        answer = await sending
        assert answer.status_code >= 400
        refusals.append(answer.text)

    async with site.worker(), serving(site) as front:
        logs.configure(site.settings)
        issuer, clerk, nobody = await front.api(), await front.console(), front.nobody
        await refused(issuer.issue("bad", data | {"mother": MARKER}, template="trip"))
        await refused(issuer.get(f"/v1/contracts?since={MARKER}"))
        await issuer.finished("k1", data, template="trip")
        await refused(issuer.post("/v1/contracts/k1/invite", json={"contacts": [{"email": MARKER}]}))
        invited = (await issuer.post("/v1/contracts/k1/invite", json={"show_link": True})).json()
        mother, father = tokens = [each["url"].rpartition("/")[2] for each in invited["invitations"]]

        shown = (await nobody.get(f"/v1/signing/{mother}")).json()
        answer = {"document_digest": shown["document_digest"], "agree": True}
        for fields in ({"typed_name": f"{MARKER} {RARE}"}, {"strokes": [[[int(NUMBER), 1], [2, MARKER]]]}):
            await refused(nobody.post(f"/v1/signing/{mother}", json=answer | fields))
        for path in (f"/sign/{mother}x", f"/sign/{mother}/{MARKER}", f"/v1/signing/{mother}?a={MARKER}"):
            await refused(nobody.get(path, headers=browser))
        assert MARKER in (await nobody.get(f"/sign/{mother}")).text
        await nobody.post(f"/sign/{mother}", data=answer | {"typed_name": MARKER})
        await site.engross.parties.wait("k1")
        await nobody.get(f"/sign/{mother}/pdf")
        await nobody.post(f"/sign/{father}", data={"action": "decline", "reason": MARKER})
        assert MARKER in (await clerk.get(f"{HOME}/contracts/k1/parties")).text
        record = (await issuer.get("/v1/contracts/k1")).json()

    assert [party["state"] for party in record["parties"]] == ["signed", "declined"]
    signatures = site.bare.get_workflow_handle(f"signatures/{SCHOOL}/{record['job_id']}")
    places = {
        "histories": str([await history_of(each) for each in (handle_of(site, "k1"), signatures)]),
        "logs": worker_logs(),
        "refusals": "".join(refusals),
        "metrics": generate_latest().decode(),
        "record and entries": json.dumps([record, site.entries()], ensure_ascii=False),
    }
    assert "/sign/{token}" in places["logs"]
    found = {place: leaks(text) + [each for each in tokens if each in text] for place, text in places.items()}
    assert found == {place: [] for place in places}


@pytest.mark.sqlite_only
async def test_nothing_of_a_batch_that_is_issued_with_invitations_leaks(site, worker_logs, tmp_path):
    person = {"name": f"{MARKER} Rao", "email": f"{MARKER}@example.org"}
    fathers = {"reached": person, "unreached": person | {"email": MARKER}, "failed": {"name": MARKER + RARE}}
    rows = {
        key: trip(student=f"{MARKER} {each['name']}", mother=person, father=each)
        for key, each in fathers.items()
    }
    site.settings = Settings(**dict(site.settings) | {"public_url": "https://sign.example.org"})
    await site.publish(TRIP)

    async def tokens_of(job):
        await site.engross.parties.wait(job.key)
        saved = (site.settings.mail_folder / job.job_id).glob("*.eml")
        return [token_in(message_from_bytes(file.read_bytes(), policy=policy.default)) for file in saved]

    async with site.worker():
        logs.configure(site.settings)
        batch = await site.contracts.submit_many("trip", rows, invite=True)
        outcome = await site.engross.batches.wait(batch.batch_id)
        reached, unreached = [await reaching(site, "awaiting", key) for key in ("reached", "unreached")]
        for token in await tokens_of(reached):
            await answer_through(site.engross.parties.link(token))
        await reaching(site, "completed", "reached")
        tokens = await tokens_of(reached) + await tokens_of(unreached)
        problem = (await site.engross.parties.status("unreached")).parties[1].problem

    async def every_run():
        runs = [run async for run in site.bare.list_workflows()]
        return sum(run.workflow_type == "CollectSignatures" for run in runs) >= 2 and runs

    runs = await eventually(every_run)
    handles = [site.bare.get_workflow_handle(run.id, run_id=run.run_id) for run in runs]
    places = {
        "histories": b"".join([await history_of(each) for each in handles]).decode(errors="ignore"),
        "logs": worker_logs(),
        "metrics": generate_latest().decode(),
        "records": repr([outcome, problem, await site.contracts.list()]),
        "audit entries": json.dumps(site.entries(), ensure_ascii=False),
    }
    assert all(reached.job_id in text for place, text in places.items() if place != "metrics")
    assert (len(tokens), "no usable address" in problem, "MissingGlyph" in places["records"]) == (
        5,
        True,
        True,
    )
    found = {place: leaks(text) + [each for each in tokens if each in text] for place, text in places.items()}
    assert found == {place: [] for place in places}


@pytest.mark.postgresql_only
async def test_data_far_above_temporals_limit_goes_through_the_client_and_by_reference(working, tmp_path):
    site = working
    body = "{{ student }} sent {{ notes | length }} notes." + SIGNED_BY_SCHOOL
    await site.publish(write_template(tmp_path / "notes", body, name="agreement"))
    data = {"student": MARKER, "notes": [f"{MARKER} " * 1700] * 900}
    assert len(json.dumps(data)) > 9 * TEMPORAL_LIMIT

    typed = await site.issue("typed", data)
    bare = await (await by_reference(site, "bare", await site.contracts.upload(data))).result()

    assert (typed.status, typed.output_digest) == ("signed", bare["output_digest"])
    assert "sent 900 notes" in page_texts(await site.contracts.download("bare"))[0]
    for key in ("typed", "bare"):
        history = await history_of(handle_of(site, key))
        assert (leaks(history), len(history) < 50_000) == ([], True)


@pytest.mark.sqlite_only
async def test_a_reference_is_to_the_schools_own_blob_and_a_wrong_one_is_refused(working):
    elsewhere = await working.engross.acting("southgate").contracts.upload(marked())
    refusal = await failure_of(await by_reference(working, "k", elsewhere))
    assert (refusal.type, blob_name(elsewhere) in refusal.message) == ("InvalidRequest", True)

    as_saved = (AGREEMENT / "samples" / "short.json").read_bytes()
    digest = digest_of(as_saved)
    working.stores.blobs.bucket.put_all({blob_name(digest): as_saved})
    record = await (await by_reference(working, "k", digest)).result()
    assert record["job_id"] == (await working.issue("k", sample())).job_id


@pytest.mark.sqlite_only
async def test_inline_data_that_only_just_fits_into_temporal_does_not_hang_the_run(working):
    request = {"school": SCHOOL, "key": "k", "template": "agreement", "data": sample(padding="")}
    request["data"]["padding"] = "x" * (TEMPORAL_LIMIT - len(json.dumps(request)) - 40)
    handle = await working.bare.start_workflow("IssueContract", request, id="k", task_queue="contracts")

    refusal = await failure_of(handle)
    assert (refusal.type, "data_ref" in refusal.message) == ("LimitExceeded", True)


@pytest.mark.sqlite_only
async def test_a_bare_client_can_send_data_inline_under_its_own_codec(site):
    converter = dataclasses.replace(DataConverter.default, payload_codec=Encrypting())
    client = Client(**site.bare.config() | {"data_converter": converter})
    coded = Site(
        site.settings.model_copy(update={"payload_codec": "support.codec:Encrypting"}), client, site.renderer
    )
    async with site.worker():
        refusal = await failure_of(await coded.start_bare("no-codec", marked()))
        assert (refusal.type, "ENGROSS_PAYLOAD_CODEC" in refusal.message) == ("InvalidRequest", True)
        await (await site.start_bare("plain", marked())).result()
    async with coded.worker():
        assert (await (await coded.start_bare("signed", marked())).result())["status"] == "signed"
        glyph = await failure_of(await coded.start_bare("failed", marked(student=f"{MARKER} {RARE}")))
        assert glyph.type == "MissingGlyph"
        assert (await coded.issue("typed", marked())).status == "signed"
    coded.close()

    assert leaks(await history_of(handle_of(site, "plain"))) == [MARKER, NUMBER, DATE]
    for key in ("no-codec", "signed", "failed", "typed"):
        assert leaks(await history_of(handle_of(site, key))) == []
