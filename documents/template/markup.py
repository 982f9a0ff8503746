"""Reads a template's Markdown, once, and writes the builder's calls that make it."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any, cast
from urllib.parse import unquote

from jinja2 import nodes
from markdown_it.rules_block.table import escapedSplit
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from engross.documents import tree
from engross.documents.template import addresses, annexes, arguments, sections
from engross.documents.template.builder import Builder
from engross.documents.template.faults import Mistake
from engross.documents.template.form import check_owner
from engross.documents.template.inline import Inline, check_comment
from engross.documents.template.leftovers import LEFTOVERS
from engross.documents.template.manifest import asset_path, positive_points
from engross.documents.template.markdown import parser
from engross.documents.template.nesting import Container
from engross.documents.template.numbering import Format, Series
from engross.documents.template.outline import REGION_MARKER, Outline, Region, SourceLine, Switch
from engross.documents.template.passage import Passage, passage_of
from engross.documents.template.place import Place
from engross.documents.template.script import Script
from engross.documents.template.syntax import Tag
from engross.documents.typesetter import check_image

_CHOICE = 'choice "photos" by="guardian"'
_IMAGE_WIDTH = re.compile(r"\s*\{\s*width\s*=\s*([^}]*)\}")
_UNSUPPORTED = {
    "fence": "a block of code is not supported; remove the fence",
    "code_block": "four spaces of indent make a block of code, which is not supported; indent less",
}


_SECTIONS = {
    "table": sections.table,
    "row": sections.row,
    "cell": sections.cell,
    "landscape": sections.landscape,
}
_PRECEDES = {"widths": ("table", "a table"), "numbering": ("ordered_list", "a numbered list")}
_CONTENTS_DEPTH = 3


def write_words(outline: Outline, files: Mapping[str, bytes]) -> list[Mistake]:
    """For a header or footer, which has only words and images. Returns the markup that would be printed."""
    writer = _Writer(outline, files, "")
    writer.words(outline.whole, has_images=True)
    return writer.finish()


def write_blocks(outline: Outline, files: Mapping[str, bytes], language: str) -> list[Mistake]:
    writer = _Writer(outline, files, language)
    writer.region(outline.whole, Place(Passage()))
    return writer.finish()


class _Writer:
    def __init__(self, outline: Outline, files: Mapping[str, bytes], language: str) -> None:
        self._language = language
        self._script = Script(outline)
        self._inline = Inline(self._script)
        self._files = files
        self._links: dict[str, Any] = {}
        self._unused_links: dict[str, int] = {}
        self._series: dict[int, tuple[Series, int]] = {}
        """By depth, the last numbered list and the number written before its last item."""
        self._setting: Tag | None = None
        """A `widths` or `numbering` that waits for its table or list."""
        self._in_paragraph = False
        self._paragraph_loops: list[Switch] = []
        self._leftovers: list[Mistake] = []
        self._fields: list[nodes.Expr] = []
        self._owners: list[tuple[object, int]] = []
        """The name of each signature, and each `by=` that is written out, with its line."""
        self._script.write(Builder.end_text)

    def finish(self) -> list[Mistake]:
        written = [name.value for name in self._fields if isinstance(name, nodes.Const)]
        for by, line in self._owners:
            # A name that is computed may turn out to be any.
            check_owner(by, written if len(written) == len(self._fields) else [str(by)], line)
        self._script.finish()
        self._inline.finish()
        self._expect_setting_for(None)
        for label, line in self._unused_links.items():
            if label not in self._inline.links_used:
                raise Mistake(r"this line defines a link that is never used; write \[ to print it", line)
        return self._leftovers + self._inline.stray_footnotes()

    def _note_leftovers(self, lines: list[SourceLine]) -> None:
        self._leftovers += [
            Mistake(fault, lines[index].number) for index, fault in self._links.pop(LEFTOVERS)
        ]

    def words(self, region: Region, *, keep_lines: bool = True, has_images: bool = False) -> None:
        self._script.line = region.tag.line
        text = "\n".join(line.text for line in region.lines)
        [words] = parser(footnotes=False).parseInline(text, self._links)
        self._note_leftovers(region.lines)
        self._inline.write(
            words.children or [], keep_lines=keep_lines, image=self._image_among_words if has_images else None
        )

    def region(self, region: Region, outer: Place) -> None:
        place = replace(outer, passage=passage_of(region))
        known = set(self._links.get("references", ()))
        markdown = place.passage.markdown
        tokens = parser(footnotes="[^" in markdown).parse(markdown, self._links)
        self._note_leftovers(place.passage.lines)
        for label, link in self._links.get("references", {}).items():
            if label not in known:
                self._unused_links[label] = place.passage.lines[link["map"][0]].number
        for repeated in self._links.get("duplicate_refs", ()):
            raise Mistake("this link is defined twice", place.passage.lines[repeated["map"][0]].number)
        self._in_paragraph = False
        self._blocks(SyntaxTreeNode(tokens), place)
        self._reach(len(place.passage.lines), place.passage)

    def _blocks(self, parent: SyntaxTreeNode, place: Place) -> None:
        for node in parent.children:
            line = self._reach_node(node, place)
            self._in_paragraph = False
            self._expect_setting_for(node.type)
            self._expect_belongs(node, place, line)
            match node.type:
                case "paragraph":
                    self._paragraph(node, place, line)
                case "heading":
                    self._script.write(Builder.heading, place.within, place.align, int(node.tag[1]))
                    self._inline.write(_words_of(node), heading=int(node.tag[1]))
                case "bullet_list" | "ordered_list":
                    self._blocks(node, place.inside(self._list(node, place), line))
                case "list_item" | "blockquote":
                    inner = place.inside(Container("item" if node.type == "list_item" else "quote"), line)
                    self._script.write(Builder.begin, inner.within)
                    self._blocks(node, inner)
                case "table":
                    self._table(node, place)
                case "footnote_reference":
                    note = replace(place.inside(Container("note"), line), align=None, is_header=False)
                    self._inline.define_footnote(node.meta["label"])
                    self._script.write(Builder.footnote, note.within, node.meta["label"], line)
                    self._blocks(node, note)
                case "hr":
                    self._script.write(Builder.block, place.within, tree.Rule())
                case "html_block":
                    check_comment(node.content, line)
                case _:
                    raise Mistake(_UNSUPPORTED[node.type], line)

    def _reach_node(self, node: SyntaxTreeNode, place: Place) -> int:
        index = _span(node)[0]
        self._reach(index, place.passage)
        self._script.line = place.passage.lines[index].number
        return self._script.line

    def _reach(self, index: int, passage: Passage) -> None:
        """Follow the logic that was lifted from above the line at `index`."""
        while passage.logic and passage.logic[0][0] <= index:
            _, number = passage.logic.popleft()
            if number is None:
                self._script.write(Builder.end_text)
                self._in_paragraph = False
                continue
            switch = cast(Switch, self._script.peek(number))
            if self._paragraph_loops and switch.ends_turn_of is self._paragraph_loops[-1]:
                self._paragraph_loops.pop()
                self._script.write(Builder.end_turn)
            if isinstance(switch.statement, nodes.For) and not self._in_paragraph:
                self._paragraph_loops.append(switch)
            self._script.take(number)

    def _list(self, node: SyntaxTreeNode, place: Place) -> Container:
        if node.type == "bullet_list":
            return Container("list", node.markup)
        depth = sum(outer.kind == "list" for outer in place.within)
        start = int(node.attrs.get("start", 1))
        series, last = self._series.get(depth, (None, 0))
        carries_on = series is not None and start == last + 1 and start > 1
        numbering, self._setting = self._setting, None
        if series is None or numbering or not carries_on:
            series = Series(start, node.markup, numbering and arguments.sole(numbering, Format.of))
            carries_on = False
        self._series[depth] = (series, int(node.children[-1].info))
        return Container("list", f"{node.markup}{series.format or ''}", series, carries_on)

    def _paragraph(self, node: SyntaxTreeNode, place: Place, line: int) -> None:
        source, words = node.children[0].content, _words_of(node)
        if marker := REGION_MARKER.fullmatch(source):
            return self._tag(cast(Region, self._script.take(int(marker[1]))), place)
        if words and words[0].type == "image":
            return self._image(words, place, line)
        if re.search(r"^\s*\|.*\|", source, re.MULTILINE):
            raise Mistake(
                "this row is not in a table; a table needs a header, then a line such as |---|---| with "
                "as many cells, and ends at the first blank line",
                line,
            )
        first, end = _span(node)
        joins, is_joined = first - 1 in place.passage.lifted, end in place.passage.lifted
        if (joins or is_joined) and any(word.type == "text" and "**" in word.content for word in words):
            raise Mistake("bold text cannot run across a line of logic; close it before the tag", line)
        ends_line = is_joined and bool(re.search(r"(?<!\\)\\$|  $", place.passage.lines[end - 1].text))
        if ends_line:
            words[-1].content = words[-1].content.removesuffix("\\")
        self._script.write(Builder.paragraph, place.within, place.align, joins)
        self._inline.write(words, in_item=place.in_numbered_item, bold=place.is_header)
        if ends_line:
            self._script.write(Builder.new_line)
        self._in_paragraph = True
        return None

    def _image(self, words: list[Token], place: Place, line: int) -> None:
        image, *rest = words
        width = _IMAGE_WIDTH.fullmatch(rest[0].content) if len(rest) == 1 else None
        if rest and not width:
            raise Mistake("an image stands alone in its paragraph, followed at most by {width=30mm}", line)
        self._picture(image, width, place)

    def _image_among_words(self, image: Token, following: Token | None) -> None:
        width = _IMAGE_WIDTH.match(following.content) if following and following.type == "text" else None
        if following and width:
            following.content = following.content[width.end() :]
        self._picture(image, width, Place(Passage()))

    def _picture(self, image: Token, width: re.Match[str] | None, place: Place) -> None:
        line = self._script.line
        if any(word.type == "footnote_ref" for word in image.children or ()):
            raise Mistake("an image's description is not printed; move its footnote into the text", line)
        try:
            path = asset_path(unquote(self._inline.address(image, "src")), self._files)
            size = positive_points(width[1]) if width else None
        except ValueError as error:
            raise Mistake(str(error), line) from None
        check_image(path, self._files[path])
        self._script.write(Builder.end_text)
        self._inline.write(image.children or [])
        self._script.write(
            Builder.image, place.within, tree.Image(path, PurePosixPath(path).stem, size, place.align)
        )

    def _table(self, node: SyntaxTreeNode, place: Place) -> None:
        header, *rows = (row for part in node.children for row in part.children)
        count = len(header.children)
        widths, self._setting = arguments.widths(self._setting, count) if self._setting else None, None
        self._script.write(Builder.table, place.within, widths is not None)
        for cell, width in zip(header.children, widths or [1] * count, strict=True):
            align = str(cell.attrs.get("style", "")).removeprefix("text-align:") or None
            self._script.write(Builder.column, align, width)
            self._inline.write(_words_of(cell))
        for row in rows:
            line = self._reach_node(row, place)
            # markdown-it drops the cells that have no column.
            source = place.passage.lines[_span(row)[0]].text.strip(" \t>").removeprefix("|")
            if any(cell.strip() for cell in escapedSplit(source)[count:]):
                raise Mistake(r"this row has more cells than its header; write \| to print a bar", line)
            self._script.write(Builder.row)
            for cell in row.children:
                self._script.write(Builder.cell)
                self._inline.write(_words_of(cell))
            self._script.write(Builder.end_row)

    def _expect_setting_for(self, kind: str | None) -> None:
        if (tag := self._setting) and kind != _PRECEDES[tag.name][0]:
            raise Mistake(f"{{% {tag.name} %}} belongs on the line before {_PRECEDES[tag.name][1]}", tag.line)

    def _expect_belongs(self, node: SyntaxTreeNode, place: Place, line: int) -> None:
        """Some containers hold only one kind of thing."""
        if place.kind not in ("note", *sections.HOLDS):
            return
        words = _words_of(node) if node.type == "paragraph" else []
        marker = REGION_MARKER.fullmatch(words[0].content) if words else None
        if place.kind == "note":
            if marker or not words or any(word.type in ("footnote_ref", "image") for word in words):
                raise Mistake("a footnote holds only paragraphs of text; move this into the body", line)
        elif (
            not marker
            or cast(Region, self._script.peek(int(marker[1]))).tag.name != sections.HOLDS[place.kind]
        ):
            held = sections.HOLDS[place.kind]
            raise Mistake(f"a {place.kind} holds only {held}s; put this inside {{% {held} %}}", line)

    def _tag(self, region: Region, place: Place) -> None:
        tag = region.tag
        self._script.line = tag.line
        match tag.name:
            case "widths" | "numbering":
                self._setting = tag
            case "signature":
                self._signature(region, place)
            case "choice":
                self._choice(region, place)
            case "align":
                self.region(region, replace(place, align=arguments.alignment(tag)))
            case "keep":
                arguments.nothing(tag)
                self._contained(region, place.inside(Container("keep"), tag.line))
            case "columns":
                self._columns(region, place)
            case "language":
                sections.language(tag, place, self._script, partial(self.region, region), self._language)
            case name if name in _SECTIONS:
                _SECTIONS[name](tag, place, self._script, partial(self.region, region))
            case _:
                self._lone_tag(tag, place)
        self._script.write(Builder.end_text)

    def _lone_tag(self, tag: Tag, place: Place) -> None:
        match tag.name:
            case "pagebreak":
                arguments.nothing(tag)
                if any(outer.kind not in ("language", "landscape") for outer in place.within):
                    raise Mistake("a page cannot break inside a list, quote, keep, table or column", tag.line)
                self._script.write(Builder.block, place.within, tree.PageBreak())
            case "contents":
                arguments.nothing(tag)
                [depth] = arguments.options(tag, "depth")
                levels = arguments.written(depth, arguments.count, "depth", tag) or _CONTENTS_DEPTH
                self._script.write(Builder.contents, place.within, levels)
            case "qr":
                if len(tag.args) != 1:
                    raise Mistake('qr takes one value, as in {% qr reference, width="30mm" %}', tag.line)
                width, alt = arguments.options(tag, "width", "alt")
                side = arguments.written(
                    width, lambda length: positive_points(length or "30mm"), "width", tag
                )
                value = addresses.code_value(tag.args[0], tag.line)
                self._script.write(Builder.qr, place.within, value, alt, side, place.align)
            case "annex":
                annex = annexes.annex(tag, self._files, is_nested=bool(place.within))
                self._script.write(Builder.block, (), annex)

    def _signature(self, region: Region, place: Place) -> None:
        name = arguments.field_name(region.tag, 'signature "school"')
        self._fields.append(name)
        self._script.write(
            Builder.signature, place.within, name, *arguments.options(region.tag, "name", "email")
        )
        self.words(region)

    def _choice(self, region: Region, place: Place) -> None:
        tag = region.tag
        name, [by] = arguments.field_name(tag, _CHOICE), arguments.options(tag, "by")
        if by is None:
            raise Mistake(f"choice must say whose it is, as in {{% {_CHOICE} %}}", tag.line)
        if isinstance(by, nodes.Const):
            self._owners.append((by.value, tag.line))
        self._script.write(Builder.choice, place.within, name, by, tag.line)
        self.words(region, keep_lines=False)

    def _columns(self, region: Region, place: Place) -> None:
        numbers = REGION_MARKER.findall(region.lines[0].text)
        widths = arguments.widths(region.tag, len(numbers)) if region.tag.args else None
        row = place.inside(Container("columns", widths=widths, index=len(numbers)), region.tag.line)
        self._script.write(Builder.begin, row.within)
        for index, number in enumerate(numbers):
            column = cast(Region, self._script.take(int(number)))
            self._contained(column, row.inside(Container("column", index=index), column.tag.line))

    def _contained(self, region: Region, place: Place) -> None:
        self._script.write(Builder.begin, place.within)
        self.region(region, place)


def _words_of(node: SyntaxTreeNode) -> list[Token]:
    return cast(Token, node.children[0].token).children or []


def _span(node: SyntaxTreeNode) -> tuple[int, int]:
    return cast(tuple[int, int], node.map)
