"""What engross takes from the undocumented parts of libraries. Each test names the one file to mend."""

import io
import re
from decimal import Decimal
from pathlib import Path
from xml.etree.ElementTree import fromstring

import pymupdf
import pytest
from jinja2 import nodes
from mammoth import documents, docx
from openpyxl.worksheet._reader import WorkSheetParser
from openpyxl.xml.constants import SHEET_MAIN_NS
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter

from engross.documents import measuring, render
from engross.documents.signing.adapters import SignatureUpdate
from engross.documents.template.syntax import parse
from support.site import sample
from support.templates import agreement
from support.word import paragraph, word_file

ROOT = Path(__file__).parents[1]
USED_ONLY_IN = {
    r"(from|import) reportlab": "documents/pdf/file.py",
    r"def _update_meta": "documents/signing/adapters.py",
    r"def _tokenize": "documents/template/syntax.py",
    r"from openpyxl\.(reader|worksheet\._reader|styles\.stylesheet)": "batches/sheets/xlsx.py",
    r"(from|import) mammoth": "documents/authoring/word/blocks.py",
    r"from pymupdf import mupdf|pymupdf\.mupdf": "documents/measuring.py",
}


@pytest.mark.parametrize(("use", "file"), USED_ONLY_IN.items())
def test_each_use_stays_in_its_file(use, file):
    packages = [path.parent for path in ROOT.glob("*/__init__.py")]
    sources = [*ROOT.glob("*.py"), *(path for package in packages for path in package.rglob("*.py"))]
    assert [path for path in sources if re.search(use, path.read_text())] == [ROOT / file]


def test_reportlab_writes_the_identifier_that_pdf_file_gives_it():
    """Its own would be the same for every document."""
    pdfs = [render(agreement(), sample(student=name)) for name in ("Asha", "Ravi")]
    assert len({re.findall(rb"/ID\s*\[<(\w{32})>", pdf)[-1] for pdf in pdfs}) == 2


def test_pyhanko_leaves_the_metadata_alone_when_adapters_tells_it_to():
    pdf = render(agreement(), sample())

    def appended_by(writer):
        update, file = writer(io.BytesIO(pdf)), io.BytesIO()
        update.update_root()
        update.write(file)
        return file.getvalue()[len(pdf) :]

    assert b"pyHanko" in appended_by(IncrementalPdfFileWriter)
    assert b"pyHanko" not in appended_by(SignatureUpdate)


def test_jinja_takes_its_tokens_from_syntax():
    assert parse("{{ 0.1 }}").find(nodes.Const).value == Decimal("0.1")


def test_openpyxl_parses_a_row_as_xlsx_expects():
    row = fromstring(f'<row xmlns="{SHEET_MAIN_NS}" r="4"><c r="B4" s="2"><v>7.5</v></c></row>')
    assert WorkSheetParser(None, [], data_only=True).parse_row(row) == (
        4,
        [{"row": 4, "column": 2, "value": 7.5, "data_type": "n", "style_id": 2}],
    )


def test_mammoth_reads_the_tree_that_blocks_expects():
    [read] = docx.read(io.BytesIO(word_file(paragraph("Fees", align="center")))).value.children
    assert (type(read), read.alignment) == (documents.Paragraph, "center")
    assert read.children[0].children == [documents.Text("Fees")]


def test_mupdf_gives_measuring_the_words_that_are_off_the_page():
    page = pymupdf.open().new_page(width=100, height=100)
    page.insert_text((300, 50), "outside")
    assert [word[4] for word in measuring._text_of(page).extractWORDS()] == ["outside"]
