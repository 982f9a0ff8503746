"""veraPDF's verdict on PDF/A-2a and PDF/UA-1. The JVM is slow to start, so pass many files at once."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from support.programs import fetched


def violations(pdfs):
    """For `{name: bytes}`, the rules that each file breaks. Files that break none are left out."""
    program = fetched("verapdf", "verapdf")
    prefix = program.parent.parent
    environment = os.environ | {
        "PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}",
        "JAVA_HOME": str(prefix / "lib" / "jvm"),
        "JAVA_OPTS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    }
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        names = {f"{index}.pdf": name for index, name in enumerate(pdfs)}
        for file, name in names.items():
            Path(folder, file).write_bytes(pdfs[name])
        # With no flavour given, veraPDF checks each standard that the file claims.
        report = subprocess.run(
            [program, "--format", "json", *names], cwd=folder, env=environment, capture_output=True, text=True
        )
    jobs = json.loads(report.stdout)["report"]["jobs"]
    assert len(jobs) == len(pdfs), report.stderr
    for job in jobs:
        results = job.get("validationResult", [])
        profiles = " ".join(result["profileName"] for result in results)
        faults = [f"not checked as {name}" for name in ("PDF/A-2a", "PDF/UA-1") if name not in profiles]
        faults += [
            f"{rule['specification']} {rule['clause']}-{rule['testNumber']}: {rule['description']}"
            for result in results
            for rule in result["details"]["ruleSummaries"]
        ]
        if faults:
            found[names[Path(job["itemDetails"]["name"]).name]] = faults
    return found
