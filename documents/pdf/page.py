"""Drawing one page."""

from functools import lru_cache
from urllib.parse import quote

from engross.documents.layout.pages import Page, Placed
from engross.documents.layout.strips import Area, Field, Fill, Picture, Tag, TickBox, Words
from engross.documents.pdf.file import File, references, text_string
from engross.documents.pdf.resources import Resources
from engross.documents.pdf.structure import Structure
from engross.documents.text.fonts import Font
from engross.documents.text.lines import Run
from engross.documents.tree import Colour, Design

_PRINTED = 4
"""An annotation's flag, which PDF/A requires."""


class PageWriter:
    def __init__(self, file: File, resources: Resources, structure: Structure, design: Design) -> None:
        self._file = file
        self._resources = resources
        self._structure = structure
        self._design = design
        self._height = design.page_size[1]
        self.number = file.reserve()
        self.fields: list[int] = []
        self._annotations: list[int] = []
        self._key, self._marked = structure.add_page()
        self._fills: list[str] = []
        self._content: list[str] = []
        self._font: tuple[Font, float] | None = None
        self._colour: Colour | None = None

    def write(self, page: Page, parent: int, overlay: str) -> None:
        self._draw(page.header, "<</Type/Pagination/Subtype/Header>>")
        self._draw(page.body, "<</Type/Layout>>")
        self._draw(page.footer, "<</Type/Pagination/Subtype/Footer>>")
        content = "".join(["/Artifact BMC\n", *self._fills, "EMC\n", *self._content, overlay])
        annotations = f"/Annots{references(self._annotations)}" if self._annotations else ""
        stream = self._file.add_deflated("", content.encode())
        width, height = self._design.page_size
        self._file.put(
            self.number,
            f"<</Type/Page/Parent {parent} 0 R/MediaBox[0 0 {width:.2f} {height:.2f}]/Contents {stream} 0 R"
            f"/Resources {self._resources.number} 0 R/StructParents {self._key}/Tabs/S{annotations}>>",
        )

    def _draw(self, strips: Placed, artifact: str) -> None:
        # Lines are gathered by tag, so that a cell is read to its end before its neighbour begins.
        texts: dict[Tag | None, list[tuple[float, Words]]] = {}
        for top, strip in strips:
            for mark in strip.marks:
                if type(mark) is Words:
                    texts.setdefault(mark.tag, []).append((self._height - top - mark.y, mark))
                elif type(mark) is Fill:
                    self._fill(mark, top)
                elif type(mark) is Picture:
                    self._picture(mark, top)
                elif type(mark) is Field:
                    self._field(mark, top)
                elif type(mark) is TickBox:
                    self._tick_box(mark, top)
        if texts:
            self._content.append("BT\n")
            for tag, lines in texts.items():
                self._text(tag, lines, artifact)
            self._content.append("ET\n")

    def _text(self, tag: Tag | None, lines: list[tuple[float, Words]], artifact: str) -> None:
        out, mark = self._content, self._structure.mark
        is_open = False
        for y, words in lines:
            for x, run in words.line.placed(words.x):
                if run.link and tag:
                    out.append("EMC\n" * is_open)
                    self._link(run, x, y, tag, run.link)
                    is_open = False
                else:
                    if not is_open:
                        out.append(
                            mark(tag, self.number, self._marked) if tag else f"/Artifact{artifact}BDC\n"
                        )
                        is_open = True
                    self._show(run, x, y, words.colour)
        if is_open:
            out.append("EMC\n")

    def _show(self, run: Run, x: float, y: float, colour: Colour) -> None:
        font = self._resources.fonts[run.font]
        if self._font != (run.font, run.size):
            self._font = (run.font, run.size)
            self._content.append(f"{font.resource_name} {run.size:.3f} Tf\n")
        if self._colour is not colour:
            self._colour = colour
            self._content.append(fill_colour(colour))
        if run.level:
            # Lets `reading` put the characters back in order. Other readers pass over a marked point.
            self._content.append(f"/EngrossLevel{run.level} MP\n")
        glyphs = "".join(map(font.__getitem__, run.left_to_right()))
        self._content.append(f"1 0 0 1 {x:.2f} {y:.2f} Tm[<{glyphs}>]TJ\n")

    def _link(self, run: Run, x: float, y: float, parent: Tag, url: str) -> None:
        colour = self._design.look.accent_colour
        tag = parent.add("Link")
        self._content.append(self._structure.mark(tag, self.number, self._marked))
        self._show(run, x, y, colour)
        self._content.append("EMC\n")
        baseline = self._height - y
        self._fill(Fill(x, run.size * 0.14, run.width, run.size * 0.04, colour), baseline)
        address = quote(url, safe="%/:?#[]@!$&'()*+,;=")
        self._annotate(
            Area(x, -run.size * 0.9, run.width, run.size * 1.2),
            baseline,
            tag,
            f"/Subtype/Link/Border[0 0 0]/Contents{text_string(url)}/A<</S/URI/URI{text_string(address)}>>",
        )

    def _fill(self, fill: Fill, top: float) -> None:
        y = self._height - top - fill.y - fill.height
        self._fills.append(
            f"{fill_colour(fill.colour)}{fill.x:.2f} {y:.2f} {fill.width:.2f} {fill.height:.2f} re f\n"
        )

    def _picture(self, picture: Picture, top: float) -> None:
        left, bottom, _, _ = box = self._box(picture, top)
        layout = "/A<</O/Layout/Placement/Block/BBox[{:.2f} {:.2f} {:.2f} {:.2f}]>>".format(*box)
        picture.tag.entries = f"/Alt{text_string(picture.alt.strip() or 'Image')}{layout}"
        self._content += (
            self._structure.mark(picture.tag, self.number, self._marked),
            f"q {picture.width:.2f} 0 0 {picture.height:.2f} {left:.2f} {bottom:.2f} cm ",
            f"{self._resources.image(picture.bitmap)} Do Q\nEMC\n",
        )

    def _field(self, field: Field, top: float) -> None:
        """The field and its widget are one object, as some validators require."""
        blank = self._file.add_stream(
            f"/Type/XObject/Subtype/Form/BBox[0 0 {field.width:.2f} {field.height:.2f}]/Resources<<>>", b""
        )
        zone = f"/EngrossTimeZone{text_string(self._design.timezone)}" if self._design.timezone else ""
        entries = (
            f"/Subtype/Widget/FT/Sig/T{text_string(field.name)}/TU{text_string(field.description)}"
            f"/AP<</N {blank} 0 R>>{zone}"
        )
        if field.locks:
            # A lock that is added after the school has certified the file would break the certification.
            names = "".join(map(text_string, field.locks))
            entries += f"/Lock {self._file.add(f'<</Type/SigFieldLock/Action/Include/Fields[{names}]>>')} 0 R"
        self.fields.append(self._annotate(field, top, field.tag, entries))

    def _tick_box(self, box: TickBox, top: float) -> None:
        """It comes with both of its looks, so that ticking it changes its state and nothing else."""
        form = "/Type/XObject/Subtype/Form/BBox[0 0 10 10]/Resources<<>>"
        red, green, blue = self._design.look.text_colour
        tick = f"{red:.3f} {green:.3f} {blue:.3f} RG 1.3 w 1 J 1 j 2.2 5 m 4.2 2.7 l 7.9 7.6 l S"
        off, yes = (self._file.add_stream(form, content.encode()) for content in ("", tick))
        entries = (
            f"/Subtype/Widget/FT/Btn/T{text_string(box.name)}/TU{text_string(box.description)}"
            f"/V/Off/AS/Off/AP<</N<</Off {off} 0 R/Yes {yes} 0 R>>>>/EngrossParty{text_string(box.by)}"
        )
        self.fields.append(self._annotate(box, top, box.tag, entries))

    def _annotate(self, area: Area, top: float, tag: Tag, entries: str) -> int:
        number = self._file.reserve()
        key = self._structure.attach(tag, self.number, number)
        rectangle = "[{:.2f} {:.2f} {:.2f} {:.2f}]".format(*self._box(area, top))
        self._file.put(
            number,
            f"<</Type/Annot{entries}/Rect{rectangle}/F {_PRINTED}/P {self.number} 0 R/StructParent {key}>>",
        )
        self._annotations.append(number)
        return number

    def _box(self, area: Area, top: float) -> tuple[float, float, float, float]:
        """Left, bottom, right and top, with y upwards as in PDF."""
        upper = self._height - top - area.y
        return area.x, upper - area.height, area.x + area.width, upper


@lru_cache(maxsize=64)
def fill_colour(colour: Colour) -> str:
    return "{:.3f} {:.3f} {:.3f} rg\n".format(*colour)
