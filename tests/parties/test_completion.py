"""From an invitation to the finished file."""

from engross.schemas.digests import digest_of
from support.parties import FATHER, MOTHER, reaching, sign, text_of, token_in, trip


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
