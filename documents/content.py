"""A template version as plain files: reading them from a folder, and naming them by their digest."""

import codecs
import json
import os
import posixpath
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from functools import cache
from pathlib import Path, PurePosixPath

from engross import templates
from engross.documents.assets import BUILTIN_FONTS, builtin_font, scripts
from engross.schemas.digests import digest_of
from engross.schemas.errors import InvalidTemplate, LimitExceeded, NotFound

MANIFEST = "template.toml"
BODY = "body.md"
SCHEMA = "schema.json"
BUILTIN_FONT_FOLDER = "fonts/builtin"
BUILTIN_FONT_ORDER = f"{BUILTIN_FONT_FOLDER}/order.json"
"""The order in which each style tries the built-in fonts. It is pinned along with them."""
LIBRARY = "library/"
"""Where a version keeps its copies of the platform's clauses."""
DERIVED = ".engross/"
"""What the service makes for a version and stores with it. It is outside the digest, since it may differ
between machines, and so it is never taken from a folder or an upload that is being committed."""
SCRIPT_FONT_FOLDER = f"{DERIVED}fonts"
NAMED_SUFFIXES = {"include": ".md", "annex": ".pdf"}

MAX_FILES = 500
MAX_BYTES = 128 * 1024 * 1024

_IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".svg"}
_ASSET_SUFFIXES = {".ttf", ".otf", ".ttc", *_IMAGE_SUFFIXES}
_TEXT_SUFFIXES = {".toml", ".md", ".json", ".svg", ".txt"}
_DROPPINGS = (".*", "#*#", "*~", "~$*", "*.bak", "*.orig", "*.swp", "*.tmp", "*:zone.identifier")
_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx", "__pycache__")
# Comments and raw text are matched only to be passed over. Jinja is not asked, because it is slow to load.
_NAMING_TAG = re.compile(
    r"\{#.*?(?:#\}|\Z)"
    r"|\{%[-+]?\s*raw\s*[-+]?%\}.*?(?:\{%[-+]?\s*endraw\s*[-+]?%\}|\Z)"
    r"""|\{%[-+]?\s*(include|annex)\s*(?:"([^"\n]*)"|'([^'\n]*)')\s*[-+]?%\}""",
    re.DOTALL,
)

Folder = str | os.PathLike[str]


def read_folder(folder: Folder, library: Folder | None = None) -> dict[str, bytes]:
    """The whole content of the version that a folder holds, by POSIX path inside the folder."""
    root = Path(folder)
    if not root.is_dir():
        raise NotFound(f"{root} is not a folder. Name the folder that holds {MANIFEST}.")
    try:
        if MANIFEST not in (path.name for path in root.iterdir()):
            raise InvalidTemplate(f"{root} has no {MANIFEST}. Name the folder that holds it.")
        paths, others, root = {}, {}, root.resolve()
        for name, path in _files_in(root):
            if _is_content(name):
                paths[name] = _inside(root, name, path)
                _check_limits(len(paths), 0)
            elif any(can_be_named(kind, name) for kind in NAMED_SUFFIXES):
                others[name] = path
        _check_limits(len(paths), sum(path.stat().st_size for path in paths.values()))
        files = {name: path.read_bytes() for name, path in paths.items()}
        _add_named(files, lambda name: _read(root, name, others[name]) if name in others else None, library)
        return from_files(files)
    except OSError as error:
        raise _unreadable(error) from None


def read_derived(folder: Folder) -> dict[str, bytes]:
    """What an export or an evidence bundle holds beside the version's own files."""
    paths = [path for path in Path(folder, DERIVED).glob("*/*") if path.is_file()]
    _check_limits(len(paths), sum(path.stat().st_size for path in paths))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def library_clause(library: Folder, name: str) -> bytes | None:
    """The library's wording of `library/…`, as a version would hold it."""
    root = Path(library).resolve()
    if not root.is_dir():
        raise NotFound(f"The library of clauses, {library}, is not a folder. Check ENGROSS_CLAUSE_LIBRARY.")
    path = root / name.removeprefix(LIBRARY)
    if not (name.startswith(LIBRARY) and can_be_named("include", name) and path.is_file()):
        return None
    try:
        return _as_committed(name, _read(root, name, path))
    except OSError as error:
        raise _unreadable(error) from None


def from_files(given: Mapping[str, bytes], library: Folder | None = None) -> dict[str, bytes]:
    """The whole content of the version that a folder of these files would hold."""
    names = {_checked(name): name for name in given if not _is_dropping_at(name)}
    files = {name: given[written] for name, written in names.items() if _is_content(name)}
    if MANIFEST not in files:
        raise InvalidTemplate(f"The template has no {MANIFEST}. Add it.")
    _add_named(files, lambda name: given[names[name]] if name in names else None, library)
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


def tags_naming_files(wording: str) -> Iterator[tuple[str, str, int, int]]:
    """Each `include` and `annex`: which it is, its file, and where the tag starts and ends."""
    for tag in _NAMING_TAG.finditer(wording):
        if tag[1]:
            yield tag[1], named_path(tag[2] or tag[3] or ""), *tag.span()


def named_path(written: str) -> str:
    return posixpath.normpath(unicodedata.normalize("NFC", written))


def can_be_named(kind: str, path: str) -> bool:
    """By a tag of this kind."""
    is_inside = all(part and not _is_dropping(part) for part in path.split("/"))
    return is_inside and path.isprintable() and path.lower().endswith(NAMED_SUFFIXES[kind])


def prepared_path(annex_digest: str) -> str:
    return f"{DERIVED}annexes/{annex_digest.removeprefix('sha256:')}"


def is_derived(path: str) -> bool:
    return path.startswith(DERIVED)


def is_drawn_as_pictures(path: str) -> bool:
    return path.startswith(prepared_path("")) or PurePosixPath(path).suffix.lower() in _IMAGE_SUFFIXES


def without_derived[T](files: Mapping[str, T]) -> dict[str, T]:
    return {path: each for path, each in files.items() if not is_derived(path)}


def with_builtin_fonts(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Pin this release's fonts, unless the files already pin those of some release."""
    return dict(files) if BUILTIN_FONT_ORDER in files else {**_builtin_fonts(), **files}


def without_builtin_fonts(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """The least that `with_builtin_fonts` makes the same files of."""
    fonts = _builtin_fonts()
    if any(files.get(name) != content for name, content in fonts.items()):
        return dict(files)
    return {name: content for name, content in files.items() if name not in fonts}


def with_script_fonts(files: Mapping[str, bytes], pdf: bytes) -> dict[str, bytes]:
    """All that a PDF was drawn with: its version, and any font for a further script that it uses."""
    # A font that the template itself names may have the same name as ours.
    used = [name for name in scripts.embedded_in(pdf) if name.encode() not in files.get(MANIFEST, b"")]
    return {**files, **{f"{SCRIPT_FONT_FOLDER}/{name}": scripts.font(name) for name in used}}


def digests_of(files: Mapping[str, bytes]) -> dict[str, str]:
    fonts = _builtin_fonts()
    return {
        name: _builtin_digest(name) if fonts.get(name) == content else digest_of(content)
        for name, content in files.items()
    }


def version_of(digests: Mapping[str, str]) -> str:
    """The digest of what `sha256sum` prints for the version's own files, sorted by path."""
    digests = without_derived(digests)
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


def _files_in(root: Path) -> Iterator[tuple[str, Path]]:
    for folder, folders, names in os.walk(root, onerror=_raise):
        folders[:] = [name for name in folders if not _is_dropping(name)]
        for path in sorted(Path(folder, name) for name in folders + names if not _is_dropping(name)):
            # macOS hands back accented names decomposed.
            name = unicodedata.normalize("NFC", path.relative_to(root).as_posix())
            if path.is_symlink() or not path.is_dir():
                yield name, path


def _inside(root: Path, name: str, path: Path) -> Path:
    if not (path.is_file() and path.resolve().is_relative_to(root)):
        raise InvalidTemplate(
            f"{name} is not a file inside the template's folder. Replace the link with a copy."
        )
    return path


def _read(root: Path, name: str, path: Path) -> bytes:
    _check_limits(1, _inside(root, name, path).stat().st_size)
    return path.read_bytes()


def _add_named(files: dict[str, bytes], find: Callable[[str], bytes | None], library: Folder | None) -> None:
    """Add the clauses and annexes that the wording names. Loading reports one that is missing, by line."""
    wordings = [BODY] if BODY in files else []
    seen = {BODY}
    for wording in wordings:
        for kind, name, _, _ in tags_naming_files(files[wording].decode(errors="replace")):
            if name in seen or not can_be_named(kind, name):
                continue
            seen.add(name)
            found = files[name] if name in files else find(name)
            if found is None and library and name.startswith(LIBRARY):
                found = library_clause(library, name)
            if found is not None:
                files[name] = found
                _check_limits(len(files), sum(map(len, files.values())))
                wordings += [name] * (kind == "include")


def _unreadable(error: OSError) -> InvalidTemplate:
    return InvalidTemplate(f"{error.filename} cannot be read: {error.strerror}.")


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
    """Notes, data and PDFs that lie about in the folder stay out, unless the wording names them."""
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
