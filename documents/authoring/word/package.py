"""What a .docx says that mammoth does not read.

mammoth passes bookmarks on, so a paragraph's list and a picture's width reach `blocks` as bookmarks.
"""

import re
from contextlib import suppress
from io import BytesIO
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from engross.documents.content import MAX_BYTES
from engross.documents.template.manifest import locale_of
from engross.schemas.errors import LimitExceeded

LIST, WIDTH = "engross-list:", "engross-width:"

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_LINK = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_SPACING = {f"{_W}br": "\n", f"{_W}tab": " "}
_STRICT = b"http://purl.oclc.org/ooxml/wordprocessingml/main"
_MAIN_PART = re.compile(r"word/document\d*\.xml")
_RUNNING_PART = re.compile(r"word/(header|footer)\d*\.xml")
_MAX_XML_BYTES = 16 * 1024 * 1024
_EMU_PER_MM, _TWIPS_PER_MM = 36_000, 1440 / 25.4
_NOT_CARRIED = {
    "ins": "Tracked changes were taken as accepted.",
    "del": "Tracked changes were taken as accepted.",
    "txbxContent": "The text of text boxes follows their paragraph. Check its order.",
    "chart": "A chart was left out.",
    "relIds": "A SmartArt diagram was left out.",
    "wsp": "Shapes and drawn lines were left out.",
    "color": "Colours were left out. Set them under [style] in template.toml.",
    "rFonts": "Fonts were left out. Set them under [fonts] in template.toml.",
}


class Package:
    def __init__(self, word_file: bytes) -> None:
        with ZipFile(BytesIO(word_file)) as archive:
            entries = archive.infolist()
            xml_bytes = sum(
                entry.file_size for entry in entries if entry.filename.endswith((".xml", ".rels"))
            )
            if sum(entry.file_size for entry in entries) > MAX_BYTES or xml_bytes > _MAX_XML_BYTES:
                raise LimitExceeded(
                    f"The Word file unpacks to more than {MAX_BYTES >> 20} MiB, "
                    f"or {_MAX_XML_BYTES >> 20} MiB of text. Keep only the agreement in it."
                )
            self._parts = {entry.filename: archive.read(entry) for entry in entries}
        [self._main, *_] = sorted(filter(_MAIN_PART.fullmatch, self._parts))
        self._document = ElementTree.fromstring(self._parts[self._main].replace(_STRICT, _W[1:-1].encode()))
        present = {element.tag.rpartition("}")[2] for element in self._document.iter()}
        self.left_out = [remark for tag, remark in _NOT_CARRIED.items() if tag in present]
        self.running: dict[str, dict[str, list[str]]] = {"header": {}, "footer": {}}
        """The lines of each, by the pages that they are for: `default` or `first`."""
        self._read_running_text()
        self._annotate()

    def for_mammoth(self) -> BytesIO:
        file = BytesIO()
        with ZipFile(file, "w") as archive:
            for name, part in (self._parts | {self._main: ElementTree.tostring(self._document)}).items():
                archive.writestr(name, part)
        return file

    @property
    def language(self) -> str:
        styles = ElementTree.fromstring(self._parts.get("word/styles.xml", b"<none/>"))
        language = _value(styles, f"{_W}docDefaults//{_W}lang") or ""
        try:
            locale_of(language)
        except ValueError:
            return "en"
        return language

    @property
    def page(self) -> dict[str, str]:
        """The last section's size and margins, as template.toml writes them."""
        section, page = f"{_W}body/{_W}sectPr/{_W}", {}
        for key, tag, sides, joint in (
            ("size", "pgSz", ("w", "h"), " x "),
            ("margin", "pgMar", ("top", "right", "bottom", "left"), " "),
        ):
            with suppress(ValueError):  # Absent, or in units that Word itself does not write.
                twips = [abs(float(_value(self._document, section + tag, side) or "")) for side in sides]
                page[key] = joint.join(f"{length / _TWIPS_PER_MM:.0f}mm" for length in twips)
        return page

    @property
    def has_title_page(self) -> bool:
        setting = self._document.find(f"{_W}body/{_W}sectPr/{_W}titlePg")
        return setting is not None and setting.get(f"{_W}val") not in ("0", "false")

    def _running_parts(self) -> dict[str, str]:
        """The pages that each part is for. Where sections may differ, none is chosen."""
        sections = list(self._document.iter(f"{_W}sectPr"))
        if len(sections) != 1:
            return {}
        links = self._parts.get(self._main.replace("/", "/_rels/") + ".rels", b"<none/>")
        targets = {link.get("Id"): link.get("Target", "") for link in ElementTree.fromstring(links)}
        return {
            "word/" + targets.get(reference.get(_LINK), "").rpartition("/")[2]: pages
            for reference in sections[0]
            if (pages := reference.get(f"{_W}type", "")) == "default"
            or (pages == "first" and self.has_title_page)
        }

    def _read_running_text(self) -> None:
        used = self._running_parts()
        for name in sorted(self._parts):
            if kind := _RUNNING_PART.fullmatch(name):
                part = ElementTree.fromstring(self._parts[name])
                others = []
                for paragraph in filter(_text, part.iterfind(f".//{_W}p")):
                    if name in used and _is_plain(paragraph) and part.find(f".//{_W}txbxContent") is None:
                        self.running[kind[1]].setdefault(used[name], []).append(_text(paragraph))
                    else:
                        others.append(_text(paragraph))
                if text := " ".join(" ".join(others).split()):
                    self.left_out.append(f"The {kind[1]} “{text}” was left out. Set it in template.toml.")
                if part.find(".//{*}blip") is not None:
                    self.left_out.append(f"A picture in the {kind[1]} was left out. Put it in body.md.")

    def _annotate(self) -> None:
        for field in self._document.iter(f"{_W}fldSimple"):
            field.tag = f"{_W}smartTag"  # Otherwise mammoth drops the text that a field shows.
        for paragraph in self._document.iter(f"{_W}p"):
            if number := _value(paragraph, f"{_W}pPr/{_W}numPr/{_W}numId"):
                paragraph.append(_bookmark(LIST + number))
        for run in list(self._document.iter(f"{_W}r")):
            if (extent := run.find(f"{_W}drawing/*/{{*}}extent")) is not None:
                run.insert(0, _bookmark(f"{WIDTH}{max(round(int(extent.attrib['cx']) / _EMU_PER_MM), 1)}"))
            hidden = run.find(f"{_W}rPr/{_W}vanish")
            if hidden is not None and hidden.get(f"{_W}val") not in ("0", "false") and _text(run):
                self.left_out.append(f"The hidden text “{_text(run)}” was left out.")
                run.clear()


def _value(element: Element, path: str, attribute: str = "val") -> str | None:
    found = element.find(path)
    return None if found is None else found.get(_W + attribute)


def _text(element: Element) -> str:
    pieces = (piece for run in element.iter(f"{_W}r") for piece in run)
    return "".join(
        piece.text or "" if piece.tag == f"{_W}t" else _SPACING.get(piece.tag, "") for piece in pieces
    ).strip()


def _is_plain(paragraph: Element) -> bool:
    """A field such as the page number holds only its last value, and hidden text must stay hidden."""
    return all(
        paragraph.find(f".//{_W}{tag}") is None for tag in ("fldChar", "fldSimple", "vanish", "strike")
    )


def _bookmark(name: str) -> Element:
    return Element(f"{_W}bookmarkStart", {f"{_W}name": name})
