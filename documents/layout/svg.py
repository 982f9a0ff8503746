"""SVG, drawn once at print resolution, with no way to a file, a URL or a system font."""

import re
from io import BytesIO
from xml.etree import ElementTree

import resvg_py
from fontTools.unicodedata import script as script_of
from PIL import Image

from engross.documents.assets import BUILTIN_FONTS, builtin_font, builtin_font_paths, scripts
from engross.documents.text.fallback import FontChain
from engross.documents.text.fonts import REGULAR, NoGlyphError

_SIDE = 2_000
"""In pixels: 600 to the inch for a logo 85 mm wide."""

_SVG = "{http://www.w3.org/2000/svg}"
_OWN_ELEMENT = re.compile(r"#[^/\\]*$")
_EMBEDDED_IMAGE = re.compile(r"data:image/(png|jpe?g);base64,")
_DEFAULT_WIDTH = 300.0
_FAMILY = "Noto Sans"


class UnusableImage(Exception):
    """Its message is the fault and the remedy."""


def rasterize(content: bytes) -> tuple[bytes, float]:
    """A PNG of the drawing, and the drawing's own width in CSS pixels."""
    try:
        root = ElementTree.fromstring(content)
    except ElementTree.ParseError, LookupError, ValueError:
        raise UnusableImage("it is not a PNG, JPEG or well-formed SVG file; save it as one") from None
    for element in root.iter():
        _check(element)
    try:
        # The renderer gets what was checked, not the original with its DTD.
        png = resvg_py.svg_to_bytes(
            svg_string=ElementTree.tostring(root, encoding="unicode"),
            width=_SIDE,
            height=_SIDE,
            dpi=96,
            skip_system_fonts=True,
            font_files=[*builtin_font_paths(), *_script_fonts(root)],
            font_family=_FAMILY,
            serif_family=_FAMILY,
            sans_serif_family=_FAMILY,
        )
    except ValueError, RecursionError:
        raise UnusableImage("it is not an SVG that can be drawn; export it again, or as PNG") from None
    if Image.open(BytesIO(png)).getbbox() is None:
        raise UnusableImage("nothing in it can be drawn; export it again, or as PNG")
    return png, _width(root)


def _check(element: ElementTree.Element) -> None:
    """Refuse what the renderer would fetch, or leave out without a word."""
    kind = element.tag.removeprefix(_SVG)
    for name, value in element.items():
        is_reference = name.rpartition("}")[2] == "href" and kind != "a"
        if is_reference and not (
            _EMBEDDED_IMAGE.match(value) or (kind != "image" and _OWN_ELEMENT.match(value))
        ):
            raise UnusableImage("it refers to another file or a URL; embed that image, as PNG or JPEG")
    if kind != "switch" and element.find(f"{_SVG}foreignObject") is not None:
        raise UnusableImage("it holds HTML (foreignObject); export it as plain SVG, or as PNG")
    if kind == "flowRoot" and "".join(element.itertext()).strip():
        raise UnusableImage("it holds Inkscape's flowed text; convert the text to outlines")
    if kind == "text" and (text := " ".join("".join(element.itertext()).split())):
        try:
            FontChain([builtin_font(name) for name in BUILTIN_FONTS.regular], REGULAR).split(text)
        except NoGlyphError as error:
            raise UnusableImage(
                f"its text has U+{ord(error.character):04X}, which the built-in fonts lack; "
                "convert the text to outlines"
            ) from None


def _script_fonts(root: ElementTree.Element) -> list[str]:
    written = {script_of(letter) for text in root.iter(f"{_SVG}text") for letter in "".join(text.itertext())}
    return [
        scripts.path_of(name) for bold in (False, True) for name in scripts.names(bold=bold, scripts=written)
    ]


def _width(root: ElementTree.Element) -> float:
    pixels_per = {"": 1, "px": 1, "pt": 96 / 72, "pc": 16, "in": 96, "cm": 96 / 2.54, "mm": 96 / 25.4}
    view_box = root.get("viewBox", "").replace(",", " ").split()
    for length in (root.get("width", ""), *view_box[2:3]):
        if (found := re.fullmatch(r"(\d*\.?\d+)\s*([a-z]*)", length)) and found[2] in pixels_per:
            return float(found[1]) * pixels_per[found[2]]
    return _DEFAULT_WIDTH
