"""Which key signs, through the whole workflow."""

import os
from datetime import timedelta

import pytest
from structlog.testing import capture_logs

from engross import worker
from engross.documents.signing import create_development_key
from engross.schemas.errors import InvalidSettings, InvalidSigningKey
from engross.workflows.contracts import sign
from support import keys
from support.authority import running_authority
from support.environment import environment_of
from support.signing import clock_moved
from support.site import eventually, sample
from support.troubles import outcomes


@pytest.mark.postgresql_only
async def test_a_school_has_its_own_identity_and_rotating_it_leaves_old_contracts_provable(working, tmp_path):
    first, second = keys.issue("Northfield School"), keys.issue("Northfield Academy")
    by_platform = await working.issue("platform")
    file = first.pkcs12(tmp_path)
    with environment_of(os.environ | {"NORTHFIELD_PASSWORD": keys.PASSWORD}):
        await working.engross.schools.set(signing_key=str(file), signing_password_env="NORTHFIELD_PASSWORD")
        old = await working.issue("old")
        second.pkcs12(tmp_path).replace(file)
        bundle = await working.engross.evidence.bundle("old")
        new = await working.issue("new")

    assert "Northfield" not in by_platform.signing_identity
    assert old.signing_identity.startswith("CN=Northfield School ")
    assert new.signing_identity.startswith("CN=Northfield Academy ")
    for content in (bundle, *[await working.contracts.download(key) for key in ("platform", "old", "new")]):
        assert (await working.engross.evidence.verify(content)).ok


@pytest.mark.sqlite_only
async def test_a_key_that_expires_under_a_running_worker_signs_nothing_more(working, tmp_path):
    key = keys.issue(ends=timedelta(hours=1))
    await working.engross.schools.set(signing_key=str(key.pkcs12(tmp_path, password=None)))
    assert (await working.issue("before")).status == "signed"
    with clock_moved(timedelta(hours=2)):
        job = await working.issue("after")

    assert outcomes(job, "sign") == ["InvalidSigningKey"]
    assert f"expired on {key.certificate.not_valid_after_utc:%Y-%m-%d}" in job.error.message
    assert len(working.signed_pdfs()) == 1


@pytest.mark.sqlite_only
async def test_a_timestamp_outage_is_retried_and_the_level_is_kept(site):
    async def has_been_refused_twice():
        return outcomes(await site.contracts.status("k"), "sign").count("Unavailable") > 1

    site.alter(sign, pause=0.1)
    with running_authority() as authority:
        changes = {"signing_level": "B-T", "timestamp_url": authority.timestamp_url}
        site.settings = site.settings.model_copy(update=changes)
        authority.down.add("timestamp")
        async with site.worker():
            await site.contracts.submit("agreement", sample(), key="k")
            await eventually(has_been_refused_twice)
            authority.down.clear()
            await site.contracts.wait("k")

    [pdf] = site.signed_pdfs()
    found = await site.engross.evidence.verify(pdf, [keys.root().der])
    assert (found.ok, found.level, found.signers[0].time_is_proved) == (True, "B-T", True)


@pytest.mark.postgresql_only
async def test_a_worker_refuses_a_bad_platform_key_and_reports_a_schools_without_stopping(site, tmp_path):
    (development := tmp_path / "development.p12").write_bytes(create_development_key())
    for key, error, reason in [
        (None, InvalidSettings, "never generates a key"),
        (development, InvalidSigningKey, "never signs in production"),
        (keys.expired().pkcs12(tmp_path, None), InvalidSigningKey, "expired on"),
        (keys.not_yet_valid().pkcs12(tmp_path, None), InvalidSigningKey, "not valid until"),
    ]:
        settings = site.settings.model_copy(
            update={"signing_key": key and str(key), "signing_password": None}
        )
        with pytest.raises(error, match=reason):
            async with worker.serve(settings, ["contracts"], renderer=site.renderer):
                pass

    await site.engross.acting("careless").schools.create(signing_key=str(development))
    with capture_logs() as logs:
        async with site.worker():
            assert (await site.issue("k")).status == "signed"
    [complaint] = [line for line in logs if line["event"] == "a school cannot sign"]
    assert (complaint["school"], complaint["code"]) == ("careless", "InvalidSigningKey")
