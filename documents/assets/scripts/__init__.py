"""Fonts for further scripts, which every template tries after those of its version.

They are in no version's digest, and each is read only when a letter needs it. A stored version relies on
them as they are, so a file here is never replaced, and a new script goes at the end of `_FAMILIES`.
They are Noto's, of the release and under the licence in ../fonts/OFL.txt.
"""

import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

_FAMILIES = {
    "Telu": "Telugu",
    "Knda": "Kannada",
    "Mlym": "Malayalam",
    "Gujr": "Gujarati",
    "Guru": "Gurmukhi",
    "Orya": "Oriya",
    "Sinh": "Sinhala",
    "Ethi": "Ethiopic",
    "Thai": "Thai",
}
"""By the script's code in ISO 15924."""

_EMBEDDED = re.compile(rb"/FontName/[A-Z]{6}\+([A-Za-z-]+)/")


def names(*, bold: bool, scripts: Iterable[str] = _FAMILIES) -> list[str]:
    """The files for those of these scripts that have one."""
    weight, wanted = "Bold" if bold else "Regular", set(scripts)
    return [f"NotoSans{family}-{weight}.ttf" for script, family in _FAMILIES.items() if script in wanted]


def embedded_in(pdf: bytes) -> list[str]:
    """The files whose names a PDF of ours gives to its fonts."""
    found = {f"{name.decode()}.ttf" for name in _EMBEDDED.findall(pdf)}
    return [name for name in (*names(bold=False), *names(bold=True)) if name in found]


def path_of(name: str) -> str:
    return str(files(__name__) / name)


@cache
def font(name: str) -> bytes:
    return (files(__name__) / name).read_bytes()
