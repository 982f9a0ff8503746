"""`verify`, `evidence` and `reproduce`, as a school and its auditor use them."""

import asyncio
import json
import re
import subprocess
import zipfile

import pytest

from engross.embedded.keeper import free_port
from support import keys
from support.records import execute
from support.signing import sign_with_stock_pyhanko
from support.site import ENGROSS, SCHOOL, clean_environment, sample
from support.stand_ins import HookedRenderer
from support.troubles import blob_name


@pytest.mark.postgresql_only
async def test_a_bundle_made_without_the_key_proves_one_contract_to_an_outsider(working, tmp_path):
    key, bundle = keys.issue(), tmp_path / "evidence.zip"
    await working.engross.schools.set(signing_key=str(key.pkcs12(tmp_path, password=None)))
    other = await working.issue("neighbour", sample(student="Someone Else"))
    job = await working.issue("k")
    stored = working.blobs()
    working.environment.pop("ENGROSS_SIGNING_KEY")

    written = await working.cli("evidence", "k", "--out", bundle, "--json")

    assert (written.code, written.json["has_data"]) == (0, True)
    assert working.blobs() == stored
    with zipfile.ZipFile(bundle) as archive:
        assert archive.read("contract.pdf") == await working.contracts.download("k")
        everything = b"".join(map(archive.read, archive.namelist()))
    for foreign in ("Someone Else", "neighbour", other.job_id, other.input_digest, other.signed_digest):
        assert foreign.encode() not in everything
    assert (await working.engross.evidence.verify(bundle.read_bytes())).job == job

    auditor = tmp_path / "auditor"
    auditor.mkdir()
    command = [*ENGROSS, "verify", bundle, "--trust", keys.root().chain_pem(tmp_path)]
    offline = subprocess.run(command, cwd=auditor, env=clean_environment(), capture_output=True, text=True)
    assert (offline.returncode, offline.stderr) == (0, "")
    assert "13. trust: passed" in offline.stdout
    assert list(auditor.iterdir()) == []


@pytest.mark.sqlite_only
@pytest.mark.slow
async def test_a_correction_and_a_withdrawal_show_in_status_verify_and_the_bundle(working, tmp_path):
    old, pdf, data = await working.issue("k"), tmp_path / "k.pdf", tmp_path / "data.json"
    issued = await working.contracts.download("k")
    pdf.write_bytes(await asyncio.to_thread(sign_with_stock_pyhanko, issued, keys.issue("Guardian")))
    data.write_text(json.dumps(sample(student="Corrected")))

    new = (await working.cli("issue", "agreement", data, "--key", "k2", "--supersedes", "k", "--json")).json
    again = await working.cli("issue", "agreement", data, "--key", "k3", "--supersedes", "k")
    assert (await working.cli("void", "k", "--reason", "Wrong\nstudent")).code == 0

    assert (again.code, new["supersedes"]) == (2, old.job_id)
    status = (await working.cli("status", "k", "--json")).json
    assert (status["superseded_by"], bool(status["voided_at"])) == (new["job_id"], True)
    verified = await working.cli("verify", pdf, "--school", "default")
    assert verified.code == 1
    for said in (f"as job {old.job_id}", "void since", "Wrong student", f"superseded by job {new['job_id']}"):
        assert said in verified.out
    told = (await working.engross.evidence.verify(await working.engross.evidence.bundle("k"))).contract
    assert (told.voided, told.superseded_by) == (True, new["job_id"])
    assert "reason=Wrong student" in (await working.cli("audit", "show", "k")).out.splitlines()[-1]
    assert (await working.engross.audit.verify()).ok


@pytest.mark.sqlite_only
async def test_verify_tells_one_school_nothing_of_another_and_names_no_job_for_a_changed_file(working):
    job = await working.issue("k")
    pdf, other = await working.contracts.download("k"), working.engross.acting("southfield")
    await other.schools.create()

    foreign = await other.evidence.verify(pdf)
    changed = await working.engross.evidence.verify(pdf + b"more")

    assert (foreign.intact, foreign.ok, foreign.job) == (True, False, None)
    assert SCHOOL not in foreign.model_dump_json()
    assert (await other.evidence.verify(pdf, all_schools=True)).job == job
    assert (changed.intact, changed.job) == (False, None)


@pytest.mark.postgresql_only
async def test_verify_gives_its_verdict_while_the_database_is_down(working, tmp_path):
    await working.issue("k")
    (pdf := tmp_path / "k.pdf").write_bytes(await working.contracts.download("k"))
    working.environment["ENGROSS_DATABASE_URL"] = f"postgresql://engross@127.0.0.1:{free_port()}/gone"

    trusted = await working.cli("verify", pdf, "--trust", keys.root().chain_pem(tmp_path), "--json")
    untrusted = await working.cli("verify", pdf)

    assert (trusted.code, trusted.json["records"], trusted.json["job"]) == (0, "unreachable", None)
    assert untrusted.code == 1
    assert "NOT TRUSTED" in untrusted.out
    assert "database did not answer" in untrusted.out


@pytest.mark.sqlite_only
async def test_evidence_that_cannot_be_given_is_explained(site, tmp_path):
    async def refusal(key):
        outcome = await site.cli("evidence", key, "--out", tmp_path / "never.zip", "--json")
        assert not (tmp_path / "never.zip").exists()
        return outcome.code, outcome.json["error"]["code"]

    async with site.worker():
        job = await site.issue("k")
        site.stores.blobs.bucket.put_all({blob_name(job.input_digest): b"{}"})
        assert await refusal("k") == (1, "ContentLost")
    await site.contracts.admit("agreement", sample(), key="queued")

    assert await refusal("unknown") == (2, "NotFound")
    assert await refusal("queued") == (2, "NotAllowed")


class OlderRenderer(HookedRenderer):
    """Another build, which ends its files otherwise, and may print other data."""

    data = None

    async def render(self, source, data):
        rendered = await super().render(source, self.data or data)
        return rendered._replace(pdf=rendered.pdf + b"\n", renderer_build="engross-0.0.9+0123456789ab")


@pytest.mark.sqlite_only
async def test_reproduce_compares_bytes_and_across_builds_text_and_pages(site):
    async with site.worker():
        job = await site.issue("same")
    async with site.worker(renderer=(older := OlderRenderer(site))):
        await site.issue("older")
        older.data = json.dumps(sample(student="Someone Else")).encode()
        await site.issue("misprinted")
    reproduce = site.engross.evidence.reproduce

    same, equivalent = await reproduce("same"), await reproduce("older")
    misprinted = await site.cli("reproduce", "misprinted")
    execute(site, "UPDATE jobs SET renderer_build = :build", build=job.renderer_build)

    assert (same.outcome, same.reproduced_digest) == ("identical", job.output_digest)
    assert (equivalent.outcome, equivalent.same_text, equivalent.ok) == ("equivalent", True, True)
    assert misprinted.code == 1
    assert "text of the pages DIFFERS" in misprinted.out
    assert "install the release engross-0.0.9 " in misprinted.out
    assert (await reproduce("older")).outcome == "different"


@pytest.mark.parametrize("ending", ["voided", "superseded"])
async def test_a_withdrawn_contract_is_not_ok_in_any_copy_even_once_it_is_erased(working, ending):
    await working.issue("k")
    evidence, pdf = working.engross.evidence, await working.contracts.download("k")
    older_bundle = await evidence.bundle("k")
    # The signature does not cover its own spelling, so this copy is intact and has another digest.
    respelt = re.sub(rb"(?<=/Contents <)[0-9A-F]{999,}", lambda digits: digits[0].lower(), pdf)
    assert respelt != pdf
    copies = [pdf, respelt, older_bundle]
    assert [(await evidence.verify(each)).ok for each in copies] == [True] * 3

    if ending == "voided":
        await working.contracts.void("k", "Withdrawn by the family")
    else:
        await working.issue("k2", sample(student="Corrected"), supersedes="k")

    for is_erased in (False, True):
        if is_erased:
            await working.engross.erasure.erase("k")
        for copy in copies:
            found = await evidence.verify(copy)
            assert (found.trusted, found.ok, found.failure.name) == (True, False, "standing")
            assert (found.withdrawal.voided, found.withdrawal.is_certain) == (ending == "voided", True)
            assert ("by the family" in found.failure.detail) == (ending == "voided" and not is_erased)


@pytest.mark.sqlite_only
async def test_a_contract_in_force_stays_ok_beside_its_void_twin_and_after_its_erasure(working):
    await working.issue("void")
    void = await working.contracts.download("void")
    await working.contracts.void("void", "Issued too early")
    await asyncio.sleep(1.1)  # A signature gives its time in whole seconds.
    await working.issue("anew")
    anew = await working.contracts.download("anew")

    for erased in (None, "anew", "void"):
        if erased:
            await working.engross.erasure.erase(erased)
        assert [(await working.engross.evidence.verify(each)).ok for each in (void, anew)] == [False, True]
