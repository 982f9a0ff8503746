import json
import shutil

import pymupdf
import pytest

from engross.embedded.keeper import free_port
from engross.schemas.digests import digest_of
from support.site import AGREEMENT, sample

LONG = AGREEMENT / "samples" / "long.json"


async def test_a_contract_is_issued_listed_downloaded_and_verified(working, tmp_path):
    out, again = tmp_path / "a1.pdf", tmp_path / "again.pdf"
    issued = await working.cli("issue", AGREEMENT, LONG, "--key", "a1", "--out", out, "--json")

    job = issued.json
    assert (issued.code, job["status"], job["signed_digest"]) == (0, "signed", digest_of(out.read_bytes()))
    assert ("for development only" in issued.err) != working.settings.production
    assert (await working.cli("--json", "status", job["job_id"])).json == job
    assert (await working.cli("list", "--json")).json == [job]
    assert job["signed_digest"] in (await working.cli("status", "a1")).out
    assert (await working.cli("download", "a1", "--out", again)).code == 0
    assert again.read_bytes() == out.read_bytes()
    assert (await working.cli("verify", out)).code == 0
    again.write_bytes(out.read_bytes().replace(b"/MediaBox", b"/MediaBoy", 1))
    assert (await working.cli("verify", again)).code == 1


@pytest.mark.sqlite_only
async def test_no_wait_returns_a_queued_job_and_download_waits_for_it(site, tmp_path):
    assert (await site.cli("issue", "agreement", LONG, "--key", "k", "--no-wait", "--json")).json[
        "status"
    ] == "queued"
    async with site.worker():
        assert (await site.cli("download", "k", "--out", tmp_path / "k.pdf")).code == 0
    assert (tmp_path / "k.pdf").read_bytes() == await site.contracts.download("k")


@pytest.mark.sqlite_only
async def test_a_preview_is_watermarked_unsigned_and_stores_nothing(site, tmp_path):
    before = site.entries()
    assert (await site.cli("preview", "agreement", LONG, "--out", tmp_path / "p.pdf")).code == 0

    assert "PREVIEW" in pymupdf.open(tmp_path / "p.pdf")[0].get_text()
    assert b"/ByteRange" not in (tmp_path / "p.pdf").read_bytes()
    assert (site.blobs(), site.entries()) == ({}, before)


@pytest.mark.sqlite_only
async def test_bad_input_is_explained_and_leaves_the_key_free(working, tmp_path):
    (tmp_path / "broken.json").write_text('{\n  "student": SECRET\n}')
    unfit = sample(
        grade="SECRET", student="", agreed_on="SECRET", courses=[{"code": "c", "title": "t", "fee": -7531}]
    )
    (tmp_path / "unfit.json").write_text(json.dumps(unfit))
    mistaken = shutil.copytree(AGREEMENT, tmp_path / "mistaken")
    (mistaken / "body.md").write_text("# Title\n\nDear {{ guardian | }}\n")
    cases = [
        (["agreement", tmp_path / "broken.json"], ["broken.json, line 2"]),
        (["agreement", tmp_path / "unfit.json"], ["grade", "student", "agreed_on", "courses[0].fee"]),
        (["agreement", tmp_path / "absent.json"], ["absent.json: No such file"]),
        (["agreemnt", LONG], ["no template 'agreemnt'", "engross template list"]),
        ([tmp_path / "absent", LONG], ["absent"]),
        ([mistaken, LONG], ["body.md", "line 3"]),
        (["agreement", LONG, "--out", tmp_path / "absent" / "k.pdf"], ["folder that exists"]),
        (["agreement", tmp_path / "unfit.json", "--out", tmp_path / "unfit.json"], ["overwrite"]),
        (["agreement", LONG, "--school", "North Field"], ["school:"]),
        (["agreement", LONG, "--kye", "k"], ["--kye"]),
    ]
    for arguments, told in cases:
        refused = await working.cli("issue", *arguments, "--key", "k", "--json")
        assert refused.code == 2
        assert all(words in refused.err and words in refused.json["error"]["message"] for words in told), (
            refused
        )
        assert not any(words in refused.err for words in ("Traceback", "SECRET", "7531"))

    assert (await working.cli("issue", "agreement", LONG, "--key", "k")).code == 0


@pytest.mark.sqlite_only
async def test_a_failed_job_exits_1_and_a_conflict_exits_3(working, tmp_path):
    (tmp_path / "data.json").write_text(json.dumps(sample(student="美咲")))
    failed = await working.cli("issue", "agreement", tmp_path / "data.json", "--key", "k", "--json")
    assert (failed.code, failed.json["status"], failed.json["error"]["code"]) == (1, "failed", "MissingGlyph")
    assert len(failed.json["attempts"]) == 2

    assert (await working.cli("issue", "agreement", LONG, "--key", "k")).code == 0
    conflict = await working.cli("issue", "agreement", tmp_path / "data.json", "--key", "k", "--json")
    assert (conflict.code, conflict.json["error"]["code"]) == (3, "KeyConflict")


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("ENGROSS_TEMPORAL_ADDRESS", "127.0.0.1:{port}"),
        ("ENGROSS_DATABASE_URL", "postgresql://engross:SECRET@127.0.0.1:{port}/engross"),
        ("ENGROSS_BLOB_URL", "http://engross:SECRET@127.0.0.1:{port}/contracts"),
    ],
)
async def test_a_service_that_is_down_exits_4_and_the_same_command_works_later(working, variable, value):
    usual = working.environment
    working.environment = usual | {variable: value.format(port=free_port()), "ENGROSS_CONNECT_SECONDS": "0.1"}
    down = await working.cli("issue", "agreement", LONG, "--key", "k")
    assert (down.code, variable in down.err, "SECRET" in down.err) == (4, True, False)

    working.environment = usual
    assert (await working.cli("issue", "agreement", LONG, "--key", "k")).code == 0


@pytest.mark.sqlite_only
async def test_schools_are_set_up_by_a_script_that_can_run_again(site):
    for _ in range(2):
        for number in range(200):
            await site.engross.acting(f"school-{number}").schools.create(keep_input_days=30)
    assert (len(site.entries("school.created")), len(site.entries("school.changed"))) == (201, 200)

    changed = await site.cli(
        "school", "set", "school-7", "--require-approval", "--keep-input-days", "", "--json"
    )
    assert (changed.json["settings"]["require_approval"], changed.json["settings"]["keep_input_days"]) == (
        True,
        None,
    )
    assert not (await site.cli("school", "set", "school-7", "--no-require-approval", "--json")).json[
        "settings"
    ]["require_approval"]
    assert "keep_signed_days" in (await site.cli("school", "set", "school-7", "--keep-signed-days", "0")).err
    assert len((await site.cli("school", "list", "--json")).json) == 201


@pytest.mark.sqlite_only
async def test_a_draft_folder_is_not_signed_in_place_of_the_published_template(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    body = shutil.copytree(AGREEMENT, tmp_path / "agreement") / "body.md"
    same = await site.cli("issue", "agreement", LONG, "--no-wait", "--json")
    body.write_text(body.read_text() + "\nA draft clause.\n")

    for command in (["issue", "agreement", LONG], ["batch", "agreement", LONG, "--key-column=k", "--out=o"]):
        refused = await site.cli(*command)
        assert (refused.code, "Write ./agreement for the folder" in refused.err) == (2, True)
    assert [job.job_id for job in await site.contracts.list()] == [same.json["job_id"]]

    draft = await site.cli("issue", "./agreement", LONG, "--key=draft", "--no-wait", "--json")
    assert draft.json["template_version"] != same.json["template_version"]
