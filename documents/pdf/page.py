"""Drawing one page."""

import re
from functools import lru_cache
from urllib.parse import quote

from engross.documents.layout.pages import Page, Placed
from engross.documents.layout.strips import (
    Anchor,
    Area,
    Code,
    Entry,
    Field,
    Fill,
    Mark,
    Picture,
    Tag,
    TickBox,
    Words,
)
from engross.documents.pdf.file import File, references, text_string
from engross.documents.pdf.navigation import Navigation
from engross.documents.pdf.resources import Resources
from engross.documents.pdf.structure import Structure
from engross.documents.text.fonts import Font
from engross.documents.text.lines import Run
from engross.documents.tree import Colour, Design, Effect

_PRINTED = 4
"""An annotation's flag, which PDF/A requires."""


_RISE = {"sup": 0.5, "sub": -0.2, None: 0.0}
"""In ems of the raised or lowered text."""
_Box = tuple[float, float, float, float]
"""Left, bottom, right and top, with y upwards as in PDF."""
_DARK = re.compile(b"\x01+")


class PageWriter:
    def __init__(
        self, file: File, resources: Resources, structure: Structure, navigation: Navigation, design: Design
    ) -> None:
        self._file = file
        self._resources = resources
        self._structure = structure
        self._navigation = navigation
        self._design = design
        self._height = 0.0
        self._codes: list[str] = []
        self.number = file.reserve()
        self.fields: list[int] = []
        self._annotations: list[int] = []
        self._key, self._marked = structure.add_page()
        self._fills: list[str] = []
        self._content: list[str] = []
        self._font: tuple[Font, float] | None = None
        self._colour: Colour | None = None

    def write(self, page: Page, parent: int, overlay: str) -> None:
        self._height = page.size[1]
        for part in page.header:
            self._draw([part], "<</Type/Pagination/Subtype/Header>>")
        self._draw(page.body, "<</Type/Layout>>")
        for part in page.footer:
            self._draw([part], "<</Type/Pagination/Subtype/Footer>>")
        content = "".join(["/Artifact BMC\n", *self._fills, "EMC\n", *self._content, overlay])
        annotations = f"/Annots{references(self._annotations)}" if self._annotations else ""
        stream = self._file.add_deflated("", content.encode())
        width, height = page.size
        # Tells `measure` what it should read where.
        annotations += f"/EngrossCodes[{''.join(self._codes)}]" if self._codes else ""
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
                else:
                    self._other(mark, top, artifact)
        if texts:
            self._content.append("BT\n")
            for tag, lines in texts.items():
                self._text(tag, lines, artifact)
            self._content.append("ET\n")

    def _other(self, mark: Mark, top: float, artifact: str) -> None:
        match mark:
            case Anchor():
                self._navigation.arrive(mark, self.number, self._height - top - mark.y)
            case Field():
                self._field(mark, top)
            case TickBox():
                self._tick_box(mark, top)
            case Picture():
                self._picture(mark, top, artifact)
            case Code():
                self._code(mark, top, artifact)
            case Entry():
                self._jump(
                    mark, top, mark.tag, mark.title, self._navigation.destination(mark.target), "Entry"
                )

    def _text(self, tag: Tag | None, lines: list[tuple[float, Words]], artifact: str) -> None:
        out, mark = self._content, self._structure.mark
        is_open = False
        for y, words in lines:
            for x, run in words.line.placed(words.x):
                if (run.link or (run.effect and run.effect.note)) and tag:
                    out.append("EMC\n" * is_open)
                    if run.effect and run.effect.note:
                        self._call(run, x, y, words.colour, tag, run.effect.note)
                    elif run.link:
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
        shown = f"1 0 0 1 {x:.2f} {y:.2f} Tm[<{glyphs}>]TJ\n"
        self._content.append(self._with_effect(shown, run, run.effect, x, y, colour) if run.effect else shown)

    def _with_effect(self, shown: str, run: Run, effect: Effect, x: float, y: float, colour: Colour) -> str:
        """The marked points name the HTML elements that `reading` gives the text."""
        rise = run.size * _RISE[effect.script]
        for is_drawn, depth in ((effect.underline or effect.blank, 0.12), (effect.strike, -0.3)):
            if is_drawn:
                self._fill(
                    Fill(x, run.size * depth - rise, run.width, run.size * 0.05, colour), self._height - y
                )
        names = ("u" * effect.underline, "s" * effect.strike, effect.script)
        points = "".join(f"/EngrossStyle_{name} MP\n" for name in names if name)
        return f"{points}{rise:.2f} Ts\n{shown}0 Ts\n" if rise else points + shown

    def _call(self, run: Run, x: float, y: float, colour: Colour, parent: Tag, note: int) -> None:
        """The mark of a footnote, which leads to it."""
        tag, target = parent.add("Link"), ("note", note)
        self._content.append(self._structure.mark(tag, self.number, self._marked))
        self._show(run, x, y, colour)
        self._content.append("EMC\n")
        kind = "Recall" if self._navigation.is_wanted(target) else "Call"
        area = Area(x, -run.size * 1.4, run.width, run.size * 1.2)
        self._jump(area, self._height - y, tag, str(note), self._navigation.destination(target), kind)

    def _jump(self, area: Area, top: float, tag: Tag, words: str, destination: str, kind: str) -> None:
        """`kind` tells `measure` what to expect at both ends."""
        entries = f"/Subtype/Link/Border[0 0 0]/Contents{text_string(words)}{destination}/EngrossLink/{kind}"
        self._annotate(area, top, tag, entries)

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

    def _picture(self, picture: Picture, top: float, artifact: str) -> None:
        left, bottom, _, _ = box = self._box(picture, top)
        self._content += (
            self._figure(picture.tag, picture.alt, box, artifact),
            f"q {picture.width:.2f} 0 0 {picture.height:.2f} {left:.2f} {bottom:.2f} cm ",
            f"{self._resources.image(picture.bitmap)} Do Q\nEMC\n",
        )

    def _code(self, mark: Code, top: float, artifact: str) -> None:
        """All the modules are one path, so that no reader shows seams between them."""
        left, _, _, upper = box = self._box(mark, top)
        count, value = len(mark.code.modules), text_string(mark.code.value)
        step = mark.width / count
        dark = (
            f"{run.start()} {row} {len(run[0])} 1 re "
            for row, modules in enumerate(mark.code.modules)
            for run in _DARK.finditer(modules)
        )
        self._content += (
            self._figure(mark.tag, mark.code.alt, box, artifact, f"/EngrossCode{value}"),
            f"q {step:.4f} 0 0 {-step:.4f} {left:.2f} {upper:.2f} cm 1 1 1 rg 0 0 {count} {count} re f\n",
            f"0 0 0 rg {''.join(dark)}f Q\nEMC\n",
        )
        self._codes.append(f"<</Rect{_rectangle(box)}/Value{value}>>")

    def _figure(self, tag: Tag | None, alt: str, box: _Box, artifact: str, entries: str = "") -> str:
        """The operator that opens it."""
        if tag is None:
            return f"/Artifact{artifact}BDC\n"
        layout = f"/A<</O/Layout/Placement/Block/BBox{_rectangle(box)}>>"
        tag.entries = f"/Alt{text_string(alt.strip() or 'Image')}{layout}{entries}"
        return self._structure.mark(tag, self.number, self._marked)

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
        rectangle = _rectangle(self._box(area, top))
        self._file.put(
            number,
            f"<</Type/Annot{entries}/Rect{rectangle}/F {_PRINTED}/P {self.number} 0 R/StructParent {key}>>",
        )
        self._annotations.append(number)
        return number

    def _box(self, area: Area, top: float) -> _Box:
        upper = self._height - top - area.y
        return area.x, upper - area.height, area.x + area.width, upper


def _rectangle(box: _Box) -> str:
    return "[{:.2f} {:.2f} {:.2f} {:.2f}]".format(*box)


@lru_cache(maxsize=64)
def fill_colour(colour: Colour) -> str:
    return "{:.3f} {:.3f} {:.3f} rg\n".format(*colour)
