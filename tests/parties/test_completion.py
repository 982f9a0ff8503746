"""From an invitation to the finished file."""

import asyncio
import json
import re

import pytest

from engross.evidence.pdf import verify_pdf
from engross.schemas.digests import digest_of
from engross.schemas.errors import (
    InvalidRequest,
    LinkClosed,
    NotAllowed,
    NotFound,
    VerificationFailed,
    WrongCode,
)
from engross.settings import Settings
from support import keys
from support.authority import running_authority
from support.parties import FATHER, MOTHER, events, invite, links_of, reaching, sign, text_of, token_in, trip
from support.records import execute
from support.signing import sign_with_stock_pyhanko


@pytest.mark.postgresql_only
async def test_two_parties_sign_by_mailed_links_and_the_bundle_proves_it(working, mailbox):
    engross, parties = working.engross, working.engross.parties
    await working.issue("k1", trip(), "trip", invite=True)
    invitation = await mailbox.message(MOTHER)
    assert invitation["From"] == "Northfield School <no-reply@sign.example.org>"
    assert "https://sign.example.org/sign/" in text_of(invitation)
    mother, father = parties.link(token_in(invitation)), parties.link(token_in(await mailbox.message(FATHER)))

    shown = await father.open()
    assert [choice.name for choice in (await mother.open()).choices] == ["photos"]
    assert "takes Asha Rao on a trip" in await mother.html()
    await sign(mother, choices={"photos": True})
    await parties.wait("k1")
    first = (await father.open()).document_digest
    await sign(father, strokes=[[(0, 0), (40, 9), (80, 2)]], document_digest=shown.document_digest)
    job = await reaching(working, "completed")

    final = await engross.contracts.download("k1")
    assert (job.status, job.final_digest) == ("signed", digest_of(final))
    assert digest_of(await engross.contracts.download("k1", issued=True)) == job.signed_digest
    assert digest_of(await father.download(first)) == first != job.final_digest
    for address in (MOTHER, FATHER):
        [attachment] = (await mailbox.message(address, 2)).iter_attachments()
        assert attachment.get_content() == final
    assert ((await mother.open()).state, await mother.download()) == ("used", final)

    by_mother, by_father = working.entries("contract.party_signed")
    assert (by_mother["mailed"], by_mother["link_shown"]) == (True, False)
    assert by_mother["choices"][0]["ticked"]
    assert (by_father["method"], by_father["shown_digest"]) == ("drawn", job.signed_digest)
    for proof in (final, await engross.evidence.bundle("k1")):
        verdict = await engross.evidence.verify(proof)
        assert verdict.ok, verdict.failure
        assert verdict.job.job_id == job.job_id
    assert (await engross.audit.verify()).fault is None


@pytest.mark.sqlite_only
async def test_the_configured_level_holds_for_the_finished_file(site, tmp_path):
    with running_authority() as authority:
        key = {"signing_key": str(authority.issue().pkcs12(tmp_path)), "signing_password": keys.PASSWORD}
        level = {"signing_level": "B-LTA", "timestamp_url": authority.timestamp_url}
        site.settings = Settings(**dict(site.settings) | key | level)
        async with site.worker():
            for link in (await invite(site, mail=False)).values():
                await sign(link)
            await reaching(site, "completed")

    found = await asyncio.to_thread(verify_pdf, await site.contracts.download("k1"), [keys.root().der])
    assert (found.ok, found.level) == (True, "B-LTA")
    assert {each.field: (each.level, each.time_is_proved) for each in found.signers} == dict.fromkeys(
        ["school", "mother", "father"], ("B-LTA", True)
    )


@pytest.mark.sqlite_only
async def test_each_link_says_how_it_stands(working, webhook):
    parties = working.engross.parties

    async def states(links):
        return [(await link.open()).state for link in links.values()]

    first = await invite(working, in_order=True, mail=False)
    assert await states(first) == ["open", "waiting"]
    with pytest.raises(LinkClosed, match=r"waiting.* Northfield School at office@example.org"):
        await sign(first["father"])
    for mistake, error in [
        ({"document_digest": digest_of(b"another")}, NotAllowed),
        ({"agree": False}, InvalidRequest),
        ({"choices": {"other": True}}, InvalidRequest),
        ({"typed_name": "髙"}, InvalidRequest),
        ({"strokes": [[(0, 0), (1, 1)]] * 201}, InvalidRequest),
    ]:
        with pytest.raises(error):
            await sign(first["mother"], **mistake)
    with pytest.raises(NotFound):
        await parties.link("guess\0").open()

    await parties.withdraw("k1")
    assert await states(first) == ["withdrawn"] * 2
    second = await invite(working, mail=False)
    assert (await states(first), await states(second)) == (["replaced"] * 2, ["open", "waiting"])
    with pytest.raises(LinkClosed):
        await first["mother"].download()
    await sign(second["mother"])
    await parties.wait("k1")
    assert await states(second) == ["used", "open"]
    assert (await second["father"].decline("Too dear")).answer == "declined"
    assert [party.reason for party in (await parties.status("k1")).parties] == [None, "Too dear"]

    third = await invite(working, mail=False)
    await working.issue("k2", trip(student="Asha R. Rao"), "trip", supersedes="k1")
    assert await states(second | third) == ["withdrawn"] * 2
    assert events(working) == ["withdrawn", "party_signed", "declined", "superseded", "withdrawn"]
    assert (await working.engross.audit.verify()).fault is None
    execute(working, "UPDATE parties SET state = 'signed'")
    assert "which parties have signed" in (await working.engross.audit.verify()).fault


@pytest.mark.sqlite_only
async def test_a_code_has_limited_tries_and_a_corrected_address_is_on_record(working, mailbox):
    async def new_code(number):
        await link.request_code()
        return re.search(r"\b\d{6}\b", text_of(await mailbox.message("m@example.org", number)))[0]

    await working.engross.schools.set(require_code=True)
    await invite(working, mail=False)
    corrected = await working.engross.parties.correct(
        "k1", field="mother", email="m@example.org", show_link=True
    )
    link = links_of(working, corrected)["mother"]
    code = await new_code(1)
    for given in [None, *["wrong"] * 5, code]:
        with pytest.raises(WrongCode):
            await sign(link, code=given)
    await sign(link, code=await new_code(2))
    await working.engross.parties.wait("k1")
    [entry] = working.entries("contract.party_signed")
    facts = "code_used", "address_changed", "link_shown", "mailed"
    assert [entry[name] for name in facts] == [True, True, True, False]


@pytest.mark.sqlite_only
async def test_a_returned_pdf_and_a_paper_signature_complete_a_contract_uninvited(working, mailbox, tmp_path):
    await working.issue("k1", trip(), "trip")
    issued, parties = await working.contracts.download("k1"), working.engross.parties
    returned = await asyncio.to_thread(
        sign_with_stock_pyhanko, issued, keys.issue("Arun Rao"), field="father"
    )
    with pytest.raises(VerificationFailed):
        await parties.record_returned("k1", returned, field="mother")
    (tmp_path / "returned.pdf").write_bytes(returned)
    (tmp_path / "scan.jpg").write_bytes(b"\xff\xd8\xff a scan")
    for command in (
        ["party", "returned", "k1", tmp_path / "returned.pdf", "--field", "father"],
        ["party", "paper", "k1", tmp_path / "scan.jpg", "--tick", "photos"],
        ["download", "k1", "--out", tmp_path / "returned.pdf"],
    ):
        result = await working.cli(*command)
        assert result.code == 0, result.err
    [job] = (await working.cli("list", "--completion", "completed", "--json")).json
    assert job["final_digest"] == digest_of((tmp_path / "returned.pdf").read_bytes())
    assert [entry["method"] for entry in working.entries("contract.party_signed")] == ["certificate", "paper"]
    verdict = await working.engross.evidence.verify(await working.engross.evidence.bundle("k1"))
    assert verdict.intact, verdict.failure
    assert (await working.engross.audit.verify()).fault is None
    assert mailbox.received == []


@pytest.mark.sqlite_only
async def test_a_repeated_request_invites_once_and_a_missing_address_has_a_remedy(working, mailbox, tmp_path):
    data = trip(father={"name": "Arun Rao"})
    await working.issue("k1", data, "trip")
    for _ in range(2):
        await (await working.start_bare("k1", data, template="trip", invite=True)).result()
        await working.engross.parties.wait("k1")
    (tmp_path / "data.json").write_text(json.dumps(data))
    again = await working.cli("issue", "trip", tmp_path / "data.json", "--key", "k1", "--invite")
    assert (again.code, "`engross party correct` with --field father" in again.err) == (1, True)
    problem = (await working.engross.parties.status("k1")).parties[1].problem
    assert problem.startswith("The contract gives no usable address for father. Give one when you invite")
    assert ("engross" in problem, "--" in problem) == (False, False)
    assert (len(mailbox.received), len(working.entries("contract.invited"))) == (1, 1)

    assert (await working.cli("invite", "k1")).code == 2
    result = await working.cli("invite", "k1", "--field", "father", "--email", FATHER, "--json")
    assert [(each["field"], "url" in each) for each in result.json["invitations"]] == [
        ("mother", False),
        ("father", False),
    ]
    assert len(mailbox.to(FATHER)) == 1
    assert FATHER in (await working.cli("party", "list")).out
    many = await working.cli("invite", "k1", "absent", "--show-link", "--json")
    assert (many.code, [each["key"] for each in many.json["errors"]]) == (1, ["absent"])
    assert all(each["url"].startswith("https://sign.example.org/sign/") for each in many.json["invitations"])
