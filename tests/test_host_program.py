"""A program that uses engross keeps its own settings, and is told nothing that quotes a contract."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from support.site import clean_environment


@pytest.mark.sqlite_only
def test_the_library_the_client_and_a_worker_leave_their_host_as_it_was(empty_site, tmp_path):
    host = Path(__file__).parent / "support" / "host_program.py"
    settings = empty_site.settings
    environment = clean_environment() | {
        "ENGROSS_HOME": str(settings.home),
        "ENGROSS_TEMPORAL_ADDRESS": settings.temporal_address,
        "ENGROSS_TEMPORAL_NAMESPACE": settings.temporal_namespace,
    }
    done = subprocess.run(
        [sys.executable, "-P", host], cwd=tmp_path, env=environment, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    seen = json.loads(done.stdout.splitlines()[-1])
    assert seen["after"] == seen["before"]
    assert seen["collector_switched"] == []
    assert seen["logged_within_engross"] == []
    assert seen["logged_by_the_hosts_own_call"] != []


@pytest.mark.parametrize(
    "module", ["documents.signing.signer", "documents.signing.witnessing", "evidence.bundle", "worker"]
)
def test_no_way_of_loading_pyhanko_warns(module, tmp_path):
    command = [sys.executable, "-c", f"import engross.{module}"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr == ""
