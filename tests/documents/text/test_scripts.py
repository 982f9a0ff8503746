"""The fonts for further scripts, which no version pins."""

import hashlib
import json
import subprocess
import sys
from io import BytesIO
from pathlib import Path

import pymupdf
import pytest
from icu4py.breakers import LineBreaker
from pypdf import PdfReader

from engross.documents import Template, content, measure, render
from engross.documents.assets import scripts
from engross.documents.layout.svg import rasterize
from engross.documents.reading import html_of
from engross.schemas.errors import MissingGlyph
from engross.schemas.signatures import Mark
from support import keys
from support.fonts import bar_font
from support.sealing import sealed, unsigned
from support.signing import signer_for
from support.templates import AGREEMENT, SIGNED_BY_SCHOOL, make_template, page_texts, write_files
from support.typesetting import poppler_text
from support.verapdf import violations

GOLDEN = Path(__file__).parents[2] / "golden" / "templates" / "further-scripts"
SAMPLE = json.loads((GOLDEN / "samples" / "names.json").read_bytes())


def pupil(name, **options):
    template = make_template("{{ v }}\n\n**{{ v }}**\n\n*{{ v }}*" + SIGNED_BY_SCHOOL, **options)
    return template, render(template, {"v": name})


@pytest.mark.parametrize("name", SAMPLE["names"].values(), ids=SAMPLE["names"])
def test_a_name_prints_in_its_own_two_fonts_and_can_be_copied(name):
    _, pdf = pupil(name)
    regular, bold = scripts.embedded_in(pdf)
    assert measure(pdf).page_count == 1
    assert bold == regular.replace("Regular", "Bold")
    for text in (page_texts(pdf)[0], poppler_text(pdf), PdfReader(BytesIO(pdf)).pages[0].extract_text()):
        assert text.count(name) == 3
    assert f"<strong>{name}</strong>" in html_of(pdf)


def test_thai_breaks_between_words_whatever_the_templates_language():
    template = make_template("{{ v }}", settings='[page]\nsize = "90mm x 150mm"')
    with pymupdf.open(stream=render(template, {"v": SAMPLE["thai"]})) as document:
        lines = document[0].get_text().splitlines()
    assert len(lines) > 3
    assert [word for line in lines for word in LineBreaker(line, "th")] == list(
        LineBreaker(SAMPLE["thai"], "th")
    )


def test_the_stamp_a_typed_signature_and_the_pages_stay_archival():
    pdfs = {"pages": render(Template.load(GOLDEN), SAMPLE)}
    for script in ("Telugu", "Sinhala", "Thai"):
        name = SAMPLE["names"][script]
        signer = signer_for(keys.issue(name))
        stamped = signer.sign(unsigned())
        pdfs[script] = sealed(signer, stamped, mark=Mark(typed_name=name), name=name)
        assert 1 == poppler_text(stamped).count(name) < poppler_text(pdfs[script]).count(name)
    assert violations(pdfs) == {}


def test_a_logo_can_have_such_text():
    svg = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 90 30"><text y="20">{}</text></svg>'
    one, other = (rasterize(svg.format(letter).encode())[0] for letter in "కమ")
    assert one != other


def test_a_folder_has_the_digest_that_release_0_1_0_gave_it():
    assert (
        Template.load(AGREEMENT).version
        == "sha256:292fc29452637d3d4bc2a98b5458c0ebac3dd49cb970e220c37f4ffb49c6f1c7"
    )


def test_the_fonts_are_those_that_the_renderer_build_names():
    listed = dict(line.split()[::-1] for line in scripts.font("SHA256SUMS").decode().splitlines())
    names = [*scripts.names(bold=False), *scripts.names(bold=True)]
    assert listed == {name: hashlib.sha256(scripts.font(name)).hexdigest() for name in names}


@pytest.mark.parametrize(("name", "read"), [("Ada", ""), ("น้ำ", "NotoSansThai-Regular.ttf")])
def test_a_new_process_reads_only_the_fonts_that_it_draws(name, read):
    program = """
import pathlib, sys
from engross import documents
sys.addaudithook(lambda event, of: event == "open" and "scripts/Noto" in str(of[0]) and print(pathlib.Path(of[0]).name))
files = {"template.toml": b'name="a"\\ntitle="A"\\nlanguage="en"', "body.md": b"{{ v }}", "schema.json": b"{}"}
documents.render(documents.Template(files), {"v": sys.argv[1]}), documents.renderer_build()
"""  # noqa: E501
    done = subprocess.run(
        [sys.executable, "-P", "-c", program, name], capture_output=True, text=True, check=True
    )
    assert done.stdout.strip() == read


def test_a_copy_that_comes_with_the_version_is_the_one_that_is_drawn(tmp_path):
    template, pdf = pupil("క")
    files = content.with_script_fonts(template.files, pdf)
    [regular, _] = [path for path in files if path not in template.files]

    assert render(Template.load(write_files(tmp_path, files)), {"v": "క"}) == pdf
    assert render(Template(files | {regular: bar_font("క")}), {"v": "క"}) != pdf
    assert content.with_script_fonts(template.files, pupil("Ada")[1]) == template.files


def test_a_templates_own_font_comes_first():
    _, pdf = pupil(
        "క", settings='[fonts]\nfallback = ["fonts/own.ttf"]', files={"fonts/own.ttf": bar_font("క")}
    )
    assert scripts.embedded_in(pdf) == []


@pytest.mark.parametrize(
    ("name", "is_cjk"), [("美", True), ("さ", True), ("ー", True), ("김", True), ("ក", False)]
)
def test_a_missing_cjk_glyph_says_where_to_get_a_font(name, is_cjk):
    with pytest.raises(MissingGlyph) as caught:
        pupil(name)
    assert ("fonts-noto-cjk" in str(caught.value)) == is_cjk
