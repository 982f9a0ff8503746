"""The examples and figures in docs/templates.md are true."""

import re
import subprocess
from itertools import count
from pathlib import Path

import pytest

from engross.documents import content, data_schema, measure, render
from engross.documents.annexes import preparing
from engross.documents.layout.images import MAX_IMAGE_PIXELS
from engross.documents.template import addresses, annexes, form, markdown, wording, work
from engross.documents.template.dates import time_zone
from engross.documents.template.filters import filters_for
from engross.documents.template.manifest import locale_of
from engross.documents.text.shaping import MAX_CLUSTER
from engross.documents.typesetter import MAX_PAGES
from engross.schemas import data
from engross.schemas.signatures import MAX_PARTIES
from support.fonts import bar_font, collection_of
from support.programs import installed
from support.templates import SIGNED_BY_SCHOOL, agreement, make_template, page_texts, png, write_files

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs" / "templates.md").read_text(encoding="utf-8")


def examples(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", MANUAL, re.DOTALL | re.MULTILINE)


[DATA] = examples("json")
SETTINGS, FONTS = examples("toml")


@pytest.mark.parametrize(
    ("body", "text"), list(zip(examples("jinja"), examples("text"), strict=True)), ids=count()
)
def test_an_example_prints_what_the_manual_says(body, text):
    template = make_template(body, files={"template.toml": SETTINGS, "images/logo.png": png()})
    [page] = page_texts(render(template, DATA.encode()))
    # MuPDF reads a word into each empty signature field, and no gap after a tick box.
    assert page.replace(" SIGN", "").replace("☐", "☐ ") == " ".join([*text.split(), "SS-0001 · Page 1 of 1"])


def test_the_python_example_runs(monkeypatch):
    monkeypatch.chdir(ROOT)
    [code] = examples("python")
    exec(code, names := {})
    assert names["pdf"].startswith(b"%PDF")


def test_the_fonts_example_draws_japanese_and_khmer():
    fonts = {
        "fonts/Brand-Regular.ttf": bar_font("A"),
        "fonts/Brand-Bold.ttf": bar_font("B"),
        "fonts/NotoSansCJK-Regular.ttc": collection_of(bar_font("美")),
        "fonts/NotoSansKhmer-Regular.ttf": bar_font("ក"),
    }
    pdf = render(make_template("A **B** 美 ក" + SIGNED_BY_SCHOOL, settings=FONTS, files=fonts), {})
    assert measure(pdf).page_count == 1
    assert page_texts(pdf)[0].startswith("A B 美 ក")


def test_the_shell_example_prints_the_version(tmp_path):
    command = [installed("sh", "dash"), "-c", *examples("sh")]
    output = subprocess.run(
        command, cwd=write_files(tmp_path, agreement().files), capture_output=True, text=True
    )
    assert f"sha256:{output.stdout.split()[0]}" == agreement().version


def test_every_filter_is_listed():
    names = filters_for(locale_of("en"), time_zone("UTC")).keys() - {"d"}
    assert [name for name in names if not re.search(rf"`{name}[`(]", MANUAL)] == []


@pytest.mark.parametrize(
    "limit",
    [
        f"{data.MAX_BYTES >> 20} MiB, nested {data.MAX_DEPTH} deep",
        f"| {data.MAX_DIGITS} digits",
        f"list filter | {work.MAX_ROWS:,} |",
        f"{work.BASE_STEPS:,} steps, plus {work.STEPS_PER_VALUE} for each value",
        f"up to {work.MAX_STEPS:,}",
        f"| {work.MAX_TEXT:,} characters",
        f"Pages | {MAX_PAGES:,} |",
        f"fields | {form.MAX_SIGNATURES} |",
        f"Choices | {form.MAX_CHOICES}, of {form.MAX_WORDING:,} characters",
        f"for signing | {MAX_PARTIES} |",
        f"QR code | {addresses.MAX_ADDRESS:,} bytes",
        f"marks | {MAX_CLUSTER} characters",
        f"data | {data_schema.MAX_PROBLEMS} |",
        f"{wording.MAX_SOURCE_BYTES >> 10} KiB each",
        f"each other | {markdown.MAX_NESTING} |",
        f"{content.MAX_FILES} files, {content.MAX_BYTES >> 20} MiB",
        f"{MAX_IMAGE_PIXELS:,} pixels",
        f"{wording.MAX_INCLUDES:,}, of {wording.MAX_SOURCE_BYTES >> 10} KiB in all",
        f"in all, {wording.MAX_INCLUDE_DEPTH} deep",
        f"{preparing.MAX_PAGES} pages, {preparing.MAX_FILE_BYTES >> 20} MiB",
        f"MiB, {preparing.MAX_CHARACTERS:,} char",
        f"to a contract | {annexes.MAX_PREPARED_BYTES >> 20} MiB",
    ],
)
def test_a_stated_limit_is_the_one_in_the_code(limit):
    assert limit in MANUAL
