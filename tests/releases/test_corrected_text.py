"""Contracts that `engross issue` signed in release 0.1.0, some with text that is no longer printed.

To keep the archive small, its dump of the database leaves out the built-in fonts.
"""

import sqlite3
from contextlib import closing

import pytest

from engross.documents import content
from engross.schemas.digests import digest_of
from support import releases
from support.templates import builtin, page_texts

pytestmark = pytest.mark.sqlite_only

DINARS = builtin("enrolment").samples["minimal"] | {
    "currency": "KWD",
    "courses": [{"code": "C", "title": "T", "fee": fee} for fee in ("5.321", "8.011")],
}


@pytest.fixture
def archive(tmp_path):
    return releases.unpack(releases.FOLDER / "0.1.0", "corrected-text", tmp_path / "archive")


@pytest.fixture
def store_settings(store_settings, archive):
    store_settings["home"].mkdir()
    with closing(sqlite3.connect(store_settings["home"] / "records.db")) as database, database:
        database.executescript((archive / "records.sql").read_text(encoding="utf-8"))
        fonts = [file for name, file in content.builtin("enrolment")[0].items() if name.endswith(".ttf")]
        database.executemany("INSERT INTO template_files VALUES (?, ?)", [(digest_of(f), f) for f in fonts])
    return store_settings


@pytest.fixture
def site(empty_site, archive):
    releases.restore_blobs(empty_site, archive / "blobs")
    return empty_site


async def test_reproduce_says_what_changed_and_names_the_release_that_gives_the_bytes(site):
    assert (await site.engross.evidence.reproduce("rupees")).same_text
    for key, finding in (
        ("numeric-strings", "The text of the pages DIFFERS"),
        ("pasted-mark", "The text of the pages DIFFERS"),
        ("dinars", "rounds to 2 places"),
        ("czech-words", "words cannot write this language"),
    ):
        result, shown = await site.engross.evidence.reproduce(key), await site.cli("reproduce", key)
        assert (result.outcome, result.release, shown.code) == ("different", "engross-0.1.0", 1)
        assert finding in result.conclusion
        assert result.conclusion in shown.out
        assert "install the release engross-0.1.0 " in shown.out


async def test_a_repeated_request_gets_its_first_contract_and_a_new_one_the_right_text_or_none(site):
    first = await site.contracts.status("dinars")
    async with site.worker():
        assert (await site.issue("dinars", DINARS, "enrolment")).job_id == first.job_id
        pinned = await site.issue("pinned", DINARS, f"enrolment@{first.template_version}")
        await site.issue("new", DINARS, "enrolment")
    assert (pinned.status, pinned.error.code) == ("failed", "InvalidTemplate")
    assert "Total KWD 13.332" in page_texts(await site.contracts.download("new"))[0]
