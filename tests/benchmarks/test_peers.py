import json
import subprocess
import sys
from pathlib import Path

import pymupdf

from support.templates import agreement

ROOT = Path(__file__).parents[2]


def test_the_benchmark_gives_a_peer_the_same_contract_from_a_users_template_and_rows(tmp_path):
    sample = json.loads(agreement().files["samples/short.json"])
    rows = tmp_path / "rows.jsonl"
    rows.write_text("".join(json.dumps(sample | {"student": name}) + "\n" for name in ("Ada", "K&M <Li>")))
    command = [sys.executable, ROOT / "benchmarks/peers.py", ROOT / "tests/cases/agreement", rows]
    options = ["--peers", "Platypus", "--json", "--keep", tmp_path, "--plot", tmp_path / "plot.svg"]

    result = json.loads(subprocess.check_output(command + options))["agreement"]

    totals = {name: costs["total"] for name, costs in result["cpu_ms"].items()}
    assert result["ratios"]["signed contract"] == {
        "Platypus": round(totals["engross"] / totals["Platypus"], 2)
    }
    ours, theirs = (
        set(pymupdf.open(tmp_path / f"agreement {name}.pdf")[0].get_text().split()) for name in totals
    )
    assert {"K&M", "<Li>.", "₹40,500.49"} <= ours & theirs
    assert theirs - ours <= {"N"}  # It is spared the count of pages.
    assert "Platypus" in (tmp_path / "plot.svg").read_text()
