"""The files that ship with engross: the built-in fonts and the colour profile."""

from dataclasses import astuple
from functools import cache
from importlib.resources import files

from engross.documents.tree import FontFiles

_SCRIPTS = ("Devanagari", "Bengali", "Tamil", "Arabic", "Hebrew")


def _chain(latin_style: str, weight: str) -> tuple[str, ...]:
    """Only the Latin, Greek and Cyrillic font has italics, and the symbol fonts have one weight."""
    return (
        f"NotoSans-{latin_style}.ttf",
        *(f"NotoSans{script}-{weight}.ttf" for script in _SCRIPTS),
        "NotoSansSymbols2-Regular.ttf",
        "NotoSansMath-Regular.ttf",
    )


BUILTIN_FONTS = FontFiles(
    regular=_chain("Regular", "Regular"),
    bold=_chain("Bold", "Bold"),
    italic=_chain("Italic", "Regular"),
    bold_italic=_chain("BoldItalic", "Bold"),
)


def builtin_font_paths() -> list[str]:
    """Every built-in font, in a fixed order."""
    names = dict.fromkeys(name for chain in astuple(BUILTIN_FONTS) for name in chain)
    return [str(files(__name__) / "fonts" / name) for name in names]


@cache
def builtin_font(name: str) -> bytes:
    return (files(__name__) / "fonts" / name).read_bytes()


@cache
def srgb_profile() -> bytes:
    return (files(__name__) / "sRGB.icc").read_bytes()
