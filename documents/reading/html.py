"""A contract as HTML, from its PDF's own tags, for small screens and screen readers.

The result is one `<article class="contract">` with no style or script. The page's style sheet should know:

- `ol` and `ul` need `list-style: none`. Each `li` is a `span.label`, the marker as printed, and a `div`.
- `div.table` holds a table, and may scroll sideways. `div.column` is one of several columns.
- `p.choice[data-choice]` shows a box as it stands. `div.signature[data-field]` is an empty place.
- `section.annex` has a `figure` for each page of an annex, and after each the page's words.
- `section[lang]` is a part in another language. `nav` is the table of contents, and `aside.note` a footnote.
- `footer` has the pages' headers and footers, once each. An `img` has a `data:` address.
"""

import re
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from html import escape
from io import BytesIO
from itertools import groupby
from typing import Any

from PIL import Image

from engross.documents.reading import annexes
from engross.documents.reading.content import Font, Run, content_of
from engross.documents.reading.file import is_ticked, language_of, opened
from engross.documents.reading.order import in_reading_order
from engross.documents.text.bidi import is_written_rtl

MAX_PICTURE_BYTES = 2 * 1024 * 1024
"""Of all pictures together. Past it, a figure is given by its description."""

_PICTURE_PIXELS = 1080
_PIXELS_PER_POINT = 96 / 72
_LINK = re.compile(r"https?://|mailto:|tel:|upi://", re.IGNORECASE)
_CONTAINERS = {
    "/Document": ("", ""),
    "/Sect": ("", ""),
    "/Div": ('<div class="column">', "</div>"),
    "/BlockQuote": ("<blockquote>", "</blockquote>"),
    "/LBody": ("<div>", "</div>"),
    "/TOC": ("<nav>", "</nav>"),
    "/TR": ("<tr>", "</tr>"),
    "/Table": ('<div class="table" tabindex="0"><table>', "</table></div>"),
}
_TEXTS = {
    "/P": "p",
    "/TD": "td",
    "/TH": "th",
    "/TOCI": "p",
    "/Lbl": 'span class="label"',
    **{f"/H{level}": f"h{level}" for level in range(1, 7)},
}


def html_of(pdf: bytes) -> str:
    with opened(pdf) as reader:
        return _Writer(reader).article()


class _Writer:
    def __init__(self, reader: Any) -> None:
        self._root = reader.root_object["/StructTreeRoot"]["/K"]
        self._language, self._direction = language_of(reader)
        own = [page for page in reader.pages if annexes.MARK not in page]
        self._resources = own[0]["/Resources"]
        self._annexes = annexes.Annexes(_data_address)
        fonts = {name: Font(font.get_object()) for name, font in self._resources["/Font"].items()}
        self._pages = {
            page.indirect_reference.idnum: content_of(page, number, fonts) for number, page in enumerate(own)
        }
        self._picture = cache(lambda name: _data_address(self._resources["/XObject"][name]))
        self._picture_bytes = 0

    def article(self) -> str:
        return (
            f'<article class="contract" lang="{escape(self._language)}" dir="{self._direction}">\n'
            f"{self._element(self._root)}{self._running()}</article>"
        )

    def _element(self, tag: Any, is_spoken: bool = False) -> str:
        role = tag["/S"]
        if "/Lang" in tag and not is_spoken:
            return self._spoken(tag)
        if role in ("/TD", "/TH") and any(_is_block(kid) for kid in _kids(tag)):
            name = _TEXTS[role]
            return f"<{name}{_spans(tag)}>{''.join(map(self._element, _kids(tag)))}</{name}>\n"
        if role in _TEXTS:
            return self._text(tag, role)
        if role == "/Figure":
            return self._figure(tag)
        if role == "/Part":
            return self._annexes.section(_kids(tag))
        if role == "/Form":
            return f'<div class="signature" data-field="{escape(tag["/K"]["/Obj"]["/T"])}"></div>\n'
        inner = "".join(map(self._element, _kids(tag)))
        if role == "/Note":
            return f'<aside class="note" role="note" id="{escape(tag["/ID"])}">{inner}</aside>\n'
        if role == "/LI":
            return f"<li{self._turn_of_item(tag)}>{inner}</li>\n"
        if role == "/L":
            name = "ol" if tag["/A"]["/ListNumbering"] == "/Decimal" else "ul"
            # Without its markers, Safari would no longer call it a list.
            return f'<{name} role="list">{inner}</{name}>\n'
        opening, closing = _CONTAINERS[role]
        return f"{opening}{inner}{closing}\n"

    def _spoken(self, tag: Any) -> str:
        language, outer = str(tag["/Lang"]), self._direction
        direction = self._direction = "rtl" if is_written_rtl(language) else "ltr"
        inner = self._element(tag, is_spoken=True)
        self._direction = outer
        return f'<section lang="{escape(language)}" dir="{direction}">{inner}</section>\n'

    def _turn_of_item(self, item: Any) -> str:
        """An item runs the way of its marker."""
        return self._turn(self._read(list(self._runs(_kids(item)[0]))))

    def _text(self, tag: Any, role: str) -> str:
        runs, element = list(self._runs(tag)), _TEXTS[role] + _spans(tag)
        if role == "/TOCI":  # Its page's number stands apart from its title.
            number = replace(runs[-1], text=f" {runs[-1].text}", level=_base_level(runs[:-1]))
            runs = [*self._read(runs[:-1]), number]
        else:
            runs = self._read(runs)
        words = _inline(runs, is_bold=role == "/TH" or role.startswith("/H"))
        first = next(iter(_kids(tag)), None)
        if isinstance(first, dict) and first.get("/S") == "/Form":
            box = first["/K"]["/Obj"]
            element = f'p class="choice" data-choice="{escape(box["/T"])}"'
            words = f'<label><input type="checkbox" disabled{" checked" * is_ticked(box)}> {words}</label>'
        # Always stated, since the item around it may run the other way.
        turn = self._turn(runs) or (f' dir="{self._direction}"' if tag["/P"]["/S"] == "/LBody" else "")
        return f"<{element}{turn}>{words}</{element.partition(' ')[0]}>\n"

    def _read(self, runs: list[Run]) -> list[Run]:
        return in_reading_order(runs, self._direction == "rtl")

    def _turn(self, runs: list[Run]) -> str:
        direction = "rtl" if _base_level(runs) else "ltr"
        return f' dir="{direction}"' if runs and direction != self._direction else ""

    def _runs(self, tag: Any) -> Iterator[Run]:
        for kid in _kids(tag):
            if isinstance(kid, int):
                yield from map(replace, self._pages[tag.raw_get("/Pg").idnum].runs[kid])
            elif "/MCID" in kid:
                yield from map(replace, self._pages[kid.raw_get("/Pg").idnum].runs[kid["/MCID"]])
            elif kid.get("/S") == "/Link":
                [annotation] = (
                    each["/Obj"] for each in _kids(kid) if isinstance(each, dict) and "/Obj" in each
                )
                link = _address(annotation)
                yield from (replace(run, link=link) for run in self._runs(kid))

    def _figure(self, tag: Any) -> str:
        description = escape(tag["/Alt"])
        if self._picture_bytes < MAX_PICTURE_BYTES:
            if "/EngrossCode" in tag:
                address = _code_address(str(tag["/EngrossCode"]))
            else:
                address = self._picture(self._pages[tag.raw_get("/Pg").idnum].images[tag["/K"]])
            self._picture_bytes += len(address)
            left, _, right, _ = tag["/A"]["/BBox"]
            width = max(round((right - left) * _PIXELS_PER_POINT), 1)
            return f'<figure><img src="{address}" alt="{description}" width="{width}"></figure>\n'
        return f"<figure><figcaption>{description}</figcaption></figure>\n"

    def _running(self) -> str:
        """They may hold terms too. Those that differ only in their digits are the same but for the page."""
        distinct: dict[str, str] = {}
        for kind in ("Header", "Footer"):
            for page in self._pages.values():
                for runs in map(self._read, _parts(page.runs[kind])):
                    wording = re.sub(r"\d+", "0", "".join([run.text for run in runs]))
                    distinct.setdefault(wording, f"<p{self._turn(runs)}>{_inline(runs, is_bold=False)}</p>\n")
        return f"<footer>{''.join(distinct.values())}</footer>\n" if distinct else ""


def _kids(tag: Any) -> list[Any]:
    kids = tag["/K"]
    return [kid.get_object() for kid in kids] if isinstance(kids, list) else [kids]


def _is_block(kid: Any) -> bool:
    return isinstance(kid, dict) and kid.get("/S", "/Link") != "/Link"


def _spans(cell: Any) -> str:
    """A table cell's attributes."""
    given = cell.get("/A", {})
    scope = {"/Column": ' scope="col"', "/Row": ' scope="row"'}.get(given.get("/Scope"), "")
    return scope + "".join(
        f' {key[1:].lower()}="{int(given[key])}"' for key in ("/ColSpan", "/RowSpan") if key in given
    )


def _address(link: Any) -> str | None:
    if "/A" in link:
        address = str(link["/A"]["/URI"])
        return address if _LINK.match(address) else None
    return None if link["/EngrossLink"] == "/Entry" else f"#note{int(link['/Contents']):07}"


def _parts(runs: list[Run]) -> list[list[Run]]:
    return [list(part) for _, part in groupby(runs, lambda run: run.part)]


def _code_address(value: str) -> str:
    import segno

    return str(segno.make_qr(value, error="m", encoding="utf-8").png_data_uri(scale=8))


def _base_level(runs: list[Run]) -> int:
    return min([1, *(run.level for run in runs)])


def _inline(runs: list[Run], *, is_bold: bool) -> str:
    """Each change of direction is spelt out, so that a browser orders the words as the PDF does."""
    parts, depth = [], _base_level(runs)
    base = depth
    styled = groupby(
        runs, lambda run: (run.level, run.font.bold and not is_bold, run.font.italic, run.link, run.styles)
    )
    for (level, bold, italic, link, styles), alike in styled:
        parts.append("</bdi>" * (depth - level))
        parts += [f'<bdi dir="{"rtl" if each % 2 else "ltr"}">' for each in range(depth + 1, level + 1)]
        depth = level
        words = escape("".join([run.text for run in alike]), quote=False).replace("\n", "<br>\n")
        for name in styles:
            words = f"<{name}>{words}</{name}>"
        words = f"<em>{words}</em>" if italic else words
        words = f"<strong>{words}</strong>" if bold else words
        parts.append(f'<a href="{escape(link)}" rel="noreferrer">{words}</a>' if link else words)
    return "".join(parts) + "</bdi>" * (depth - base)


def _data_address(image: Any) -> str:
    size, content = (image["/Width"], image["/Height"]), image.get_data()
    is_jpeg = image["/Filter"] == "/DCTDecode"
    mode = "L" if image["/ColorSpace"] == "/DeviceGray" else "RGB"
    picture = Image.open(BytesIO(content)) if is_jpeg else Image.frombytes(mode, size, content)
    if "/SMask" in image:
        picture.putalpha(Image.frombytes("L", size, image["/SMask"].get_data()))
    picture.thumbnail((_PICTURE_PIXELS, _PICTURE_PIXELS))
    picture.save(file := BytesIO(), "WEBP", quality=90)
    return f"data:image/webp;base64,{b64encode(file.getvalue()).decode()}"
