"""The name of the code that turns a template version and data into bytes."""

import unicodedata
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from engross.documents.content import digests_of, version_of
from engross.schemas.digests import short

LIBRARIES = (
    "babel",
    "deflate",
    "fonttools",
    "icu4py",
    "jinja2",
    "markdown-it-py",
    "mdit-py-plugins",
    "pillow",
    "pyphen",
    "python-bidi",
    "reportlab",
    "resvg-py",
    "segno",
    "tzdata",
    "uharfbuzz",
)
"""Those that shape the bytes of an unsigned PDF."""

_PACKAGE = Path(__file__).parents[1]
_SOURCES = (
    "documents/**/*.py",
    "documents/assets/**/*.icc",
    "documents/assets/fonts/*.ttf",
    "documents/assets/scripts/SHA256SUMS",  # In place of the fonts, which most processes never read.
    "schemas/data.py",
)
_BESIDE_THE_RENDERER = tuple(
    f"documents/{name}"
    for name in (
        *("annexes/measuring", "annexes/preparing"),
        *("authoring", "measuring", "parties", "reading", "signing"),
    )
)


@cache
def renderer_build(package: Path = _PACKAGE, installed: Callable[[str], str] = version) -> str:
    """Such as `engross-0.1.0+3f9a61c07be2`: the release, and a digest of its renderer and libraries."""
    parts = {f"library/{name}": installed(name).encode() for name in LIBRARIES}
    parts["python/unicode"] = unicodedata.unidata_version.encode()
    return f"engross-{version('engross')}+{short(version_of(digests_of(parts | renderer_sources(package))))}"


def renderer_sources(package: Path = _PACKAGE) -> dict[str, bytes]:
    paths = {path.relative_to(package).as_posix(): path for glob in _SOURCES for path in package.glob(glob)}
    return {
        name: path.read_bytes().replace(b"\r\n", b"\n")
        for name, path in paths.items()
        if not name.startswith(_BESIDE_THE_RENDERER)
    }
