"""A document as JSON values, with the work done that a team would do once, by hand.

The data is validated, the logic run, the money formatted, the images decoded and the columns sized
before an engine's clock starts.
"""

import re
from dataclasses import asdict
from hashlib import sha256
from io import BytesIO
from itertools import chain

from fontTools.ttLib import TTFont
from PIL import Image

from engross.documents import tree
from engross.documents.layout.images import load_image
from engross.documents.layout.svg import rasterize

PAGE, PAGES = "918273", "546372"
"""Stand for the page's number and the count of pages in a header or footer."""

_WIDEST_COLUMN = 25


def plain(document, design, folder):
    """Text is a string, or a list of spans if it has any style."""
    return {
        "title": document.title,
        "header": _running(document.header),
        "footer": _running(document.footer),
        "blocks": _blocks(document.blocks, lambda image: _image(image, design, folder)),
    }


def save_fonts(design, folder):
    """For each style, its files in order of preference."""

    def saved(path):
        file = folder / f"{sha256(design.files[path]).hexdigest()[:16]}.ttf"
        file.write_bytes(design.files[path])
        return file

    return {style: list(map(saved, paths)) for style, paths in asdict(design.fonts).items()}


def family_of(file):
    return TTFont(file, fontNumber=0, lazy=True)["name"].getBestFamilyName()


def hex_colour(colour):
    return "#" + bytes(round(part * 255) for part in colour).hex()


def _blocks(blocks, image):
    made = []
    for each in (_block(block, image) for block in blocks):
        # Signatures that follow one another stand side by side.
        if each["kind"] == "signatures" and made and made[-1]["kind"] == "signatures":
            made[-1]["captions"] += each["captions"]
        else:
            made.append(each)
    return made


def _block(it, image):
    kind = type(it).__name__.lower()
    match it:
        case tree.Paragraph():
            return {"kind": kind, "text": _text(it.text), "align": it.align}
        case tree.Heading():
            return {"kind": kind, "text": _text(it.text), "align": it.align, "level": it.level}
        case tree.List():
            return {"kind": kind, "items": [(item.marker, _blocks(item.blocks, image)) for item in it.items]}
        case tree.Quote() | tree.Keep():
            return {"kind": kind, "blocks": _blocks(it.blocks, image)}
        case tree.Columns():
            columns = [_blocks(column, image) for column in it.columns]
            return {"kind": kind, "columns": columns, "shares": _shares(it.widths or [1] * len(columns))}
        case tree.Table():
            return _table(it)
        case tree.Image():
            return image(it)
        case tree.Signature():
            return {"kind": "signatures", "captions": [_text(it.caption)]}
    return {"kind": kind}


def _text(spans):
    if all(span.style == tree.Style() for span in spans):
        return _words(spans)
    return [{"text": span.text, **span.style._asdict()} for span in spans]


def _words(spans):
    return "".join(span.text for span in spans)


def _running(running):
    if not running:
        return []
    blocks = chain.from_iterable(running(int(PAGE), int(PAGES)).values())
    words = " ".join(_words(block.text) for block in blocks if isinstance(block, tree.Paragraph))
    return re.split(f"({PAGE}|{PAGES})", words)


def _shares(widths):
    return [width / sum(widths) for width in widths]


def _letters_needed(text):
    """Room for the padding and for the longest word, or for most of a longer text."""
    return 3 + max([min(len(text) * 0.6, _WIDEST_COLUMN), *map(len, text.split())])


def _table(table):
    columns = zip(table.header, *table.rows, strict=True)
    letters = [max(_letters_needed(_words(cell)) for cell in column) for column in columns]
    return {
        "kind": "table",
        "header": list(map(_words, table.header)),
        "rows": [list(map(_text, row)) for row in table.rows],
        "aligns": [align or "left" for align in table.aligns],
        "shares": _shares(table.widths or letters),
    }


def _image(image, design, folder):
    content = design.files[image.path]
    bitmap = load_image(image.path, content)
    file = folder / f"{sha256(content).hexdigest()[:16]}.{'jpg' if bitmap.is_jpeg else 'png'}"
    if not file.exists():
        if image.path.lower().endswith(".svg"):
            content, _ = rasterize(content)
        Image.open(BytesIO(bitmap.colours if bitmap.is_jpeg else content)).save(file)
    width = min(image.width or bitmap.natural_width, design.page_size[0] - sum(design.margins[1::2]))
    height = width * bitmap.height / bitmap.width
    return {"kind": "image", "file": file.name, "alt": image.alt or "Image", "width": width, "height": height}
