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
    try:
        if MANIFEST not in (path.name for path in root.iterdir()):
            raise InvalidTemplate(f"{root} has no {MANIFEST}. Name the folder that holds it.")
        paths = {}
        for name, path in _content_of(root.resolve()):
            paths[name] = path
            _check_limits(len(paths), 0)
        _check_limits(len(paths), sum(path.stat().st_size for path in paths.values()))
        return from_files({name: path.read_bytes() for name, path in paths.items()})
    except OSError as error:
        raise InvalidTemplate(f"{error.filename} cannot be read: {error.strerror}.") from None


def from_files(given: Mapping[str, bytes]) -> dict[str, bytes]:
    """The whole content of the version that a folder of these files would hold."""
    names = {_checked(name): name for name in given if not _is_dropping_at(name)}
    files = {name: given[written] for name, written in names.items() if _is_content(name)}
    if MANIFEST not in files:
        raise InvalidTemplate(f"The template has no {MANIFEST}. Add it.")
    files = with_builtin_fonts(files)
    _check_limits(len(files), sum(map(len, files.values())))
    folders = {str(folder) for name in files for folder in PurePosixPath(name).parents}
    for name in folders & files.keys():
        raise InvalidTemplate(f"{name} is both a file and a folder. Rename one.")
    manifest = files[MANIFEST].lower()
    return {
        name: content if _is_pinned(name, content, manifest) else _as_committed(name, content)
        for name, content in files.items()
    }


def with_builtin_fonts(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Pin this release's fonts, unless the files already pin those of some release."""
    return dict(files) if BUILTIN_FONT_ORDER in files else {**_builtin_fonts(), **files}


def without_builtin_fonts(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """The least that `with_builtin_fonts` makes the same files of."""
    fonts = _builtin_fonts()
    if any(files.get(name) != content for name, content in fonts.items()):
        return dict(files)
    return {name: content for name, content in files.items() if name not in fonts}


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


@cache
def builtin(name: str) -> tuple[dict[str, bytes], str]:
    """This release's files and version."""
    folder = builtin_folder(name)
    if folder is None:
        raise NotFound(f"There is no built-in template {name!r}: try {', '.join(builtin_names())}.")
    files = read_folder(folder)
    return files, version_of(digests_of(files))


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
            yield name, path


def _checked(name: str) -> str:
    if not name.isprintable() or "\\" in name:
        raise InvalidTemplate(f"{name!a} has a backslash or a control character. Rename it.")
    if any(part in ("", ".", "..") or len(part.encode()) > 255 for part in name.split("/")):
        raise InvalidTemplate(f"{name[:300]!r} is no path inside a folder. Write it as images/logo.png is.")
    return unicodedata.normalize("NFC", name)


def _check_limits(count: int, size: int) -> None:
    if count > MAX_FILES or size > MAX_BYTES:
        raise LimitExceeded(
            f"The template holds more than {MAX_FILES} files or {MAX_BYTES >> 20} MiB. "
            "Remove the fonts and images that it does not use."
        )


def _raise(error: OSError) -> None:
    raise error


def _is_dropping(name: str) -> bool:
    return any(PurePosixPath(name.lower()).match(pattern) for pattern in _DROPPINGS + _SYSTEM_FILES)


def _is_dropping_at(path: str) -> bool:
    parts = path.split("/")
    return not {"", ".", ".."} & set(parts) and any(map(_is_dropping, parts))


def _is_content(name: str) -> bool:
    """Notes, data and PDFs that lie about in the folder cannot shape a document, so they stay out."""
    path = PurePosixPath(name)
    return (
        name in (MANIFEST, BODY, SCHEMA, "samples")
        or sample_name(name) is not None
        or path.parts[0] in ("fonts", "images")
        or path.suffix.lower() in _ASSET_SUFFIXES
    )


def _is_pinned(name: str, content: bytes, manifest: bytes) -> bool:
    """A remote asset must keep the very bytes whose digest template.toml gives."""
    is_text = PurePosixPath(name).suffix.lower() in _TEXT_SUFFIXES
    return is_text and digest_of(content).removeprefix("sha256:").encode() in manifest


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
