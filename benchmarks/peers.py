"""CPU time for one signed contract, against the engines that a team would use instead.

python benchmarks/peers.py                          the agreement, with 3, 11, 200 and 2,000 rows
python benchmarks/peers.py --wide                   the built-in templates, prose in four scripts, images
python benchmarks/peers.py TEMPLATE ROWS.jsonl      your template's folder, and one JSON object a line
"""

import argparse
import gc
import json
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from statistics import median

import report
from engines.finishing import read_back, stock_signer, with_field
from engines.plain import plain
from kinds import DEBIAN_CJK_FONT, kinds
from samples import AGREEMENT, Samples, key_file
from timing import timed

from engross.documents import Pkcs12Signer, Template, measure, render
from engross.schemas import data as contract_data
from engross.schemas.errors import EngrossError

PEERS = ("Platypus", "Typst", "Chromium", "WeasyPrint")
ROWS_IN_A_TURN, MOST_IN_A_TURN = 600, 10


class Contest:
    """Each contestant in turn makes the same few contracts, so that a slow minute slows them all."""

    def __init__(self, template, engines, folder, keep):
        key = key_file(folder)
        self._template, self._engines, self._folder, self._keep = template, engines, folder, keep
        self._sign, self._stock_sign = Pkcs12Signer(key).sign, stock_signer(key)

    def run(self, name, rounds):
        """The first round only warms up. Each figure is the median of the others."""
        figures = defaultdict(lambda: defaultdict(list))
        for number, contracts in enumerate(rounds):
            print(f"{name}: round {number + 1} of {len(rounds)}", file=sys.stderr)
            for contestant, pdf, costs in self._round(contracts):
                for step, cost in {**costs, "pages": read_back(pdf), "bytes": len(pdf)}.items():
                    figures[contestant][step].append(cost)
                if self._keep:
                    (self._keep / f"{name} {contestant}.pdf").write_bytes(pdf)
        return {
            contestant: {step: round(median(costs[1:]), 2) for step, costs in steps.items()}
            for contestant, steps in figures.items()
            if contestant in ("engross", *self._engines)
        }

    def _round(self, contracts):
        template, costs = self._template, {}
        pdfs, costs["render"] = timed(lambda data: render(template, data), contracts)
        _, costs["read_back"] = timed(measure, pdfs)
        signed, costs["sign"] = timed(self._sign, pdfs)
        documents, costs["template"] = timed(self._document, contracts)
        yield "engross", signed[0], costs

        documents = [plain(document, template.design, self._folder) for document in documents]
        for peer, engine in list(self._engines.items()):
            costs = {}
            try:
                pdfs, costs["render"] = timed(engine, documents, with_children=peer == "Chromium")
            except Exception as error:  # Such as Platypus with a row that is taller than a page.
                print(f"{peer} is left out: it raised {type(error).__name__}.", file=sys.stderr)
                del self._engines[peer]
                continue
            _, costs["read_back"] = timed(read_back, pdfs)
            signed, costs["sign"] = timed(self._stock_sign, pdfs)
            _, costs["our_signer"] = timed(self._sign, list(map(with_field, pdfs)))
            yield peer, signed[0], costs

    def _document(self, data):
        return self._template.document(self._template.schema.apply(contract_data.read(data)))


def own_rounds(rows, rounds):
    samples, count = Samples(rows), min(max(ROWS_IN_A_TURN // max(rows, 1), 1), MOST_IN_A_TURN)
    return [[samples.agreement(rows) for _ in range(count)] for _ in range(rounds + 1)]


def users_rounds(path, rounds):
    """No row is used twice, since a second time would find more in every engine's caches."""
    lines = enumerate(path.read_bytes().splitlines(), 1)
    rows = [contract_data.parse(line, f"{path.name}, row {n}") for n, line in lines if line.strip()]
    if len(rows) < 2:
        sys.exit(f"{path.name} needs at least two rows: the first only warms the engines up.")
    count = min(max(len(rows) // (rounds + 1), 1), MOST_IN_A_TURN)
    return [rows[start : start + count] for start in range(0, min(len(rows), count * (rounds + 1)), count)]


def start_engines(peers, template, folder, stack):
    engines = {}
    for peer in peers:
        try:
            module = import_module(f"engines.{peer.lower()}")
            engines[peer] = stack.enter_context(module.engine(template.design, folder))
        except Exception as error:  # Not installed, or it cannot use the template's fonts.
            print(f"{peer} is left out: {error}", file=sys.stderr)
    return engines or sys.exit("No peer could start. Install them with: pip install '.[bench]'")


def compare(template, cases, peers, keep):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        contest = Contest(template, start_engines(peers, template, folder, stack), folder, keep)
        # No contestant should pay for the garbage collector's search through the others' modules.
        gc.freeze()
        return {name: report.summary(contest.run(name, rounds)) for name, rounds in cases.items()}


def contests(options):
    """Each template, with its rounds of data by name, and the peers that can set it."""
    if options.template:
        template = Template.load(options.template)
        yield template, {template.name: users_rounds(options.data, options.rounds)}, options.peers
    elif options.wide:
        for kind in kinds(Samples(), options.cjk_font):
            rounds = [[kind.data() for _ in range(3)] for _ in range(options.rounds + 1)]
            # Platypus neither shapes text nor falls back to another font.
            peers = [peer for peer in options.peers if kind.is_latin or peer != "Platypus"]
            yield Template(kind.files), {kind.name: rounds}, peers
    else:
        cases = {f"{rows:,} rows": own_rounds(rows, options.rounds) for rows in options.rows}
        yield Template.load(AGREEMENT), cases, options.peers


def main(options):
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    results = {}
    for template, cases, peers in contests(options):
        results |= compare(template, cases, peers, options.keep)
    print(json.dumps(results, indent=2) if options.json else report.text(results))
    if options.plot:
        report.plot(results, options.plot)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("template", nargs="?", type=Path, metavar="TEMPLATE")
    parser.add_argument("data", nargs="?", type=Path, metavar="ROWS.jsonl")
    parser.add_argument(
        "--rows", nargs="+", type=int, default=[3, 11, 200, 2000], help="the agreement's sizes"
    )
    parser.add_argument("--wide", action="store_true", help="other kinds of document, instead")
    parser.add_argument("--cjk-font", type=Path, default=DEBIAN_CJK_FONT, metavar="FILE")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--rounds", type=int, default=5, help="after the one that warms up")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="save a signed PDF of each contestant")
    parser.add_argument("--plot", type=Path, metavar="FILE.svg")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    if arguments.template and not arguments.data:
        parser.error("give the rows after the template")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    try:
        main(arguments)
    except (EngrossError, OSError) as error:
        sys.exit(str(error))
