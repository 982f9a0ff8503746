"""Only a sound signature is released, and only by the key that the contract was asked for under."""

import dataclasses

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec

from engross.client import Engross
from engross.documents.signing import PadesSigner, create_development_key
from engross.documents.signing.key_files import open_key_file
from engross.schemas import data
from engross.schemas.contracts import ContractRequest
from engross.schemas.errors import InvalidSigningKey
from engross.storage.contracts.admission import Origin
from support import keys
from support.site import SCHOOL, eventually, sample
from support.stand_ins import HookedRenderer, HookedSigner
from support.troubles import Gate, outcomes

pytestmark = pytest.mark.sqlite_only


def real_key(site, folder):
    changes = {"signing_key": str(keys.issue().pkcs12(folder, None))}
    return site.settings.model_copy(update=changes)


async def test_a_key_that_changes_under_its_certificate_fails_the_job_until_it_is_back(site, tmp_path):
    own, stranger = keys.issue(), keys.issue("Other")
    alias = [stranger]
    credential = dataclasses.replace(
        open_key_file(own.pkcs12(tmp_path), keys.PASSWORD, []),
        sign=lambda message: alias[0].private.sign(message, ec.ECDSA(hashes.SHA256())),
    )
    async with site.worker(signer=PadesSigner(credential)):
        failed = await site.issue("k")
        assert (failed.status, outcomes(failed, "sign"), site.signed_pdfs()) == (
            "failed",
            ["InvalidSigningKey"],
            [],
        )
        with pytest.raises(InvalidSigningKey, match="does not belong to its certificate"):
            await site.engross.audit.checkpoint()

        alias[0] = own
        await site.engross.operations.replay(["k"])
        assert (await site.contracts.wait("k")).status == "signed"
    assert (await site.engross.evidence.verify(await site.contracts.download("k"))).ok
    assert (await site.engross.audit.verify()).ok


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda pdf, signed, other: pdf + b"% signed", "must append a signature"),
        (lambda pdf, signed, other: signed[:-8], "the signed bytes were changed"),
        (lambda pdf, signed, other: signed.replace(b"/Contents <30", b"/Contents <zz"), "cannot be read"),
        (lambda pdf, signed, other: other.sign(pdf), "another certificate"),
    ],
    ids=["unsigned", "cut-short", "garbled", "by-another"],
)
async def test_nothing_else_that_a_signer_returns_is_released(site, tmp_path, spoil, fault):
    other = PadesSigner(open_key_file(keys.issue("Other").pkcs12(tmp_path), keys.PASSWORD, []))
    signer = HookedSigner(site, lambda _: None)
    sign = signer.sign
    signer.sign = lambda pdf: spoil(pdf, sign(pdf), other)
    async with site.worker(signer=signer):
        job = await site.issue("k")

    assert (job.error.code, fault in job.error.message) == ("InvalidSigningKey", True), job.error


@pytest.mark.parametrize("named_by", ["caller", "school", "repeat"])
async def test_a_job_that_was_asked_for_under_a_real_key_waits_for_one(site, tmp_path, named_by):
    real = real_key(site, tmp_path)
    if named_by == "school":
        await site.engross.schools.set(signing_key=real.signing_key)
        await site.contracts.submit("agreement", sample(), key="k")
        await site.engross.schools.set(signing_key=None)
    else:
        if named_by == "repeat":
            await site.contracts.submit("agreement", sample(), key="k")
        async with Engross(real, school=SCHOOL) as engross:
            await engross.contracts.submit("agreement", sample(), key="k")

    async with site.worker():
        assert (await site.issue("other", sample("long"))).status == "signed"
        assert (await site.contracts.wait("k", 0.5)).status == "queued"
    site.settings = real
    async with site.worker():
        assert (await site.contracts.wait("k")).signing_identity.startswith("CN=Northfield School")


async def test_the_development_key_neither_finishes_nor_corrects_what_a_real_key_began(site, tmp_path):
    development, gate = site.settings, Gate()
    key_file = tmp_path / "school.p12"
    key_file.write_bytes(original := keys.issue().pkcs12(tmp_path, None).read_bytes())
    site.settings = development.model_copy(update={"signing_key": str(key_file)})

    async def is_given_back():
        job = await site.contracts.status("k")
        return job.status == "queued" and outcomes(job, "sign") == ["abandoned"]

    async with site.worker(renderer=HookedRenderer(site, before_measure=gate)):
        await site.contracts.submit("agreement", sample(), key="k")
        await gate.reached.wait()
        key_file.write_bytes(create_development_key())
        gate.open()
        await eventually(is_given_back)
        assert site.signed_pdfs() == []
        key_file.write_bytes(original)
        assert (await site.contracts.wait("k")).signing_identity.startswith("CN=Northfield School")

    assert (await site.contracts.admit("agreement", sample("long"), supersedes="k")).needs_real_key
    assert (await site.engross.audit.verify()).ok


async def test_what_anyone_could_have_asked_for_gets_no_real_key_until_the_owner_asks_too(site, tmp_path):
    request = ContractRequest(school=SCHOOL, key="k", template="agreement", data=data.read(sample()))
    site.stores.admission.admit(request, Origin("temporal", is_anonymous=True))
    site.settings = real_key(site, tmp_path)
    async with site.worker():
        assert (await site.contracts.wait("k")).error.code == "Forbidden"
        await site.engross.operations.replay(["k"])
        assert (await site.contracts.wait("k")).error.code == "Forbidden"

        await site.contracts.submit("agreement", sample(), key="k")
        await site.engross.operations.replay(["k"])
        assert (await site.contracts.wait("k")).status == "signed"
