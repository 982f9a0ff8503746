"""Where the time of one signed agreement goes, and how much of it is spent inside libraries.

python benchmarks/breakdown.py [--rows 2000] [--contracts 15]
"""

import argparse
import gc
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median

import pymupdf
from reportlab.pdfbase.pdfdoc import PDFDocument
from samples import AGREEMENT, Samples, key_file
from timing import clock

from engross.documents import Pkcs12Signer, Template, data_schema, measuring, rendering, typesetter
from engross.documents.pdf import file
from engross.documents.signing import adapters, signer
from engross.documents.text.shaping import Shaper

PARTS = [
    ("render", rendering, "render"),
    ("  normal form", rendering, "normalize"),
    ("  schema", data_schema.DataSchema, "apply"),
    ("  template", Template, "document"),
    ("  layout", typesetter.Typesetter, "lay_out"),
    ("    shaping new words", Shaper, "_shape_word"),
    ("  drawing and writing", typesetter, "write_pdf"),
    ("    libdeflate", file, "deflated"),
    ("    ReportLab", PDFDocument, "format"),
    ("measure", measuring, "measure"),
    ("  pypdf opens the file", measuring, "PdfReader"),
    ("  MuPDF runs the pages", measuring, "_text_of"),
    ("  MuPDF lists the words", pymupdf.TextPage, "extractWORDS"),
    ("sign", signer.PadesSigner, "sign"),
    ("  pyHanko opens the file", adapters.SignatureUpdate, "__init__"),
]


def main(options):
    with tempfile.TemporaryDirectory() as folder:
        key = Pkcs12Signer(key_file(Path(folder)))
    template, samples, spent, runs = Template.load(AGREEMENT), Samples(), Counter(), []
    for part in PARTS:
        clock(spent, *part)
    gc.freeze()
    for _ in range(options.contracts + 1):
        pdf = rendering.render(template, samples.agreement(options.rows))
        measuring.measure(pdf)
        key.sign(pdf)
        runs.append(spent.copy())
        spent.clear()
    for part, *_ in PARTS:
        print(f"{part:28}{median(run[part] for run in runs[1:]):8.1f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--contracts", type=int, default=15, help="after the one that warms up")
    main(parser.parse_args())
