"""The words of one paragraph, heading, cell or caption: emphasis, links, values and logic."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import unquote

from jinja2 import nodes
from markdown_it.token import Token

from engross.documents.template import addresses, arguments
from engross.documents.template.builder import UNAIMED, Builder
from engross.documents.template.faults import Mistake, suggestion
from engross.documents.template.leftovers import HTML
from engross.documents.template.manifest import positive_points
from engross.documents.template.numbering import Format
from engross.documents.template.outline import MARKER, Region
from engross.documents.template.script import Script
from engross.documents.template.syntax import Tag
from engross.documents.tree import Effect, Span, Style

_LINK = re.compile(r"(https?://|upi://|mailto:|tel:)\S+", re.IGNORECASE)
_VALUE_IN_ADDRESS = re.compile("%EF%B7%90([0-9]+)%EF%B7%91")
"""The marker of a value, as markdown-it escapes it."""
_LINE_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)
_UNBALANCED = "tags such as <small> and </small> must pair up within one paragraph, emphasis or link"
_EFFECTS: dict[str, dict[str, Any]] = {
    "<u>": {"underline": True},
    "<s>": {"strike": True},
    "<sup>": {"script": "sup"},
    "<sub>": {"script": "sub"},
}
_CLOSERS = ("strong_close", "em_close", "link_close", "</small>", "</u>", "</s>", "</sup>", "</sub>")
_BLANK_STEP = 5.0
"""In points. A blank is copied as an underscore for each such length."""
_UNSUPPORTED = {
    "code_inline": r"code in backticks is not supported; remove them, or write \` to print one",
    "s_open": r"strikethrough is written <s>words</s>; write \~ to print a tilde",
    "image": "an image stands alone in its paragraph of the body; use {% columns %} to put text beside it",
}


def check_comment(html: str, line: int) -> None:
    if not re.fullmatch(r"(<!--((?!-->).)*-->\s*)+", html, re.DOTALL):
        raise Mistake(
            rf"of HTML only {HTML} are supported, within a line; write \< to print a bracket",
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
        self._address: list[str] = []
        """Of the open link, if it has values: its text and the numbers of their marks, in turn."""
        self._notes_called: dict[str, int] = {}
        self._notes_defined: dict[str, int] = {}
        """By label, the line of each footnote's first mark, and of its text."""
        self._labels_defined: set[str] = set()
        self._defined_first: set[str] = set()

    def write(
        self,
        tokens: Sequence[Token],
        *,
        heading: int = 0,
        in_item: bool = False,
        keep_lines: bool = False,
        bold: bool = False,
        image: Callable[[Token, Token | None], None] | None = None,
    ) -> None:
        """The words may be those of a heading of some level, or of a numbered item.

        `image` is given each image with the token after it, where images may stand among words.
        """
        styles = [("", Style(bold))]
        for token, following in zip(tokens, [*tokens[1:], None], strict=False):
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
            elif token.type == "tick_box":
                self._words(token.content, style, heading, in_item)
                self._script.write(Builder.tick_box)
            elif token.type == "footnote_ref":
                self._call_footnote(token.meta["label"], style)
            elif token.type == "image" and image:
                image(token, following)
            else:
                self._restyle(token, styles)
        if len(styles) > 1:
            raise Mistake(_UNBALANCED, self._script.line)

    def literal(self, text: str, style: Style) -> None:
        if text:
            self._script.write(Builder.literal, Span(re.sub(r"[ \t]+", " ", text), style))

    def address(self, token: Token, attribute: str) -> str:
        address, line = str(token.attrs[attribute]), self._script.line
        may_hold_values = attribute == "href" and not token.meta.get("label") and token.markup != "autolink"
        if MARKER.search(unquote(_VALUE_IN_ADDRESS.sub("", address) if may_hold_values else address)):
            raise Mistake(
                "data cannot choose a link's target or an image's file; write it in full, or as "
                "[words](https://host/{{ value }})",
                line,
            )
        if token.attrs.get("title"):
            raise Mistake("the title after a link or image would not be printed; remove it", line)
        self.links_used.add(token.meta.get("label", ""))
        return address

    def define_footnote(self, label: str) -> None:
        if label not in self._notes_called:
            self._defined_first.add(label)
        self._notes_defined.setdefault(label, self._script.line)
        self._labels_defined.add(label)

    def stray_footnotes(self) -> list[Mistake]:
        called, defined = self._notes_called, self._notes_defined
        return [
            *(
                Mistake(rf"this footnote has no text; add a paragraph `[^{label}]: text`, or write \[", line)
                for label, line in called.items()
                if label not in defined
            ),
            *(
                Mistake(rf"nothing calls this footnote; put [^{label}] in the text, or write \[", line)
                for label, line in defined.items()
                if label not in called
            ),
        ]

    def _call_footnote(self, label: str, style: Style) -> None:
        line, looks_back = self._script.line, label in self._defined_first
        self._notes_called.setdefault(label, line)
        self._script.write(Builder.call_footnote, style, label, line, looks_back, self._labels_defined)

    def finish(self) -> None:
        for label, line in self._references:
            if label not in self._labels:
                raise Mistake(f'no clause is named "{label}"{suggestion(label, sorted(self._labels))}', line)

    def _restyle(self, token: Token, styles: list[tuple[str, Style]]) -> None:
        """`styles` pairs each open style with the token that must close it."""
        line = self._script.line
        kind = token.content.lower() if token.type == "html_inline" else token.type
        style = styles[-1][1]
        if kind in _CLOSERS:
            if styles.pop()[0] != kind:
                raise Mistake(_UNBALANCED, line)
            if kind == "link_close" and self._address:
                self._aim_link()
        elif kind in _EFFECTS:
            effect = (style.effect or Effect())._replace(**_EFFECTS[kind])
            styles.append((f"</{kind[1:]}", style._replace(effect=effect)))
        elif kind == "strong_open":
            styles.append(("strong_close", style._replace(bold=True)))
        elif kind == "em_open":
            styles.append(("em_close", style._replace(italic=True)))
        elif kind == "<small>":
            styles.append(("</small>", style._replace(small=True)))
        elif kind == "link_open":
            styles.append(("link_close", style._replace(link=self._target(token))))
        elif kind in _UNSUPPORTED:
            raise Mistake(_UNSUPPORTED[kind], line)
        else:
            check_comment(token.content, line)

    def _target(self, link: Token) -> str:
        target = self.address(link, "href")
        if _VALUE_IN_ADDRESS.search(target):
            self._address = _VALUE_IN_ADDRESS.split(target)
            addresses.address(self._address[:1], self._script.line)
        if not _LINK.fullmatch(target):
            raise Mistake(
                "a link must start with https://, http://, upi://, mailto: or tel:", self._script.line
            )
        return UNAIMED if self._address else target

    def _aim_link(self) -> None:
        parts: list[str | nodes.Expr] = [self._address[0]]
        for number, after in zip(self._address[1::2], self._address[2::2], strict=True):
            if not isinstance(value := self._script.take(int(number)), nodes.Expr):
                raise Mistake("a link's address may hold values, but no tags", self._script.line)
            parts += (value, after)
        self._script.write(Builder.aim_link, addresses.address(parts, self._script.line))
        self._address = []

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
                case Tag(name="blank") as tag:
                    width = arguments.sole(tag, lambda length: positive_points(length or "40mm"))
                    count = math.ceil(width / _BLANK_STEP)
                    self.literal("_" * count, style._replace(effect=Effect(blank=width / count)))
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
            written, first = arguments.options(tag, "format", "start")
            format = written and arguments.written(written, Format.of, "format", tag)
            start = arguments.written(first, arguments.count, "start", tag)
            self._script.write(Builder.number_heading, style, heading, label, format, start)
        elif tag.options:
            raise Mistake(
                "a list takes its format from {% numbering %} before it; remove this option", tag.line
            )
        elif in_item:
            self._script.write(Builder.name_item, label)
        else:
            raise Mistake("{% clause %} belongs in a heading, or in an item of a numbered list", tag.line)
