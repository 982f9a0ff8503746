"""CPU time of the library on documents of many kinds, and of a process that has only just started.

python benchmarks/documents.py [CASE...] [--cjk-font FILE] [--json]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from kinds import DEBIAN_CJK_FONT, kinds
from samples import AGREEMENT, Samples, key_file
from timing import timed

from engross.documents import Pkcs12Signer, Template, measure, render
from engross.documents.authoring.pictures import of_pages
from engross.documents.content import read_folder
from engross.evidence.pdf import verify_pdf


class Cases:
    """Each public method is a case, and yields rows of the table."""

    def __init__(self, folder, cjk_font):
        self._folder, self._cjk_font = folder, cjk_font
        self._signer, self._samples = Pkcs12Signer(key_file(folder)), Samples()

    def kinds(self):
        for kind in kinds(self._samples, self._cjk_font):
            (template,), load = timed(Template, [kind.files])
            yield kind.name, {"load": load} | self._steps(template, [kind.data() for _ in range(10)])

    def rotation(self):
        """Every school has its own wording, and no template is used twice in a row."""
        files = read_folder(AGREEMENT)
        bodies = [files["body.md"].replace(b"Lakeview", self._samples.name().encode()) for _ in range(500)]
        templates, load = timed(lambda body: Template(files | {"body.md": body}), bodies)
        for _ in range(2):
            pairs = list(zip(templates, self._agreements(500), strict=True))
            _, cost = timed(lambda pair: len(render(*pair)), pairs)
        yield "500 templates in rotation", {"load": load, "render": cost}

    def previews(self):
        template = Template.load(AGREEMENT)
        pdfs, cost = _typical(lambda data: render(template, data, watermark="PREVIEW"), self._agreements(10))
        yield "preview", {"render": cost, "pictures": _typical(of_pages, pdfs)[1]}

    def agreement(self):
        template = Template.load(AGREEMENT)
        for rows, count in ((11, 20), (2000, 5)):
            yield f"agreement, {rows:,} rows", self._steps(template, self._agreements(count, rows))

    def fresh(self):
        runs = [self._new_process(11) for _ in range(3)]
        yield "a new process", _medians(runs, ("import", "load", "render", "measure"))

    def growth(self):
        """After a small document has warmed the process up. The memory is the most that the render added."""
        steps = ("render", "measure", "MB")
        # In turns, since the machine's speed drifts.
        pairs = [[self._new_process(11, rows) for rows in (2000, 20_000)] for _ in range(7)]
        small, large = zip(*pairs, strict=True)
        yield "2,000 rows", _medians(small, steps)
        yield "20,000 rows", _medians(large, steps)
        ratios = [{step: more[step] / less[step] for step in steps} for less, more in pairs]
        yield "20,000 rows over 2,000", _medians(ratios, steps)

    def _new_process(self, *sizes):
        files = [self._folder / f"{rows}.json" for rows in sizes]
        for rows, file in zip(sizes, files, strict=True):
            file.write_text(json.dumps(self._samples.agreement(rows)))
        command = [sys.executable, "-P", Path(__file__).with_name("first_render.py"), AGREEMENT, *files]
        return json.loads(subprocess.check_output(command))

    def _agreements(self, count, rows=11):
        return [self._samples.agreement(rows) for _ in range(count)]

    def _steps(self, template, contracts):
        costs = {}
        pdfs, costs["render"] = _typical(lambda data: render(template, data), contracts)
        measured, costs["measure"] = _typical(measure, pdfs)
        signed, costs["sign"] = _typical(self._signer.sign, pdfs)
        _, costs["verify"] = _typical(lambda pdf: verify_pdf(pdf, self._signer.certificates), signed[:3])
        return costs | {"pages": measured[0].page_count, "KB": len(signed[0]) >> 10}


def _medians(runs, steps):
    return {step: median(run[step] for run in runs) for step in steps}


def _typical(step, inputs):
    """The first input only warms up."""
    first = step(inputs[0])
    others, cost = timed(step, inputs[1:])
    return [first, *others], cost


def main(options):
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        cases = Cases(Path(folder), options.cjk_font)
        for case in options.cases or CASES:
            for name, figures in getattr(cases, case)():
                results[name] = {step: round(figure, 1) for step, figure in figures.items()}
                if not options.json:
                    print(f"{name:38}", ", ".join(f"{k} {v:,}" for k, v in results[name].items()), flush=True)
    if options.json:
        print(json.dumps(results, indent=2))


CASES = [name for name in vars(Cases) if not name.startswith("_")]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0] + " Times are in milliseconds.")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--cjk-font", type=Path, default=DEBIAN_CJK_FONT, metavar="FILE")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"there is no case named {unknown.pop()}; choose from {', '.join(CASES)}")
    main(arguments)
