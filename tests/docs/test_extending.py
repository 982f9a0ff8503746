"""The examples of docs/extending.md, run as they are printed."""

import asyncio
import re
import shutil
import sys
from asyncio.subprocess import PIPE
from pathlib import Path

import pytest

from engross.documents.content import builtin_folder
from engross.documents.signing import create_development_key, open_signer

pytestmark = pytest.mark.sqlite_only

GUIDE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text()
EXAMPLES = {name: code for code, name in re.findall(r"```python\n(# (\S+)\n.*?)```", GUIDE, re.DOTALL)}


@pytest.fixture
def run(site, tmp_path):
    for name, code in EXAMPLES.items():
        (tmp_path / name).write_text(code)
    shutil.copy(builtin_folder("enrolment") / "samples" / "standard.json", tmp_path / "data.json")
    (tmp_path / "key.p12").write_bytes(create_development_key())

    async def run(name, **variables):
        process = await asyncio.create_subprocess_exec(
            sys.executable, name, cwd=tmp_path, env=site.environment | variables, stdout=PIPE
        )
        printed, _ = await process.communicate()
        assert process.returncode == 0
        return printed.decode().splitlines()[-1]

    return run


async def test_a_child_workflow_gives_its_parent_the_contract_or_the_error_code(run, working, tmp_path):
    printed = await run("enrol.py")
    assert printed == f"signed: {(await working.contracts.status('enr-2001')).signed_digest}"

    shutil.copy(builtin_folder("enrolment") / "samples" / "minimal.json", tmp_path / "data.json")
    assert await run("enrol.py") == "not signed: KeyConflict"


@pytest.mark.slow
async def test_a_worker_of_ones_own_signs_with_its_signer(run, site, tmp_path):
    assert await run("own_worker.py") == "signed, signatures: 1"

    job = await site.contracts.status("enr-2002")
    assert job.signing_identity == open_signer(tmp_path / "key.p12").identity


@pytest.mark.slow
async def test_what_its_renderer_refuses_is_not_signed(run):
    assert await run("own_worker.py", MAX_PAGES="1") == "LayoutFault, signatures: 0"


def test_the_guide_has_no_example_that_is_not_run():
    assert EXAMPLES.keys() == {"enrol.py", "own_worker.py", "own_signer.py", "own_renderer.py"}
    assert GUIDE.count("```") == 2 * len(EXAMPLES)
