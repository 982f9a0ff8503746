"""Jinja's parse of a template, with our tags and with decimal literals."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from jinja2 import Environment, TemplateSyntaxError, nodes
from jinja2.ext import Extension
from jinja2.lexer import TOKEN_FLOAT, TOKEN_INTEGER, Token, TokenStream
from jinja2.parser import Parser

from engross.documents.template.faults import Mistake
from engross.schemas.data import MAX_DIGITS

PAIRED_TAGS = (
    "keep",
    "align",
    "columns",
    "signature",
    "choice",
    "table",
    "row",
    "cell",
    "language",
    "landscape",
)
SINGLE_TAGS = ("pagebreak", "annex", "widths", "clause", "ref", "blank", "numbering", "contents", "qr")
END = "end"

_TAGS_WITH_OPTIONS = ("signature", "choice", "clause", "table", "row", "cell", "contents", "qr")


class Tag(NamedTuple):
    """One of our tags. `column` starts each column, the first too, and `end` closes a pair or a column."""

    name: str
    args: list[nodes.Expr]
    line: int
    options: Sequence[nodes.Keyword] = ()


def parse(source: str) -> nodes.Template:
    """Jinja's tree, with line numbers. `tag_of` recognises our tags in it."""
    try:
        return _PARSING.parse(source)
    except TemplateSyntaxError as error:
        fault = str(error.message).rstrip(".")
        if fault.startswith("unexpected '}'"):
            fault += "; a value ends with }}, and a tag with %}"
        raise Mistake(fault, error.lineno) from None


def tokens_of(source: str) -> Iterator[tuple[int, str, str]]:
    """The line, kind and text of each token, comments included. Raises Jinja's own error."""
    return _PARSING.lexer.tokeniter(source, None)


def tag_of(statement: nodes.Node) -> Tag | None:
    match statement:
        case nodes.ExprStmt(node=nodes.Tuple(items=[nodes.Const(value=name), *args])):
            options = [arg for arg in args if isinstance(arg, nodes.Keyword)]
            return Tag(name, args[: len(args) - len(options)], statement.lineno, options)
    return None


def _statement(name: str, args: Sequence[nodes.Node], line: int) -> nodes.Node:
    """Jinja allows no new kinds of node. Its `do` tag is off, so no author can write this one."""
    return nodes.ExprStmt(nodes.Tuple([nodes.Const(name), *args], "load"), lineno=line)


class _Tags(Extension):
    tags = {*PAIRED_TAGS, *SINGLE_TAGS}  # noqa: RUF012

    def parse(self, parser: Parser) -> list[nodes.Node]:
        opening = next(parser.stream)
        statements = [_statement(opening.value, _arguments(parser, opening.value), opening.lineno)]
        if opening.value in SINGLE_TAGS:
            return statements
        if opening.value == "columns":
            statements += _columns(parser)
        else:
            statements += parser.parse_statements((f"name:end{opening.value}",), drop_needle=True)
        return [*statements, _statement(END, [], parser.stream.current.lineno)]


def _arguments(parser: Parser, tag: str) -> list[nodes.Node]:
    """Values between commas, and then any options such as `by="guardian"`, which need no comma."""
    stream = parser.stream
    args: list[nodes.Node] = []
    while stream.current.type != "block_end":
        has_comma = bool(args) and stream.skip_if("comma")
        if tag in _TAGS_WITH_OPTIONS and stream.current.type == "name" and stream.look().type == "assign":
            key = next(stream)
            next(stream)
            args.append(nodes.Keyword(key.value, parser.parse_expression(), lineno=key.lineno))
            continue
        if args and isinstance(args[-1], nodes.Keyword):
            parser.fail("after an option such as name=… only other options may follow")
        if args and not has_comma:
            stream.expect("comma")
        args.append(parser.parse_expression())
    return args


def _columns(parser: Parser) -> Iterator[nodes.Node]:
    while True:
        yield _statement("column", [], parser.stream.current.lineno)
        yield from parser.parse_statements(("name:column", "name:endcolumns"))
        yield _statement(END, [], parser.stream.current.lineno)
        if next(parser.stream).value == "endcolumns":
            return


class _Parsing(Environment):
    def _tokenize(
        self, source: str, name: str | None, filename: str | None = None, state: str | None = None
    ) -> TokenStream:
        return TokenStream(self._tokens(source), name, filename)

    def _tokens(self, source: str) -> Iterator[Token]:
        """Jinja's lexer would turn `0.1` into a binary float."""
        for line, kind, text in self.lexer.tokeniter(source, None):
            if kind in (TOKEN_FLOAT, TOKEN_INTEGER) and (
                len(text) > 2 * MAX_DIGITS or len(text.lower().partition("e")[2].lstrip("+-")) > 1
            ):
                raise Mistake("this number is too long", line)
            if kind == TOKEN_FLOAT:
                yield Token(line, kind, Decimal(text))  # type: ignore[arg-type]
            else:
                yield from self.lexer.wrap([(line, kind, text)])


_PARSING = _Parsing(extensions=[_Tags], keep_trailing_newline=True)
