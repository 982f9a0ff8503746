"""The words of one paragraph, heading, cell or caption: emphasis, links, values and logic."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from jinja2 import nodes
from markdown_it.token import Token

from engross.documents.template import arguments
from engross.documents.template.builder import Builder
from engross.documents.template.faults import Mistake, suggestion
from engross.documents.template.outline import MARKER, Region
from engross.documents.template.script import Script
from engross.documents.template.syntax import Tag
from engross.documents.tree import Span, Style

_LINK = re.compile(r"(https?://|mailto:|tel:)\S+", re.IGNORECASE)
_LINE_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)
_UNBALANCED = "<small> and </small> must pair up within one paragraph, emphasis or link"
_UNSUPPORTED = {
    "code_inline": r"code in backticks is not supported; remove them, or write \` to print one",
    "s_open": r"strikethrough is not supported; write \~ to print a tilde",
    "image": "an image stands alone in its paragraph of the body; use {% columns %} to put text beside it",
}


def check_comment(html: str, line: int) -> None:
    if not re.fullmatch(r"(<!--((?!-->).)*-->\s*)+", html, re.DOTALL):
        raise Mistake(
            r"of HTML only <br> and <small> are supported, within a line; write \< to print a bracket",
            line,
        )
    if MARKER.search(html):
        raise Mistake("Jinja runs inside an HTML comment; write {# a comment #} instead", line)


class Inline:
    def __init__(self, script: Script) -> None:
        self._script = script
        self.links_used: set[str] = set()
        self._labels: set[str] = set()
        self._references: list[tuple[str, int]] = []

    def write(
        self, tokens: Sequence[Token], *, heading: int = 0, in_item: bool = False, keep_lines: bool = False
    ) -> None:
        """The words may be those of a heading of some level, or of a numbered item."""
        styles = [("", Style())]
        for token in tokens:
            style = styles[-1][1]
            if token.type == "text":
                self._words(token.content, style, heading, in_item)
            elif token.type in ("softbreak", "hardbreak"):
                if keep_lines:
                    self._script.write(Builder.new_line)
                else:
                    self.literal(" " if token.type == "softbreak" else "\n", style)
                self._script.line += 1
            elif token.type == "html_inline" and _LINE_BREAK.fullmatch(token.content):
                self.literal("\n", style)
            else:
                self._restyle(token, styles)
        if len(styles) > 1:
            raise Mistake(_UNBALANCED, self._script.line)

    def literal(self, text: str, style: Style) -> None:
        if text:
            self._script.write(Builder.literal, Span(re.sub(r"[ \t]+", " ", text), style))

    def address(self, token: Token, attribute: str) -> str:
        address, line = str(token.attrs[attribute]), self._script.line
        if MARKER.search(unquote(address)):
            raise Mistake("data cannot choose a link's target or an image's file; write it in full", line)
        if token.attrs.get("title"):
            raise Mistake("the title after a link or image would not be printed; remove it", line)
        self.links_used.add(token.meta.get("label", ""))
        return address

    def finish(self) -> None:
        for label, line in self._references:
            if label not in self._labels:
                raise Mistake(f'no clause is named "{label}"{suggestion(label, sorted(self._labels))}', line)

    def _restyle(self, token: Token, styles: list[tuple[str, Style]]) -> None:
        """`styles` pairs each open style with the token that must close it."""
        line = self._script.line
        kind = token.content.lower() if token.type == "html_inline" else token.type
        style = styles[-1][1]
        if kind in ("strong_close", "em_close", "link_close", "</small>"):
            if styles.pop()[0] != kind:
                raise Mistake(_UNBALANCED, line)
        elif kind == "strong_open":
            styles.append(("strong_close", style._replace(bold=True)))
        elif kind == "em_open":
            styles.append(("em_close", style._replace(italic=True)))
        elif kind == "<small>":
            styles.append(("</small>", style._replace(small=True)))
        elif kind == "link_open":
            target = self.address(token, "href")
            if not _LINK.fullmatch(target):
                raise Mistake("a link must start with https://, http://, mailto: or tel:", line)
            styles.append(("link_close", style._replace(link=target)))
        elif kind in _UNSUPPORTED:
            raise Mistake(_UNSUPPORTED[kind], line)
        else:
            check_comment(token.content, line)

    def _words(self, text: str, style: Style, heading: int, in_item: bool) -> None:
        first, *rest = MARKER.split(text)
        self.literal(first, style)
        for number, after in zip(rest[::2], rest[1::2], strict=True):
            match self._script.take(int(number)):
                case nodes.Expr() as value:
                    self._script.line = value.lineno
                    self._script.write(Builder.value, style, value)
                case Tag(name="ref") as tag:
                    self._references.append((arguments.label(tag), tag.line))
                    self._script.write(Builder.reference, style, *self._references[-1])
                case Tag() as tag:
                    self._clause(tag, style, heading, in_item)
                case Region(tag=tag):
                    raise Mistake(f"{{% {tag.name} %}} cannot stand in a caption, header or footer", tag.line)
            self.literal(after, style)

    def _clause(self, tag: Tag, style: Style, heading: int, in_item: bool) -> None:
        label = arguments.label(tag) if tag.args or not heading else None
        if label:
            self._labels.add(label)
        if heading:
            self._script.write(Builder.number_heading, style, heading, label)
        elif in_item:
            self._script.write(Builder.name_item, label)
        else:
            raise Mistake("{% clause %} belongs in a heading, or in an item of a numbered list", tag.line)
