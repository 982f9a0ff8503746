"""Fuzzes one of the parsers that this project wrote. It needs `pip install atheris`.

    python tests/fuzz/fuzz.py markup|cells|bundles|additions [libFuzzer's options]

It runs for three minutes, and stops at the first input that hangs or raises anything but a clear refusal.
That input is saved in the working folder: give its file after the target's name to try it again.
"""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parents[1]))


def main(name, *options):
    with atheris.instrument_imports(include=["engross"]):
        target = import_module(f"fuzz.{name}")
    corpus = Path(tempfile.gettempdir()) / f"engross-fuzz-{name}"  # A later run goes on from it.
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(target.SEEDS):
        (corpus / f"seed-{number}").write_bytes(seed)
    inputs = [] if any(not option.startswith("-") for option in options) else [str(corpus)]
    defaults = ["-max_total_time=180", "-timeout=20", "-max_len=2048", "-print_final_stats=1"]
    atheris.Setup([sys.argv[0], *defaults, *options, *inputs], target.attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    sys.path.remove(str(Path(__file__).parent))
    main(*sys.argv[1:] or sys.exit(__doc__))
