import asyncio
import signal
from asyncio.subprocess import PIPE

import pytest

from engross.documents import Template
from support.site import ENGROSS, clean_environment
from support.templates import page_texts, write_files
from support.versions import agreement_files, reworded
from support.word import paragraph, run, word_file

pytestmark = pytest.mark.sqlite_only


async def test_a_school_takes_a_template_from_word_to_publication(site, tmp_path):
    folder, word = tmp_path / "Bus Rules", tmp_path / "rules.docx"
    word.write_bytes(word_file(paragraph("Dear {{ Parent }}", run("gone", "strike"))))
    await site.engross.schools.set(require_approval=True)

    made = await site.cli("template", "new", folder, "--from", word)
    assert "“gone” was left out" in made.out
    assert (await site.cli("template", "new", folder)).code == 2
    assert (await site.cli("template", "check", folder, "--json")).json["page_counts"] == {"example": 1}
    async with site.worker(("contracts", "previews")):
        committed = (await site.cli("template", "commit", folder, "--author", "mira", "--json")).json
        filled = await site.cli("template", "preview", "--missing", "--all-schools", "--json")
        fetched = await site.cli("template", "preview", "bus-rules", "--out", tmp_path / "pictures")

    assert (committed["name"], committed["version"]) == ("bus-rules", Template.load(folder).version)
    assert {each["state"] for each in filled.json} == {"ready"}
    assert fetched.code == 0
    assert sorted(path.name for path in (tmp_path / "pictures").iterdir()) == ["page-1.png", "tile.png"]
    assert (await site.cli("template", "approve", "bus-rules", "--by", "mira")).code == 2
    assert (await site.cli("template", "approve", "bus-rules", "--by", "ravi")).code == 0
    assert (await site.cli("template", "publish", committed["reference"])).code == 0
    [listed] = (await site.cli("template", "list", "bus-rules", "--json")).json
    assert (listed["published"], listed["approved_by"], listed["preview"]["state"]) == (True, "ravi", "ready")
    assert (await site.cli("template", "export", "bus-rules", "--out", tmp_path / "copy")).code == 0
    assert Template.load(tmp_path / "copy").version == committed["version"]


async def test_one_bad_folder_among_many_stops_no_other_and_diff_shows_the_change(working, tmp_path):
    days = {"a": "{% if %}", "b": "tenth"}
    bad, good = (write_files(tmp_path / name, reworded(day)) for name, day in days.items())

    committed = await working.cli("template", "commit", bad, good, "--json")
    compared = await working.cli("template", "diff", good, "--out", tmp_path / "marked")

    assert committed.code == 2
    assert "body.md, line 23" in committed.json[0]["error"]["message"]
    assert committed.json[1]["version"] == Template.load(good).version
    assert "before the [-first-]{+tenth+} day" in compared.out
    assert (tmp_path / "marked" / "short-1-new.png").read_bytes().startswith(b"\x89PNG")


async def test_watch_redraws_on_each_save_and_survives_a_mistake(tmp_path):
    folder, out = write_files(tmp_path / "agreement", agreement_files()), tmp_path / "out.pdf"
    command = ("template", "preview", folder, "--watch", "--out", out)
    process = await asyncio.create_subprocess_exec(
        *ENGROSS, *command, cwd=tmp_path, env=clean_environment(), stderr=PIPE
    )

    async def said(words):
        while words not in (line := await process.stderr.readline()):
            assert line

    try:
        await said(b"Wrote")
        (folder / "body.md").write_bytes(reworded("{% if %}")["body.md"])
        await said(b"body.md, line 23")
        (folder / "body.md").write_bytes(reworded("tenth")["body.md"])
        await said(b"Wrote")
    finally:
        process.send_signal(signal.SIGINT)
        await process.communicate()

    assert "tenth day" in page_texts(out.read_bytes())[0]
    assert not (tmp_path / ".engross").exists()
