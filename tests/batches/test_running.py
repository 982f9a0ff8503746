import asyncio
import os
import shutil
import tracemalloc

import openpyxl
import pytest

from engross.embedded.keeper import free_port
from engross.schemas.batches import BatchOptions
from engross.schemas.digests import digest_of
from engross.schemas.errors import Unavailable
from support.sheets import HEADER, pupil, read_results, write_csv
from support.site import AGREEMENT
from support.templates import page_texts

BY_ROLL = BatchOptions(key_column="Roll")


async def run(site, sheet, out, *more, template="agreement"):
    return await site.cli("batch", template, sheet, "--key-column", "roll", "--out", out, "--json", *more)


def edited(tmp_path, file, old, new):
    folder = shutil.copytree(AGREEMENT, tmp_path / "edited", dirs_exist_ok=True)
    text = (folder / file).read_text()
    assert old in text
    (folder / file).write_text(text.replace(old, new))
    return folder


async def test_a_batch_signs_the_good_rows_reports_the_others_and_can_be_run_again(working, tmp_path):
    out, rows = tmp_path / "out", [pupil("00731"), pupil(2, "lots"), pupil(3, student="Tara 🎒"), pupil(4)]
    sheet = write_csv(tmp_path, HEADER, *rows, "00731,,,,,S2,Robotics,100")

    checked = await run(working, sheet, out, "--check")
    assert (checked.code, checked.json["pending"], checked.json["refused"]) == (2, 2, 2)
    assert [each["row"] for each in checked.json["findings"]] == [3, 4]
    assert checked.json["findings"][0]["column"] == "H (Fee)"
    assert (await working.contracts.list(), out.exists()) == ([], False)

    first = await run(working, sheet, out)
    results = read_results(out / "results-agreement.csv")
    assert first.code == 2
    assert [(line["rows"], line["key"], line["status"], line["error"]) for line in results] == [
        ("2 6", "00731", "signed", ""),
        ("3", "2", "refused", "InvalidRequest"),
        ("4", "3", "failed", "MissingGlyph"),
        ("5", "4", "signed", ""),
    ]
    assert not any(value in first.out + first.err for value in ("lots", "Tara", "Ada"))
    job, pdf = await working.contracts.status(results[0]["job_key"]), out / results[0]["file"]
    assert (job.job_id, job.signed_digest) == (results[0]["job_id"], digest_of(pdf.read_bytes()))
    assert all(text in page_texts(pdf.read_bytes())[0] for text in ("Geometry", "Robotics", "1 of 1"))

    pdf.write_bytes(b"%PDF cut short")
    (leftover := out / f".{'0' * 16}.partial").touch()
    os.utime(leftover, (0, 0))
    countersigned = out / results[3]["file"]
    countersigned.write_bytes(longer := countersigned.read_bytes() + b"a second signature")
    write_csv(tmp_path, HEADER, pupil(4), pupil(3), pupil(2), rows[0], "00731,,,,,S2,Robotics,100.00")
    second = await run(working, sheet, out)
    assert (second.code, second.json["signed"], second.json["signed_earlier"]) == (0, 4, 2)
    assert (digest_of(pdf.read_bytes()), countersigned.read_bytes()) == (job.signed_digest, longer)
    assert not leftover.exists()

    write_csv(tmp_path, HEADER, pupil(4, 901), pupil(5, 500), pupil(731))
    third = await run(working, sheet, out)
    assert (third.code, third.json["conflict"], third.json["signed"]) == (3, 2, 1)
    assert results[3]["job_id"] in third.json["findings"][0]["message"]
    assert f"{job.job_id} but for its leading zeros" in third.json["findings"][1]["message"]
    assert len(working.signed_pdfs()) == len(list(out.glob("*.pdf"))) == 5


@pytest.mark.sqlite_only
async def test_keys_are_private_and_stay_apart_by_template_term_and_spelling(working, tmp_path):
    names = ["../../Ada Li", "/ada/li", "ADA LI", "=1+1", "x;@y", "..", "CON", "क्षितिज" * 40, "a\x01b", "007"]
    out, sheet = tmp_path / "deep" / "out", write_csv(tmp_path, HEADER, *map(pupil, names))
    assert (await run(working, sheet, out)).code == 0

    results = read_results(out / "results-agreement.csv")
    assert [line["file"][:-12] for line in results[:4]] == ["Ada-Li-", "ada-li-", "ADA-LI-", "1-1-"]
    assert [line["key"] for line in results[3:5]] == ["'=1+1", "x;'@y"]
    cells = [row[1] for row in openpyxl.load_workbook(out / "results-agreement.xlsx").active][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(n.replace("\x01", " "), "s") for n in names]
    for line in results:
        job = await working.contracts.status(line["job_key"])
        history = await working.bare.get_workflow_handle(job.workflow_id).fetch_history()
        assert "Ada Li" not in history.workflow_id + str(history.events)

    write_csv(tmp_path, HEADER, pupil("007"))
    await working.publish(edited(tmp_path, "template.toml", '"agreement"', '"receipt"'))
    assert (await run(working, sheet, out, template="receipt")).json["signed_earlier"] == 0
    assert (await run(working, sheet, out, "--term", "../Spring", "--again")).json["signed_earlier"] == 0
    assert (await run(working, sheet, out, "--term", "../spring")).json["signed_earlier"] == 1
    pdfs = list(tmp_path.rglob("*.pdf"))
    assert {path.parent for path in pdfs} == {out}
    assert len({path.name.casefold() for path in pdfs}) == len(names) + 2


@pytest.mark.sqlite_only
async def test_two_runs_at_once_and_a_passing_outage_still_sign_each_row_once(working, tmp_path, monkeypatch):
    signed_pdf, outages = working.stores.jobs.signed_pdf, [Unavailable("The blob store is away.")]

    def flaky(*arguments):
        if outages:
            raise outages.pop()
        return signed_pdf(*arguments)

    monkeypatch.setattr(working.stores.jobs, "signed_pdf", flaky)
    check = working.engross.batches.check
    with (
        await check("agreement", write_csv(tmp_path, HEADER, pupil(1), pupil(2)), BY_ROLL) as one,
        await check("agreement", write_csv(tmp_path, HEADER, pupil(1), pupil(2, 901)), BY_ROLL) as other,
    ):
        ends = await asyncio.gather(one.run(tmp_path / "out"), other.run(tmp_path / "out"))
    assert sorted((end.signed, end.conflict) for end in ends) == [(1, 1), (2, 0)]
    assert (outages, len(working.signed_pdfs())) == ([], 2)


@pytest.mark.sqlite_only
async def test_what_stops_a_whole_batch_is_said_once_and_signs_nothing(site, tmp_path):
    sheet, out = (
        write_csv(tmp_path, HEADER, pupil(1), pupil(2), name="results-agreement.csv"),
        tmp_path / "out",
    )
    for arguments, cause in {
        (sheet, tmp_path): "would overwrite the input",
        (sheet, sheet): "Give a folder",
        (tmp_path / "absent.csv", out): "No such file",
        (sheet, out, "--set", "grade"): "FIELD=VALUE",
        (sheet, out, "--set", "media consent=perhaps"): "must be yes or no",
        (sheet, out, "--map", "Fee=fees"): "nearest is courses.fee",
        (sheet, out, "--encoding", "klingon"): "--encoding",
    }.items():
        refused = await run(site, *arguments)
        assert (refused.code, cause in refused.json["error"]["message"]) == (2, True), refused
    await site.engross.schools.create(require_approval=True)
    assert (await run(site, sheet, out)).json["error"]["code"] == "NotAllowed"
    site.environment |= {
        "ENGROSS_TEMPORAL_ADDRESS": f"127.0.0.1:{free_port()}",
        "ENGROSS_CONNECT_SECONDS": "0.1",
    }
    assert (await run(site, sheet, out)).code == 4
    assert await site.contracts.list() == []


@pytest.mark.sqlite_only
async def test_the_rows_of_a_long_sheet_stay_out_of_memory(site, tmp_path):
    async def peak(count):
        sheet = write_csv(tmp_path, HEADER, *(pupil(n, student="x" * 5000) for n in range(count)))
        tracemalloc.start()
        try:
            with await site.engross.batches.check("agreement", sheet, BY_ROLL) as batch:
                assert batch.progress.pending == count
                return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    await peak(1)
    assert await peak(1000) - await peak(400) < 600 * 1500
