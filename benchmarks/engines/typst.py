"""Typst: one compiler and one source, given each document as JSON. It writes PDF/A-2a, which is tagged."""

import json
import shutil
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import typst

from engines.plain import PAGE, PAGES, family_of, hex_colour, save_fonts


@contextmanager
def engine(design, folder):
    look = {
        name: hex_colour(value) if name.endswith("_colour") else value
        for name, value in asdict(design.look).items()
    }
    settings = {
        **look,
        "families": list(dict.fromkeys(map(family_of, save_fonts(design, folder)["regular"]))),
        "language": design.language.partition("-")[0],
        "page_size": design.page_size,
        "margins": design.margins,
        "page": PAGE,
        "pages": PAGES,
    }
    (folder / "design.json").write_text(json.dumps(settings))
    source = shutil.copy(Path(__file__).with_name("document.typ"), folder)
    compiler = typst.Compiler(source, root=folder, font_paths=[folder], ignore_system_fonts=True)

    def render(document):
        return compiler.compile(
            sys_inputs={"document": json.dumps(document)}, pdf_standards=["a-2a"], timestamp=0
        )

    yield render
