"""The Markdown of a template, with a numbered marker in place of each value and tag.

Logic may start and end anywhere in the markup, so it cannot be parsed as part of it. Each tag becomes a
`Switch`, which says in which branch of the logic the markup after it belongs.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from jinja2 import nodes

from engross.documents.template.faults import Mistake
from engross.documents.template.syntax import END, PAIRED_TAGS, Tag, tag_of

# To Markdown's rules of emphasis a value must look like a word, and a tag like punctuation.
_WORD, _SWITCH, _REGION = "\ufdd0{}\ufdd1", "␂{}␃", "␞{}␟"
MARKER = re.compile("[\ufdd0␂␞]([0-9]+)[\ufdd1␃␟]")
SWITCH_MARKER = re.compile("␂([0-9]+)␃")
REGION_MARKER = re.compile("␞([0-9]+)␟")
_RESERVED = re.compile("[\ufdd0\ufdd1␂␃␞␟\0]")

_UNSUPPORTED: dict[type[nodes.Node], str] = {
    nodes.AssignBlock: "{% set %} with a body",
    nodes.FilterBlock: "{% filter %}",
    nodes.CallBlock: "{% call %}",
    nodes.FromImport: "{% from %}",
    nodes.Scope: "{% autoescape %}",
}

Body = list[nodes.Node]


@dataclass
class SourceLine:
    text: str
    number: int


@dataclass
class Switch:
    """Here `statement`, if any, runs. What follows belongs in `body`."""

    statement: nodes.Node | None
    body: Body
    ends_turn_of: Switch | None = None


@dataclass
class Region:
    """The whole template, or one of our block tags. What it encloses is a Markdown text of its own."""

    tag: Tag
    lines: list[SourceLine]
    constructs: list[list[int]] = field(default_factory=list)
    """The markers of each `if`, `for`, `with` and `set`, from its opening tag to its closing one."""


Mark = Switch | Region | Tag | nodes.Expr


class Outline:
    def __init__(self, tree: nodes.Template) -> None:
        self.marks: list[Mark] = []
        self.whole = Region(Tag("", [], 1), [SourceLine("", 1)])
        self.body: Body = []
        self._regions = [self.whole]
        self._add(tree.body, self.body)

    def _add(self, statements: Body, body: Body) -> None:
        for statement in statements:
            if isinstance(statement, nodes.Output):
                self._add_output(statement.nodes)
            elif tag := tag_of(statement):
                self._add_tag(tag)
            else:
                self._add_logic(statement, body)

    def _add_output(self, parts: list[nodes.Expr]) -> None:
        after_comment = False
        for part in parts:
            if isinstance(part, nodes.TemplateData):
                self._add_text(part.data, part.lineno, after_comment)
            else:
                self._mark(_WORD, part)
            after_comment = isinstance(part, nodes.TemplateData)

    def _add_text(self, text: str, number: int, after_comment: bool) -> None:
        lines = self._regions[-1].lines
        if reserved := _RESERVED.search(text):
            line = number + text.count("\n", 0, reserved.start())
            raise Mistake(f"the character U+{ord(reserved[0]):04X} cannot be used; remove it", line)
        first, *rest = text.split("\n")
        lines[-1].text += first
        if after_comment and rest and not lines[-1].text.strip():
            lines.pop()  # A comment alone on its line must not end the table or paragraph around it.
        lines += [SourceLine(text, number + offset) for offset, text in enumerate(rest, 1)]

    def _add_tag(self, tag: Tag) -> None:
        if tag.name == END:
            self._regions.pop()
        elif tag.name in ("clause", "ref", "blank"):
            self._mark(_WORD, tag)
        else:
            region = Region(tag, [SourceLine("", tag.line)])
            self._mark(_REGION, region)
            if tag.name in (*PAIRED_TAGS, "column"):
                self._regions.append(region)

    def _add_logic(self, statement: nodes.Node, body: Body) -> None:
        markers: list[int] = []
        self._regions[-1].constructs.append(markers)
        opening: nodes.Node | None = statement
        loop = None
        for branch in _branches(statement):
            written = branch.copy()
            branch.clear()
            switch = Switch(opening, branch, loop)
            markers.append(self._mark(_SWITCH, switch))
            self._add(written, branch)
            loop = switch if isinstance(opening, nodes.For) else None
            opening = None
        markers.append(self._mark(_SWITCH, Switch(opening, body, loop)))

    def _mark(self, form: str, mark: Mark) -> int:
        self.marks.append(mark)
        self._regions[-1].lines[-1].text += form.format(len(self.marks) - 1)
        return len(self.marks) - 1


def _branches(statement: nodes.Node) -> Iterator[Body]:
    if isinstance(statement, nodes.For) and statement.recursive:
        raise Mistake("a recursive loop is not supported; write one loop for each level", statement.lineno)
    if isinstance(statement, nodes.If | nodes.For | nodes.With):
        yield statement.body
        yield from (branch.body for branch in getattr(statement, "elif_", ()))
        if otherwise := getattr(statement, "else_", None):
            yield otherwise
    elif isinstance(statement, nodes.Include):
        fault = 'include takes one file in quotes, as in {% include "clauses/fees.md" %}, and not in a header'
        raise Mistake(fault, statement.lineno)
    elif not isinstance(statement, nodes.Assign):
        name = _UNSUPPORTED.get(type(statement), f"{{% {type(statement).__name__.lower()} %}}")
        raise Mistake(
            f"{name} is not supported; a template's logic is if, for, set, with and include",
            statement.lineno,
        )
