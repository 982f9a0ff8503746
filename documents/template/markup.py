"""Reads a template's Markdown, once, and writes the builder's calls that make it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any, cast
from urllib.parse import unquote

from jinja2 import nodes
from markdown_it import MarkdownIt
from markdown_it.rules_block.table import escapedSplit
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from engross.documents import tree
from engross.documents.template import annexes, arguments
from engross.documents.template.builder import Builder
from engross.documents.template.faults import Mistake, TooMuch
from engross.documents.template.form import check_owner
from engross.documents.template.inline import Inline, check_comment
from engross.documents.template.leftovers import LEFTOVERS, note_undrawn
from engross.documents.template.manifest import asset_path, positive_points
from engross.documents.template.nesting import Container, Within
from engross.documents.template.numbering import Series
from engross.documents.template.outline import REGION_MARKER, Outline, Region, SourceLine, Switch
from engross.documents.template.passage import Passage, passage_of
from engross.documents.template.script import Script
from engross.documents.template.syntax import Tag
from engross.documents.typesetter import check_image

MAX_NESTING = 8

_CHOICE = 'choice "photos" by="guardian"'
_IMAGE_WIDTH = re.compile(r"\s*\{\s*width\s*=\s*([^}]*)\}")
_UNSUPPORTED = {
    "fence": "a block of code is not supported; remove the fence",
    "code_block": "four spaces of indent make a block of code, which is not supported; indent less",
}


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        """A link that markdown-it distrusts would be printed as its markup. `Inline` refuses it instead."""
        return True


# Past maxNesting markdown-it drops text without a word, so MAX_NESTING must be met first.
_MARKDOWN = _Markdown("commonmark", {"maxNesting": 10 * MAX_NESTING, "store_labels": True}).enable(
    ["table", "strikethrough"]
)
_MARKDOWN.core.ruler.before("text_join", LEFTOVERS, note_undrawn)


def write_words(outline: Outline) -> list[Mistake]:
    """For a header or footer, which has no blocks. Returns the markup that would be printed."""
    writer = _Writer(outline, {})
    writer.words(outline.whole)
    return writer.finish()


def write_blocks(outline: Outline, files: Mapping[str, bytes]) -> list[Mistake]:
    writer = _Writer(outline, files)
    writer.region(outline.whole, _Place(Passage()))
    return writer.finish()


@dataclass(frozen=True)
class _Place:
    passage: Passage
    within: Within = ()
    align: tree.Align | None = None

    def inside(self, container: Container, line: int) -> _Place:
        within = (*self.within, container)
        if sum(outer.kind not in ("item", "column") for outer in within) > MAX_NESTING:
            raise TooMuch(f"lists, quotes, columns and keeps nest more than {MAX_NESTING} deep", line)
        return replace(self, within=within)

    @property
    def in_numbered_item(self) -> bool:
        return next((bool(outer.series) for outer in reversed(self.within) if outer.kind == "list"), False)


class _Writer:
    def __init__(self, outline: Outline, files: Mapping[str, bytes]) -> None:
        self._script = Script(outline)
        self._inline = Inline(self._script)
        self._files = files
        self._links: dict[str, Any] = {}
        self._unused_links: dict[str, int] = {}
        self._series: dict[int, tuple[Series, int]] = {}
        """By depth, the last numbered list and the number written before its last item."""
        self._widths: Tag | None = None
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
        self._expect_no_table()
        for label, line in self._unused_links.items():
            if label not in self._inline.links_used:
                raise Mistake(r"this line defines a link that is never used; write \[ to print it", line)
        return self._leftovers

    def _note_leftovers(self, lines: list[SourceLine]) -> None:
        self._leftovers += [
            Mistake(fault, lines[index].number) for index, fault in self._links.pop(LEFTOVERS)
        ]

    def words(self, region: Region, *, keep_lines: bool = True) -> None:
        self._script.line = region.tag.line
        text = "\n".join(line.text for line in region.lines)
        [words] = _MARKDOWN.parseInline(text, self._links)
        self._note_leftovers(region.lines)
        self._inline.write(words.children or [], keep_lines=keep_lines)

    def region(self, region: Region, outer: _Place) -> None:
        place = replace(outer, passage=passage_of(region))
        known = set(self._links.get("references", ()))
        tokens = _MARKDOWN.parse(place.passage.markdown, self._links)
        self._note_leftovers(place.passage.lines)
        for label, link in self._links.get("references", {}).items():
            if label not in known:
                self._unused_links[label] = place.passage.lines[link["map"][0]].number
        for repeated in self._links.get("duplicate_refs", ()):
            raise Mistake("this link is defined twice", place.passage.lines[repeated["map"][0]].number)
        self._in_paragraph = False
        self._blocks(SyntaxTreeNode(tokens), place)
        self._reach(len(place.passage.lines), place.passage)

    def _blocks(self, parent: SyntaxTreeNode, place: _Place) -> None:
        for node in parent.children:
            line = self._reach_node(node, place)
            self._in_paragraph = False
            if node.type != "table":
                self._expect_no_table()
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
                case "hr":
                    self._script.write(Builder.block, place.within, tree.Rule())
                case "html_block":
                    check_comment(node.content, line)
                case _:
                    raise Mistake(_UNSUPPORTED[node.type], line)

    def _reach_node(self, node: SyntaxTreeNode, place: _Place) -> int:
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

    def _list(self, node: SyntaxTreeNode, place: _Place) -> Container:
        if node.type == "bullet_list":
            return Container("list", node.markup)
        depth = sum(outer.kind == "list" for outer in place.within)
        start = int(node.attrs.get("start", 1))
        series, last = self._series.get(depth, (None, 0))
        carries_on = series is not None and start == last + 1 and start > 1
        if series is None or not carries_on:
            series = Series(start, node.markup)
        self._series[depth] = (series, int(node.children[-1].info))
        return Container("list", node.markup, series, carries_on)

    def _paragraph(self, node: SyntaxTreeNode, place: _Place, line: int) -> None:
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
        self._inline.write(words, in_item=place.in_numbered_item)
        if ends_line:
            self._script.write(Builder.new_line)
        self._in_paragraph = True
        return None

    def _image(self, words: list[Token], place: _Place, line: int) -> None:
        image, *rest = words
        width = _IMAGE_WIDTH.fullmatch(rest[0].content) if len(rest) == 1 else None
        if rest and not width:
            raise Mistake("an image stands alone in its paragraph, followed at most by {width=30mm}", line)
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

    def _table(self, node: SyntaxTreeNode, place: _Place) -> None:
        header, *rows = (row for part in node.children for row in part.children)
        count = len(header.children)
        widths, self._widths = arguments.widths(self._widths, count) if self._widths else None, None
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

    def _expect_no_table(self) -> None:
        if self._widths:
            raise Mistake("{% widths %} belongs on the line before a table", self._widths.line)

    def _tag(self, region: Region, place: _Place) -> None:
        tag = region.tag
        if tag.args and tag.name in ("keep", "pagebreak"):
            raise Mistake(f"{{% {tag.name} %}} takes nothing more", tag.line)
        match tag.name:
            case "widths":
                self._widths = tag
            case "pagebreak":
                if place.within:
                    raise Mistake("a page cannot break inside a list, quote, keep or column", tag.line)
                self._script.write(Builder.block, (), tree.PageBreak())
            case "annex":
                annex = annexes.annex(tag, self._files, is_nested=bool(place.within))
                self._script.write(Builder.block, (), annex)
            case "signature":
                self._signature(region, place)
            case "choice":
                self._choice(region, place)
            case "align":
                self.region(region, replace(place, align=arguments.alignment(tag)))
            case "keep":
                self._contained(region, place.inside(Container("keep"), tag.line))
            case "columns":
                self._columns(region, place)
        self._script.write(Builder.end_text)

    def _signature(self, region: Region, place: _Place) -> None:
        name = arguments.field_name(region.tag, 'signature "school"')
        self._fields.append(name)
        self._script.write(
            Builder.signature, place.within, name, *arguments.options(region.tag, "name", "email")
        )
        self.words(region)

    def _choice(self, region: Region, place: _Place) -> None:
        tag = region.tag
        name, [by] = arguments.field_name(tag, _CHOICE), arguments.options(tag, "by")
        if by is None:
            raise Mistake(f"choice must say whose it is, as in {{% {_CHOICE} %}}", tag.line)
        if isinstance(by, nodes.Const):
            self._owners.append((by.value, tag.line))
        self._script.write(Builder.choice, place.within, name, by, tag.line)
        self.words(region, keep_lines=False)

    def _columns(self, region: Region, place: _Place) -> None:
        numbers = REGION_MARKER.findall(region.lines[0].text)
        widths = arguments.widths(region.tag, len(numbers)) if region.tag.args else None
        row = place.inside(Container("columns", widths=widths, index=len(numbers)), region.tag.line)
        self._script.write(Builder.begin, row.within)
        for index, number in enumerate(numbers):
            column = cast(Region, self._script.take(int(number)))
            self._contained(column, row.inside(Container("column", index=index), column.tag.line))

    def _contained(self, region: Region, place: _Place) -> None:
        self._script.write(Builder.begin, place.within)
        self.region(region, place)


def _words_of(node: SyntaxTreeNode) -> list[Token]:
    return cast(Token, node.children[0].token).children or []


def _span(node: SyntaxTreeNode) -> tuple[int, int]:
    return cast(tuple[int, int], node.map)
