"""Someone's program, which uses each part of engross and prints its own settings from before and after."""

import asyncio
import decimal
import gc
import io
import json
import logging
import os
import signal
import sys
import warnings
from pathlib import Path

import openpyxl
import pymupdf
import structlog
from PIL import Image, ImageFile
from reportlab import rl_config
from temporalio import runtime

LOGGERS = ["", "pyhanko", "pyhanko_certvalidator", "pypdf", "temporalio", "temporalio.activity", "fontTools"]


def settings():
    loggers = map(logging.getLogger, LOGGERS)
    found = {
        "collector": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "logging": [(each.level, each.handlers, each.propagate, each.disabled) for each in loggers],
        "log records": (logging.root.manager.disable, logging.getLogRecordFactory()),
        # A library that loads may set the terms of its own kinds of warning.
        "warnings": [each for each in warnings.filters if each[2].__module__ == "builtins"],
        "signals": [signal.getsignal(number) for number in signal.valid_signals()],
        "interpreter": (sys.getrecursionlimit(), sys.get_int_max_str_digits(), sys.excepthook, sys.path),
        "process": (dict(os.environ), Path.cwd(), os.umask(0o022), os.nice(0)),
        "decimal": (decimal.getcontext().prec, decimal.getcontext().rounding, decimal.getcontext().traps),
        "structlog": structlog.is_configured(),
        "Temporal": runtime.Runtime.default(),
        "Pillow": (Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES),
        "ReportLab": {name: value for name, value in vars(rl_config).items() if not name.startswith("_")},
        "PyMuPDF": [
            pymupdf.TOOLS.mupdf_display_errors(),
            pymupdf.TOOLS.mupdf_display_warnings(),
            pymupdf.TOOLS.set_small_glyph_heights(),
            pymupdf.TOOLS.unset_quad_corrections(),
            pymupdf.TOOLS.show_aa_level(),
        ],
    }
    return {name: repr(value) for name, value in found.items()}


def use_the_library():
    """Returns the data, and its signed PDF with a fault that pyHanko logs."""
    from engross import documents
    from engross.documents.content import builtin_folder
    from engross.documents.signing import create_development_key, open_signer
    from engross.evidence.bundle import verify

    folder = builtin_folder("enrolment")
    data = (folder / "samples/standard.json").read_bytes()
    pdf = documents.render(documents.Template.load(folder), data)
    documents.measure(pdf)
    Path("key.p12").write_bytes(create_development_key())
    signed = open_signer("key.p12", None).sign(pdf)
    altered = b"startxref ".join(signed.rsplit(b"startxref\n", 1))
    verify(altered, [])
    return data, altered


async def use_the_service(data):
    from engross import worker
    from engross.batches.sheets.xlsx import XlsxBook
    from engross.settings import Settings
    from engross.starter import Engross

    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["A1"].number_format = 73915284, "yyyy-mm-dd"  # Too large for a date.
    book.save(file)
    sheets = XlsxBook(file)
    assert list(sheets.lines(sheets.tabs[0]))

    async with worker.serve(Settings.load()), Engross() as engross:
        job = await engross.contracts.submit("enrolment", data)
        assert (await engross.contracts.wait(job.job_id)).status == "signed"


def main():
    os.umask(0o022)
    logged, switched = [], []
    handler = logging.Handler()
    handler.emit = lambda record: record.name.startswith("pyhanko") and logged.append(record.name)
    logging.basicConfig(level=logging.DEBUG, handlers=[handler])
    gc.disable = lambda: switched.append("off")
    before = settings()

    data, altered = use_the_library()
    asyncio.run(use_the_service(data))
    seen = {"before": before, "after": settings(), "logged_within_engross": logged.copy()}

    from pyhanko.pdf_utils.reader import PdfFileReader

    PdfFileReader(io.BytesIO(altered))
    print(json.dumps(seen | {"collector_switched": switched, "logged_by_the_hosts_own_call": logged}))


main()
