"""The document that mammoth has read, as Markdown: headings, paragraphs, lists, tables and images.

mammoth documents only its HTML, which drops widths and alignments. So its tree is read here, and only here.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from io import BytesIO
from typing import IO, Any

from mammoth import documents as word
from mammoth import docx
from mammoth.docx.files import InvalidFileReferenceError
from PIL import Image

from engross.documents.authoring.word.package import LIST, WIDTH
from engross.documents.authoring.word.signatures import signature_fields
from engross.documents.authoring.word.words import Character, Style, is_logic, markdown_of, unfilled_blanks

_HEADING = re.compile(r"heading ?([1-9])?|title", re.IGNORECASE)
_LIST_STYLE = re.compile(r"(List (?:Number|Bullet))(?: ([2-5]))?")
"""Word's own. Their names give their depth, where their numbering does not."""
_LINK = re.compile(r"(https?://|mailto:|tel:)\S+", re.IGNORECASE)
_ALIGNMENTS = {"center": "center", "right": "right", "end": "right"}
_RULES = {"center": ":-:", "right": "--:"}
_PAGE_BREAK = "{% pagebreak %}"
_SPACING = {word.Tab: "\t", word.Break: "\n"}
_DEEPEST_LIST = 7
_NUMBERS_REMARK = "Clauses and lists were numbered afresh. Check any text that refers to a number."


class Blocks:
    def __init__(self, file: IO[bytes]) -> None:
        read = docx.read(file)
        self.left_out: list[str] = []
        self.images: dict[str, bytes] = {}
        self.title: str | None = None
        self._document = document = read.value
        self._notes: list[Any] = []
        self._apart: list[str] = []
        """Images and page breaks met within a paragraph or table. In Markdown they stand alone."""
        self._width = ""
        self._counts: dict[str, list[int]] = defaultdict(list)
        """For each of Word's lists, the last number at each level."""
        self._indents: list[int] = []
        blocks = list(self._body(document.children))
        for number, note in enumerate(self._notes, 1):
            blocks.append(f"<small>({number}) {self._cell(note.body)}</small>")
        blocks += self._apart
        self.markdown = "\n\n".join(blocks) + "\n"
        self.left_out += [each.message for each in read.messages if "unlikely to display" not in each.message]

    def _body(self, elements: list[Any]) -> Iterator[str]:
        waiting, is_signed = deque(elements), False
        while waiting:
            element = waiting.popleft()
            if (
                waiting
                and not is_signed
                and (fields := signature_fields(_typed(element), _typed(waiting[0])))
            ):
                waiting.popleft()
                is_signed = True
                yield fields
            else:
                yield from self._block(element)

    def _block(self, element: Any) -> Iterator[str]:
        text = ""
        if isinstance(element, word.Paragraph):
            text = self._paragraph(element)
        elif isinstance(element, word.Table):
            self._indents.clear()
            text = "\n".join(self._table(element))
        apart, self._apart = self._apart, []
        yield from filter(None, (text, *apart) if _starts_with_text(element) else (*apart, text))
        if apart:
            self._indents.clear()

    def _paragraph(self, paragraph: Any) -> str:
        characters = list(self._characters(paragraph.children, Style()))
        self.left_out += _remarks_on(_typed(paragraph))
        heading = _HEADING.fullmatch(paragraph.style_name or paragraph.style_id or "")
        if heading:
            characters = [(character, style._replace(bold=False)) for character, style in characters]
        line, alignment = markdown_of(characters), _ALIGNMENTS.get(paragraph.alignment)
        self._apart = [block if block == _PAGE_BREAK else _aligned(block, alignment) for block in self._apart]
        if not line or is_logic(line):
            return line
        is_numbered = bool(paragraph.numbering and paragraph.numbering.is_ordered)
        if is_numbered:
            self.left_out.append(_NUMBERS_REMARK)
        if paragraph.numbering and not heading:
            return self._item(paragraph, line)
        self._indents.clear()
        if heading:
            if self.title is None and "{" not in (plain := "".join(letter for letter, _ in characters)):
                self.title = plain
            line = f"{'#' * min(int(heading[1] or 1), 6)} {'{% clause %} ' * is_numbered}{line}"
        return _aligned(line, alignment)

    def _item(self, paragraph: Any, line: str) -> str:
        level = int(paragraph.numbering.level_index)
        names = (inner.name for inner in paragraph.children if isinstance(inner, word.Bookmark))
        series = next((name for name in names if name.startswith(LIST)), paragraph.style_id)
        if styled := _LIST_STYLE.fullmatch(paragraph.style_name or ""):
            level = level or int(styled[2] or 1) - 1
            series = series if series.startswith(LIST) else styled[1]
        level, counts = min(level, _DEEPEST_LIST), self._counts[series]
        counts[:] = (counts + [0] * (level + 1))[: level + 1]
        counts[level] += 1
        marker = f"{counts[level]}. " if paragraph.numbering.is_ordered else "- "
        del self._indents[level:]
        indent = sum(self._indents)
        self._indents += [0] * (level - len(self._indents)) + [len(marker)]
        return " " * indent + marker + line

    def _table(self, table: Any) -> Iterator[str]:
        rows = [row for row in table.children if isinstance(row, word.TableRow)]
        grid = list(self._grid(rows))
        width = max(map(len, grid), default=0)
        if not any(text for cells in grid for text, _ in cells):
            return
        lines = [[text for text, _ in cells] + [""] * (width - len(cells)) for cells in grid]
        filled = [cells for cells in grid if len(cells) == width and not is_logic(cells[0][0])] or grid
        rule = [_RULES.get(alignment or "", "---") for _, alignment in filled[-1]]
        # Markdown needs a header, and an empty one is not drawn.
        has_header = rows[0].is_header or not any("{" in text for text in lines[0])
        lines[:1] = [lines[0], rule] if has_header else [[""] * width, rule, lines[0]]
        for cells in lines:
            yield "".join(cells) if is_logic("".join(cells)) else f"| {' | '.join(cells)} |"

    def _grid(self, rows: list[Any]) -> Iterator[list[tuple[str, str | None]]]:
        """Each cell's text and alignment. A merged cell's text goes into the first of its cells."""
        covered: set[tuple[int, int]] = set()
        for top, row in enumerate(rows):
            cells: list[tuple[str, str | None]] = []
            for cell in (cell for cell in row.children if isinstance(cell, word.TableCell)):
                while (top, len(cells)) in covered:
                    cells.append(("", None))
                left, span = len(cells), min(cell.colspan, 63)  # Word's own limit on columns.
                if cell.rowspan * span > 1:
                    self.left_out.append("Merged cells of tables were split.")
                covered |= {(top + down, left + on) for down in range(cell.rowspan) for on in range(span)}
                alignment = getattr(next(iter(cell.children), None), "alignment", "")
                cells.append((self._cell(cell.children), _ALIGNMENTS.get(alignment)))
            yield cells

    def _cell(self, blocks: list[Any]) -> str:
        """Blocks where Markdown has room for one line only."""
        lines, before = [], len(self._apart)
        for inner in (inner for block in blocks for inner in _descendants(block)):
            if isinstance(inner, word.Table):
                self.left_out.append("A table within a table became lines of text.")
            elif isinstance(inner, word.Paragraph):
                self.left_out += _remarks_on(_typed(inner))
                if inner.numbering:
                    self.left_out.append("A list within a table or note has bullets, and lost any numbers.")
                if line := markdown_of(list(self._characters(inner.children, Style()))):
                    lines.append("• " * bool(inner.numbering) + line)
        if len(self._apart) > before:
            self.left_out.append("Pictures and page breaks within a table or note were moved out of it.")
        return "<br>".join(lines)

    def _characters(self, elements: list[Any], style: Style) -> Iterator[Character]:
        for element in elements:
            if isinstance(element, word.Run):
                yield from self._run(element, style)
            elif isinstance(element, word.Hyperlink):
                link = element.href if _LINK.fullmatch(element.href or "") else None
                yield from self._characters(element.children, style._replace(link=link))
            else:
                yield from ((character, style) for character in self._text(element))

    def _run(self, run: Any, outer: Style) -> Iterator[Character]:
        style = outer._replace(
            bold=run.is_bold or run.style_name == "Strong",
            italic=run.is_italic or run.style_name == "Emphasis",
        )
        characters = list(self._characters(run.children, style))
        text = "".join(character for character, _ in characters).strip()
        if text and run.is_strikethrough:
            self.left_out.append(f"The struck-out text “{text}” was left out.")
            return
        if text and ((run.is_underline and not style.link) or run.highlight or run.is_all_caps):
            self.left_out.append("Underlining, highlighting and capitals set by a style were left out.")
        is_note = any(isinstance(inner, word.NoteReference) for inner in run.children)
        if text and run.vertical_alignment in ("superscript", "subscript") and not is_note:
            self.left_out.append(f"The {run.vertical_alignment} “{text}” became plain text.")
        yield from characters

    def _text(self, element: Any) -> str:
        match element:
            case word.Text():
                return str(element.value)
            case word.Tab():
                return " "
            case word.Checkbox():
                return "☒" if element.checked else "☐"
            case word.Break(break_type="page"):
                self._apart.append(_PAGE_BREAK)
                return " "
            case word.Break():
                return "\n"
            case word.NoteReference() if (note := self._document.notes.resolve(element)) not in self._notes:
                self._notes.append(note)
                self.left_out.append("Footnotes and endnotes were moved to the end.")
                return f" ({len(self._notes)})"
            case word.CommentReference():
                self.left_out.append("Comments were left out.")
            case word.Bookmark() if element.name.startswith(WIDTH):
                self._width = f"{{width={element.name.removeprefix(WIDTH)}mm}}"
            case word.Image():
                self._image(element)
        return ""

    def _image(self, image: Any) -> None:
        width, self._width = self._width, ""
        try:
            with image.open() as file:
                content, suffix = _drawable(file.read())
        except OSError, KeyError, ValueError, InvalidFileReferenceError, Image.DecompressionBombError:
            self.left_out.append(
                f"A picture ({image.content_type}) was left out. Add it as PNG, JPEG or SVG."
            )
            return
        known = (path for path, held in self.images.items() if held == content)
        path = next(known, f"images/picture-{len(self.images) + 1}.{suffix}")
        self.images[path] = content
        description = markdown_of([(letter, Style()) for letter in " ".join((image.alt_text or "").split())])
        self._apart.append(f"![{description}]({path}){width}")


def _drawable(content: bytes) -> tuple[bytes, str]:
    image = Image.open(BytesIO(content), formats=["PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP"])
    if image.format in ("PNG", "JPEG", "MPO"):
        return content, "png" if image.format == "PNG" else "jpg"
    converted = BytesIO()
    image.convert("RGBA").save(converted, "PNG")
    return converted.getvalue(), "png"


def _aligned(block: str, alignment: str | None) -> str:
    return f'{{% align "{alignment}" %}}\n{block}\n{{% endalign %}}' if alignment else block


def _descendants(element: Any) -> Iterator[Any]:
    yield element
    for child in getattr(element, "children", ()):
        yield from _descendants(child)


def _typed(paragraph: Any) -> str:
    """Its text, with its tabs and line breaks. Other blocks give none."""
    inner = _descendants(paragraph) if isinstance(paragraph, word.Paragraph) else ()
    return "".join(
        each.value if isinstance(each, word.Text) else _SPACING.get(type(each), "") for each in inner
    )


def _remarks_on(text: str) -> Iterator[str]:
    for blank in unfilled_blanks(text):
        yield f"“{blank}” is printed as it stands. If it is a field, write it as {{{{ a_name }}}}."
    if re.search(r"\w\w.*\t.*\S", text):
        yield "Text that was lined up with tabs now runs on. Use a table, or {% columns %}."


def _starts_with_text(element: Any) -> bool:
    for inner in _descendants(element):
        if isinstance(inner, word.Text) and inner.value.strip():
            return True
        if isinstance(inner, word.Image) or inner == word.page_break:
            break
    return False
