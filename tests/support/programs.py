"""Programs that the tests run, fetched from conda-forge on first use."""

import os
import shutil
from pathlib import Path

import pytest

from engross.embedded.programs import conda_program
from engross.schemas.errors import Unavailable


def missing(reason):
    """Fail in CI, where everything must be present; skip elsewhere."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def fetched(package, name):
    """The path of the program `name` from a conda-forge package."""
    try:
        return conda_program(package, name)
    except Unavailable as error:
        return missing(str(error))


def installed(name, debian_package):
    """The path of a system program."""
    found = shutil.which(name)
    return Path(found) if found else missing(f"{name} is missing: apt-get install {debian_package}")
