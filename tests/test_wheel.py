"""The wheel is what users get, so it is built, installed elsewhere and used."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.site import clean_environment

ROOT = Path(__file__).parents[1]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, env=clean_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    unwanted = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "*.pdf")
    return shutil.copytree(ROOT, tmp_path_factory.mktemp("source") / "checkout", ignore=unwanted)


@pytest.fixture(scope="module")
def wheel(source):
    run(
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "--no-deps",
        "--wheel-dir",
        source.parent,
        source,
        cwd=source.parent,
    )
    return next(source.parent.glob("*.whl"))


def test_the_wheel_holds_every_file_of_the_package_and_nothing_else(source, wheel):
    packages = [path.parent for path in source.glob("*/__init__.py")]
    files = [
        *source.glob("*.py"),
        source / "py.typed",
        *(file for folder in packages for file in folder.rglob("*")),
    ]

    shipped = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert shipped == {f"engross/{file.relative_to(source)}" for file in files if file.is_file()}


def test_the_installed_wheel_issues_a_contract_outside_the_checkout(wheel, tmp_path):
    run(sys.executable, "-m", "venv", "--without-pip", "env", cwd=tmp_path)
    python = tmp_path / "env" / "bin" / "python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", wheel, cwd=tmp_path)
    # It borrows this environment's libraries. A folder named here does not bring the editable install along.
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    (packages / "libraries.pth").write_text(
        "\n".join(path for path in sys.path if path.endswith("site-packages"))
    )
    assert run(python, "-c", "import engross; print(engross.__file__)", cwd=tmp_path).startswith(
        str(packages)
    )

    engross, data = (
        python.with_name("engross"),
        packages / "engross/templates/enrolment/samples/standard.json",
    )
    job = json.loads(
        run(engross, "issue", "enrolment", data, "--out", "contract.pdf", "--json", cwd=tmp_path)
    )

    assert job["status"] == "signed"
    run(engross, "verify", "contract.pdf", cwd=tmp_path)


def test_the_client_loads_no_pdf_library(tmp_path):
    program = """
import asyncio, json, sys
from engross.documents.content import builtin_folder
from engross.starter import Engross

data = (builtin_folder("enrolment") / "samples/standard.json").read_bytes()
asyncio.run(Engross().contracts.admit("enrolment", data))
print(json.dumps(list(sys.modules)))
"""
    loaded = set(json.loads(run(sys.executable, "-c", program, cwd=tmp_path)))

    assert "sqlmodel" in loaded
    assert not loaded & {"reportlab", "pymupdf", "pypdf", "pyhanko", "PIL", "uharfbuzz", "fontTools"}
    assert "temporalio" not in loaded


def test_an_authors_command_loads_neither_temporal_nor_the_database(tmp_path):
    program = """
import json, sys
from engross.cli import execute
from engross.documents.content import builtin_folder

folder = builtin_folder("enrolment")
for template in (str(folder), "enrolment"):
    assert execute(["preview", template, str(folder / "samples/standard.json"), "--out", "preview.pdf"]) == 0
print(json.dumps(list(sys.modules)))
"""
    loaded = set(json.loads(run(sys.executable, "-c", program, cwd=tmp_path).splitlines()[-1]))

    assert (tmp_path / "preview.pdf").read_bytes().startswith(b"%PDF")
    assert not loaded & {"temporalio", "sqlalchemy"}


def test_checking_a_chain_loads_nothing_that_only_signing_needs(tmp_path):
    program = "import json, sys, engross.evidence.checkpoints; print(json.dumps(list(sys.modules)))"
    loaded = set(json.loads(run(sys.executable, "-c", program, cwd=tmp_path)))

    assert "cryptography" in loaded
    assert not loaded & {"reportlab", "pyhanko", "aiohttp"}
