"""A template version as plain files: reading them from a folder, and naming them by their digest."""

import codecs
import json
import os
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import cache
from pathlib import Path, PurePosixPath

from engross import templates
from engross.documents.assets import BUILTIN_FONTS, builtin_font
from engross.schemas.digests import digest_of
from engross.schemas.errors import InvalidTemplate, LimitExceeded, NotFound

MANIFEST = "template.toml"
BODY = "body.md"
SCHEMA = "schema.json"
BUILTIN_FONT_FOLDER = "fonts/builtin"
BUILTIN_FONT_ORDER = f"{BUILTIN_FONT_FOLDER}/order.json"
"""The order in which each style tries the built-in fonts. It is pinned along with them."""

MAX_FILES = 500
MAX_BYTES = 128 * 1024 * 1024

_ASSET_SUFFIXES = {".ttf", ".otf", ".ttc", ".png", ".jpg", ".jpeg", ".svg"}
_TEXT_SUFFIXES = {".toml", ".md", ".json", ".svg", ".txt"}
_DROPPINGS = (".*", "#*#", "*~", "~$*", "*.bak", "*.orig", "*.swp", "*.tmp", "*:zone.identifier")
_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx", "__pycache__")


def read_folder(folder: str | os.PathLike[str]) -> dict[str, bytes]:
    """The whole content of the version that a folder holds, by POSIX path inside the folder."""
    root = Path(folder)
    if not root.is_dir():
        raise NotFound(f"{root} is not a folder. Name the folder that holds {MANIFEST}.")
    files: dict[str, bytes] = {}
    size = 0
    try:
        if MANIFEST not in (path.name for path in root.iterdir()):
            raise InvalidTemplate(f"{root} has no {MANIFEST}. Name the folder that holds it.")
        for name, path in _content_of(root.resolve()):
            size += path.stat().st_size
            if size > MAX_BYTES or len(files) == MAX_FILES:
                raise LimitExceeded(
                    f"{root} holds more than {MAX_FILES} files or {MAX_BYTES >> 20} MiB. "
                    "Remove the fonts and images that the template does not use."
                )
            files[name] = _as_committed(name, path.read_bytes())
    except OSError as error:
        raise InvalidTemplate(f"{error.filename} cannot be read: {error.strerror}.") from None
    return with_builtin_fonts(files)


def with_builtin_fonts(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Pin this release's fonts, unless the files already pin those of some release."""
    return dict(files) if BUILTIN_FONT_ORDER in files else {**_builtin_fonts(), **files}


def digests_of(files: Mapping[str, bytes]) -> dict[str, str]:
    fonts = _builtin_fonts()
    return {
        name: _builtin_digest(name) if fonts.get(name) == content else digest_of(content)
        for name, content in files.items()
    }


def version_of(digests: Mapping[str, str]) -> str:
    """The digest of what `sha256sum` prints for the version's files, sorted by path."""
    lines = (f"{digests[name].removeprefix('sha256:')}  {name}\n" for name in sorted(digests))
    return digest_of("".join(lines).encode())


def sample_name(path: str) -> str | None:
    """`short` for `samples/short.json`, and None for a file that is no sample."""
    file = PurePosixPath(path)
    return file.stem if file.parent.as_posix() == "samples" and file.suffix.lower() == ".json" else None


def builtin_names() -> list[str]:
    return sorted(path.parent.name for path in Path(templates.__file__).parent.glob(f"*/{MANIFEST}"))


def builtin_folder(name: str) -> Path | None:
    # Resolved through a file, because a strict editable install links files and not folders.
    manifest = Path(templates.__file__).parent / name / MANIFEST
    return manifest.resolve().parent if name in builtin_names() else None


def _content_of(root: Path) -> Iterator[tuple[str, Path]]:
    for folder, folders, names in os.walk(root, onerror=_raise):
        folders[:] = [name for name in folders if not _is_dropping(name)]
        for path in sorted(Path(folder, name) for name in folders + names if not _is_dropping(name)):
            # macOS hands back accented names decomposed.
            name = unicodedata.normalize("NFC", path.relative_to(root).as_posix())
            if not _is_content(name) or (path.is_dir() and not path.is_symlink()):
                continue
            if not (path.is_file() and path.resolve().is_relative_to(root)):
                raise InvalidTemplate(
                    f"{name} is not a file inside the template's folder. Replace the link with a copy."
                )
            if not name.isprintable() or "\\" in name:
                raise InvalidTemplate(f"{name!a} has a backslash or a control character. Rename it.")
            yield name, path


def _raise(error: OSError) -> None:
    raise error


def _is_dropping(name: str) -> bool:
    return any(PurePosixPath(name.lower()).match(pattern) for pattern in _DROPPINGS + _SYSTEM_FILES)


def _is_content(name: str) -> bool:
    """Notes, data and PDFs that lie about in the folder cannot shape a document, so they stay out."""
    path = PurePosixPath(name)
    return (
        name in (MANIFEST, BODY, SCHEMA, "samples")
        or sample_name(name) is not None
        or path.parts[0] in ("fonts", "images")
        or path.suffix.lower() in _ASSET_SUFFIXES
    )


def _as_committed(name: str, content: bytes) -> bytes:
    if PurePosixPath(name).suffix.lower() not in _TEXT_SUFFIXES:
        return content
    return content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n")


@cache
def _builtin_fonts() -> dict[str, bytes]:
    order = asdict(BUILTIN_FONTS)
    names = sorted({name for chain in order.values() for name in chain})
    files = {f"{BUILTIN_FONT_FOLDER}/{name}": builtin_font(name) for name in [*names, "OFL.txt"]}
    files[BUILTIN_FONT_ORDER] = json.dumps(order, indent=2).encode() + b"\n"
    return {name: _as_committed(name, content) for name, content in files.items()}


@cache
def _builtin_digest(name: str) -> str:
    return digest_of(_builtin_fonts()[name])
