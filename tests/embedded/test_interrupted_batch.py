"""A batch whose command is interrupted, and then killed, on the embedded stack."""

import json
import signal

import pytest

from support import keys
from support.homes import finish
from support.sheets import write_csv
from support.site import AGREEMENT, ENGROSS, sample


@pytest.mark.slow
def test_ctrl_c_stops_a_batch_a_kill_does_not_and_only_its_key_resumes_it(home):
    real = {
        "ENGROSS_SIGNING_KEY": str(keys.issue().pkcs12(home.folder)),
        "ENGROSS_SIGNING_PASSWORD": keys.PASSWORD,
    }
    rows = write_csv(
        home.folder, *(json.dumps(sample(reference=f"R{n}")) for n in range(3)), name="rows.jsonl"
    )

    def signalled(number, code, *command):
        process = home.start(*ENGROSS, *command, **real)
        line = next(line for line in process.stderr if "is running" in line)
        process.send_signal(number)
        return line.split()[1], finish(process, code)[1]

    def batches(*command, **options):
        return json.loads(home.run(*ENGROSS, "batches", *command, "--json", **options)[0])

    command = "batch", AGREEMENT, rows, "--key-column", "reference", "--out", "out"
    batch_id, told = signalled(signal.SIGINT, 130, *command)
    assert f"engross batches resume {batch_id}" in told
    assert "ENGROSS_SIGNING_KEY" in batches("resume", batch_id, code=2)["error"]["message"]
    assert batches("status", batch_id)["state"] == "stopped"

    signalled(signal.SIGKILL, -signal.SIGKILL, "batches", "resume", batch_id)
    assert batches("status", batch_id, "--wait", **real)["progress"]["signed"] == 3
