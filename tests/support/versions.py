"""Versions of the agreement, as files in memory."""

from support.site import AGREEMENT


def agreement_files(old="first day", new="first day", **files):
    """The agreement with one change of wording. `files` are added last."""
    found = {
        path.relative_to(AGREEMENT).as_posix(): path.read_bytes()
        for path in AGREEMENT.rglob("*")
        if path.is_file()
    }
    assert old.encode() in found["body.md"]
    return found | {"body.md": found["body.md"].replace(old.encode(), new.encode())} | files


def reworded(day):
    return agreement_files(new=f"{day} day")
