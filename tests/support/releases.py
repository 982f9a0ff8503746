"""The archives in tests/releases/: what a release had stored, packed so that later ones can open it."""

import json
import sqlite3
import subprocess
import tarfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from engross.documents import content
from support.site import AGREEMENT

FOLDER = Path(__file__).parents[1] / "releases"


def releases_with(name):
    """The folders of the releases that have an archive whose name matches."""
    return sorted({path.parent for path in FOLDER.glob(f"*/{name}.tar.xz")})


def small_agreement():
    """It pins one built-in font, as if another release had made it. That keeps the archives small."""
    files = content.read_folder(AGREEMENT)
    order = json.loads(files[content.BUILTIN_FONT_ORDER])
    kept = {
        name: file for name, file in files.items() if not name.endswith(".ttf") or "NotoSans-Regular" in name
    }
    return kept | {
        content.BUILTIN_FONT_ORDER: json.dumps({style: ["NotoSans-Regular.ttf"] for style in order}).encode()
    }


def copy_sqlite(source, target):
    """The copy is one file, with no log beside it and nothing left of deleted rows."""
    with closing(sqlite3.connect(source)) as database:
        database.execute("VACUUM INTO ?", [str(target)])


def dump_postgresql(server, url, file):
    subprocess.run([server.bin / "pg_dump", "--no-owner", "--file", file, url], check=True)


def restore_postgresql(server, url, file):
    subprocess.run([server.bin / "psql", "--quiet", "--set=ON_ERROR_STOP=1", "--file", file, url], check=True)


def restore_blobs(site, folder):
    for blob in folder.glob("*/*/*"):
        site.stores.blobs.bucket.put_all({str(blob.relative_to(folder)): blob.read_bytes()})


def pack(folder, name):
    """Make this release's archive of that name. One that exists is never replaced."""
    release = FOLDER / version("engross")
    release.mkdir(exist_ok=True)
    with tarfile.open(release / f"{name}.tar.xz", "x:xz") as archive:
        archive.add(
            folder, ".", filter=lambda member: member.replace(uid=0, gid=0, uname="", gname="", deep=False)
        )


def unpack(release, name, folder):
    with tarfile.open(release / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder
