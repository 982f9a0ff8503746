"""The home: the folder that holds whatever is embedded."""

import os
import shutil
import stat
import sys
from contextlib import suppress
from pathlib import Path

from engross.schemas.errors import InvalidSettings, Unavailable

NAME = ".engross"
MAX_PATH_BYTES = 480
"""SQLite opens no path of more than 512 bytes, and the names of its files and journals need the rest."""
_LEAST_FREE_BYTES = 1 << 20


def find() -> Path:
    """The user's own home in the working folder or the nearest above it, or else the place for a new one."""
    here = Path.cwd()
    places = [folder / NAME for folder in (here, *here.parents)]
    if os.path.lexists(places[0]):
        return places[0]
    return next((place for place in places if place.is_dir() and is_own(place)), places[0])


def is_own(path: Path) -> bool:
    """Anyone can put a folder, or a link to one, in a place such as /tmp."""
    return sys.platform == "win32" or {path.lstat().st_uid, path.stat().st_uid} == {os.geteuid()}


def prepare(home: Path) -> None:
    """Make the folder, or close it to other users, and say so. A read-only one is left as it is."""
    if len(os.fsencode(home)) > MAX_PATH_BYTES:
        raise InvalidSettings(
            f"The path of the home {home} is longer than {MAX_PATH_BYTES} bytes, which is SQLite's limit. "
            "Set ENGROSS_HOME to a shorter one."
        )
    try:
        with suppress(FileExistsError):
            home.mkdir(mode=0o700, parents=True)
            _announce(f"Made a new home for records, contracts and keys: {home}")
        if not home.is_dir():
            raise InvalidSettings(f"The home {home} is not a folder. Set ENGROSS_HOME to one.")
        if os.access(home, os.W_OK):
            _close_to_others(home)
            _hide_from_git(home)
        elif not os.access(home, os.R_OK | os.X_OK):
            raise Unavailable(f"You may not read the home {home}. Run as its owner, or set ENGROSS_HOME.")
    except OSError as error:
        raise Unavailable(
            f"The home {home} cannot be used: {error.strerror}. Correct that, or set ENGROSS_HOME."
        ) from None


def fault_of(folder: Path) -> str | None:
    """Why nothing can be stored in the folder, with the remedy, if the reason is plain to see."""
    if not folder.is_dir():
        return f"The folder {folder} does not exist."
    if not os.access(folder, os.W_OK):
        return f"{folder} is read-only. Make it writable, or work on a copy."
    if shutil.disk_usage(folder).free < _LEAST_FREE_BYTES:
        return f"The disk of {folder} is full. Free some space, and try again."
    return None


def require_writable(folder: Path) -> None:
    if fault := fault_of(folder):
        raise Unavailable(fault)


def _close_to_others(home: Path) -> None:
    mode = stat.S_IMODE(home.stat().st_mode)
    if not mode & 0o077 or sys.platform == "win32":
        return
    if mode & stat.S_ISVTX or os.geteuid() not in (0, home.stat().st_uid):
        raise InvalidSettings(
            f"The home {home} is shared with other users, who must not reach its contracts and keys. "
            f"Set ENGROSS_HOME to a folder of your own, such as {home / NAME}."
        )
    home.chmod(mode & ~0o077)
    _announce(
        f"Changed the mode of {home} from {mode:o} to {mode & ~0o077:o}, so that only you can read it: "
        "it is the home for records, contracts and keys."
    )


def _hide_from_git(home: Path) -> None:
    """It often lies inside a user's own project. A folder with other things in it is not ours to hide."""
    ignore = home / ".gitignore"
    if all(path == ignore and not path.stat().st_size for path in home.iterdir()):
        ignore.write_text("*\n")


def _announce(change: str) -> None:
    print(change, file=sys.stderr, flush=True)
