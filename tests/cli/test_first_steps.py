"""What a newcomer types first, taken from the pages as they stand."""

import re
import shlex
from pathlib import Path

import pytest

from support.templates import page_texts

pytestmark = pytest.mark.sqlite_only
ROOT = Path(__file__).parents[2]


def first_block(language, text):
    return re.search(rf"```{language}\n(.*?)```", text, re.DOTALL)[1]


async def follow(site, text):
    for line in first_block("sh", text).replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line, comments=True)
        outcome = await site.cli(*arguments)
        assert (program, outcome.code) == ("engross", 0), f"{line}\n{outcome.out}{outcome.err}"


async def test_the_readmes_commands_end_in_a_verified_bundle(working, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    await follow(working, (ROOT / "README.md").read_text().partition("## Use it")[2])

    assert (tmp_path / "contract.pdf").read_bytes() == await working.contracts.download("enr-1042")
    assert (tmp_path / "evidence.zip").is_file()


async def test_the_example_batch_gives_a_contract_for_each_pupil(working, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "batches.md").read_text()
    (tmp_path / "rows.csv").write_text(first_block("csv", page))

    await follow(working, page)

    ada, ira = ("".join(page_texts(pdf.read_bytes())) for pdf in sorted(tmp_path.glob("signed/*.pdf")))
    assert ("Ada Li" in ada, "Robotics" in ada) == (True, True)
    assert ("Ira Bhosle" in ira, "Robotics" in ira) == (True, False)
