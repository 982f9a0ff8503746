"""Collecting signatures over HTTP: the school's routes, and those that a link opens."""

import asyncio
import json
import random
import re

import pytest

from engross.schemas.digests import digest_of
from engross.schemas.signatures import MAX_COORDINATE, MAX_POINTS
from engross.web import limits
from engross.web.links import network_of
from support import keys
from support.front import HOME, problem, serving
from support.parties import FATHER, MOTHER, reaching, text_of, token_in, trip
from support.signing import sign_with_stock_pyhanko
from support.templates import page_texts
from support.word import png

CONTRACT = "/v1/contracts/k1"


async def invited(front, **options):
    """An issuer, and each party's address under /v1/signing."""
    issuer = await front.api("issuer")
    await issuer.finished("k1", trip(), template="trip")
    answer = await issuer.post(f"{CONTRACT}/invite", json={"show_link": True, **options})
    return issuer, *(address_of(each["url"]) for each in answer.json()["invitations"])


def countersigned(pdf, field):
    return sign_with_stock_pyhanko(pdf, keys.issue("Arun Rao"), field)


def address_of(url):
    return f"/v1/signing/{url.rpartition('/')[2]}"


async def answer_for(front, link, **fields):
    shown = (await front.nobody.get(link)).json()
    return {"document_digest": shown["document_digest"], "agree": True, **fields}


async def test_of_ten_answers_at_once_one_counts_and_the_contract_completes(front, site, mailbox):
    issuer, nobody = await front.api("issuer"), front.nobody
    job = await issuer.finished("k1", trip(), template="trip", invite=True)
    mother, father = [f"/v1/signing/{token_in(await mailbox.message(each))}" for each in (MOTHER, FATHER)]
    shown = (await nobody.get(mother)).json()
    assert [choice["name"] for choice in shown["choices"]] == ["photos"]
    assert digest_of((await nobody.get(f"{mother}/pdf")).content) == shown["document_digest"]
    assert len((await issuer.get("/v1/contracts?completion=awaiting")).json()["items"]) == 1

    body = await answer_for(front, mother, choices={"photos": True})
    answers = await asyncio.gather(
        *(nobody.post(mother, json=body | {"typed_name": f"Meera {n}"}) for n in range(10))
    )
    [winner] = (n for n, each in enumerate(answers) if each.status_code == 200)
    assert {problem(each, 409)["code"] for each in answers if each.status_code != 200} == {"LinkClosed"}
    await nobody.post(father, json=await answer_for(front, father, strokes=[[[0.5, 1e-7], [90, 40.25]]]))

    final = (await reaching(site, "completed")).final_digest
    newest = (await issuer.get(f"{CONTRACT}/pdf")).content
    assert digest_of(newest) == digest_of((await nobody.get(f"{mother}/pdf")).content) == final
    assert newest.count(b"/ByteRange") == 3
    assert re.findall(r"Meera \d", page_texts(newest)[0]) == [f"Meera {winner}"]
    as_issued = await issuer.get(f"{CONTRACT}/pdf?issued=true")
    as_shown = await nobody.get(f"{mother}/pdf", params={"document_digest": shown["document_digest"]})
    assert digest_of(as_issued.content) == digest_of(as_shown.content) == job["signed_digest"]
    assert (await issuer.get("/v1/contracts?completion=awaiting")).json()["items"] == []


@pytest.mark.sqlite_only
async def test_a_bad_answer_changes_nothing_and_the_largest_drawing_fits(front, site):
    _, mother, _ = await invited(front)
    body, history = await answer_for(front, mother), site.entries()
    number = random.Random(1).uniform
    most = [[[number(-MAX_COORDINATE, 0), number(-1, 0)] for _ in range(MAX_POINTS)]]
    for status, fields in [
        (422, {}),
        (422, {"typed_name": "Meera", "agree": False}),
        (422, {"typed_name": "Meera", "choices": {"swimming": True}}),
        (422, {"strokes": [*most, [[1, 1]]]}),
        (409, {"typed_name": "Meera", "document_digest": digest_of(b"another file")}),
        (413, {"typed_name": "M" * limits.ANSWER_BYTES}),
    ]:
        problem(await front.nobody.post(mother, json=body | fields), status)

    async def endless():
        for _ in range(limits.ANSWER_BYTES // 4096 + 1):
            yield b" " * 4096

    problem(await front.nobody.post(mother, content=endless()), 413)
    assert site.entries() == history
    taken = await front.nobody.post(mother, content=json.dumps(body | {"strokes": most}))
    assert taken.json()["state"] == "used"


@pytest.mark.sqlite_only
async def test_a_party_declines_with_a_code_and_the_school_corrects_and_withdraws(front, mailbox):
    issuer, mother, father = await invited(front, require_code=True, expires_in=3600)
    nobody, reason = front.nobody, {"reason": "Too far."}
    await mailbox.message(MOTHER)
    assert problem(await nobody.post(f"{mother}/decline", json=reason), 422)["code"] == "WrongCode"
    assert (await nobody.post(f"{mother}/code")).status_code == 202
    code = re.search(r"^\d+$", text_of(await mailbox.message(MOTHER, 2)).replace("\r", ""), re.MULTILINE)[0]
    assert (await nobody.post(f"{mother}/decline", json=reason | {"code": code})).json()[
        "answer"
    ] == "declined"
    progress = (await issuer.get(f"{CONTRACT}/parties")).json()
    assert (progress["completion"], progress["parties"][0]["reason"]) == ("declined", "Too far.")

    again = await issuer.post(
        f"{CONTRACT}/invite", json={"contacts": [{"field": "mother", "name": "M. Rao"}]}
    )
    assert [each.keys() for each in again.json()["invitations"]] == [{"field", "expires_at"}] * 2
    assert (await nobody.get(father)).json()["state"] == "replaced"
    await issuer.post(f"{CONTRACT}/parties/correct", json={"field": "father", "email": "new@example.org"})
    father = f"/v1/signing/{token_in(await mailbox.message('new@example.org'))}"
    assert (await issuer.post(f"{CONTRACT}/parties/withdraw")).json()["completion"] == "withdrawn"
    ended = (await nobody.get(father)).json()
    assert (ended["state"], ended["contact"], ended["title"]) == ("withdrawn", "office@example.org", None)
    problem(await nobody.get(f"{father}/pdf"), 409)


@pytest.mark.sqlite_only
async def test_a_countersigned_pdf_and_a_scan_complete_a_contract_of_this_school_only(front, site):
    issuer, *_ = await invited(front)
    issued = (await issuer.get(f"{CONTRACT}/pdf")).content
    returned = await asyncio.to_thread(countersigned, issued, "father")
    paper = {
        "files": {"scan": ("scan.png", png())},
        "data": {"field": "mother", "choices": '{"photos": true}'},
    }
    other, console = await front.api(school="southgate"), await front.console(school="southgate")
    job_id, history = (await site.contracts.status("k1")).job_id, site.entries()
    for path, body in {
        "invite": {},
        "parties/correct": {"json": {"field": "father"}},
        "parties/withdraw": {},
        "parties/countersigned": {"content": returned},
        "parties/paper": paper,
    }.items():
        problem(await other.post(f"/v1/contracts/{job_id}/{path}", **body), 404)
        form = {"files": {"scan": ("scan.png", png()), "file": ("returned.pdf", returned)}}
        address = f"/console/southgate/contracts/{job_id}/parties/{path.rpartition('/')[2]}"
        assert (await console.post(address, **form)).status_code == 404
    problem(await other.get(f"/v1/contracts/{job_id}/parties"), 404)
    assert site.entries() == history

    problem(await issuer.post(f"{CONTRACT}/parties/countersigned?field=father", content=issued), 422)
    problem(await issuer.post(f"{CONTRACT}/parties/paper", files={"scan": ("a.txt", b"words")}), 422)
    await issuer.post(f"{CONTRACT}/parties/countersigned?field=father", content=returned)
    await issuer.post(f"{CONTRACT}/parties/paper", **paper)
    await reaching(site, "completed")
    parties = (await issuer.get(f"{CONTRACT}/parties")).json()["parties"]
    assert [party["method"] for party in parties] == ["paper", "certificate"]
    assert (await issuer.get(f"{CONTRACT}/pdf")).content.startswith(returned)

    clerk = await front.console("issuer")
    await issuer.finished("k2", trip(), template="trip")
    returned = await asyncio.to_thread(countersigned, await site.contracts.download("k2"), "father")
    form = {"data": {"field": "father"}, "files": {"file": ("returned.pdf", returned)}}
    assert (await clerk.post(f"{HOME}/contracts/k2/parties/countersigned", **form)).status_code == 303
    await site.engross.parties.wait("k2")
    assert (await site.contracts.download("k2")).startswith(returned)


@pytest.mark.sqlite_only
async def test_guessing_is_limited_and_a_real_link_from_the_same_address_still_works(front, site):
    _, mother, father = await invited(front)
    async with serving(site, limits.Rates(guesses_per_minute=3, link_per_minute=4)) as strict:
        get = strict.nobody.get
        doors = ["/sign/a", "/v1/signing/b/pdf", "/v1/signing/c", "/sign/d/pdf", "/v1/signing/e"]
        at_once = await asyncio.gather(*map(get, doors))
        assert sorted(each.status_code for each in at_once) == [404, 404, 404, 429, 429]
        *guesses, real = await asyncio.gather(*(get(f"/v1/signing/{n}") for n in range(10)), get(mother))
        assert ({each.status_code for each in guesses}, real.status_code) == ({429}, 200)
        assert [(await get(father)).status_code for _ in range(5)] == [200] * 4 + [429]
        body = await answer_for(strict, mother, typed_name="Meera Rao")
        assert (await strict.nobody.post(mother, json=body)).status_code == 200


def test_addresses_of_one_ipv6_subscriber_count_as_one():
    assert (
        network_of("2001:db8:1:2::1") == network_of("2001:db8:1:2:ffff::9") != network_of("2001:db8:1:3::1")
    )
    assert network_of("::ffff:192.0.2.1") == network_of("192.0.2.1") != network_of("::ffff:192.0.2.2")


@pytest.mark.sqlite_only
async def test_opening_a_link_changes_nothing_and_no_answer_may_be_cached_or_named_as_referrer(
    front, site, mailbox
):
    _, mother, _ = await invited(front, require_code=True)
    await site.engross.parties.wait("k1")
    before, page = (site.entries(), len(mailbox.received)), mother.replace("/v1/signing", "/sign")
    for path in (mother, f"{mother}/pdf", f"{page}?utm_source=mail", f"{page}/pdf", f"{page}x", f"{page}/x"):
        headers = (await front.nobody.get(path, headers={"Accept": "text/html"})).headers
        assert (headers["cache-control"], headers["referrer-policy"]) == ("no-store", "no-referrer")
        assert "set-cookie" not in headers
    await site.engross.parties.wait("k1")
    assert (site.entries(), len(mailbox.received)) == before
