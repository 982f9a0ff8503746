"""What a team would write in place of engross: render, read back and sign, in one process for each core.

    python benchmarks/plain_script.py typst|limit TEMPLATE ROWS.jsonl KEY.p12 OUT

It keeps no records, and flushes nothing to the disk. Typst is given the text that engross's template makes.
"""

import gc
import json
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

from engross import documents
from engross.schemas.data import normalize


def with_typst(template, key, rows):
    from engines.finishing import read_back, stock_signer
    from engines.plain import plain
    from engines.typst import engine

    sign = stock_signer(key)
    with tempfile.TemporaryDirectory() as folder, engine(template.design, Path(folder)) as render:
        for data in rows:
            document = template.document(template.schema.apply(normalize(data)))
            pdf = render(plain(document, template.design, Path(folder)))
            read_back(pdf)
            yield sign(pdf)


def with_engross(template, key, rows):
    signer = documents.Pkcs12Signer(key)
    for data in rows:
        pdf = documents.render(template, data)
        documents.measure(pdf)
        yield signer.sign(pdf)


def work(engine, template, key, out, lines):
    gc.set_threshold(100_000)  # As engross's own processes do.
    rows = [json.loads(line) for line in lines]
    names = [row.pop("roll") for row in rows]
    issue = {"typst": with_typst, "limit": with_engross}[engine]
    for name, pdf in zip(names, issue(documents.Template.load(template), key, rows), strict=True):
        Path(out, f"{name}.pdf").write_bytes(pdf)


if __name__ == "__main__":
    engine, template, sheet, key, out = sys.argv[1:]
    Path(out).mkdir()
    lines, cores = Path(sheet).read_text().splitlines(), os.process_cpu_count()
    with multiprocessing.Pool(cores) as pool:
        pool.starmap(work, [(engine, template, key, out, lines[core::cores]) for core in range(cores)])
