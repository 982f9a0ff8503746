"""What a release stored opens whole in every later one. The archives are never rewritten."""

import json
import shutil

import pytest

from engross.documents import content
from engross.evidence.bundle import verify
from engross.schemas.errors import InvalidRequest, KeyConflict
from support import releases
from support.parties import MOTHER, links_of, reaching, sign
from support.site import SCHOOL

RELEASES = releases.releases_with("sqlite-folder")


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def archive(request, storage, tmp_path):
    return releases.unpack(request.param, storage, tmp_path / "archive")


@pytest.fixture
def store_settings(request, store_settings, archive):
    """The database is restored before engross first opens it."""
    if url := store_settings.get("database_url"):
        releases.restore_postgresql(request.getfixturevalue("postgres"), url, archive / "records.sql")
    else:
        store_settings["home"].mkdir()
        shutil.copy(archive / "records.db", store_settings["home"])
    return store_settings | {"public_url": "https://sign.example.org"}


def holds(old, new):
    """A later release may add fields, and may change none."""
    if isinstance(old, dict):
        return all(holds(value, new[name]) for name, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(holds, old, new, strict=True))
    return old == new


def test_there_is_a_release_to_open():
    assert RELEASES


async def test_a_released_store_opens_whole_and_carries_on(empty_site, archive):
    site, engross = empty_site, empty_site.engross
    releases.restore_blobs(site, archive / "blobs")
    expected = json.loads((archive / "expected.json").read_bytes())

    assert holds(expected["jobs"], [job.model_dump(mode="json") for job in await site.contracts.list()])
    assert (await engross.audit.verify()).fault is None
    assert (
        content.version_of(content.digests_of(await engross.templates.files("agreement")))
        == expected["version"]
    )
    assert (await engross.templates.previews.tile("agreement")).startswith(b"\x89PNG")
    assert (await engross.keys.authenticate(expected["access_key"])).holder == "backend"
    assert site.stores.schools.derive_key(SCHOOL, "00731") == expected["derived_key"]

    signed = await site.contracts.status("signed")
    assert await site.contracts.admit("agreement", expected["request"], key="signed") == signed
    with pytest.raises(KeyConflict):
        await site.contracts.admit("agreement", expected["request"] | {"grade": 2}, key="signed")
    assert (await engross.evidence.verify(await site.contracts.download("signed"))).job == signed
    assert (await engross.evidence.reproduce("signed")).ok
    trusted = [(archive / "root.der").read_bytes(), *site.stores.chains.identities(SCHOOL)]
    assert verify((archive / "evidence.zip").read_bytes(), trusted).ok

    async with site.worker():
        await engross.operations.replay(["cancelled"])
        assert [(await site.contracts.wait(key)).status for key in ("queued", "cancelled")] == ["signed"] * 2
        assert (await engross.evidence.verify(await engross.evidence.bundle("voided"))).contract.voided
        telugu = await site.issue("telugu", expected["request"] | {"reference": "శ్రీలక్ష్మి"})
        assert (telugu.status, telugu.template_version) == ("signed", expected["version"])
    assert (await engross.audit.verify()).fault is None


@pytest.mark.sqlite_only
async def test_a_released_contract_is_completed_given_a_name_and_an_address(empty_site, archive):
    site, engross = empty_site, empty_site.engross
    releases.restore_blobs(site, archive / "blobs")
    issued = await site.contracts.download("signed")
    by_hand = {"show_link": True, "mail": False}
    with pytest.raises(InvalidRequest, match="no name for guardian"):
        await engross.parties.invite("signed", **by_hand)

    async with site.worker():
        guardian = {"name": "Meera Rao", "email": MOTHER}
        invited = await engross.parties.invite("signed", contacts=[guardian], **by_hand)
        await sign(links_of(site, invited)["guardian"])
        job = await reaching(site, "completed", "signed")
        bundle = await engross.evidence.bundle("signed")

    final = await site.contracts.download("signed")
    assert final.startswith(issued)
    for proof in (final, bundle):
        verdict = await engross.evidence.verify(proof)
        assert verdict.ok, verdict.failure
        assert (verdict.job.job_id, [each.field for each in verdict.signers]) == (
            job.job_id,
            ["school", "guardian"],
        )
    assert (await engross.audit.verify()).fault is None
