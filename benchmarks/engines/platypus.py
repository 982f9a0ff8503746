"""ReportLab's Platypus, tuned: cells that fit are plain strings in rows of a known height.

It has no tags, PDF/A, shaping, kerning or font fallback, so it does less than the others.
"""

from contextlib import contextmanager
from io import BytesIO
from xml.sax.saxutils import escape, quoteattr

from reportlab import platypus, rl_config
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

from engines.plain import PAGE, PAGES, save_fonts

_ALIGNMENTS = {None: 0, "left": 0, "center": 1, "right": 2}


@contextmanager
def engine(design, folder):
    rl_config.useA85 = 0
    for style, files in save_fonts(design, folder).items():
        pdfmetrics.registerFont(TTFont(style, files[0]))
    pdfmetrics.registerFontFamily("regular", "regular", "bold", "italic", "bold_italic")
    yield _Story(design, folder).render


class _Story:
    def __init__(self, design, folder):
        self._design, self._look, self._folder = design, design.look, folder
        look = design.look
        self._body = self._style(look.font_size, spaceAfter=look.paragraph_gap)
        self._cell = self._style(look.font_size * 0.95)
        self._headings = [
            self._style(size, "bold", look.accent_colour, spaceBefore=size, spaceAfter=4, keepWithNext=1)
            for size in look.heading_sizes
        ]

    def render(self, document):
        width, height = self._design.page_size
        top, right, bottom, left = self._design.margins

        def decorate(canvas, _):
            canvas.setFont("regular", self._look.font_size * 0.8)
            # The count of pages would take a second pass, which Platypus is spared.
            numbers = {PAGE: str(canvas.getPageNumber()), PAGES: "N"}
            header, footer = (
                "".join(numbers.get(part, part) for part in document[key]) for key in ("header", "footer")
            )
            canvas.drawString(left, height - top / 2, header)
            canvas.drawCentredString(width / 2, bottom / 2, footer)

        file = BytesIO()
        frame = platypus.Frame(left, bottom, width - left - right, height - top - bottom, 0, 0, 0, 0)
        platypus.BaseDocTemplate(
            file,
            pagesize=(width, height),
            pageTemplates=[platypus.PageTemplate(frames=[frame], onPage=decorate)],
            title=document["title"],
            initialFontName="regular",
        ).build(self._flowables(document["blocks"], width - left - right))
        return file.getvalue()

    def _style(self, size, font="regular", colour=None, **others):
        return ParagraphStyle(
            "",
            fontName=font,
            fontSize=size,
            leading=size * self._look.line_height,
            textColor=colour or self._look.text_colour,
            **others,
        )

    def _flowables(self, blocks, width):
        return [flowable for block in blocks for flowable in self._block(block, width)]

    def _block(self, it, width):
        match it["kind"]:
            case "paragraph":
                return [_paragraph(it["text"], self._body, it["align"])]
            case "heading":
                return [_paragraph(it["text"], self._headings[it["level"] - 1], it["align"])]
            case "table":
                return [self._table(it, width)]
            case "list":
                items = [
                    platypus.ListItem(self._flowables(blocks, width - 18), value=marker)
                    for marker, blocks in it["items"]
                ]
                font = {"bulletFontName": "regular", "bulletFontSize": self._look.font_size}
                return [platypus.ListFlowable(items, bulletType="bullet", **font)]
            case "signatures":
                captions = [_paragraph(caption, self._body) for caption in it["captions"]]
                line = ("LINEABOVE", (0, 0), (-1, 0), 0.5, self._look.muted_colour)
                return [platypus.Spacer(0, 56), platypus.Table([captions], style=[line])]
            case "columns":
                widths = [width * share for share in it["shares"]]
                cells = list(map(self._flowables, it["columns"], widths, strict=True))
                return [platypus.Table([cells], widths, style=[("VALIGN", (0, 0), (-1, 0), "TOP")])]
            case "keep":
                return [platypus.KeepTogether(self._flowables(it["blocks"], width))]
            case "quote":
                inner = self._flowables(it["blocks"], width - 13)
                return [platypus.Indenter(13), *inner, platypus.Indenter(-13)]
            case "image":
                return [platypus.Image(self._folder / it["file"], it["width"], it["height"], hAlign="LEFT")]
        return [platypus.HRFlowable("100%") if it["kind"] == "rule" else platypus.PageBreak()]

    def _table(self, it, width):
        size, look = self._cell.fontSize, self._look
        widths = [width * share for share in it["shares"]]
        # Counting letters is far cheaper than measuring them.
        letters = [(column - 12) / (size * 0.55) for column in widths]
        rows, heights = [it["header"]], [None]
        for row in it["rows"]:
            cells = [
                cell if type(cell) is str and len(cell) <= most else _paragraph(cell, self._cell, align)
                for cell, most, align in zip(row, letters, it["aligns"], strict=True)
            ]
            rows.append(cells)
            heights.append(self._cell.leading + 6 if cells == row and "\n" not in "".join(row) else None)
        style = [
            ("FONT", (0, 0), (-1, -1), "regular", size),
            ("FONT", (0, 0), (-1, 0), "bold", size),
            ("VALIGN", (0, 0), (-1, -1), "TOP"),
            ("BACKGROUND", (0, 0), (-1, 0), look.shade_colour),
            ("LINEBELOW", (0, 0), (-1, -1), 0.5, look.rule_colour),
            *(("ALIGN", (at, 0), (at, -1), align.upper()) for at, align in enumerate(it["aligns"])),
        ]
        return platypus.LongTable(rows, widths, heights, style, repeatRows=1, spaceAfter=look.paragraph_gap)


def _paragraph(text, style, align=None):
    if _ALIGNMENTS[align]:
        style = style.clone("", alignment=_ALIGNMENTS[align])
    markup = escape(text) if isinstance(text, str) else "".join(map(_markup, text))
    return platypus.Paragraph(markup.replace("\n", "<br/>"), style)


def _markup(span):
    markup = escape(span["text"])
    for tag, applies in (("b", span["bold"]), ("i", span["italic"])):
        markup = f"<{tag}>{markup}</{tag}>" if applies else markup
    return f"<a href={quoteattr(span['link'])}>{markup}</a>" if span["link"] else markup
