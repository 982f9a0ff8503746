"""What a page draws for each of its tags. `pdf.page` writes one operator to a line."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

_OPERATOR = re.compile(
    r"^(?:/\w+<</MCID (?P<tag>\d+)>>BDC"
    r"|/Artifact<</Type/Pagination/Subtype/(?P<running>\w+)>>BDC"
    r"|(?P<end>EMC)"
    r"|(?P<font>/F\d+) (?P<size>\S+) Tf"
    r"|/EngrossLevel(?P<level>\d+) MP"
    r"|/EngrossStyle_(?P<style>u|s|sup|sub) MP"
    r"|1 0 0 1 (?P<x>\S+) (?P<y>\S+) Tm(?P<shown>\[.*)"
    r"|q .* cm (?P<image>/I\d+) Do Q)$",
    re.MULTILINE,
)
_MEANING = re.compile(r"/Span<</ActualText<\w+>>>")
_CODES = re.compile(r"<(\w*)>(-?\d+)?")
_MAPPING = re.compile(r"<([0-9a-f]{4})> <([0-9a-f]+)>")


class Font:
    def __init__(self, font: Any) -> None:
        mappings = _MAPPING.findall(font["/ToUnicode"].get_data().decode())
        widths = font["/DescendantFonts"][0].get_object()["/W"][1]
        self._glyphs = {
            code: (bytes.fromhex(character).decode("utf-16-be"), int(widths[int(code, 16)]))
            for code, character in mappings
        }
        name = str(font["/BaseFont"]).partition("+")[2].lower()
        self.bold, self.italic = "bold" in name, "italic" in name or "oblique" in name

    def read(self, shown: str) -> tuple[str, float]:
        """The characters from left to right, and their width in ems."""
        glyphs, kerning = [], 0
        for codes, shift in _CODES.findall(_MEANING.sub("", shown)):
            glyphs += [self._glyphs[codes[start : start + 4]] for start in range(0, len(codes), 4)]
            kerning += int(shift or 0)
        return "".join([each for each, _ in glyphs]), (sum([each for _, each in glyphs]) - kerning) / 1000


@dataclass(slots=True)
class Run:
    text: str
    font: Font
    line: tuple[int, str]
    """Its page and baseline."""
    x: float
    width: float
    level: int
    """Of the bidirectional algorithm. Release 0.1.0 wrote none, so all of its runs come with 0."""
    link: str | None = None
    part: int = 0
    """Tells the left, centre and right of a header or footer apart."""
    styles: tuple[str, ...] = ()
    """The HTML elements for its underline and the like."""


@dataclass(slots=True)
class PageContent:
    runs: dict[int | str, list[Run]] = field(default_factory=lambda: defaultdict(list))
    """By the id of marked content, or as `Header` or `Footer`."""
    images: dict[int | str, str] = field(default_factory=dict)


def content_of(page: Any, number: int, fonts: dict[str, Font]) -> PageContent:
    content = PageContent()
    owner: int | str = ""
    font, size, level, part = "", 0.0, 0, 0
    styles: tuple[str, ...] = ()
    for found in _OPERATOR.finditer(page["/Contents"].get_data().decode()):
        match found.lastgroup:
            case "shown":
                text, ems = fonts[font].read(found["shown"])
                run = Run(text, fonts[font], (number, found["y"]), float(found["x"]), ems * size, level)
                run.part, run.styles = part, styles
                content.runs[owner].append(run)
                level, styles = 0, ()
            case "style":
                styles += (found["style"],)
            case "tag":
                owner = int(found["tag"])
            case "end" | "running":
                owner, part = found["running"] or "", part + 1
            case "size":
                font, size = found["font"], float(found["size"])
            case "level":
                level = int(found["level"])
            case "image":
                content.images[owner] = found["image"]
    return content
